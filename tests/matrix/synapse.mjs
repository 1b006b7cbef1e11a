// A real Synapse on loopback, with no federation and no trusted key servers, and people who use it.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { freePort, HOST, startProgram, temporaryFolder, until } from "../support/programs.mjs";

const NO_LIMIT = { per_second: 10_000, burst_count: 10_000 };

/** `python` is that of an environment with Synapse in it. */
export async function startSynapse(t, python) {
  const [folder, port] = [temporaryFolder(t), await freePort()];
  const config = {
    server_name: "matrix.test",
    listeners: [{ port, bind_addresses: [HOST], type: "http", resources: [{ names: ["client"] }] }],
    federation_domain_whitelist: [],
    trusted_key_servers: [],
    report_stats: false,
    database: { name: "sqlite3", args: { database: ":memory:" } },
    media_store_path: path.join(folder, "media"),
    signing_key: `ed25519 a_test ${randomBytes(32).toString("base64").replace("=", "")}`,
    macaroon_secret_key: randomUUID(),
    log_config: path.join(folder, "log.json"),
    enable_registration: true,
    enable_registration_without_verification: true,
    presence: { enabled: false },
    bcrypt_rounds: 4,
    rc_message: NO_LIMIT,
    rc_registration: NO_LIMIT,
    rc_room_creation: NO_LIMIT,
    rc_joins: { local: NO_LIMIT },
    rc_invites: { per_room: NO_LIMIT, per_user: NO_LIMIT, per_issuer: NO_LIMIT },
  };
  const handlers = { console: { class: "logging.StreamHandler" } };
  const logging = { version: 1, handlers, root: { level: "ERROR", handlers: ["console"] } };
  fs.writeFileSync(config.log_config, JSON.stringify(logging));
  const file = path.join(folder, "homeserver.json");
  fs.writeFileSync(file, JSON.stringify(config));
  const { log } = await startProgram(t, [python, "-m", "synapse.app.homeserver", "--config-path", file]);
  const url = `http://${HOST}:${port}`;
  const isUp = () => fetch(`${url}/_matrix/client/versions`).catch(() => false);
  await until(isUp, () => `Synapse:\n${log.all.join("\n")}`, 200);
  return url;
}

let users = 0;

export class Person {
  constructor(url) {
    this.url = url;
  }

  static async register(url, name) {
    const person = new Person(url);
    const account = { username: `${name}${++users}`, password: randomUUID(), auth: { type: "m.login.dummy" } };
    const { user_id, access_token } = await person.call("POST", "register", account);
    return Object.assign(person, { id: user_id, name: account.username, token: access_token });
  }

  async call(method, route, body) {
    const headers = this.token ? { authorization: `Bearer ${this.token}` } : {};
    const options = { method, headers, body: JSON.stringify(body) };
    const response = await fetch(`${this.url}/_matrix/client/v3/${route}`, options);
    const answer = await response.json();
    assert.ok(response.ok, `${method} ${route}: ${JSON.stringify(answer)}`);
    return answer;
  }

  async createRoom(options) {
    return (await this.call("POST", "createRoom", options)).room_id;
  }

  async send(room, type, content) {
    return (await this.call("PUT", `rooms/${room}/send/${type}/${randomUUID()}`, content)).event_id;
  }

  say(room, body, more) {
    return this.send(room, "m.room.message", { msgtype: "m.text", body, ...more });
  }

  edit(room, event_id, body) {
    const relation = { rel_type: "m.replace", event_id };
    return this.say(room, `* ${body}`, { "m.new_content": { msgtype: "m.text", body }, "m.relates_to": relation });
  }

  redact(room, id) {
    return this.call("PUT", `rooms/${room}/redact/${id}/${randomUUID()}`, {});
  }

  /** The messages of `sender` as a client shows them: with their edits, and without those that were removed. */
  async sees(room, sender) {
    const filter = encodeURIComponent(JSON.stringify({ senders: [sender.id], types: ["m.room.message"] }));
    const messages = new Map();
    for (let from = ""; from !== undefined; ) {
      const { chunk, end } = await this.call("GET", `rooms/${room}/messages?dir=f&limit=1000&filter=${filter}${from}`);
      for (const { event_id: id, content } of chunk) {
        const { "m.new_content": edited, "m.relates_to": relation } = content;
        if (edited) Object.assign(messages.get(relation.event_id) ?? {}, { formatted_body: undefined }, edited);
        else if (content.body) messages.set(id, { id, ...content });
      }
      from = chunk.length && end ? `&from=${end}` : undefined;
    }
    return [...messages.values()];
  }
}
