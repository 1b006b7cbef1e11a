/** Keeps a heading with its paragraph, and a short answer in one final reply, which can be durable. */
const MIN_BLOCK_LENGTH = 200;

/**
 * Gathers a stream into blocks that end at a blank line outside a code fence. No word is ever cut,
 * so the kernel sees `NO_REPLY` whole, however the model spells it out.
 */
export class Blocks {
  #block = "";
  #line = "";
  #openFence: string | undefined;

  /** The blocks that `delta` completes. */
  push(delta: string): string[] {
    const [first, ...others] = delta.split("\n");
    this.#line += first;
    return others.flatMap((next) => {
      const line = this.#line;
      this.#line = next;
      this.#block += `${line}\n`;
      this.#followFence(line.trim());
      const ends = line.trim() === "" && !this.#openFence && this.#block.length >= MIN_BLOCK_LENGTH;
      if (!ends) return [];
      const block = this.#block.trim();
      this.#block = "";
      return block ? [block] : [];
    });
  }

  /** What is left at the end of the stream. */
  rest(): string {
    return (this.#block + this.#line).trim();
  }

  #followFence(line: string): void {
    const marker = /^(`{3,}|~{3,})/.exec(line)?.[0];
    if (!marker) return;
    if (this.#openFence) {
      if (line === marker && marker.startsWith(this.#openFence)) this.#openFence = undefined;
    } else if (!line.includes("`", marker.length)) {
      this.#openFence = marker;
    }
  }
}
