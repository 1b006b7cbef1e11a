// What the platforms' mocks share: a server on loopback, the bot's visible messages, and planted faults.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";

export class MockPlatform {
  /** The bot's messages that a user sees now, oldest first: `{ id, to, threadId, text, request }`. */
  messages = [];
  /** Each post, edit, removal and typing request, whether or not it was taken: `{ kind, to, text, at }`. */
  calls = [];
  /** Requests that break one of the platform's documented rules. A test that leaves one fails. */
  violations = [];
  /** Is told of each message that is posted, edited or removed. */
  onChange = () => {};
  #faults = [];
  #lastId = 1000;

  nextId() {
    return ++this.#lastId;
  }

  /** The next calls of `kind` meet these: one of `refusals`, `cut` (taken, but never answered) or `undefined`. */
  plant(kind, ...faults) {
    this.#faults.push(...faults.map((fault) => ({ kind, fault })));
  }

  count(kind) {
    return this.calls.filter((call) => call.kind === kind).length;
  }

  get texts() {
    return this.messages.map((message) => message.text);
  }

  /** Notes a call, and runs it unless a fault is planted. Answers are `[status, body, headers?]`. */
  async call(kind, details, run) {
    this.calls.push({ kind, ...details, at: performance.now() });
    const index = this.#faults.findIndex((it) => it.kind === kind);
    const fault = index < 0 ? undefined : this.#faults.splice(index, 1)[0].fault;
    if (fault && fault !== "cut") return this.refusals[fault];
    const answer = await run();
    return fault ? undefined : answer;
  }

  add(message) {
    this.messages.push(message);
    this.onChange("post", message);
  }

  change(id, text) {
    this.onChange("edit", Object.assign(this.find(id), { text }));
  }

  find(id) {
    return this.messages.find((message) => message.id === `${id}`);
  }

  drop(id) {
    this.onChange("remove", this.find(id));
    this.messages = this.messages.filter((message) => message.id !== `${id}`);
  }

  violation(rule, answer) {
    this.violations.push(rule);
    return answer;
  }

  async listen() {
    this.server = http.createServer(async (request, response) => {
      const answer = await this.handle(request, await text(request)).catch((error) => this.violation(error, [500, {}]));
      if (!answer) return response.destroy();
      const [status, body, headers] = answer;
      response.writeHead(status, { "content-type": "application/json", ...headers });
      response.end(typeof body === "string" ? body : JSON.stringify(body));
    });
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.server.address().port}`;
    return this;
  }

  async close() {
    this.server.close().closeAllConnections();
  }
}

export const post = (body, headers) =>
  new Request("http://127.0.0.1/", {
    method: "POST",
    body,
    headers: { "content-type": "application/json", ...headers },
  });
