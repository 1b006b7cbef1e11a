// Calls a plugin's delivery hooks for the kernel's courier.

import { type Answering, after, done } from "../bridge/answer.js";
import { encoder, skip, wellFormed } from "../bridge/encode.js";
import type { AgentContext } from "../context.js";
import type { ChannelDeliveryInfo, ChannelDeliveryResult, MessageReceipt, ReplyPayload } from "../generated/types.js";
import { toJson } from "../json.js";
import type { ChannelTurnDeliveryAdapter } from "./types.js";

/** Lenient, because the reply is out whatever `deliver` returned. Receipts keep their identity. */
const encodeResult = encoder("ChannelDeliveryResult", {
  lenient: true,
  numbersAsText: true,
  fields: { "ChannelDeliveryResult.receipt": skip },
});

const encodeDurable = encoder("DurableOptions");
const encodeRoute = encoder("FinalizedMsgContext", { lenient: true });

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

  deliver(payload: ReplyPayload, info: ChannelDeliveryInfo): Answering {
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

  /** The kernel's `DurableReply`, if the adapter wants this payload stored. */
  durable(payload: ReplyPayload, info: ChannelDeliveryInfo, ctx: AgentContext): Answering {
    const adapter = this.#adapter;
    const decided = typeof adapter.durable === "function" ? adapter.durable(payload, info) : adapter.durable;
    return after(decided, (options) => {
      if (!options) return undefined;
      const { OriginatingTo, To, ReplyToIdFull, ReplyToId, MessageThreadId } = ctx;
      const json = toJson("reply", payload, (_, value) => (typeof value === "string" ? wellFormed(value) : value));
      return `{"options":${encodeDurable(options, "delivery.durable")},"payload":${json},
        "context":${encodeRoute({ OriginatingTo, To, ReplyToIdFull, ReplyToId, MessageThreadId })}}`;
    });
  }

  /** Takes note of a payload that went out through the outbox. */
  stored(payload: ReplyPayload, info: ChannelDeliveryInfo, result: ChannelDeliveryResult): void {
    this.#last = [payload, info, result];
    if (result.receipt) this.receipts.push(result.receipt);
  }

  onDelivered(): Answering {
    return done(this.#last && this.#adapter.onDelivered?.(...this.#last));
  }
}
