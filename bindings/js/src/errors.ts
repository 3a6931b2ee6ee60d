/** In the order of the engine's ErrorCode. */
export const ERROR_CODES = [
  "invalid_argument",
  "file_not_found",
  "io",
  "malformed_file",
  "invalid_model",
  "unsupported",
  "run_failed",
  "out_of_memory",
  "cancelled",
  "limit_exceeded",
] as const;

/** "crashed" means that the module has stopped, and its sessions with it. */
export type ErrorCode = (typeof ERROR_CODES)[number] | "crashed";

/** The message is complete, and ready to show to a person. */
export class SamebitError extends Error {
  override readonly name = "SamebitError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
