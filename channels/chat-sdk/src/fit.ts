// Splits a text by its size after rendering, which escaping and padding can make larger.
import { type ChunkOptions, chunkText } from "turnkit/plugin-sdk/core";

/** How a platform's messages are written and measured. */
export interface Format {
  render(markdown: string): string;
  /** The size of rendered text, as the platform counts it. */
  size(rendered: string): number;
  limit: number;
  unit?: ChunkOptions["unit"];
}

/** Leaves room for rendering, so that a piece is nearly always one message. */
export const chunkOptionsOf = ({ limit, unit }: Format): ChunkOptions => ({ limit: Math.floor(limit * 0.9), unit });

/** Even the largest growth leaves a text of this length within any platform's limit. */
const SHORTEST_PIECE = 8;

/** The rendered messages that hold all of `markdown`. */
export function fit(markdown: string, format: Format): string[] {
  const rendered = format.render(markdown);
  const size = format.size(rendered);
  if (size <= format.limit || markdown.length <= SHORTEST_PIECE) return [rendered];
  const limit = Math.max(Math.floor((markdown.length * format.limit * 0.9) / size), SHORTEST_PIECE);
  return chunkText(markdown, { limit }).flatMap((piece) => fit(piece, format));
}
