import { encoder } from "../bridge/encode.js";
import { callNative, native } from "../bridge/native.js";
import { invalid } from "../error.js";
import type { ChunkOptions } from "../generated/types.js";

const encodeOptions = encoder("ChunkOptions");

/**
 * Splits a text into pieces that each fit `limit`: at paragraph, line or word breaks where it can,
 * and never inside a grapheme that fits. A code fence that is split is closed and reopened.
 */
export function chunkText(text: string, options: ChunkOptions): string[] {
  if (typeof text !== "string") throw invalid("text", "expected string");
  const json = encodeOptions(options, "options");
  return callNative(() => native.chunkText(text, json));
}
