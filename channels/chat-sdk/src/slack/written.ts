// Turns the text of a Slack event back into what its author wrote.
import type { SlackEvent } from "@chat-adapter/slack";
import { slackMrkdwnToMarkdown, unescapeSlackText } from "@chat-adapter/slack/format";
import type { Incoming } from "../incoming.js";
import { MARKDOWN } from "../markdown.js";

/** Slack makes a link of whatever looks like an address, and keeps what was written as its label. */
const ADDED_SCHEME = /^(?:mailto:|tel:|https?:\/\/)/;

/** The library would also take the asterisks and tildes of an address for markup. */
function decodeToken(token: string): string {
  if (/^<[@#!]/.test(token)) return slackMrkdwnToMarkdown(token);
  const [url = "", ...rest] = unescapeSlackText(token.slice(1, -1)).split("|");
  const label = rest.join("|");
  if (!label || label === url) return url;
  return label === url.replace(ADDED_SCHEME, "") ? label : MARKDOWN.link(label, url);
}

/** Slack adds angle brackets around mentions and links, and escapes `&`, `<` and `>`. All else is the author's. */
export function decodeText(text: string): string {
  const decode = (part: string, index: number): string =>
    index % 2 === 1 ? decodeToken(part) : unescapeSlackText(part);
  return text
    .split(/(<[^<>]*>)/)
    .map(decode)
    .join("");
}

interface Shared {
  is_share?: boolean;
  text?: string;
  author_name?: string;
  files?: unknown[];
  /** Stands for a message that has only blocks. */
  fallback?: string;
}

const authorOf = (shared: Shared): string => shared.author_name ?? "unknown";

function textOf({ text = "", files = [], fallback }: Shared): string {
  const parts = [decodeText(text), ...files.map(() => "<file>")];
  return parts.filter(Boolean).join(" ") || decodeText(fallback ?? "") || "<message>";
}

const asQuote = (shared: Shared): string => `${authorOf(shared)} wrote:\n${textOf(shared).replace(/^/gm, "> ")}`;

/** Adds the messages that an event forwards to its `comment`. The adapter leaves them out, as it does the preview of a link. */
export function withForwards(comment: string, event: SlackEvent): Pick<Incoming, "text" | "forwardedFrom"> {
  const shared = (event.attachments as Shared[] | undefined)?.filter((it) => it.is_share) ?? [];
  if (shared.length === 0) return { text: comment };
  const hasOneAuthor = !comment && shared.length === 1;
  return {
    text: [comment, ...shared.map(hasOneAuthor ? textOf : asQuote)].filter(Boolean).join("\n\n"),
    forwardedFrom: [...new Set(shared.map(authorOf))].join(", "),
  };
}
