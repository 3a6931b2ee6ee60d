// The package's names. docs/web.md is their manual.

export type * from "onnxruntime-common";
export {
  Tensor,
  TRACE,
  TRACE_EVENT_BEGIN,
  TRACE_EVENT_END,
  TRACE_FUNC_BEGIN,
  TRACE_FUNC_END,
} from "onnxruntime-common";

export { fingerprint, info, selftest, trace } from "./diagnosis.ts";
export type { SelftestReport, TraceOptions } from "./diagnosis.ts";
export type { Info } from "./engine.ts";
export { env } from "./env.ts";
export type { Env } from "./env.ts";
export { SamebitError } from "./errors.ts";
export type { ErrorCode } from "./errors.ts";
export type { Source } from "./files.ts";
export type { SelftestResult } from "./protocol.ts";
export { InferenceSession } from "./session.ts";
export type { TensorLike, Value, Values } from "./values.ts";
