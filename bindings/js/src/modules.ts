// Chooses one of the two modules, compiles it once, and starts instances of it.

import type { Settings } from "./env.ts";
import { messageOf, SamebitError } from "./errors.ts";
import { download, resolveAddress } from "./host.ts";
import { Instance } from "./instance.ts";
import { makeProbe, type Probe } from "./probe.ts";
import type { Channel } from "./protocol.ts";
import { Proxied } from "./proxy.ts";

type Target = "wasm_fma" | "wasm";

// Bundlers recognise this form, and copy the files without touching them.
const FILES = {
  "wasm_fma.wasm": () => new URL("./wasm_fma.wasm", import.meta.url),
  "wasm_fma.js": () => new URL("./wasm_fma.js", import.meta.url),
  "wasm.wasm": () => new URL("./wasm.wasm", import.meta.url),
  "wasm.js": () => new URL("./wasm.js", import.meta.url),
  "worker.js": () => new URL("./worker.js", import.meta.url),
};

function addressOf(name: keyof typeof FILES, { folder }: Settings): string {
  try {
    return folder === undefined ? FILES[name]().href : resolveAddress(folder + name);
  } catch (cause) {
    const text = `cannot find samebit's ${name}; set env.samebit.folder to a copy of its dist folder`;
    throw new SamebitError("file_not_found", text, { cause });
  }
}

const compiled = new Map<string, Promise<WebAssembly.Module>>();
let probe: Promise<Probe> | undefined;

async function compile(address: string): Promise<WebAssembly.Module> {
  const bytes = await download(address);
  if (new TextDecoder().decode(bytes.subarray(0, 4)) !== "\0asm") {
    throw new SamebitError(
      "file_not_found",
      `'${address}' is not WebAssembly. If a bundler has moved samebit away from its files, exclude ` +
        "it (optimizeDeps.exclude in Vite), or set env.samebit.folder to a copy of its dist folder",
    );
  }
  try {
    return await WebAssembly.compile(bytes);
  } catch (cause) {
    throw new SamebitError(
      "unsupported",
      `cannot compile '${address}'. The browser must allow ` +
        `WebAssembly with vectors, exceptions and atomics: ${messageOf(cause)}`,
      { cause },
    );
  }
}

/** A failure is not remembered, since the network may come back. */
function compileOnce(address: string): Promise<WebAssembly.Module> {
  const module = compiled.get(address) ?? compile(address);
  compiled.set(address, module);
  module.catch(() => compiled.delete(address));
  return module;
}

export async function chooseTarget(settings: Settings): Promise<Target> {
  const fuses = await (probe ??= makeProbe());
  if (!settings.allowsRelaxed || !fuses()) {
    return "wasm";
  }
  // That was the engine's first compiler. While the module arrives, its second takes the probe over.
  await compileOnce(addressOf("wasm_fma.wasm", settings));
  return fuses() ? "wasm_fma" : "wasm";
}

export async function openChannel(target: Target, settings: Settings): Promise<Channel> {
  const recipe = {
    module: await compileOnce(addressOf(`${target}.wasm`, settings)),
    script: addressOf(`${target}.js`, settings),
    threads: settings.threads,
    memory: settings.memory,
  };
  return settings.usesWorker
    ? Proxied.start(addressOf("worker.js", settings), recipe)
    : Instance.start(recipe);
}
