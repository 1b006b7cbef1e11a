// Knows the bot's own messages when a platform hands them back.
import { canonicalAccountId, nonBlank } from "./config.js";
import type { InboundTurn } from "./turn-types.js";
import { warnOnce } from "./unsupported.js";

/** A message that the bot has just sent. Give one of its ids, or both. */
export interface OutboundMessageIdentity {
  /** The channel's id. */
  channel: string;
  /** The bot account. */
  accountId?: string | null | undefined;
  /** The conversation, as a context's `NativeChannelId` or `ChatId` names it. */
  conversationId: string;
  /** The platform's id of the message. */
  messageId?: string | undefined;
  /** The id that an echo of it would have as its `outboundEchoSourceId`. */
  sourceId?: string | undefined;
}

const MEMORY_MS = 30_000;

/** When each key is forgotten, soonest first. */
const sent = new Map<string, number>();
let isUsed = false;

function keysOf({ channel, accountId, conversationId, messageId, sourceId }: OutboundMessageIdentity): string[] {
  const place = [nonBlank(channel)?.toLowerCase(), canonicalAccountId(accountId), nonBlank(conversationId)];
  return [messageId, sourceId].flatMap((id, kind) =>
    nonBlank(id) ? [JSON.stringify([place, kind, nonBlank(id)])] : [],
  );
}

function forgetOld(): void {
  for (const [key, until] of sent) {
    if (until > Date.now()) break;
    sent.delete(key);
  }
}

/** For 30 seconds, a turn of this process for the same message is dropped as `outbound-echo`. */
export function recordOutboundMessageIdentity(identity: OutboundMessageIdentity): void {
  isUsed = true;
  forgetOld();
  for (const key of keysOf(identity)) {
    sent.delete(key);
    sent.set(key, Date.now() + MEMORY_MS);
  }
}

/** @internal */
export function isEcho(turn: Partial<InboundTurn>, messageId: string | undefined): boolean {
  const { accountId, ctxPayload: ctx, outboundEchoSourceId: sourceId } = turn;
  const channel = turn.channel ?? "";
  if (sourceId && !isUsed) {
    warnOnce(
      "outboundEchoSourceId finds only the sends that were given to recordOutboundMessageIdentity from " +
        "turnkit/openclaw, and there are none so far. With OpenClaw's own function, the bot may answer itself.",
    );
  }
  forgetOld();
  const conversationId = nonBlank(ctx?.NativeChannelId) ?? nonBlank(ctx?.ChatId);
  if (sent.size === 0 || !conversationId) return false;
  const isKnown = (id: string | null | undefined): boolean =>
    keysOf({ channel, accountId, conversationId, sourceId, messageId: id ?? undefined }).some((key) => sent.has(key));
  return [messageId, ctx?.MessageSidFull, ctx?.MessageSid].some(isKnown);
}
