import { encoder } from "../bridge/encode.js";
import type { RetryLaterOptions } from "../generated/types.js";

/**
 * Something outside, such as the model, is down or busy. Throw it from the agent or a hook.
 *
 * Under an inbox the event waits and is then run again, without spending an attempt, until the
 * inbox's `maxOutageMs` is over. Outside an inbox, or once the turn has delivered a reply, this is
 * an ordinary error. It also counts as the `cause` of another error.
 */
export class RetryLater extends Error {
  override readonly name: string = "RetryLater";
  /** How long to wait before the next try. Without it the waits double, up to 5 minutes. */
  readonly afterMs: number | undefined;

  /** The message is kept as the event's `error` while it waits. */
  constructor(message?: string, options?: RetryLaterOptions & { cause?: unknown }) {
    super(message ?? "something outside is down or busy", options);
    this.afterMs = options?.afterMs ?? undefined;
  }
}

/** A chain of causes may be a circle. */
const MOST_CAUSES = 16;

const encodeOptions = encoder("RetryLaterOptions", { lenient: true });

/** The options of the `RetryLater` that a hook threw, as JSON. */
export function encodeRetryLater(thrown: unknown): string | undefined {
  try {
    let error = thrown;
    for (let depth = 0; depth < MOST_CAUSES && error instanceof Error; depth++) {
      if (error instanceof RetryLater) return encodeOptions(error);
      error = error.cause;
    }
  } catch {
    // A value that cannot be read is an ordinary error.
  }
  return undefined;
}
