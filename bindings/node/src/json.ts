// Writes a plugin's own value for the store.
import { invalid } from "./error.js";

/** `JSON.stringify`, with an error that names the value and quotes none of it. */
export function toJson(path: string, value: unknown, replacer?: (key: string, value: unknown) => unknown): string {
  try {
    return JSON.stringify(value, replacer) ?? "null";
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof RangeError)) throw error;
    throw invalid(path, "cannot be stored as JSON: it is cyclic, too deep or too large, or holds a bigint");
  }
}
