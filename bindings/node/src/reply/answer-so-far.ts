// Keeps the agent's newest partial answer until the kernel asks for it, and sums up a stream.
import { setImmediate } from "node:timers";
import { compose, nothing } from "../bridge/answer.js";
import { quote } from "../bridge/encode.js";
import { callNative, constants, native } from "../bridge/native.js";
import { invalid } from "../error.js";
import type { PartialAnswer } from "../generated/protocol.js";

/** A stream that is always ready must not keep out timers and sockets. */
const DELTAS_BETWEEN_YIELDS = 256;

/** Taken now, since a test may put a mock in its place that never fires. */
const onNextLoopTurn = setImmediate;

export function isStream(value: unknown): value is AsyncIterable<unknown> {
  return typeof (value as AsyncIterable<unknown> | undefined)?.[Symbol.asyncIterator] === "function";
}

export class AnswerSoFar {
  #text = "";
  #version = 0;
  #replies = 0;
  #repliesBefore = 0;
  #wake: (() => void) | undefined;
  #iterator: AsyncIterator<unknown> | undefined;
  #hasEnded = false;

  replace(text: string): void {
    this.#text = text;
    this.#version++;
    this.#repliesBefore = this.#replies;
    this.#wake?.();
    this.#wake = undefined;
  }

  countReply(): void {
    this.#replies++;
  }

  /** Gives the `PartialAnswer`. A later call takes the place of one that still waits. */
  async newerThan(version: number): Promise<string> {
    if (this.#version <= version) {
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    }
    // The other half of a surrogate pair may be in the next delta.
    const last = this.#text.charCodeAt(this.#text.length - 1);
    const text = quote(last >= 0xd800 && last <= 0xdbff ? this.#text.slice(0, -1) : this.#text);
    return compose<PartialAnswer>({ version: `${this.#version}`, text, repliesBefore: `${this.#repliesBefore}` });
  }

  /** Reads `deltas` to their end, and gives their sum. `onGrown` gets each sum on the way. */
  async follow(deltas: AsyncIterable<unknown>, onGrown: (text: string) => void): Promise<string> {
    const iterator = deltas[Symbol.asyncIterator]();
    this.#iterator = iterator;
    let [sum, length] = ["", 0];
    try {
      for (let count = 1; !this.#hasEnded; count++) {
        const { done, value } = await iterator.next();
        if (done) this.#iterator = undefined;
        if (done || this.#hasEnded) break;
        if (typeof value !== "string") throw invalid("reply", "the agent's stream gave something other than a text");
        length += Buffer.byteLength(value) || 1;
        if (length > constants().maxTextBytes) callNative(() => native.refuseLongStream());
        sum += value;
        onGrown(sum);
        if (count % DELTAS_BETWEEN_YIELDS === 0) await new Promise((resume) => onNextLoopTurn(resume));
      }
      return sum;
    } finally {
      this.end();
    }
  }

  /** Lets a stream that has not ended release what it holds. That may never return, so nobody waits. */
  end(): void {
    const iterator = this.#iterator;
    [this.#iterator, this.#hasEnded] = [undefined, true];
    if (iterator) void (async () => iterator.return?.())().catch(nothing);
  }
}
