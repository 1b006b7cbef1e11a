// The WhatsApp channel, on Meta's Cloud API.
import { WhatsAppAdapter, WhatsAppApiError, type WhatsAppRawMessage } from "@chat-adapter/whatsapp";
import { createChannel } from "../channel.js";
import { SILENT } from "../host.js";
import { type ChatMessage, commandIn, commonFields, type Incoming, readAsWritten } from "../incoming.js";
import { MARKDOWN, render, type Style, withoutFences } from "../markdown.js";
import { type Platform, required } from "../platform.js";
import type { ChatChannel, ChatChannelOptions } from "../types.js";

/** The settings of one WhatsApp business number. */
export interface WhatsAppOptions extends ChatChannelOptions {
  /** Default: `WHATSAPP_ACCESS_TOKEN`. */
  accessToken?: string | undefined;
  /** Proves that a request is Meta's. Default: `WHATSAPP_APP_SECRET`. */
  appSecret?: string | undefined;
  /** The number's id, not the number. Default: `WHATSAPP_PHONE_NUMBER_ID`. */
  phoneNumberId?: string | undefined;
  /** What Meta says when it checks the webhook. Default: `WHATSAPP_VERIFY_TOKEN`. */
  verifyToken?: string | undefined;
  /** Default: `WHATSAPP_API_URL`, else Meta's own. */
  apiUrl?: string | undefined;
}

const SETUP_HINT = "copy it from the Meta app's page WhatsApp, API Setup";
const SECRET_HINT = "copy it from the Meta app's page App settings, Basic";
const VERIFY_HINT = "choose any word, and give Meta the same with the webhook's address";

const MESSAGE_LIMIT = 4096;
/** WhatsApp shows the indicator for 25 seconds. */
const TYPING_INTERVAL_MS = 20_000;

const WHATSAPP_MARKUP: Style = {
  ...MARKDOWN,
  strong: (inner) => `*${inner}*`,
  delete: (inner) => `~${inner}~`,
  code: (value) => `\`\`\`${withoutFences(value)}\`\`\``,
  link: (label, url) => `${label} (${url})`,
  heading: undefined,
};

class Adapter extends WhatsAppAdapter {
  async verify(): Promise<void> {
    const headers = { authorization: `Bearer ${this.accessToken}` };
    const response = await fetch(`${this.graphApiUrl}/${this.phoneNumberId}`, { headers });
    const body = await response.text();
    if (!response.ok) throw new WhatsAppApiError("WhatsApp API error", response.status, body);
  }

  async sendText(to: string, text: string): Promise<string> {
    const threadId = this.encodeThreadId({ phoneNumberId: this.phoneNumberId, userWaId: to });
    return (await this.sendSingleTextMessage(threadId, to, text)).id;
  }

  /** It also marks the message as read. */
  showTyping(message_id: string): Promise<unknown> {
    const request = { messaging_product: "whatsapp", status: "read", message_id, typing_indicator: { type: "text" } };
    return this.graphApiRequest(`/${this.phoneNumberId}/messages`, request);
  }
}

function read(message: ChatMessage, ownNumberId: string): Incoming | undefined {
  const { message: raw, phoneNumberId } = message.raw as WhatsAppRawMessage;
  // One webhook serves all the numbers of an app.
  if (phoneNumberId !== ownNumberId) return undefined;
  const { userId } = message.author;
  const isForward = Boolean((raw.context as { forwarded?: boolean } | undefined)?.forwarded);
  return {
    ...commonFields(message, ({ text }) => text),
    key: message.id,
    place: { to: userId, direct: true },
    // A person has a phone number, a business-scoped id, or both.
    aliases: [raw.from, raw.from_user_id].filter((id): id is string => Boolean(id) && id !== userId),
    forwardedFrom: isForward ? "unknown" : undefined,
    command: isForward ? undefined : commandIn(message.text, []),
  };
}

function platformOf(options: WhatsAppOptions): Platform {
  const settings = {
    accessToken: required(options.accessToken, "accessToken", "WHATSAPP_ACCESS_TOKEN", SETUP_HINT),
    phoneNumberId: required(options.phoneNumberId, "phoneNumberId", "WHATSAPP_PHONE_NUMBER_ID", SETUP_HINT),
    appSecret: required(options.appSecret, "appSecret", "WHATSAPP_APP_SECRET", SECRET_HINT),
    verifyToken: required(options.verifyToken, "verifyToken", "WHATSAPP_VERIFY_TOKEN", VERIFY_HINT),
    apiUrl: options.apiUrl ?? process.env.WHATSAPP_API_URL,
  };
  const adapter = new Adapter({ ...settings, userName: "bot", logger: SILENT });
  readAsWritten(adapter);
  return {
    adapter,
    format: { render: (text) => render(text, WHATSAPP_MARKUP), size: (text) => text.length, limit: MESSAGE_LIMIT },
    verify: () => adapter.verify(),
    credentialsHint: `for each of WHATSAPP_ACCESS_TOKEN and WHATSAPP_PHONE_NUMBER_ID, ${SETUP_HINT}`,
    keyOf: (_threadId, messageId) => messageId,
    read: (message) => read(message, settings.phoneNumberId),
    post: ({ to }, text) => adapter.sendText(to, text),
    typing: ({ messageId }) => ({
      start: () => adapter.showTyping(messageId),
      keepaliveIntervalMs: TYPING_INTERVAL_MS,
    }),
  };
}

/** A WhatsApp business number as a plugin, with the id `whatsapp`. It takes messages at its `webhook`. */
export function whatsapp(options: WhatsAppOptions = {}): ChatChannel {
  return createChannel("whatsapp", options, () => platformOf(options));
}
