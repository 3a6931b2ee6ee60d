// Runs the self-test, and says what came of it.

import { info, selftest } from "samebit";

import { find, messageOf, say, show, textElement } from "./dom.ts";

export async function runSelftest(): Promise<void> {
  const progress = find("#progress", HTMLProgressElement);
  say("#verdict", "Loading the engine…");
  show("#progress", true);
  try {
    const { target, threads, numerics } = await info();
    const method =
      target === "wasm_fma"
        ? "its own fused multiply-add"
        : "an exact emulation of the fused multiply-add";
    const team = threads === 1 ? "one thread" : `${threads} threads`;
    say("#device", `Numerics version ${numerics}, with ${method} (${target}), on ${team}.`);
    say("#verdict", "Testing…");
    const { passed, results, failures } = await selftest((done, total) => {
      progress.value = done / total;
    });
    if (passed) {
      say("#verdict", `Yes. All ${results.length} fingerprints are the standard ones.`, "good");
    } else {
      say("#verdict", `No. ${failures.length} of ${results.length} fingerprints differ.`, "bad");
    }
    find("#failures", HTMLElement).replaceChildren(
      ...failures.map(({ family, kernel, target, fingerprint, expected }) =>
        textElement("li", `${family}, by ${kernel} on ${target}: ${fingerprint}, not ${expected}`),
      ),
    );
  } catch (error) {
    say("#verdict", `The test could not run: ${messageOf(error)}`, "bad");
  }
  show("#progress", false);
}
