// Keeps a dispatch's payloads in JavaScript, behind the handles that the kernel knows them by.

import { inspect } from "node:util";
import { compose } from "../bridge/answer.js";
import { encoder, isRecord, quote, type Writer, wellFormed, writer } from "../bridge/encode.js";
import { constants } from "../bridge/native.js";
import { invalid } from "../error.js";
import type { HeldReply, QueuedReply, ReplyRef } from "../generated/protocol.js";
import { scalars } from "../generated/shapes.js";
import type { ReplyKind, ReplyPayload } from "../generated/types.js";

/** Enough of a value for the kernel to tell whether it is empty. The value may be cyclic. */
const outline: Writer = (value) => {
  if (!isRecord(value)) return undefined;
  const brief = (item: unknown): string => (Array.isArray(item) && item.length === 0 ? "[]" : "true");
  return `{${Object.entries(value).map(([key, item]) => `${quote(key)}:${brief(item)}`)}}`;
};

const encodePayload = encoder("ReplyPayload", {
  lenient: true,
  fields: {
    "ReplyPayload.text": writer(scalars.string),
    "ReplyPayload.presentation": outline,
    "ReplyPayload.interactive": outline,
    "ReplyPayload.channelData": outline,
  },
});

function describeOtherKeys({ text: _, ...others }: ReplyPayload): string | undefined {
  return Object.keys(others).length === 0 ? undefined : quote(inspect(others, { depth: 16, sorted: true }));
}

export class Payloads {
  #byHandle = new Map<number, ReplyPayload>();
  #lastHandle = 0;
  #ofDrafts: number[] = [];
  readonly #streams: boolean;

  constructor(streams: boolean) {
    this.#streams = streams;
  }

  /** Takes a copy of the payload's data, as the JSON of a kernel reply. */
  static describe(payload: unknown): string {
    if (!isRecord(payload)) throw invalid("reply", "expected an object such as `{ text }`");
    return encodePayload(payload, "reply");
  }

  /** Keeps a payload, and gives its `HeldReply`. */
  hold(payload: ReplyPayload, isDraft = false): string {
    const reply = Payloads.describe(payload);
    const handle = this.#keep(payload);
    if (isDraft) this.#ofDrafts.push(this.#lastHandle);
    return compose<HeldReply>({ handle, reply, otherKeys: this.#streams ? describeOtherKeys(payload) : undefined });
  }

  /** Keeps a payload that was described as `reply` when the agent sent it, and gives its `QueuedReply`. */
  holdQueued(kind: ReplyKind, payload: ReplyPayload, reply: string): string {
    return compose<QueuedReply>({ kind: quote(kind), handle: this.#keep(payload), reply });
  }

  #keep(payload: ReplyPayload): string {
    this.#byHandle.set(++this.#lastHandle, payload);
    return `${this.#lastHandle}`;
  }

  /** Forgets the payloads so far, so that a long stream of blocks is not kept whole. */
  clear(): void {
    this.#byHandle.clear();
  }

  /** Each update of a draft has a whole text of its own. */
  clearDrafts(): void {
    for (const handle of this.#ofDrafts.splice(0)) this.#byHandle.delete(handle);
  }

  /** The plugin's very object, unless the kernel changed it. */
  get({ handle, text, textOnly }: ReplyRef): ReplyPayload {
    const original = this.#byHandle.get(handle) ?? {};
    const before = typeof original.text === "string" ? wellFormed(original.text) : undefined;
    if (text === before && !textOnly) return original;
    const changed: ReplyPayload = { ...original, text };
    if (text === undefined) delete changed.text;
    if (textOnly) for (const key of constants().contentKeys) delete changed[key];
    return changed;
  }
}
