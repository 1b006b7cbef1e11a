// Tells the kernel what a stored message means, and how to answer it.
import type {
  ChannelTurnAdapter,
  ChannelTurnDeliveryAdapter,
  ImplicitMentionKind,
  PluginRuntime,
  PluginState,
  ReplyResolver,
  TurnFacts,
} from "turnkit/plugin-sdk/core";
import { digest } from "./digest.js";
import { failureOf, withDeadline } from "./failure.js";
import { chunkOptionsOf } from "./fit.js";
import { type Incoming, laneOf } from "./incoming.js";
import type { Platform, Warn } from "./platform.js";
import { DRAFT_TOO_LONG, type Sender } from "./sender.js";
import type { ChatChannelOptions } from "./types.js";

/** All that the turns of one bot need. */
export interface Bot {
  account: { channel: string; accountId: string };
  runtime: PluginRuntime["channel"];
  platform: Platform;
  sender: Sender;
  state: PluginState;
  options: ChatChannelOptions;
  warn: Warn;
}

const FOLLOW_TTL_MS = 30 * 24 * 3600_000;
const TYPING_LIMIT_MS = 10 * 60_000;

const targetOf = ({ place: { to, threadId } }: Incoming) => ({ to, threadId });

/** The key of the mark that the bot has answered in this thread, where that counts as a mention. */
const followKeyOf = ({ platform }: Bot, { place }: Incoming): string | undefined =>
  platform.followsThreads && place.threadId && !place.direct ? `followed:${laneOf(place)}` : undefined;

async function allowlistOf({ account, runtime, options }: Bot): Promise<(id: string) => boolean> {
  if (options.strangers === "allow") return () => true;
  const ids = new Set([...(options.allowFrom ?? []), ...(await runtime.pairing.readAllowFromStore(account))]);
  return (id) => ids.has(id);
}

const isAllowed = ({ sender, aliases = [] }: Incoming, allows: (id: string) => boolean): boolean =>
  [sender.id, ...aliases].some(allows);

/** The gates refuse a stranger in a group. In the conversation's lane that would wait for a turn, and fill the lane. */
export async function laneFor(bot: Bot, message: Incoming): Promise<string> {
  const isAside = !message.place.direct && !isAllowed(message, await allowlistOf(bot));
  return isAside ? `strangers:${laneOf(message.place)}` : laneOf(message.place);
}

async function factsOf(bot: Bot, message: Incoming): Promise<TurnFacts> {
  const { place, sender, quote, attachments } = message;
  const allows = await allowlistOf(bot);
  const allowed = isAllowed(message, allows);
  const isOwnText = message.forwardedFrom === undefined;
  const followKey = followKeyOf(bot, message);
  const implicit: ImplicitMentionKind[] = [];
  if (quote?.sender.isSelf) implicit.push("reply_to_bot");
  if (followKey && (await bot.state.get(followKey))) implicit.push("bot_thread_participant");
  return {
    sender,
    conversation: {
      kind: place.direct ? "direct" : "group",
      id: place.to,
      threadId: place.threadId,
      label: place.label,
      parentId: place.parentId,
      routePeer: place.direct ? { kind: "direct", id: sender.id } : undefined,
      caseSensitive: place.caseSensitive,
    },
    reply: { replyToId: message.replyToId },
    access: {
      dm: { decision: allowed ? "allow" : bot.options.strangers === "ignore" ? "deny" : "pairing" },
      group: { policy: "allowlist", routeAllowed: true, senderAllowed: allowed },
      commands: { authorized: allowed && isOwnText, allowTextCommands: isOwnText },
      mentions: {
        requireMention: bot.options.requireMention ?? true,
        canDetectMention: true,
        wasMentioned: message.mentioned || message.command !== undefined,
        implicitMentionKinds: implicit,
      },
    },
    media: attachments.map(({ type, mimeType, url }) => ({
      kind: type === "file" ? "document" : type,
      contentType: mimeType,
      url,
    })),
    supplemental: {
      quote: quote && {
        id: quote.id,
        body: quote.text,
        sender: quote.sender.name,
        senderAllowed: quote.sender.isSelf || allows(quote.sender.id),
      },
      forwarded: isOwnText ? undefined : { from: message.forwardedFrom, senderAllowed: true },
    },
    extra: attachments.length > 0 ? { ChatAttachments: attachments } : undefined,
  };
}

function deliveryOf({ platform, sender, options, warn }: Bot, message: Incoming): ChannelTurnDeliveryAdapter {
  const { drafts, format } = platform;
  return {
    // Finals and drafts go through the registered sender. Blocks and tool results come here.
    deliver: async (payload, { target = targetOf(message), piece }) => ({
      messageIds: await sender.send(payload, target, { piece }),
    }),
    durable: {},
    chunk: chunkOptionsOf(format),
    stream:
      drafts && options.stream !== false
        ? (options.stream ?? { minIntervalMs: drafts.intervalMs(message) })
        : undefined,
    onError(error, { draft }) {
      const message = error instanceof Error ? error.message : `${error}`;
      // That is no fault: the answer follows in pieces.
      if (!message.includes(DRAFT_TOO_LONG)) warn(`a ${draft ? "draft" : "reply"} failed: ${message}`);
    },
  };
}

/** A turn that began before a reset is not written, so the new transcript starts empty. */
function startAnew({ runtime, options }: Bot): ReplyResolver {
  return async ({ SessionKey }) => {
    if (SessionKey) await runtime.session.reset({ sessionKey: SessionKey });
    return options.commandReplies?.new ?? "This is a new conversation.";
  };
}

/** The send's key, not `created`, makes this happen once: a crash after the request must not lose the code. */
async function offerPairing({ account, runtime }: Bot, message: Incoming): Promise<void> {
  const { sender, aliases } = message;
  const meta = { name: sender.name?.slice(0, 200), username: sender.username?.slice(0, 200) };
  const { code } = await runtime.pairing.upsertPairingRequest({ ...account, id: sender.id, aliases, meta });
  if (!code) return;
  const text = runtime.pairing.buildPairingReply({ channel: account.channel, idLine: `Your id: ${sender.id}`, code });
  // The code is too short to hide behind a digest, so the key is made of the request's time.
  const request = (await runtime.pairing.listRequests(account)).find((it) => it.code === code);
  if (!request) return;
  const key = `pairing:${digest(request.id)}:${request.createdAt}`;
  await runtime.outbound.send({ ...account, target: targetOf(message), payload: { text }, key });
}

export function createTurnAdapter(bot: Bot): ChannelTurnAdapter<Incoming> {
  return {
    ingest({ messageId, text, sentAt, attachments }) {
      const rawText = text.trim() ? text : attachments.map(({ type }) => `<${type}>`).join(" ");
      return rawText ? { id: messageId, rawText, timestamp: sentAt } : null;
    },

    classify: (_input, { raw }) => ({ kind: raw.command ? "command" : "message", canStartAgentTurn: true }),

    async resolveTurn(_input, _class, _preflight, { raw }) {
      const typing = bot.platform.typing(raw);
      return {
        facts: await factsOf(bot, raw),
        history: raw.place.historyKey ? { historyKey: raw.place.historyKey } : undefined,
        delivery: deliveryOf(bot, raw),
        replyResolver: raw.command === "new" ? startAnew(bot) : undefined,
        replyPipeline: {
          typing: typing && {
            maxDurationMs: TYPING_LIMIT_MS,
            onStartError: (error) => bot.warn(`typing was not shown: ${failureOf(error).reason}`),
            ...typing,
            start: () => withDeadline(Promise.resolve(typing.start())),
          },
        },
      };
    },

    async onAdmitted(_admission, { raw }) {
      const followKey = followKeyOf(bot, raw);
      if (followKey && !raw.command) await bot.state.set(followKey, true, { ttlMs: FOLLOW_TTL_MS });
    },

    async onFinalize({ admission }, { raw }) {
      if (admission.reason === "dm-pairing") await offerPairing(bot, raw);
      if (raw.command !== "stop" || admission.reason !== "stop") return;
      const payload = { text: bot.options.commandReplies?.stop ?? "Stopped." };
      await bot.runtime.outbound.send({ ...bot.account, target: targetOf(raw), payload, key: `stop:${raw.key}` });
    },
  };
}
