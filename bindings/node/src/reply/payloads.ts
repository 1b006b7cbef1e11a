// Keeps a dispatch's payloads in JavaScript, behind the handles that the kernel knows them by.
import { encoder, isRecord, quote, type Writer, wellFormed, writer } from "../bridge/encode.js";
import { constants } from "../bridge/native.js";
import { invalid } from "../error.js";
import type { ReplyPayload } from "../generated/types.js";

/** A payload's handle, and what the kernel made of that payload. */
export interface WireReply {
  handle: number;
  text: string | null;
  textOnly: boolean;
}

/** Enough of a value for the kernel to tell whether it is empty. The value may be cyclic. */
const outline: Writer = (value) => {
  if (!isRecord(value)) return undefined;
  const brief = (item: unknown): string => (Array.isArray(item) && item.length === 0 ? "[]" : "true");
  return `{${Object.entries(value).map(([key, item]) => `${quote(key)}:${brief(item)}`)}}`;
};

const encodePayload = encoder("ReplyPayload", {
  lenient: true,
  fields: {
    "ReplyPayload.text": writer({ kind: "scalar", types: ["string"] }),
    "ReplyPayload.presentation": outline,
    "ReplyPayload.interactive": outline,
    "ReplyPayload.channelData": outline,
  },
});

export class Payloads {
  #byHandle = new Map<number, ReplyPayload>();
  #lastHandle = 0;

  /** Takes a copy of the payload's data, as the JSON of a kernel reply. */
  static describe(payload: unknown): string {
    if (!isRecord(payload)) throw invalid("reply", "expected an object such as `{ text }`");
    return encodePayload(payload, "reply");
  }

  hold(payload: ReplyPayload, json: string = Payloads.describe(payload)): string {
    this.#byHandle.set(++this.#lastHandle, payload);
    return `{"handle":${this.#lastHandle},"payload":${json}}`;
  }

  /** Forgets the payloads so far, so that a long stream of blocks is not kept whole. */
  clear(): void {
    this.#byHandle.clear();
  }

  /** The plugin's very object, unless the kernel changed it. */
  get({ handle, text, textOnly }: WireReply): ReplyPayload {
    const original = this.#byHandle.get(handle) ?? {};
    const before = typeof original.text === "string" ? wellFormed(original.text) : null;
    if (text === before && !textOnly) return original;
    const changed: ReplyPayload = { ...original, text: text ?? undefined };
    if (text === null) delete changed.text;
    if (textOnly) for (const key of constants.contentKeys) delete changed[key];
    return changed;
  }
}
