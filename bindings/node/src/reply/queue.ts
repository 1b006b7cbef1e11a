// The replies that wait for the platform while the agent goes on.
import { constants } from "../bridge/native.js";

export class ReplyQueue<T> {
  #items: { value: T; admit: (() => void) | undefined }[] = [];
  #head = 0;
  #isClosed = false;
  #wakeReader: (() => void) | undefined;

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Resolves once the item is within the buffer. After `close`, the item is discarded. */
  push(value: T): Promise<void> {
    if (this.#isClosed) return Promise.resolve();
    const item: { value: T; admit: (() => void) | undefined } = { value, admit: undefined };
    const waiting = this.#items.push(item) - this.#head;
    this.#wakeReader?.();
    if (waiting <= constants.replyBuffer) return Promise.resolve();
    return new Promise((admit) => {
      item.admit = admit;
    });
  }

  /** The next item, or `undefined` once the queue is closed and empty. It has one reader. */
  async next(): Promise<T | undefined> {
    if (this.#head === this.#items.length && !this.#isClosed) {
      await new Promise<void>((wake) => {
        this.#wakeReader = wake;
      });
    }
    const item = this.#items[this.#head];
    if (!item) return undefined;
    this.#items[this.#head + constants.replyBuffer]?.admit?.();
    // `shift` would be quadratic for an agent that never awaits.
    if (++this.#head * 2 >= this.#items.length) {
      this.#items = this.#items.slice(this.#head);
      this.#head = 0;
    }
    return item.value;
  }

  /** Takes no more items. Those that wait are still given out. */
  close(): void {
    this.#isClosed = true;
    this.#wakeReader?.();
  }

  /** Closes the queue, lets go of whoever waits to push, and gives the items that were left. */
  abandon(): T[] {
    const left = this.#items.slice(this.#head);
    this.#items = [];
    this.#head = 0;
    this.close();
    for (const { admit } of left) admit?.();
    return left.map(({ value }) => value);
  }
}
