// Splits replies, and rewrites their tables for platforms that show none.
import { invalid } from "../error.js";
import { chunkText } from "../reply/chunk.js";
import { channelSections, type FindPlugin, nonBlank, positive, valueAt } from "./config.js";
import { splitAtTables, type Table } from "./native.js";
import type { MarkdownTableMode, OpenClawChannel } from "./runtime-types.js";

type Text = OpenClawChannel["text"];

const DEFAULT_CHUNK_LIMIT = 4000;
const TABLE_MODES: readonly unknown[] = ["off", "bullets", "code", "block"];

/** One huge cell must not pad every row to its width. */
const MAX_COLUMN_WIDTH = 120;
const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\uff01-\uff60]/gu;

export const chunkMarkdownText: Text["chunkMarkdownText"] = (text, limit) => {
  if (!text) return [];
  return limit <= 0 || text.length <= limit ? [text] : chunkText(text, { limit: Math.max(1, Math.floor(limit)) });
};

export const resolveTextChunkLimit: Text["resolveTextChunkLimit"] = (cfg, channel, accountId, options) => {
  const sections = channel && channel !== "webchat" ? channelSections(cfg, channel, accountId) : [];
  const configured = sections.map((it) => valueAt(it, "textChunkLimit")).find((it) => typeof it === "number");
  return positive(configured) ?? positive(options?.fallbackLimit) ?? DEFAULT_CHUNK_LIMIT;
};

export function tableModeResolver(findPlugin: FindPlugin): Text["resolveMarkdownTableMode"] {
  return ({ cfg, channel, accountId, supportsBlockTables }) => {
    const id = nonBlank(channel)?.toLowerCase();
    const configured = (id ? channelSections(cfg, id, accountId) : []).map((it) => valueAt(it, "markdown", "tables"));
    const choices = [...configured, findPlugin(id)?.messaging?.defaultMarkdownTableMode];
    const mode = (choices.find((it) => TABLE_MODES.includes(it)) ?? "code") as MarkdownTableMode;
    return mode === "block" && !supportsBlockTables ? "code" : mode;
  };
}

/** How many columns a text takes in a fixed-width font. */
function width(text: string): number {
  return [...text.replace(/[\p{M}\p{Cf}]/gu, "").replace(WIDE, "  ")].length;
}

function asCode([header = [], ...rows]: Table): string[] {
  const widths = header.map((_, column) =>
    [header, ...rows].reduce((most, row) => Math.max(most, width(row[column]?.[1] ?? "")), 3),
  );
  const pad = (text: string, column: number, fill = " "): string =>
    text + fill.repeat(Math.max(0, Math.min(widths[column] ?? 0, MAX_COLUMN_WIDTH) - width(text)));
  const line = (row: Table[number]): string => `| ${row.map(([, plain], column) => pad(plain, column)).join(" | ")} |`;
  const rule = `| ${header.map((_, column) => pad("", column, "-")).join(" | ")} |`;
  return ["```", line(header), rule, ...rows.map(line), "```"];
}

function asBullets([header = [], ...rows]: Table): string[] {
  const hasTitles = header.length > 1;
  const item = ([markdown, plain]: Table[number][number], column: number): string[] => {
    if (!plain) return [];
    if (hasTitles && column === 0) return [`**${markdown.replace(/^\*\*(.*)\*\*$/, "$1")}**`];
    const label = header[column]?.[0] || (hasTitles ? `Column ${column}` : "");
    return [`• ${label && `${label}: `}${markdown}`];
  };
  // A table that is all header would otherwise vanish.
  if (rows.length === 0) return header.filter(([, plain]) => plain).map(([markdown]) => `• ${markdown}`);
  const groups = rows.map((row) => row.flatMap(item)).filter((lines) => lines.length > 0);
  return groups.flatMap((lines, index) => (index === 0 ? lines : ["", ...lines]));
}

export const convertMarkdownTables: Text["convertMarkdownTables"] = (markdown, mode) => {
  if (!markdown || mode === "off") return markdown;
  if (typeof markdown !== "string") throw invalid("markdown", "expected string");
  const lineBreak = markdown.includes("\r\n") ? "\r\n" : "\n";
  let margin = "";
  const rewrite = (part: string | Table): string => {
    if (typeof part !== "string") return (mode === "bullets" ? asBullets : asCode)(part).join(lineBreak + margin);
    // A table in a quote or a list stays in it.
    margin = part.slice(part.lastIndexOf("\n") + 1).replace(/[^>\t]/g, (it) => (it === "\ufeff" ? "" : " "));
    return part;
  };
  return splitAtTables(markdown).map(rewrite).join("");
};
