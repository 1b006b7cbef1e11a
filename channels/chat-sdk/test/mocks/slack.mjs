// Vercel's Slack emulator, behind a proxy that adds what it lacks: token checks, the limit of `chat.update`,
// the assistant's status and faults. Events are made and signed here.
import { createHmac } from "node:crypto";
import { createEmulator } from "emulate";
import { slack } from "turnkit-chat-sdk/slack";
import { MockPlatform, post } from "./server.mjs";

const PEOPLE = ["bot", "ada", "eve"];
const SECRET = "signing-secret";
const KINDS = { "chat.postMessage": "post", "chat.update": "edit", "chat.delete": "remove" };

export class SlackMock extends MockPlatform {
  static id = "slack";
  static can = { groups: true, edits: true, deletes: true, drafts: true };
  static tokenOption = "botToken";
  static variable = "SLACK_BOT_TOKEN";
  limit = 4000;
  users = {};
  directs = {};
  refusals = {
    limited: [429, { ok: false, error: "ratelimited" }, { "retry-after": "1" }],
    forbidden: [200, { ok: false, error: "is_archived" }],
  };

  async listen() {
    const tokens = PEOPLE.map((user) => ({ token: `xoxb-${user}`, user }));
    const seed = { slack: { users: PEOPLE.map((name) => ({ name })), channels: [{ name: "team" }], tokens } };
    this.emulator = await createEmulator({ service: "slack", port: 0, seed });
    for (const name of PEOPLE) this.users[name] = (await this.api(name, "auth.test")).user_id;
    for (const name of ["ada", "eve"]) {
      this.directs[name] = (await this.api("bot", "conversations.open", { users: this.users[name] })).channel.id;
    }
    this.group = (await this.api("bot", "conversations.list")).channels.find(({ name }) => name === "team").id;
    return super.listen();
  }

  async close() {
    await super.close();
    await this.emulator.close();
  }

  async api(user, method, params = {}) {
    const request = {
      method: "POST",
      headers: { authorization: `Bearer xoxb-${user}` },
      body: new URLSearchParams(params),
    };
    return (await fetch(`${this.emulator.url.replace("localhost", "127.0.0.1")}/api/${method}`, request)).json();
  }

  async handle({ url, headers }, body) {
    if (headers.authorization !== "Bearer xoxb-bot") return [200, { ok: false, error: "invalid_auth" }];
    const [method, params] = [url.split("/").at(-1), Object.fromEntries(new URLSearchParams(body))];
    if (method === "assistant.threads.setStatus") {
      return this.call("typing", { to: params.channel_id, text: params.status }, () => [200, { ok: true }]);
    }
    const kind = KINDS[method];
    if (!kind) return [200, await this.api("bot", method, params)];
    return this.call(kind, { to: params.channel, text: params.text }, async () => {
      const text = params.text ?? "";
      if (Buffer.byteLength(text) > this.limit)
        return this.violation("too long", [200, { ok: false, error: "msg_too_long" }]);
      if (/<[@!#]/.test(text) || params.link_names === "true") this.violation("a live mention");
      const answer = await this.api("bot", method, params);
      if (!answer.ok) return [200, answer];
      if (kind === "post") this.add({ id: answer.ts, to: params.channel, threadId: params.thread_ts, text });
      if (kind === "edit") this.change(params.ts, text);
      if (kind === "remove") this.drop(params.ts);
      return [200, answer];
    });
  }

  get settings() {
    return { botToken: "xoxb-bot", signingSecret: SECRET, apiUrl: `${this.url}/api/` };
  }

  channel(options) {
    return slack({ ...this.settings, ...options });
  }

  message({ from = "ada", text, group, mention, file, thread }) {
    return {
      type: "message",
      user: this.users[from],
      channel: group ? this.group : this.directs[from === "bot" ? "ada" : from],
      channel_type: group ? "channel" : "im",
      ts: `1700000000.00${this.nextId()}`,
      thread_ts: thread,
      text: mention ? `<@${this.users.bot}> ${text}` : text,
      files: file && [{ name: "cat.png", mimetype: "image/png", url_private: `${this.url}/cat.png` }],
    };
  }

  edited(previous_message, text, seconds) {
    const { channel, channel_type, ...message } = previous_message;
    const changed = { ...message, text, edited: { ts: `${1700000100 + seconds}.000000` } };
    return {
      type: "message",
      subtype: "message_changed",
      hidden: true,
      channel,
      channel_type,
      message: changed,
      previous_message,
    };
  }

  deleted(previous_message) {
    const { channel, channel_type, ts } = previous_message;
    return { type: "message", subtype: "message_deleted", channel, channel_type, deleted_ts: ts, previous_message };
  }

  signed(body, secret = SECRET, headers = {}) {
    const time = `${Math.floor(Date.now() / 1000)}`;
    const signature = `v0=${createHmac("sha256", secret).update(`v0:${time}:${body}`).digest("hex")}`;
    return post(body, { "x-slack-request-timestamp": time, "x-slack-signature": signature, ...headers });
  }

  request(event, secret) {
    const body = JSON.stringify({ type: "event_callback", team_id: "T1", event_id: `Ev${event.ts}`, event });
    // As a retry, which is when the adapter looks for its mark.
    return this.signed(body, secret, { "x-slack-retry-num": "1" });
  }

  slashCommand(command, channel_id) {
    const form = { command, text: "", user_id: this.users.ada, channel_id, trigger_id: `${this.nextId()}` };
    return this.signed(`${new URLSearchParams(form)}`, SECRET, { "content-type": "application/x-www-form-urlencoded" });
  }

  visible(text) {
    return text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
  }
}
