// The Telegram channel.
import { randomUUID } from "node:crypto";
import type { DeliveryTarget } from "turnkit/plugin-sdk/core";
import { createChannel } from "../channel.js";
import { SILENT } from "../host.js";
import {
  type ChatMessage,
  commandIn,
  commonFields,
  type Incoming,
  markdownOf,
  type Place,
  readAsWritten,
} from "../incoming.js";
import { MARKDOWN, render } from "../markdown.js";
import { type Platform, required, type Warn } from "../platform.js";
import type { ChatChannel, ChatChannelOptions } from "../types.js";
import { Adapter, type RawMessage } from "./adapter.js";
import { FORMAT } from "./html.js";
import { poll } from "./poll.js";

/** The settings of a Telegram bot. */
export interface TelegramOptions extends ChatChannelOptions {
  /** From @BotFather. Default: `TELEGRAM_BOT_TOKEN`. */
  botToken?: string | undefined;
  /** The `secret_token` given to `setWebhook`. Default: `TELEGRAM_WEBHOOK_SECRET_TOKEN`. Without one, the bot polls. */
  secretToken?: string | undefined;
  /** Default: `TELEGRAM_API_BASE_URL`, else Telegram's own. */
  apiUrl?: string | undefined;
}

const TOKEN_HINT = "ask @BotFather for the bot's token";
/** Telegram shows the indicator for five seconds. */
const TYPING_INTERVAL_MS = 4000;
/** It takes about one message a second in a private chat, and 20 a minute in a group. */
const EDIT_INTERVAL_MS = { direct: 1200, group: 3200 };

/** All who write to a channel share one chat, with a topic each. Such a conversation is `CHAT/TOPIC`. */
function placeOf({ chat, direct_messages_topic, is_topic_message, message_thread_id }: RawMessage): Place {
  if (direct_messages_topic) return { to: `${chat.id}/${direct_messages_topic.topic_id}`, direct: true };
  // Outside a topic, `message_thread_id` names a chain of replies, and Telegram refuses to send to it.
  const threadId = is_topic_message ? `${message_thread_id}` : undefined;
  return { to: `${chat.id}`, threadId, direct: chat.type === "private", label: chat.title };
}

function addressOf({ to, threadId }: DeliveryTarget) {
  const [chat_id, topic] = to.split("/");
  return {
    chat_id,
    direct_messages_topic_id: topic ? Number(topic) : undefined,
    message_thread_id: threadId ? Number(threadId) : undefined,
  };
}

/** The adapter's `text` is Markdown, except for a rich message. */
const textOf = (message: ChatMessage): string =>
  (message.raw as RawMessage).rich_message ? render(markdownOf(message), MARKDOWN) : message.text;

function forwardedFrom({ forward_origin: origin }: RawMessage): string | undefined {
  if (!origin) return undefined;
  const author = origin.sender_user ?? origin.sender_chat ?? origin.chat;
  return author?.title ?? author?.first_name ?? origin.sender_user_name ?? "unknown";
}

function read(message: ChatMessage, botName: string): Incoming {
  const raw = message.raw as RawMessage;
  const fields = commonFields(message, textOf);
  const place = placeOf(raw);
  // Ephemeral and scheduled messages all have the id 0.
  const id = raw.message_id ? `${raw.message_id}` : `update-${raw.update_id}`;
  // In a topic, a message that answers nothing comes as a reply to the topic's creation.
  const quotesTopic = raw.is_topic_message && raw.reply_to_message?.message_id === raw.message_thread_id;
  // Whoever writes as a chat, such as an anonymous administrator, has a shared stand-in in `from`.
  const { sender_chat: chat } = raw;
  const speaksForChannel = raw.is_automatic_forward === true || place.direct;
  return {
    ...fields,
    key: `${raw.chat.id}:${id}`,
    messageId: id,
    place,
    sender: chat ? { id: `${chat.id}`, name: chat.title, isBot: speaksForChannel } : fields.sender,
    replyToId: place.direct || !raw.message_id ? undefined : id,
    quote: quotesTopic || !fields.quote ? undefined : { ...fields.quote, id: `${raw.reply_to_message?.message_id}` },
    forwardedFrom: forwardedFrom(raw),
    command: raw.forward_origin ? undefined : commandIn(raw.text ?? "", [`@${botName}`]),
  };
}

function platformOf(options: TelegramOptions, warn: Warn): Platform {
  const secretToken = (options.secretToken ?? process.env.TELEGRAM_WEBHOOK_SECRET_TOKEN)?.trim();
  const botToken = required(options.botToken, "botToken", "TELEGRAM_BOT_TOKEN", TOKEN_HINT);
  if (options.listen && !secretToken) {
    throw new Error(
      "`listen` needs TELEGRAM_WEBHOOK_SECRET_TOKEN, or the option `secretToken`: choose one for setWebhook",
    );
  }
  const adapter = new Adapter({
    botToken,
    // While the bot polls, its webhook takes nothing.
    secretToken: secretToken || randomUUID(),
    apiUrl: options.apiUrl,
    mode: "webhook",
    logger: SILENT,
  });
  readAsWritten(adapter);
  const content = (text: string) => ({ text, parse_mode: "HTML", link_preview_options: { is_disabled: true } });
  const sent = (target: DeliveryTarget, id: string) => ({ chat_id: addressOf(target).chat_id, message_id: Number(id) });

  return {
    adapter,
    format: FORMAT,
    verify: () => adapter.identify(),
    credentialsHint: `for TELEGRAM_BOT_TOKEN, ${TOKEN_HINT}`,
    connect: secretToken ? undefined : (receive) => poll(adapter, receive, warn),
    // Telegram tells bots of no deletion, so nothing asks for this.
    keyOf: (_threadId, messageId) => messageId,
    read: (message) => read(message, adapter.userName),
    async post(target, text) {
      const { replyToId } = target;
      const reply_parameters = replyToId && { message_id: Number(replyToId), allow_sending_without_reply: true };
      const request = { ...addressOf(target), ...content(text), reply_parameters };
      return `${(await adapter.call<RawMessage>("sendMessage", request)).message_id}`;
    },
    drafts: {
      edit: (target, id, text) => adapter.call("editMessageText", { ...sent(target, id), ...content(text) }),
      remove: (target, id) => adapter.call("deleteMessage", sent(target, id)),
      intervalMs: ({ place }) => EDIT_INTERVAL_MS[place.direct ? "direct" : "group"],
    },
    typing({ place }) {
      const { direct_messages_topic_id, ...address } = addressOf(place);
      // A channel's direct messages have no indicator.
      if (direct_messages_topic_id) return undefined;
      const start = () => adapter.call("sendChatAction", { ...address, action: "typing" });
      return { start, keepaliveIntervalMs: TYPING_INTERVAL_MS };
    },
  };
}

/** A Telegram bot as a plugin, with the id `telegram`. It polls, or with a `secretToken` takes updates at its `webhook`. */
export function telegram(options: TelegramOptions = {}): ChatChannel {
  return createChannel("telegram", options, (warn) => platformOf(options, warn));
}
