// Registers a plugin's sender, and answers the outbox's requests with it.
import { AsyncResource } from "node:async_hooks";
import { describe } from "../bridge/answer.js";
import { encoder, quote, skip } from "../bridge/encode.js";
import { callNative, type Kernel } from "../bridge/native.js";
import { invalid, requireFunction } from "../error.js";
import type { ReplyPayload, SendErrorOptions, SendErrorScope, SendInfo } from "../generated/types.js";
import type { OutboundSender } from "./types.js";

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

/** Without a payload, it asks to reconcile. */
interface Request {
  payload?: ReplyPayload;
  info: SendInfo;
}

const encodeOptions = encoder("SenderOptions");
const encodeRefusal = encoder("SendErrorOptions", { lenient: true });
const encodeReceipt = encoder("MessageReceipt", {
  lenient: true,
  numbersAsText: true,
  fields: { "MessageReceipt.raw": skip, "MessageReceiptPart.raw": skip },
});

/** The options of the `SendError` that a hook threw, as JSON. */
export function encodeSendError(thrown: unknown): string | undefined {
  try {
    return thrown instanceof SendError ? encodeRefusal(thrown) : undefined;
  } catch {
    // A value that cannot be read is an ordinary error.
    return undefined;
  }
}

export function registerSender(kernel: Kernel, sender: OutboundSender): void {
  if (sender == null) throw invalid("argument", "is missing");
  requireFunction("send", sender.send);
  if (sender.reconcile != null) requireFunction("reconcile", sender.reconcile);
  const options = encodeOptions(sender);
  const onRequest = (id: number): void => {
    const request = kernel.takeSend(id);
    if (request === null) return;
    void answer(sender, JSON.parse(request))
      .catch(() => '{"threw":"a value that cannot be shown"}')
      .then((json) => kernel.answerSend(id, json));
  };
  callNative(() => kernel.registerSender(options, AsyncResource.bind(onRequest)));
}

async function answer(sender: OutboundSender, { payload, info }: Request): Promise<string> {
  try {
    if (payload) return sent(await sender.send(payload, info));
    if (!sender.reconcile) return '"cannotTell"';
    const receipt = await sender.reconcile(info);
    if (receipt === "unknown") return '"cannotTell"';
    return receipt ? sent(receipt) : '"notSent"';
  } catch (error) {
    const message = quote(describe(error));
    const refusal = encodeSendError(error);
    return refusal ? `{"refused":[${message},${refusal}]}` : `{"threw":${message}}`;
  }
}

/** The reply is out, whatever stands for its receipt. */
function sent(receipt: unknown): string {
  try {
    return `{"sent":${encodeReceipt({ platformMessageIds: [], ...(receipt as object) })}}`;
  } catch {
    return '{"sent":null}';
  }
}
