// Calls a plugin's delivery hooks for the kernel's courier.
import { encoder, skip } from "../bridge/encode.js";
import { type Answer, after, done } from "../bridge/operation.js";
import type { ChannelDeliveryInfo, ChannelDeliveryResult, MessageReceipt, ReplyPayload } from "../generated/types.js";
import type { ChannelTurnDeliveryAdapter } from "./types.js";

/** Lenient, because the reply is out whatever `deliver` returned. Receipts keep their identity. */
const encodeResult = encoder("ChannelDeliveryResult", {
  lenient: true,
  fields: { "ChannelDeliveryResult.receipt": skip },
});

/** A delivery adapter that sends nothing. */
export function createNoopChannelTurnDeliveryAdapter(): ChannelTurnDeliveryAdapter {
  return { deliver: async () => ({ visibleReplySent: false }) };
}

export class DeliveryHooks {
  readonly receipts: MessageReceipt[] = [];
  readonly #adapter: ChannelTurnDeliveryAdapter;
  #last: Parameters<Required<ChannelTurnDeliveryAdapter>["onDelivered"]> | undefined;

  constructor(adapter: ChannelTurnDeliveryAdapter) {
    this.#adapter = adapter;
  }

  deliver(payload: ReplyPayload, info: ChannelDeliveryInfo): Answer | Promise<Answer> {
    return after(this.#adapter.deliver(payload, info), (returned) => {
      const result = returned as ChannelDeliveryResult | undefined;
      this.#last = [payload, info, result];
      try {
        if (result?.receipt) this.receipts.push(result.receipt);
        return encodeResult(result);
      } catch {
        // A result that cannot be read must not turn a sent reply into a failed one.
        return undefined;
      }
    });
  }

  onDelivered(): Answer | Promise<Answer> {
    return done(this.#last && this.#adapter.onDelivered?.(...this.#last));
  }
}
