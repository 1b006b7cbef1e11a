// The sends that a plugin registers itself, by id alone. The kernel knows only those that it made, by id and text.
import { invalid } from "../error.js";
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
const MAX_IDS = 10_000;

/**
 * When each key is forgotten, soonest first. An unmodified plugin imports OpenClaw's function, which writes to this
 * table of the process, so the table's name and keys are OpenClaw's.
 */
const TABLE = Symbol.for("openclaw.outboundMessageIdentities");
const shared = globalThis as { [TABLE]?: Map<string, number> };

function keysOf({ channel, accountId, conversationId, messageId, sourceId }: OutboundMessageIdentity): string[] {
  const place = [nonBlank(channel)?.toLowerCase(), canonicalAccountId(accountId), nonBlank(conversationId)];
  const ids = Object.entries({ message: nonBlank(messageId), source: nonBlank(sourceId) });
  return ids.filter(([, id]) => id).map((id) => JSON.stringify([...place, ...id]));
}

/** For 30 seconds, a turn of this process for the same message is dropped as `outbound-echo`. */
export function recordOutboundMessageIdentity(identity: OutboundMessageIdentity): void {
  if (identity == null) throw invalid("argument", "is missing");
  shared[TABLE] ??= new Map();
  const [sent, now] = [shared[TABLE], Date.now()];
  for (const key of keysOf(identity)) {
    sent.delete(key);
    sent.set(key, now + MEMORY_MS);
  }
  for (const [oldest, until] of sent) {
    if (until > now && sent.size <= MAX_IDS) break;
    sent.delete(oldest);
  }
}

/** @internal */
export function isEcho(turn: Partial<InboundTurn>, messageId: string | undefined): boolean {
  const { accountId, ctxPayload: ctx, outboundEchoSourceId: sourceId } = turn;
  const [sent, channel] = [shared[TABLE], turn.channel ?? ""];
  if (sourceId && !sent) {
    warnOnce("outboundEchoSourceId finds only sends that were given to recordOutboundMessageIdentity, and none was");
  }
  const conversationId = nonBlank(ctx?.NativeChannelId) ?? nonBlank(ctx?.ChatId);
  if (!sent?.size || !conversationId) return false;
  return [messageId, ctx?.MessageSidFull, ctx?.MessageSid]
    .flatMap((id) => keysOf({ channel, accountId, conversationId, sourceId, messageId: id ?? undefined }))
    .some((key) => (sent.get(key) ?? 0) > Date.now());
}
