// The settings of the whole package. ONNX Runtime's `env` is the object, and `samebit` our part.

import { env as common, type Env as CommonEnv } from "onnxruntime-common";

import { SamebitError } from "./errors.ts";
import { availableThreads, canShareMemory, isNode } from "./host.ts";

export interface SamebitFlags {
  /** The URL of a copy of the package's `dist` folder, if its files do not lie beside the script. */
  folder?: string | URL;
  /** The most bytes that the module's memory may grow to. */
  memory?: number;
  /** The limits of docs/limits.md, by name. */
  limits?: Record<string, number | bigint>;
}

export interface Env extends CommonEnv {
  readonly samebit: SamebitFlags;
}

export declare namespace Env {
  type WasmPathPrefix = CommonEnv.WasmPathPrefix;
  type WasmFilePaths = CommonEnv.WasmFilePaths;
  type WasmPrefixOrFilePaths = CommonEnv.WasmPrefixOrFilePaths;
  type WebAssemblyFlags = CommonEnv.WebAssemblyFlags;
  type WebGpuFlags = CommonEnv.WebGpuFlags;
}

// `versions.web` stays unset. Libraries would take it as a reason to fetch ONNX Runtime's module.
export const env: Env = Object.assign(common, { samebit: {} });

export interface Settings {
  threads: number;
  allowsRelaxed: boolean;
  usesWorker: boolean;
  folder: string | undefined;
  memory: number;
  limits: Record<string, string>;
}

/** Phones have about this many fast cores. */
const MOST_THREADS_BY_DEFAULT = 4;
const MOST_THREADS = 256;
const LEAST_MEMORY = 2 ** 25;
const MOST_MEMORY = 2 ** 32;

export function wholeNumber(name: string, value: number, least: number, most: number): number {
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new SamebitError(
      "invalid_argument",
      `${name} must be a whole number from ${least} to ${most}, not ${typeof value === "number" ? value : `the ${typeof value} '${String(value)}'`}`,
    );
  }
  return value;
}

export function currentSettings(): Settings {
  const { numThreads, simd, proxy } = env.wasm;
  const { folder, memory = MOST_MEMORY, limits = {} } = env.samebit;
  const threads =
    wholeNumber("env.wasm.numThreads", numThreads ?? 0, 0, MOST_THREADS) ||
    Math.min(availableThreads(), MOST_THREADS_BY_DEFAULT);
  return {
    threads: canShareMemory() ? threads : 1,
    allowsRelaxed: simd !== "fixed",
    usesWorker: Boolean(proxy) && !isNode && "document" in globalThis,
    folder: folder?.toString().replace(/\/?$/, "/"),
    memory: wholeNumber("env.samebit.memory", memory, LEAST_MEMORY, MOST_MEMORY),
    limits: Object.fromEntries(Object.entries(limits).map(([name, most]) => [name, String(most)])),
  };
}
