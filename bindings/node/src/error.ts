import type { ErrorCode } from "./generated/types.js";

/** An error that turnkit made. What a hook throws is never wrapped in one. */
export class TurnkitError extends Error {
  override readonly name: string = "TurnkitError";
  /** The stable code to branch on. */
  readonly code: ErrorCode;

  /** Makes an error with this code. */
  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** A field that is missing or wrong, named by its path. */
export function invalid(path: string, problem: string): TurnkitError {
  return new TurnkitError("invalid-input", `${path}: ${problem}`);
}

/** Checks that a plugin's callback is one, so that the error names it. */
export function requireFunction(path: string, value: unknown): void {
  if (typeof value !== "function") throw invalid(path, value == null ? "is missing" : "expected a function");
}
