// The Discord channel.
import type { DeliveryTarget } from "turnkit/plugin-sdk/core";
import { createChannel } from "../channel.js";
import { SILENT } from "../host.js";
import { type ChatMessage, commandIn, commonFields, type Incoming, readAsWritten } from "../incoming.js";
import { MARKDOWN, render, type Style } from "../markdown.js";
import { type Platform, required, type Warn } from "../platform.js";
import type { ChatChannel, ChatChannelOptions } from "../types.js";
import { Adapter, type RawMessage } from "./adapter.js";
import { openGateway } from "./gateway.js";

/** The settings of a Discord application. */
export interface DiscordOptions extends ChatChannelOptions {
  /** Default: `DISCORD_BOT_TOKEN`. */
  botToken?: string | undefined;
  /** Default: `DISCORD_APPLICATION_ID`. */
  applicationId?: string | undefined;
  /** Proves that a slash command is Discord's. Default: `DISCORD_PUBLIC_KEY`. */
  publicKey?: string | undefined;
  /** With `false`, another process forwards the Gateway's events to `webhook`, as Chat SDK's listener does. */
  gateway?: boolean | undefined;
  /** Default: `DISCORD_API_URL`, else Discord's own. It ends in the version, `/v10`. */
  apiUrl?: string | undefined;
}

const TOKEN_HINT = "reset and copy the token on the application's page Bot, in Discord's Developer Portal";
const GENERAL_HINT = "copy it from the application's page General Information, in Discord's Developer Portal";

const MESSAGE_LIMIT = 2000;
const EDIT_INTERVAL_MS = 1200;
/** Discord shows the indicator for ten seconds. */
const TYPING_INTERVAL_MS = 8000;
const SUPPRESS_EMBEDS = 4;
/** A plain message and a reply. The others are notices, such as of a pin or a new thread. */
const WRITTEN_TYPES = [0, 19];

const DISCORD_MARKDOWN: Style = {
  ...MARKDOWN,
  text: (value) => value.replace(/[\\*_~`|<[]|^[>#-]|@(?=everyone|here)/gm, "\\$&"),
  emphasis: (inner) => `*${inner}*`,
  link: (label, url) => `[${label}](<${url.replaceAll(">", "%3E")}>)`,
  heading: (inner, depth) => `${"#".repeat(Math.min(depth, 3))} ${inner}`,
};

/** Whatever the text holds, it notifies nobody. */
const content = (text: string) => ({ content: text, allowed_mentions: { parse: [] }, flags: SUPPRESS_EMBEDS });

/** A thread is a channel, with an id of its own. */
const pathOf = ({ to, threadId }: DeliveryTarget): string => `/channels/${encodeURIComponent(threadId ?? to)}`;

function read(message: ChatMessage, adapter: Adapter): Incoming | undefined {
  const raw: RawMessage = message.isSlashCommand ? {} : (message.raw as RawMessage);
  if (!WRITTEN_TYPES.includes(raw.type ?? 0)) return undefined;
  const { channelId, threadId } = adapter.decodeThreadId(message.threadId);
  const direct = adapter.isDM(message.threadId);
  const quoted = raw.referenced_message;
  const isForward = Boolean(raw.message_snapshots?.length);
  return {
    ...commonFields(message, ({ text }) => text),
    key: message.id,
    place: { to: threadId || channelId, parentId: threadId ? channelId : undefined, direct },
    editedAt: raw.edited_timestamp ? Date.parse(raw.edited_timestamp) : undefined,
    replyToId: direct || message.isSlashCommand ? undefined : message.id,
    quote: quoted
      ? {
          id: quoted.id,
          text: quoted.content,
          sender: {
            id: quoted.author.id,
            name: quoted.author.username,
            isSelf: quoted.author.id === adapter.botUserId,
          },
        }
      : undefined,
    forwardedFrom: isForward ? "unknown" : undefined,
    command: isForward ? undefined : commandIn(message.text, [`<@${adapter.botUserId}>`, `<@!${adapter.botUserId}>`]),
  };
}

function platformOf(options: DiscordOptions, warn: Warn): Platform {
  const settings = {
    botToken: required(options.botToken, "botToken", "DISCORD_BOT_TOKEN", TOKEN_HINT),
    applicationId: required(options.applicationId, "applicationId", "DISCORD_APPLICATION_ID", GENERAL_HINT),
    publicKey: required(options.publicKey, "publicKey", "DISCORD_PUBLIC_KEY", GENERAL_HINT),
    apiUrl: options.apiUrl ?? process.env.DISCORD_API_URL,
  };
  if (!/^[\da-f]{64}$/i.test(settings.publicKey)) {
    throw new Error(`DISCORD_PUBLIC_KEY must be 64 hexadecimal digits: ${GENERAL_HINT}`);
  }
  const adapter = new Adapter({ ...settings, logger: SILENT });
  readAsWritten(adapter);
  let botId: string | undefined;

  return {
    adapter,
    format: { render: (text) => render(text, DISCORD_MARKDOWN), size: (text) => text.length, limit: MESSAGE_LIMIT },
    async verify() {
      botId = (await adapter.call<{ id: string }>("GET", "/users/@me")).id;
    },
    credentialsHint: `for DISCORD_BOT_TOKEN, ${TOKEN_HINT}`,
    async connect(receive) {
      // The adapter knows a mention, and the bot's own messages, by the application's id.
      if (botId !== settings.applicationId)
        throw new Error(`DISCORD_APPLICATION_ID must be ${botId}, the id of the token's bot`);
      return options.gateway === false ? undefined : openGateway(settings, adapter, receive, warn);
    },
    keyOf: (_threadId, messageId) => messageId,
    read: (message) => read(message, adapter),
    async post(target, text) {
      const message_reference = target.replyToId && { message_id: target.replyToId, fail_if_not_exists: false };
      const request = { ...content(text), message_reference };
      return (await adapter.call<{ id: string }>("POST", `${pathOf(target)}/messages`, request)).id;
    },
    drafts: {
      edit: (target, id, text) => adapter.call("PATCH", `${pathOf(target)}/messages/${id}`, content(text)),
      remove: (target, id) => adapter.call("DELETE", `${pathOf(target)}/messages/${id}`),
      intervalMs: () => EDIT_INTERVAL_MS,
    },
    typing: ({ place }) => ({
      start: () => adapter.call("POST", `${pathOf(place)}/typing`),
      keepaliveIntervalMs: TYPING_INTERVAL_MS,
    }),
  };
}

/** A Discord bot as a plugin, with the id `discord`. Messages come over the Gateway, and slash commands at its `webhook`. */
export function discord(options: DiscordOptions = {}): ChatChannel {
  return createChannel("discord", options, (warn) => platformOf(options, warn));
}
