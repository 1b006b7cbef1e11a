// grammY's errors hold the request, with its text and the token. These hold neither.
import { type Api, GrammyError, HttpError } from "grammy";
import { SendError } from "turnkit/plugin-sdk/core";

const NEVER_CONNECTED = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"]);

/** A `SendError` if it is certain that Telegram did nothing, else an `Error`. */
export function explain(error: unknown): Error {
  if (error instanceof GrammyError) {
    const { error_code: code, message, parameters } = error;
    // A gateway can fail after the message went out.
    if (code >= 500) return new Error(message);
    if (code === 429) return new SendError(message, { retryAfterMs: (parameters.retry_after ?? 1) * 1000 });
    // A revoked token is worth waiting for: the operator may restart with a new one.
    return new SendError(message, { permanent: code !== 401 });
  }
  if (error instanceof HttpError) {
    const code = (error.error as NodeJS.ErrnoException | undefined)?.code ?? "no answer that could be read";
    const message = `${error.message} (${code})`;
    return NEVER_CONNECTED.has(code) ? new SendError(message) : new Error(message);
  }
  return error instanceof Error ? error : new Error(String(error));
}

/** For `.catch` on a call of the Bot API. */
export function rethrow(error: unknown): never {
  throw explain(error);
}

/** The wait after some failures in a row: what Telegram asked for, else from half a second to half a minute. */
export function backoffMs(error: Error, failures: number): number {
  return (error instanceof SendError ? error.retryAfterMs : undefined) ?? Math.min(250 * 2 ** failures, 30_000);
}

/** grammY declares its signals with a polyfill's type, and takes Node's own. */
export function forGrammy(signal: AbortSignal): Parameters<Api["getMe"]>[0] {
  return signal as never;
}
