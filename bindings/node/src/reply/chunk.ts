import { encoder } from "../bridge/encode.js";
import { callNative, native } from "../bridge/native.js";
import { invalid } from "../error.js";
import type { ChunkOptions } from "../generated/types.js";

const encodeOptions = encoder("ChunkOptions");

/**
 * Splits a text into pieces that each fit `limit`: at the end of a paragraph, line, sentence or word
 * where it can, and never inside a grapheme or Markdown construct that fits. A longer code fence is
 * closed and reopened, and a longer table repeats its header.
 */
export function chunkText(text: string, options: ChunkOptions): string[] {
  if (typeof text !== "string") throw invalid("text", "expected string");
  const json = encodeOptions(options, "options");
  return callNative(() => native.chunkText(text, json));
}
