// The Bot API, written from https://core.telegram.org/bots/api.
import { setTimeout as sleep } from "node:timers/promises";
import { telegram } from "turnkit-chat-sdk/telegram";
import { MockPlatform, post } from "./server.mjs";

const TOKEN = "42:good-token";
const SECRET = "webhook-secret";
const KINDS = { sendMessage: "post", editMessageText: "edit", deleteMessage: "remove", sendChatAction: "typing" };
const TAG = /<(\/?)(b|i|s|code|pre|a|blockquote)(?: (?:href|class)="[^"<>]*")?>/g;

const ok = (result) => [200, { ok: true, result }];
const refuse = (error_code, description, parameters) => [
  error_code,
  { ok: false, error_code, description, parameters },
];

function brokenRuleOfHtml(html) {
  const open = [];
  let entities = 0;
  for (const [, closes, name] of html.matchAll(TAG)) {
    if (closes && open.pop() !== name) return "an unmatched end tag";
    if (closes) continue;
    if (open.includes(name) || open.includes("code")) return `<${name}> where it cannot be nested`;
    open.push(name);
    if (++entities > 100) return "more than 100 entities";
  }
  if (open.length > 0) return "an unclosed tag";
  if (/[<>]|&(?!(lt|gt|amp|quot);)/.test(html.replace(TAG, ""))) return "an unsupported tag or entity";
  const outsideCode = html.replace(/<(code|pre|a)\b.*?<\/\1>/gs, " ").replace(TAG, "");
  return /(?<!\w)@\w/.test(outsideCode) || html.includes('href="tg:') ? "a live mention" : undefined;
}

export class TelegramMock extends MockPlatform {
  static id = "telegram";
  static can = { groups: true, edits: true, drafts: true };
  static tokenOption = "botToken";
  static variable = "TELEGRAM_BOT_TOKEN";
  limit = 4096;
  users = { bot: "42", ada: "1", eve: "2" };
  directs = { ada: "1", eve: "2" };
  group = "-100";
  /** A channel's direct messages. */
  channelChat = "-200";
  /** What `getUpdates` has to give. */
  updates = [];
  webhookUrl = "";
  refusals = {
    limited: refuse(429, "Too Many Requests: retry after 1", { retry_after: 1 }),
    forbidden: refuse(403, "Forbidden: bot was blocked by the user"),
  };

  async handle({ url }, body) {
    if (url === `/file/bot${TOKEN}/photos/cat.png`) return [200, "a cat"];
    const [, token, method] = url.split("/");
    if (token !== `bot${TOKEN}`) return refuse(401, "Unauthorized");
    const params = JSON.parse(body);
    if (method === "getMe") return ok({ id: 42, is_bot: true, first_name: "Bot", username: "test_bot" });
    if (method === "getWebhookInfo") return ok({ url: this.webhookUrl });
    if (method === "getFile") return ok({ file_path: "photos/cat.png" });
    if (method === "getUpdates") {
      this.updates = this.updates.filter(({ update_id }) => update_id >= (params.offset ?? 0));
      if (this.updates.length === 0) await sleep(20);
      return ok(this.updates.slice(0, 100));
    }
    const kind = KINDS[method];
    if (!kind) return refuse(404, "Not Found");
    return this.call(kind, { to: `${params.chat_id}`, text: params.text }, () => this.#run(kind, params));
  }

  #brokenRule(kind, { chat_id, text, parse_mode, direct_messages_topic_id }) {
    if (chat_id === this.channelChat && kind === "typing") return "typing in a channel's direct messages";
    if (chat_id === this.channelChat && kind === "post" && !direct_messages_topic_id) return "no topic";
    if (text === undefined) return undefined;
    const shown = parse_mode === "HTML" ? this.visible(text) : text;
    if (shown.length > this.limit) return "message is too long";
    return shown.trim() ? parse_mode === "HTML" && brokenRuleOfHtml(text) : "message text is empty";
  }

  #run(kind, request) {
    const broken = this.#brokenRule(kind, request);
    if (broken) return this.violation(broken, refuse(400, `Bad Request: ${broken}`));
    if (kind === "typing") return ok(true);
    const { chat_id, text, message_id = this.nextId(), message_thread_id, direct_messages_topic_id } = request;
    const message = this.find(message_id);
    if (kind === "post") {
      const threadId = (message_thread_id ?? direct_messages_topic_id)?.toString();
      this.add({ id: `${message_id}`, to: `${chat_id}`, threadId, text, request });
    } else if (!message) return refuse(400, `Bad Request: message to ${kind === "edit" ? "edit" : "delete"} not found`);
    else if (kind === "remove") this.drop(message_id);
    else if (message.text === text) return refuse(400, "Bad Request: message is not modified");
    else this.change(message_id, text);
    return ok(kind === "remove" || { message_id, chat: { id: Number(chat_id) }, date: 1700000000, text });
  }

  get settings() {
    return { botToken: TOKEN, secretToken: SECRET, apiUrl: this.url };
  }

  channel(options) {
    return telegram({ ...this.settings, ...options });
  }

  message({ from = "ada", text, group, mention, file, ...rest }) {
    const message = {
      message_id: this.nextId(),
      date: 1700000000,
      from: { id: Number(this.users[from]), is_bot: from === "bot", first_name: from },
      chat: group
        ? { id: -100, type: "supergroup", title: "Team" }
        : { id: Number(this.directs[from] ?? 1), type: "private" },
      [file ? "caption" : "text"]: mention ? `@test_bot ${text}` : text,
      entities: mention && [{ type: "mention", offset: 0, length: 9 }],
      photo: file && [{ file_id: "f1", file_unique_id: "u1", width: 1, height: 1 }],
      ...rest,
    };
    return { update_id: this.nextId(), message };
  }

  edited({ message }, text, seconds) {
    return { update_id: this.nextId(), edited_message: { ...message, text, edit_date: 1700000100 + seconds } };
  }

  request(update, secret = SECRET) {
    return post(JSON.stringify(update), { "x-telegram-bot-api-secret-token": secret });
  }

  visible(html) {
    const entities = { lt: "<", gt: ">", amp: "&", quot: '"' };
    return html.replace(TAG, "").replace(/&(lt|gt|amp|quot);/g, (_, name) => entities[name]);
  }
}
