// The options of a session and of a run: ONNX Runtime's, and those that samebit adds.

import type { InferenceSession as Common } from "onnxruntime-common";

import type { WireOptions } from "./protocol.ts";

export interface SessionOptions extends Common.SessionOptions {
  /** "reference" runs the operators' plain definitions, which give the same bits slowly. */
  backend?: "cpu" | "reference";
  /** For random operators that have no seed of their own. */
  seed?: number | bigint;
  /** Lets MatMulNBits quantize its activations where the model allows that. True by default. */
  quantizesActivations?: boolean;
}

export interface RunOptions extends Common.RunOptions {
  /** Pins the counter that random operators read, which otherwise advances with each run. */
  runIndex?: number | bigint;
  /** Milliseconds after which the run ends with an error. */
  timeout?: number;
}

/** ONNX Runtime's configuration entries, whose keys may be nested at any dot. */
function entriesOf(extra: object, prefix = ""): [string, unknown][] {
  return Object.entries(extra).flatMap(([key, value]: [string, unknown]): [string, unknown][] =>
    typeof value === "object" && value !== null
      ? entriesOf(value, `${prefix}${key}.`)
      : [[prefix + key, value]],
  );
}

export function optionsToWire(options: SessionOptions, mostThreads: number): WireOptions {
  const forcesFloats = new Map(entriesOf(options.extra ?? {})).get("mlas.qnbit.force_fp32");
  const threads = options.intraOpNumThreads ?? 0;
  return {
    backend: options.backend ?? "cpu",
    threads: threads >= 1 ? Math.min(Math.floor(threads), mostThreads) : mostThreads,
    seed: String(options.seed ?? 0),
    quantizesActivations: Number(options.quantizesActivations ?? Number(forcesFloats) !== 1) !== 0,
  };
}
