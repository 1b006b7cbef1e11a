// Calls a plugin's delivery hooks for the kernel's courier.

import { type Answering, after, compose, done } from "../bridge/answer.js";
import { encoder, isRecord, type Writer, writer } from "../bridge/encode.js";
import { type AgentContext, contextEncoder } from "../context.js";
import type { DurableAnswer } from "../generated/protocol.js";
import type { ChannelDeliveryInfo, ChannelDeliveryResult, MessageReceipt, ReplyPayload } from "../generated/types.js";
import { toStorableJson } from "../json.js";
import type { ChannelTurnDeliveryAdapter } from "./types.js";

const writeIds = writer("MessageReceipt", { lenient: true, numbersAsText: true });

/** A receipt keeps its identity. The kernel needs only its ids, to know the reply's echo. */
const receiptIds: Writer = (receipt) => {
  if (!isRecord(receipt)) return undefined;
  const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  const ofParts = list(receipt.parts).map((part) => isRecord(part) && part.platformMessageId);
  const ids = [...list(receipt.platformMessageIds), receipt.primaryPlatformMessageId, ...ofParts];
  return writeIds({ platformMessageIds: ids.filter(Boolean) });
};

/** Lenient, because the reply is out whatever `deliver` returned. */
const encodeResult = encoder("ChannelDeliveryResult", {
  lenient: true,
  numbersAsText: true,
  fields: { "ChannelDeliveryResult.receipt": receiptIds },
});

const encodeDurable = encoder("DurableOptions");
const encodeRoute = contextEncoder(() => ["OriginatingTo", "To", "ReplyToIdFull", "ReplyToId", "MessageThreadId"]);

/** A delivery adapter that sends nothing. */
export function createNoopChannelTurnDeliveryAdapter(): ChannelTurnDeliveryAdapter {
  return { deliver: async () => ({ visibleReplySent: false }) };
}

/** One result for a whole reply: the last piece's, with the message ids of every piece. */
export function resultOfPieces(results: readonly unknown[]): unknown {
  const last = results.at(-1);
  if (results.length < 2) return last;
  const messageIds = results.flatMap((it) => (isRecord(it) && Array.isArray(it.messageIds) ? it.messageIds : []));
  return messageIds.length === 0 ? last : { ...(isRecord(last) && last), messageIds };
}

export class DeliveryHooks {
  readonly receipts: MessageReceipt[] = [];
  readonly #adapter: ChannelTurnDeliveryAdapter;
  readonly #onSent: (result: unknown) => void;
  #last: Parameters<Required<ChannelTurnDeliveryAdapter>["onDelivered"]> | undefined;

  constructor(adapter: ChannelTurnDeliveryAdapter, onSent: (result: unknown) => void) {
    this.#adapter = adapter;
    this.#onSent = onSent;
  }

  deliver(payload: ReplyPayload, info: ChannelDeliveryInfo): Answering {
    return after(this.#adapter.deliver(payload, info), (returned) => {
      const result = returned as ChannelDeliveryResult | undefined;
      this.#last = [payload, info, result];
      if (!info.draft) this.#onSent(result);
      try {
        if (result?.receipt && !info.draft) this.receipts.push(result.receipt);
        return encodeResult(result);
      } catch {
        // A result that cannot be read must not turn a sent reply into a failed one.
        return undefined;
      }
    });
  }

  /** The `DurableAnswer`, if the adapter wants this payload stored. */
  durable(payload: ReplyPayload, info: ChannelDeliveryInfo, ctx: AgentContext): Answering {
    const adapter = this.#adapter;
    const decided = typeof adapter.durable === "function" ? adapter.durable(payload, info) : adapter.durable;
    return after(decided, (options) => {
      if (!options) return undefined;
      return compose<DurableAnswer>({
        payload: toStorableJson("reply", payload),
        durable: encodeDurable(options, "delivery.durable"),
        ctx: encodeRoute(ctx),
      });
    });
  }

  /** Takes note of a payload that went out through the outbox, or in the place of a draft. */
  stored(payload: ReplyPayload, info: ChannelDeliveryInfo, result: ChannelDeliveryResult): void {
    this.#last = [payload, info, result];
    this.#onSent(result);
    if (result.receipt) this.receipts.push(result.receipt);
  }

  onDelivered(): Answering {
    return done(this.#last && this.#adapter.onDelivered?.(...this.#last));
  }
}
