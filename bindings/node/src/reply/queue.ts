// The replies that wait for the platform while the agent goes on. The kernel says how many may.

export class ReplyQueue<T> {
  #items: T[] = [];
  #head = 0;
  #isClosed = false;
  #wakeReader: (() => void) | undefined;
  /** How many items have been pushed, and for how many the kernel has made room. */
  #pushed = 0;
  #room = 0;
  /** Resolves each push that has no room yet, by its number. */
  readonly #waiting = new Map<number, () => void>();

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Resolves once there is room for the item. After `close`, the item is discarded. */
  push(value: T): Promise<void> {
    if (this.#isClosed) return Promise.resolve();
    this.#items.push(value);
    this.#wakeReader?.();
    if (++this.#pushed <= this.#room) return Promise.resolve();
    return new Promise((admit) => this.#waiting.set(this.#pushed, admit));
  }

  makeRoom(count: number): void {
    for (let left = count; left > 0; left--) {
      this.#waiting.get(++this.#room)?.();
      this.#waiting.delete(this.#room);
    }
  }

  /** The next item, or `undefined` once the queue is closed and empty. It has one reader. */
  async next(): Promise<T | undefined> {
    if (this.#head === this.#items.length && !this.#isClosed) {
      await new Promise<void>((wake) => {
        this.#wakeReader = wake;
      });
    }
    const item = this.#items[this.#head];
    // `shift` would be quadratic for an agent that never awaits.
    if (item !== undefined && ++this.#head * 2 >= this.#items.length) {
      this.#items = this.#items.slice(this.#head);
      this.#head = 0;
    }
    return item;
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
    this.makeRoom(this.#pushed - this.#room);
    return left;
  }
}
