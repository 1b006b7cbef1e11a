// Turns the text of a Slack event back into what its author wrote.
import type { SlackEvent } from "@chat-adapter/slack";
import { slackMrkdwnToMarkdown, unescapeSlackText } from "@chat-adapter/slack/format";

/** Slack adds angle brackets around mentions and links, and escapes `&`, `<` and `>`. All else is the author's. */
export function decodeText(text: string): string {
  const decode = (part: string, index: number): string =>
    index % 2 === 1 ? slackMrkdwnToMarkdown(part) : unescapeSlackText(part);
  return text
    .split(/(<[^<>]*>)/)
    .map(decode)
    .join("");
}

interface Shared {
  is_share?: boolean;
  text?: string;
  author_name?: string;
}

/** The message that an event forwards. The adapter leaves it out, as it does the preview of a link. */
export function forwardedIn(event: SlackEvent): { from: string; text: string } | undefined {
  const shared = (event.attachments as Shared[] | undefined)?.find((it) => it.is_share);
  return shared && { from: shared.author_name ?? "unknown", text: decodeText(shared.text ?? "") };
}
