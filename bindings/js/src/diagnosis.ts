// What samebit adds to onnxruntime-web's interface: fingerprints, the self-test and traces.

import { Engine, type Info } from "./engine.ts";
import { readModel, type Source } from "./files.ts";
import { yieldToHost } from "./host.ts";
import { optionsToWire, type SessionOptions } from "./options.ts";
import type { SelftestResult } from "./protocol.ts";
import { inOrder, inputsToWire, toWire, type Value, type Values } from "./values.ts";

/** Which module this device gets, and with how many threads. */
export function info(): Promise<Info> {
  return Engine.use(async (engine) => {
    const { target, numerics, threads, memory } = await engine.info();
    return { target, numerics, threads, memory };
  });
}

/** The fingerprint of a run's result or of a list of values, as `samebit run` prints it. */
export async function fingerprint(values: Values | readonly Value[]): Promise<string> {
  const list = Array.isArray(values) ? (values as Value[]) : inOrder(values as Values);
  const request = { values: list.map((value, place) => toWire(value, `value ${place}`)) };
  return (await Engine.use((engine) => engine.send({ call: "fingerprint", request }))).reply;
}

export interface SelftestReport {
  /** Whether this device gives the standard bits. */
  passed: boolean;
  results: SelftestResult[];
  failures: SelftestResult[];
}

/** Runs generated models of every family of operators, and compares with the standard fingerprints. */
export function selftest(
  onProgress?: (done: number, total: number) => void,
): Promise<SelftestReport> {
  return Engine.use(async (engine) => {
    const { families } = await engine.info();
    const results: SelftestResult[] = [];
    for (let family = 0; family < families; ++family) {
      results.push(...(await engine.send({ call: "selftest", request: { family } })).reply);
      onProgress?.(family + 1, families);
      await yieldToHost();
    }
    const failures = results.filter((result) => result.fingerprint !== result.expected);
    return { passed: failures.length === 0, results, failures };
  });
}

export interface TraceOptions extends SessionOptions {
  /** Keeps fingerprints and statistics, and no values but the inputs. */
  hashesOnly?: boolean;
}

/** Records every tensor of one run. The result is a file for `samebit diff --against`. */
export async function trace(
  model: Source,
  inputs: Values,
  options: TraceOptions = {},
): Promise<Uint8Array<ArrayBuffer>> {
  const wireInputs = inputsToWire(inputs);
  const files = await readModel(model, options.externalData);
  const output = `${files[0].name}.trace`;
  const { collected } = await Engine.use((engine) => {
    const request = {
      model: files[0].name,
      options: optionsToWire(options, engine.threads),
      inputs: wireInputs,
      hashesOnly: options.hashesOnly ?? false,
      output,
    };
    return engine.send({ call: "trace", request, files, collect: output });
  });
  return collected ?? new Uint8Array();
}
