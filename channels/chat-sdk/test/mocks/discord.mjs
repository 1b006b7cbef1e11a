// Discord's HTTP API and Gateway, written from https://discord.com/developers/docs.
import { generateKeyPairSync, sign } from "node:crypto";
import { discord } from "turnkit-chat-sdk/discord";
import { WebSocketServer } from "ws";
import { MockPlatform, post } from "./server.mjs";

const TOKEN = "good-token";
const [DISPATCH, HEARTBEAT, IDENTIFY, RESUME, HELLO, HEARTBEAT_ACK] = [0, 1, 2, 6, 10, 11];
const KINDS = { POST: "post", PATCH: "edit", DELETE: "remove" };

export class DiscordMock extends MockPlatform {
  static id = "discord";
  static can = { groups: true, edits: true, deletes: true, drafts: true, limitAccount: true };
  static tokenOption = "botToken";
  static variable = "DISCORD_BOT_TOKEN";
  limit = 2000;
  users = { bot: "42", ada: "1", eve: "2" };
  directs = { ada: "11", eve: "12" };
  group = "100";
  /** A thread of `group`. */
  thread = "101";
  hasContentIntent = true;
  refusals = {
    limited: [429, { message: "You are being rate limited.", retry_after: 1, global: false }],
    accountLimited: [429, { message: "You are being rate limited.", retry_after: 1, global: true }],
    forbidden: [403, { message: "Missing Permissions", code: 50013 }],
  };
  #keys = generateKeyPairSync("ed25519");
  #sequence = 0;

  async listen() {
    await super.listen();
    this.gateway = new WebSocketServer({ server: this.server }).on("connection", (socket) => {
      socket.send(JSON.stringify({ op: HELLO, d: { heartbeat_interval: 41_250 } }));
      socket.on("message", (data) => this.#onGateway(socket, JSON.parse(data)));
    });
    return this;
  }

  #onGateway(socket, { op }) {
    if (op === HEARTBEAT) socket.send(JSON.stringify({ op: HEARTBEAT_ACK }));
    if (op !== IDENTIFY && op !== RESUME) return;
    if (!this.hasContentIntent) return socket.close(4014);
    this.socket = socket;
    if (op === RESUME) return this.push({ type: "RESUMED", data: {} });
    const session = { session_id: "s1", resume_gateway_url: this.url.replace("http", "ws") };
    const user = { id: "42", username: "bot", bot: true };
    this.push({ type: "READY", data: { ...session, user, guilds: [], application: { id: "42", flags: 0 } } });
  }

  /** Sends an event over the Gateway. */
  push({ type, data }) {
    this.socket.send(JSON.stringify({ op: DISPATCH, s: ++this.#sequence, t: type, d: data }));
  }

  async close() {
    for (const socket of this.gateway.clients) socket.terminate();
    await super.close();
  }

  async handle({ url, method, headers }, body) {
    if (headers.authorization !== `Bot ${TOKEN}`) return [401, { message: "401: Unauthorized", code: 0 }];
    const path = url.replace("/api/v10", "");
    if (path === "/users/@me") return [200, { id: "42" }];
    if (path === "/gateway/bot") {
      const session_start_limit = { total: 1000, remaining: 1000, reset_after: 1, max_concurrency: 1 };
      return [200, { url: this.url.replace("http", "ws"), shards: 1, session_start_limit }];
    }
    const [, , to, resource, id, more] = path.split("/");
    if (more) return this.violation(`the bot made ${more}`, [404, {}]);
    if (!resource) return [200, { id: to, parent_id: this.group }];
    if (resource === "typing") return this.call("typing", { to }, () => [204, ""]);
    const request = JSON.parse(body || "{}");
    return this.call(KINDS[method], { to, text: request.content }, () => this.#run(KINDS[method], to, id, request));
  }

  #run(kind, to, id, request) {
    const { content: text = "", allowed_mentions } = request;
    if (text.length > this.limit)
      return this.violation("too long", [400, { message: "Invalid Form Body", code: 50035 }]);
    if (/@everyone|@here|<@[!&]?\w/.test(text) && allowed_mentions?.parse?.length !== 0)
      this.violation("a live mention");
    if (kind === "post") {
      const message = { id: `${this.nextId()}`, to, text, request };
      this.add(message);
      return [200, { id: message.id }];
    }
    if (!this.find(id)) return [404, { message: "Unknown Message", code: 10008 }];
    if (kind === "remove") this.drop(id);
    else this.change(id, text);
    return kind === "remove" ? [204, ""] : [200, { id }];
  }

  get settings() {
    const publicKey = Buffer.from(this.#keys.publicKey.export({ format: "jwk" }).x, "base64url").toString("hex");
    return { botToken: TOKEN, applicationId: "42", publicKey, apiUrl: `${this.url}/api/v10` };
  }

  /** Events are forwarded to the webhook, unless a test asks for the Gateway. */
  channel(options) {
    return discord({ ...this.settings, gateway: false, ...options });
  }

  message({ from = "ada", text, group, mention, file, ...rest }) {
    const data = {
      id: `${this.nextId()}`,
      type: 0,
      guild_id: group ? "9" : undefined,
      channel_id: group ? this.group : (this.directs[from] ?? "11"),
      author: { id: this.users[from], username: from, bot: from === "bot" },
      content: mention ? `<@42> ${text}` : text,
      mentions: mention ? [{ id: "42" }] : [],
      attachments: file ? [{ url: `${this.url}/cat.png`, filename: "cat.png", content_type: "image/png" }] : [],
      timestamp: "2023-11-14T22:13:20.000Z",
      ...rest,
    };
    return { type: "MESSAGE_CREATE", data };
  }

  edited({ data }, content, seconds) {
    const edited_timestamp = new Date((1700000100 + seconds) * 1000).toISOString();
    return { type: "MESSAGE_UPDATE", data: { ...data, content, edited_timestamp } };
  }

  deleted({ data: { id, channel_id, guild_id } }) {
    return { type: "MESSAGE_DELETE", data: { id, channel_id, guild_id } };
  }

  request({ type, data }, token = TOKEN) {
    return post(JSON.stringify({ type: `GATEWAY_${type}`, data }), { "x-discord-gateway-token": token });
  }

  slashCommand(name, privateKey = this.#keys.privateKey) {
    const user = { id: "1", username: "ada" };
    const body = JSON.stringify({
      id: `${this.nextId()}`,
      type: 2,
      token: "t",
      channel_id: "11",
      user,
      data: { name },
    });
    const signature = sign(null, Buffer.from(`1700000000${body}`), privateKey).toString("hex");
    return post(body, { "x-signature-timestamp": "1700000000", "x-signature-ed25519": signature });
  }

  visible(text) {
    return text.replace(/\\(\W|_)/g, "$1");
  }
}
