import { encoder } from "../bridge/encode.js";
import type { SendErrorOptions, SendErrorScope } from "../generated/types.js";

/**
 * A send that certainly did not go out. It is tried again, unless it is `permanent`.
 *
 * From a direct `deliver`, only one with `retryAfterMs` is tried again, for up to a minute.
 */
export class SendError extends Error {
  override readonly name: string = "SendError";
  /** The platform asks for this wait before the next attempt. */
  readonly retryAfterMs: number | undefined;
  /** No later attempt can succeed. The send is left for the operator. */
  readonly permanent: boolean;
  /** Which sends must wait: those to the same conversation, or all of the account's. */
  readonly scope: SendErrorScope;

  /** The message may be left out. */
  constructor(message?: string, options?: SendErrorOptions & { cause?: unknown });
  constructor(options: SendErrorOptions & { cause?: unknown });
  constructor(first?: string | SendErrorOptions, second?: SendErrorOptions) {
    const options: (SendErrorOptions & { cause?: unknown }) | undefined = typeof first === "object" ? first : second;
    super(typeof first === "string" ? first : "the send did not go out", options);
    this.retryAfterMs = options?.retryAfterMs ?? undefined;
    this.permanent = options?.permanent === true;
    this.scope = options?.scope === "account" ? "account" : "conversation";
  }
}

const encodeRefusal = encoder("SendErrorOptions", { lenient: true });

/** The options of the `SendError` that a hook threw, as JSON. */
export function encodeSendError(thrown: unknown): string | undefined {
  try {
    return thrown instanceof SendError ? encodeRefusal(thrown) : undefined;
  } catch {
    // A value that cannot be read is an ordinary error.
    return undefined;
  }
}
