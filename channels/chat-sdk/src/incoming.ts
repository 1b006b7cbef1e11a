// A message as an adapter hands it over, and as the inbox stores it.
import type { Message, Root } from "chat";
import type { SenderFacts } from "turnkit/plugin-sdk/core";
import { asText, MARKDOWN, renderTree } from "./markdown.js";
import type { ChatAdapter, ChatAttachment } from "./types.js";

/** The data of Chat SDK's `Message`, or a slash command in the same shape. */
export interface ChatMessage<TRaw = unknown>
  extends Pick<
    Message<TRaw>,
    "id" | "threadId" | "text" | "formatted" | "author" | "metadata" | "attachments" | "isMention" | "raw"
  > {
  replyTo?: ChatMessage<TRaw> | undefined;
  isSlashCommand?: boolean;
}

/** Where a message was written. */
export interface Place {
  /** The conversation, as replies address it. */
  to: string;
  threadId?: string | undefined;
  direct: boolean;
  label?: string | undefined;
  /** The channel that the conversation is a thread of. */
  parentId?: string | undefined;
  /** Where threads share their pending history. */
  historyKey?: string | undefined;
  caseSensitive?: boolean;
}

/** An event of the inbox. It outlives releases of this package, so a new field must be optional. */
export interface Incoming {
  key: string;
  messageId: string;
  place: Place;
  sender: SenderFacts & { id: string };
  /** Other ids that the platform gives the sender. */
  aliases?: string[];
  /** In Markdown. */
  text: string;
  sentAt: number;
  editedAt?: number | undefined;
  mentioned: boolean;
  /** The message that the answer quotes. */
  replyToId?: string | undefined;
  /** The message that this one answers. */
  quote?: { id: string; text: string; sender: SenderFacts & { id: string } } | undefined;
  forwardedFrom?: string | undefined;
  attachments: ChatAttachment[];
  command?: Command | undefined;
}

export type Command = "stop" | "new";

/** `/stop` or `/new` and nothing else, but for one of the bot's `handles` before or after it. */
export function commandIn(text: string, handles: readonly string[]): Command | undefined {
  let rest = text.trim().toLowerCase();
  for (const handle of handles.map((it) => it.toLowerCase())) {
    if (rest.startsWith(handle)) rest = rest.slice(handle.length).trim();
    else if (rest.endsWith(handle)) rest = rest.slice(0, -handle.length).trim();
  }
  return rest === "/stop" ? "stop" : rest === "/new" ? "new" : undefined;
}

/**
 * Keeps a preset's adapter from parsing what people write as Markdown. That would change their
 * text, and take seconds for a line of nested lists, before any gate has seen who wrote it.
 */
export function readAsWritten(adapter: ChatAdapter, decode = (text: string): string => text): void {
  const { formatConverter } = adapter as unknown as { formatConverter: { toAst(text: string): Root } };
  formatConverter.toAst = (text) => asText(decode(text));
}

/** For adapters whose `text` has lost its links and fences. */
export const markdownOf = (message: ChatMessage): string =>
  message.isSlashCommand ? message.text : renderTree(message.formatted, MARKDOWN);

function senderOf({ author }: ChatMessage): Incoming["sender"] {
  return {
    id: author.userId,
    name: author.fullName,
    username: author.userName,
    isBot: author.isBot === true || author.isSystem === true,
    isSelf: author.isMe,
  };
}

/** What every adapter says in the same way. */
export function commonFields(
  message: ChatMessage,
  textOf: (message: ChatMessage) => string,
): Omit<Incoming, "key" | "place"> {
  const { metadata, replyTo } = message;
  return {
    messageId: message.id,
    sender: senderOf(message),
    text: textOf(message),
    sentAt: metadata.dateSent.getTime(),
    editedAt: metadata.edited ? (metadata.editedAt ?? metadata.dateSent).getTime() : undefined,
    mentioned: message.isMention === true,
    quote: replyTo && { id: replyTo.id, text: textOf(replyTo), sender: senderOf(replyTo) },
    attachments: message.attachments.map(({ type, name, mimeType, size, url, fetchMetadata }) => ({
      type,
      name,
      mimeType,
      size,
      url,
      fetchMetadata,
    })),
  };
}

/** Messages of one lane are answered one at a time. */
export const laneOf = ({ to, threadId }: Place): string => (threadId ? `${to}:${threadId}` : to);
