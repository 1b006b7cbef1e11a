// Attachments, which 2026.9 lists as objects where the kernel has one list for each field.
import type { InboundMediaFacts } from "../generated/types.js";
import { nonBlank, positive } from "./config.js";
import type { InboundMedia } from "./turn-types.js";

const UNKNOWN_TYPE = "application/octet-stream";
const DEFAULT_HISTORY_IMAGES = 4;

function kindOf({ kind, contentType }: InboundMedia): InboundMedia["kind"] {
  const [, family, subtype] = contentType?.toLowerCase().match(/^\s*(\w+)\/([^;\s]*)/) ?? [];
  if (kind || subtype === "octet-stream") return kind;
  if (family === "image" || family === "audio" || family === "video") return family;
  return family === "text" || family === "application" ? "document" : undefined;
}

export function forKernel(media: readonly InboundMedia[]): InboundMediaFacts[] {
  return media.map((it) => ({ ...it, kind: it?.kind === "sticker" ? "image" : it?.kind }));
}

/** An attachment as a context lists it, where a kind stands in for a missing type. */
export function forContext(item: InboundMedia): InboundMedia {
  return completed({ ...item, contentType: nonBlank(item.contentType) ?? item.kind });
}

function completed(item: InboundMedia): InboundMedia {
  const [path, url, kind] = [nonBlank(item.path), nonBlank(item.url), kindOf(item)];
  const all = {
    ...item,
    path,
    url: url ?? path,
    kind,
    contentType: nonBlank(item.contentType) ?? (!kind && (path ?? url) ? UNKNOWN_TYPE : undefined),
    fileName: nonBlank(item.fileName),
    messageId: nonBlank(item.messageId),
    durationMs: positive(item.durationMs),
    width: positive(item.width),
    height: positive(item.height),
    transcribed: item.transcribed === true,
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

/** What pending history keeps of a message's attachments: the first images that are on this machine. */
export function forHistory(media: readonly InboundMedia[], messageId: string, limit?: number): InboundMedia[] {
  const images = new Map<string, InboundMedia>();
  for (const { path, contentType, kind, messageId: ownId } of media.map(completed)) {
    if (!path || /^[a-z][a-z\d+.-]+:/i.test(path) || (kind !== "image" && kind !== "sticker")) continue;
    if (!images.has(path)) images.set(path, { path, contentType, kind, messageId: ownId ?? messageId });
  }
  return [...images.values()].slice(0, Math.max(0, limit ?? DEFAULT_HISTORY_IMAGES));
}
