// Writes a plugin's own value for the store.
import { wellFormed } from "./bridge/encode.js";
import { invalid } from "./error.js";

/** Gives what writes the JSON of `value` as it is now. Until then it shares the value's strings, and so takes little memory. */
export function toJsonLater(path: string, value: unknown): () => string {
  const strings: string[] = [];
  const outline = toJson(path, value, (_, it) =>
    typeof it === "string" || it instanceof String ? `${strings.push(String(it)) - 1}` : it,
  );
  return () => toJson(path, JSON.parse(outline), (_, it) => (typeof it === "string" ? strings[Number(it)] : it));
}

/** `JSON.stringify`, with an error that names the value and quotes none of it. */
export function toJson(path: string, value: unknown, replacer?: (key: string, value: unknown) => unknown): string {
  try {
    return JSON.stringify(value, replacer) ?? "null";
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof RangeError)) throw error;
    throw invalid(path, "cannot be stored as JSON: it is cyclic, too deep or too large, or holds a bigint");
  }
}

/** As `toJson`, for a value that the kernel reads, and whose strings may therefore hold no lone surrogate. */
export function toStorableJson(path: string, value: unknown): string {
  return toJson(path, value, (_, it) => (typeof it === "string" ? wellFormed(it) : it));
}
