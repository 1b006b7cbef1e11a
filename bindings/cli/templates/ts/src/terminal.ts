import { randomUUID } from "node:crypto";
import { createInterface, type Interface } from "node:readline";
import type { Client, Message } from "./adapter.js";

/** Stands in for a platform's client. A line is a direct message, and `#room text` is one in a group. */
export class Terminal implements Client {
  /** Resolves when the input has ended and its last message is handled. */
  ended: Promise<void> = Promise.resolve();
  #lines: Interface | undefined;

  listen(handle: (message: Message) => Promise<void>): void {
    if (process.stdin.isTTY) console.log('Try "hello", "#ops some chatter" and "#ops @bot hello". Ctrl-D ends.');
    this.#lines = createInterface({ input: process.stdin, crlfDelay: Infinity });
    this.ended = read(this.#lines, handle);
  }

  async send(to: string, text: string): Promise<void> {
    // A terminal would obey the control characters in a reply.
    console.log(`bot to ${to}: ${text}`.replace(/[^\P{Cc}\n]/gu, "\ufffd"));
  }

  async close(): Promise<void> {
    this.#lines?.close();
    await this.ended;
  }
}

async function read(lines: Interface, handle: (message: Message) => Promise<void>): Promise<void> {
  for await (const line of lines) {
    if (line.trim() === "") continue;
    const [, room, text = line] = /^(#\S*) (.*)/.exec(line) ?? [];
    const message = { id: randomUUID(), from: "you", room, text };
    await handle(message).catch((error) => console.error(`message ${message.id} failed: ${error}`));
  }
}
