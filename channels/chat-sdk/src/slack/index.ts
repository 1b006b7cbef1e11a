// The Slack channel.
import { SlackAdapter, type SlackEvent } from "@chat-adapter/slack";
import type { WebhookOptions } from "chat";
import { createChannel } from "../channel.js";
import { SILENT } from "../host.js";
import { type ChatMessage, commandIn, commonFields, type Incoming, markdownOf, readAsWritten } from "../incoming.js";
import { MARKDOWN, render, type Style, withoutFences } from "../markdown.js";
import { type Platform, required } from "../platform.js";
import type { ChatChannel, ChatChannelOptions } from "../types.js";
import { decodeText, withForwards } from "./written.js";

/** The settings of a Slack app in one workspace. */
export interface SlackOptions extends ChatChannelOptions {
  /** The Bot User OAuth Token. Default: `SLACK_BOT_TOKEN`. */
  botToken?: string | undefined;
  /** Proves that a request is Slack's. Default: `SLACK_SIGNING_SECRET`. */
  signingSecret?: string | undefined;
  /** Default: `SLACK_API_URL`, else Slack's own. */
  apiUrl?: string | undefined;
}

const TOKEN_HINT = "copy the Bot User OAuth Token from the app's page OAuth & Permissions";
const SECRET_HINT = "copy the Signing Secret from the app's page Basic Information";

/** `chat.update` takes 4,000 characters. Bytes are never fewer, however Slack counts. */
const MESSAGE_LIMIT = 4000;
/** `chat.update` may be called 50 times a minute. */
const EDIT_INTERVAL_MS = 1500;
/** A status lasts for two minutes. */
const STATUS_INTERVAL_MS = 60_000;
const REQUEST_TIMEOUT_MS = 15_000;

/** A mention is written in angle brackets, so none survives this. */
const escaped = (value: string): string =>
  value.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const link = (label: string, url: string): string => `<${escaped(url).replaceAll("|", "%7C")}|${label}>`;

const MRKDWN: Style = {
  text: escaped,
  strong: (inner) => `*${inner}*`,
  emphasis: (inner) => `_${inner}_`,
  delete: (inner) => `~${inner}~`,
  inlineCode: (value) => `\`${escaped(value)}\``,
  code: (value) => `\`\`\`\n${escaped(withoutFences(value))}\n\`\`\``,
  link,
  address: (value, url) => link(escaped(value), url),
  quote: MARKDOWN.quote,
  bullet: "•",
};

/** Keeps Slack from making a mention of a bare `@name`. */
const AS_WRITTEN = { parse: "none", link_names: false } as const;

class Adapter extends SlackAdapter {
  /** A deleted message that has replies, as an answered one has, comes as a change into a tombstone. */
  protected override handleMessageChanged(event: SlackEvent, options?: WebhookOptions): void {
    if (event.message?.subtype === "tombstone") this.handleMessageDeleted(event, options);
    else super.handleMessageChanged(event, options);
  }

  /** A slash command names no thread, and in a channel each conversation is one. */
  protected override async handleSlashCommand(params: URLSearchParams, options?: WebhookOptions): Promise<Response> {
    const command = commandIn(params.get("command") ?? "", []);
    if (!command || params.get("channel_id")?.startsWith("D")) return super.handleSlashCommand(params, options);
    const text = `In a channel, write \`@${this.userName} /${command}\` in the conversation's thread.`;
    return Response.json({ response_type: "ephemeral", text });
  }
}

function platformOf(options: SlackOptions): Platform {
  const adapter = new Adapter({
    botToken: required(options.botToken, "botToken", "SLACK_BOT_TOKEN", TOKEN_HINT),
    signingSecret: required(options.signingSecret, "signingSecret", "SLACK_SIGNING_SECRET", SECRET_HINT),
    apiUrl: options.apiUrl,
    logger: SILENT,
    // The client's own retries would double a reply after a cut connection.
    webClientOptions: { retryConfig: { retries: 0 }, rejectRateLimitedCalls: true, timeout: REQUEST_TIMEOUT_MS },
  });
  readAsWritten(adapter, decodeText);
  const { auth, chat, assistant } = adapter.webClient;
  const keyOf: Platform["keyOf"] = (threadId, ts) => `${adapter.decodeThreadId(threadId).channel}:${ts}`;

  function read(message: ChatMessage): Incoming {
    const { channel, threadTs } = adapter.decodeThreadId(message.threadId);
    const direct = adapter.isDM(message.threadId);
    // The event's own text still has the bot's id, where the adapter's has a name.
    const written = message.isSlashCommand ? message.text : ((message.raw as SlackEvent).text ?? "");
    const fields = commonFields(message, markdownOf);
    return {
      ...fields,
      ...withForwards(fields.text, message.raw as SlackEvent),
      key: keyOf(message.threadId, message.id),
      // Each top-level message is a thread of its own, so history belongs to the channel.
      place: { to: channel, threadId: threadTs || undefined, direct, historyKey: direct ? undefined : channel },
      command: commandIn(written, [`<@${adapter.botUserId}>`]),
    };
  }

  return {
    adapter,
    format: {
      render: (markdown) => render(markdown, MRKDWN),
      size: (text) => Buffer.byteLength(text),
      limit: MESSAGE_LIMIT,
      unit: "bytes",
    },
    followsThreads: true,
    verify: () => auth.test(),
    credentialsHint: `for SLACK_BOT_TOKEN, ${TOKEN_HINT}`,
    async connect() {
      // `initialize` only logs this, and the bot could then neither tell its own messages nor see a mention.
      if (!adapter.botUserId) throw new Error("Slack did not say who the bot is: start again");
      return undefined;
    },
    keyOf,
    read,
    async post({ to, threadId }, text) {
      const place = { channel: to, thread_ts: threadId === undefined ? undefined : `${threadId}` };
      const { ts } = await chat.postMessage({
        ...place,
        text,
        ...AS_WRITTEN,
        unfurl_links: false,
        unfurl_media: false,
      });
      return `${ts}`;
    },
    drafts: {
      edit: ({ to }, ts, text) => chat.update({ channel: to, ts, text, ...AS_WRITTEN }),
      remove: ({ to }, ts) => chat.delete({ channel: to, ts }),
      intervalMs: () => EDIT_INTERVAL_MS,
    },
    typing({ place: { to, threadId } }) {
      if (!threadId) return undefined;
      const show = (status: string) => assistant.threads.setStatus({ channel_id: to, thread_ts: threadId, status });
      // Slack refuses a status to apps without the scope for it, which is no fault.
      return {
        start: () => show("is typing…"),
        stop: () => show(""),
        keepaliveIntervalMs: STATUS_INTERVAL_MS,
        onStartError() {},
      };
    },
  };
}

/** A Slack app as a plugin, with the id `slack`. It takes the Events API and slash commands at its `webhook`. */
export function slack(options: SlackOptions = {}): ChatChannel {
  return createChannel("slack", options, () => platformOf(options));
}
