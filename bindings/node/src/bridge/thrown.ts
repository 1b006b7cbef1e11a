// Tells the kernel what it needs to know of a value that a hook threw.
import { encodeRetryLater } from "../durable/retry-later.js";
import { encodeSendError } from "../durable/send-error.js";
import type { ThrownValue } from "../generated/protocol.js";
import { compose } from "./answer.js";
import { quote } from "./encode.js";

/** What a store keeps of a thrown value. */
function describe(thrown: unknown): string {
  try {
    return String(thrown instanceof Error ? thrown.message : thrown).slice(0, 1000);
  } catch {
    return "a value that cannot be shown";
  }
}

/** It never throws, whatever the value is. */
export function encodeThrown(thrown: unknown): string {
  return compose<ThrownValue>({
    message: quote(describe(thrown)),
    retryLater: encodeRetryLater(thrown),
    sendError: encodeSendError(thrown),
  });
}
