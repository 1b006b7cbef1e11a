// The Bot API on loopback, written from https://core.telegram.org/bots/api. It refuses what Telegram refuses.
import { EventEmitter, once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { ApiError, ApiResponse, Message, ResponseParameters, Update } from "grammy/types";

export const TOKEN = "42:secret-token";
export const BOT = { id: 42, is_bot: true, first_name: "Kit", username: "Kit_Bot" };

export interface Params {
  chat_id?: string | number;
  text?: string;
  message_thread_id?: number;
  reply_parameters?: { message_id: number };
  offset?: number;
  timeout?: number;
  file_id?: string;
  [other: string]: unknown;
}

export interface Call extends Params {
  method: string;
  at: number;
}

/** With `hang-up` the call takes effect, and its answer is lost. `undefined` lets a call through. */
type Fault = ApiError | "hang-up" | undefined;

export function refusal(code: number, description: string, parameters?: ResponseParameters): ApiError {
  return { ok: false, error_code: code, description, parameters };
}

export function tooManyRequests(seconds: number): ApiError {
  return refusal(429, `Too Many Requests: retry after ${seconds}`, { retry_after: seconds });
}

export class MockBotApi {
  /** Every call, refused or not. */
  readonly calls: Call[] = [];
  /** The calls that put a message in a chat. */
  readonly sent: Call[] = [];
  /** The contents of files, by id. */
  readonly files = new Map<string, string>();
  /** What no `offset` has confirmed yet. */
  unconfirmed: Update[] = [];
  nextUpdateId = 500;
  readonly #faults = new Map<string, Fault[]>();
  readonly #topics = new Set<string>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #server = http.createServer((request, response) => this.#serve(request, response).catch(() => {}));

  /** Gives the API's root. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  push(update: Omit<Update, "update_id">): void {
    const { message } = update;
    if (message?.is_topic_message) this.#topics.add(`${message.chat.id}:${message.message_thread_id}`);
    this.unconfirmed.push({ ...update, update_id: this.nextUpdateId++ });
    this.#events.emit("update");
  }

  /** Spoils the next calls of a method, in order. */
  fail(method: string, ...faults: Fault[]): void {
    this.#faults.set(method, faults);
  }

  callsOf(method: string): Call[] {
    return this.calls.filter((call) => call.method === method);
  }

  texts(): (string | undefined)[] {
    return this.sent.map(({ text }) => text);
  }

  async #serve(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const [, fileId] = request.url?.split(`/file/bot${TOKEN}/files/`) ?? [];
    if (fileId) return void response.writeHead(this.files.has(fileId) ? 200 : 404).end(this.files.get(fileId));

    const [, bot, method = ""] = request.url?.split("/") ?? [];
    const call: Call = { ...((await json(request)) as Params), method, at: performance.now() };
    this.calls.push(call);
    const gone = new AbortController();
    response.once("close", () => gone.abort());
    const fault = bot === `bot${TOKEN}` ? this.#faults.get(method)?.shift() : refusal(401, "Unauthorized");
    const answer = typeof fault === "object" ? fault : await this.#answer(call, gone.signal);
    if (fault === "hang-up") return void response.destroy();
    response.writeHead(answer.ok ? 200 : answer.error_code, { "content-type": "application/json" });
    response.end(JSON.stringify(answer));
  }

  async #answer(call: Call, gone: AbortSignal): Promise<ApiResponse<unknown>> {
    const { method, chat_id, message_thread_id: topic, file_id = "" } = call;
    if (topic !== undefined && !this.#topics.has(`${chat_id}:${topic}`)) {
      return refusal(400, "Bad Request: message thread not found");
    }
    if (method === "getMe") return { ok: true, result: BOT };
    if (method === "getUpdates") return { ok: true, result: await this.#updates(call, gone) };
    if (method === "sendChatAction") return { ok: true, result: true };
    if (method === "getFile") {
      if (!this.files.has(file_id)) return refusal(400, "Bad Request: invalid file_id");
      return { ok: true, result: { file_id, file_unique_id: file_id, file_path: `files/${file_id}` } };
    }
    return /^send(Message|Photo|Video|Audio|Document)$/.test(method) ? this.#send(call) : refusal(404, "Not Found");
  }

  async #updates({ offset = 0, timeout = 0 }: Call, gone: AbortSignal): Promise<Update[]> {
    const confirm = (): void => {
      this.unconfirmed = this.unconfirmed.filter(({ update_id }) => update_id >= offset);
    };
    confirm();
    if (this.unconfirmed.length === 0) {
      // A second of Telegram's is 10 ms here.
      const timer = setTimeout(() => this.#events.emit("update"), timeout * 10);
      await once(this.#events, "update", { signal: gone }).finally(() => clearTimeout(timer));
      confirm();
    }
    return this.unconfirmed.slice(0, 100);
  }

  #send(call: Call): ApiResponse<Partial<Message>> {
    const { method, text = "" } = call;
    if (method === "sendMessage") {
      if (text.trim() === "") return refusal(400, "Bad Request: message text is empty");
      if (text.length > 4096) return refusal(400, "Bad Request: message is too long");
      if (/\p{Surrogate}/u.test(text)) return refusal(400, "Bad Request: strings must be encoded in UTF-8");
    }
    return { ok: true, result: { message_id: 1000 + this.sent.push(call) } };
  }
}
