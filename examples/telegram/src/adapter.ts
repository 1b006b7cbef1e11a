// Tells the kernel what each message means, and how to answer it.
import type { Api } from "grammy";
import type { Message } from "grammy/types";
import type { ChannelTurnAdapter, DeliveryTarget, ReplyPayload } from "turnkit/plugin-sdk/core";
import { explain } from "./errors.js";
import { attachmentOf, type Downloads } from "./media.js";
import { type Account, commandOf, factsOf, isStop, keyOf, textOf, topicOf } from "./message.js";
import { patiently, send, TEXT_LIMIT } from "./send.js";

/** Telegram shows the indicator for five seconds. */
const TYPING_INTERVAL_MS = 4000;
const TYPING_LIMIT_MS = 10 * 60_000;

export function telegramAdapter(
  api: Api,
  account: Account,
  downloads: Downloads,
  report: (error: Error) => void,
): ChannelTurnAdapter<Message> {
  const onError = (error: unknown): void => report(explain(error));
  const sendNow = (payload: ReplyPayload, target: DeliveryTarget, signal: AbortSignal) =>
    patiently(() => send(api, payload, target, signal), signal);

  return {
    ingest(message) {
      const attachment = attachmentOf(message);
      const rawText = textOf(message) ?? (attachment ? `<${message.sticker?.emoji ?? attachment.kind}>` : "");
      return { id: keyOf(message), timestamp: message.date * 1000, rawText };
    },

    classify(input, { raw }) {
      // Joins, pins, polls and locations.
      if (input.rawText === "") return { kind: "unknown", canStartAgentTurn: false };
      return { kind: isStop(raw, account) ? "command" : "message", canStartAgentTurn: true };
    },

    preflight(_input, _class, { raw }) {
      const bot = commandOf(raw)?.bot;
      if (bot && bot !== account.me.username.toLowerCase()) return { kind: "drop", reason: "command-for-other-bot" };
      return { media: downloads.facts(raw) };
    },

    resolveTurn: (_input, _class, _preflight, { raw, abortSignal }) => ({
      facts: factsOf(raw, account),
      delivery: {
        chunk: { limit: TEXT_LIMIT },
        // Final replies go through the outbox, and `deliver` gets the blocks before them.
        durable: {},
        async deliver(payload, { target }) {
          const receipt = await sendNow(payload, target ?? placeOf(raw), abortSignal);
          return { messageIds: receipt.platformMessageIds, receipt };
        },
        onError,
      },
      replyPipeline: {
        typing: {
          start: () => api.sendChatAction(raw.chat.id, "typing", { message_thread_id: topicOf(raw) }),
          keepaliveIntervalMs: TYPING_INTERVAL_MS,
          maxDurationMs: TYPING_LIMIT_MS,
          onStartError: onError,
        },
      },
    }),

    // Only now, so that a sender who is refused cannot make the bot download anything.
    onAdmitted: (_admission, { raw, abortSignal }) => downloads.fetch(raw, abortSignal),

    async onFinalize({ admission }, { raw, abortSignal }) {
      await downloads.remove(raw).catch(onError);
      if (admission.kind !== "handled" || !isStop(raw, account)) return;
      await sendNow({ text: "Stopped." }, placeOf(raw), abortSignal).catch(onError);
    },
  };
}

function placeOf(message: Message): DeliveryTarget {
  return { to: `${message.chat.id}`, threadId: topicOf(message) };
}
