// A JavaScript string may hold half a surrogate pair, and the kernel's may not. Keys cross without losing it.

import { quote, type Writer, wellFormed, writer } from "../bridge/encode.js";
import { scalars } from "../generated/shapes.js";

/** With the `u` flag, the range matches no half of a whole pair. */
const NEEDS_ESCAPE = /[\ud800-\udfff\ufffd]/gu;
const ESCAPED = /\ufffd\uffff(d[89a-f][0-9a-f]{2}|fffd)/g;

/** The key as the store has it: a lone surrogate, or U+FFFD, is U+FFFD U+FFFF and its code in hexadecimal. */
export function toStoredKey(key: string): string {
  return key.replace(NEEDS_ESCAPE, (unit) => `\ufffd\uffff${unit.charCodeAt(0).toString(16)}`);
}

export function fromStoredKey(stored: string): string {
  return stored.replace(ESCAPED, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}

/** The key as turnkit 0.1.0 stored it, if that differs and cannot be taken for another key. */
export function formerStoredKey(key: string): string | undefined {
  const former = wellFormed(key);
  return toStoredKey(key) === key || fromStoredKey(former) !== former ? undefined : former;
}

const writeText = writer(scalars.string);

/** The writer of a field that holds a key. */
export const writeKey: Writer = (key) => (typeof key === "string" ? quote(toStoredKey(key)) : writeText(key));
