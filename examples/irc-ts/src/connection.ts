// The connection to the server, and the way out for replies.
import { setTimeout as sleep } from "node:timers/promises";
import { Client, type PrivmsgEvent } from "irc-framework";
import { type ReplyPayload, SendError } from "turnkit/plugin-sdk/core";

const CONNECT_TIMEOUT_MS = 30_000;
const FIRST_RETRY_MS = 1_000;
const LONGEST_RETRY_MS = 60_000;
/** Servers disconnect a client that floods them. */
const PAUSE_PER_LINE_MS = 200;

export interface Server {
  host: string;
  port: number;
  nick: string;
  channels: string[];
}

/** Once opened, it stays up until it is closed. */
export class Connection {
  /** Set while the nick is registered. */
  #client: Client | undefined;
  #hungUp: Promise<unknown> | undefined;
  readonly #closing = new AbortController();

  constructor(
    private readonly server: Server,
    private readonly onMessage: (event: PrivmsgEvent, ownNick: string) => void,
  ) {}

  /** Connects, registers the nick and asks to join the channels. */
  open(): Promise<void> {
    const { host, port, nick, channels } = this.server;
    const client = new Client();
    return new Promise((resolve, reject) => {
      const fail = (why: string): void => {
        clearTimeout(deadline);
        reject(new Error(`cannot connect to ${host}:${port}: ${why}`));
        client.connection.end();
      };
      const deadline = setTimeout(fail, CONNECT_TIMEOUT_MS, "timed out");
      client.on("nick in use", () => fail("the nick is in use"));
      client.on("nick invalid", () => fail("the nick is not valid"));
      client.on("privmsg", (event) => this.onMessage(event, client.user.nick));
      client.on("registered", () => {
        if (this.#closing.signal.aborted) return fail("the plugin has stopped");
        clearTimeout(deadline);
        for (const channel of channels) client.join(channel);
        this.#client = client;
        this.#hungUp = new Promise((hungUp) => client.on("socket close", hungUp));
        resolve();
      });
      client.on("socket close", (error) => {
        if (this.#client === client) void this.#reconnect();
        else fail(error ? error.message : "the server hung up");
      });
      // The library's own reconnection gives up on a connection that was young or is long gone.
      client.connect({ host, port, nick, auto_reconnect: false });
    });
  }

  async #reconnect(): Promise<void> {
    this.#client = undefined;
    console.error("lost the connection");
    const { signal } = this.#closing;
    for (let wait = FIRST_RETRY_MS; !signal.aborted; wait = Math.min(wait * 2, LONGEST_RETRY_MS)) {
      try {
        await sleep(wait, undefined, { signal });
        return await this.open();
      } catch (error) {
        if (!signal.aborted) console.error((error as Error).message);
      }
    }
  }

  async say(to: string, reply: ReplyPayload): Promise<void> {
    const lines = linesOf(reply.text ?? "");
    await sleep(PAUSE_PER_LINE_MS * lines.length);
    // Nothing has gone out, so the outbox may try again.
    if (!this.#client) throw new SendError("not connected to the IRC server");
    for (const line of lines) this.#client.raw("PRIVMSG", to, line);
  }

  /** Says goodbye, and waits until the server has read everything before that. */
  async close(): Promise<void> {
    this.#closing.abort();
    const client = this.#client;
    this.#client = undefined;
    client?.raw("QUIT");
    await Promise.race([this.#hungUp, sleep(5_000, undefined, { ref: false })]);
    client?.connection.end();
  }
}

/** Keeps text as text: CR and LF would end the command, NUL the line, and `\x01` starts a CTCP request. */
function linesOf(text: string): string[] {
  const lines = text
    .replaceAll("\0", "")
    .replaceAll("\x01", "")
    .split(/[\r\n]/);
  return lines.filter((line) => line.trim() !== "");
}
