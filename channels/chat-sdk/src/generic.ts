// A channel from any Chat SDK adapter, through that interface alone.
import { type Content, parseMarkdown, type Root, stringifyMarkdown } from "chat";
import { createChannel } from "./channel.js";
import type { Format } from "./fit.js";
import { type ChatMessage, commandIn, commonFields, type Incoming, markdownOf } from "./incoming.js";
import { convert, isWebUrl } from "./markdown.js";
import type { Platform } from "./platform.js";
import type { ChatAdapter, ChatChannel, ChatChannelOptions } from "./types.js";

/** The settings of a channel that has no preset. */
export interface AdapterChannelOptions extends ChatChannelOptions {
  /** The adapter. Its `name` is the channel's id. Give it to no `Chat` object and to no other channel. */
  adapter: ChatAdapter;
  /** The most UTF-16 units that a message holds, 200 at least. Adapters do not say, and some cut a longer one. */
  maxLength: number;
  /** Checks the credentials, so that bad ones fail `start`. Most adapters only log that. */
  verify?: (() => Promise<unknown>) | undefined;
}

const SHORTEST_LIMIT = 200;
const EDIT_INTERVAL_MS = 2000;

/** A zero-width space ends a mention, a tag or one of Chat SDK's emoji placeholders on every platform. */
const inert = (value: string): string => value.replace(/@|<|\{(?=\{)/g, "$&\u200b");

function makeInert(node: Content): Content {
  if (node.type === "text" || node.type === "html") return { type: "text", value: inert(node.value) };
  // Adapters wrap code in backticks without looking at it.
  if (node.type === "code" || node.type === "inlineCode") {
    return node.value.includes("`") ? { ...node, value: inert(node.value) } : node;
  }
  if ("url" in node && !isWebUrl(node.url)) node.url = inert(node.url);
  if ("alt" in node) node.alt = inert(node.alt ?? "");
  const isAddress =
    node.type === "link" && node.children[0]?.type === "text" && node.url.endsWith(node.children[0].value);
  if (!("children" in node) || (isAddress && isWebUrl(node.url) && node.children.length === 1)) return node;
  return { ...node, children: node.children.map(makeInert) } as Content;
}

function writeInert(tree: Root): string {
  // A block of HTML has become text, which needs a paragraph around it.
  const asBlock = (node: Content): Content => (node.type === "text" ? { type: "paragraph", children: [node] } : node);
  return stringifyMarkdown({ type: "root", children: tree.children.map(makeInert).map(asBlock) }).trim();
}

function formatOf(adapter: ChatAdapter, limit: number): Format {
  return {
    limit,
    render: (markdown) => convert(markdown, writeInert),
    size: (markdown) => Math.max(markdown.length, adapter.renderFormatted(parseMarkdown(markdown)).length),
  };
}

function names(text: string, handle: string): boolean {
  const [, ...after] = text.toLowerCase().split(handle.toLowerCase());
  return after.some((rest) => !/^[\w-]/.test(rest));
}

function platformOf({ adapter, maxLength, verify }: AdapterChannelOptions): Platform {
  if (!(Number.isInteger(maxLength) && maxLength >= SHORTEST_LIMIT)) {
    throw new Error(`\`maxLength\` must be the platform's limit for one message, and ${SHORTEST_LIMIT} at least`);
  }
  const keyOf: Platform["keyOf"] = (threadId, messageId) => `${adapter.channelIdFromThreadId(threadId)}:${messageId}`;

  function read(message: ChatMessage): Incoming {
    // A command names its channel, which may be spelled otherwise than that channel's main thread.
    const to = message.isSlashCommand
      ? adapter.encodeThreadId(adapter.decodeThreadId(message.threadId))
      : message.threadId;
    const handle = `@${adapter.userName}`;
    return {
      ...commonFields(message, markdownOf),
      key: keyOf(to, message.id),
      place: {
        to,
        direct: adapter.isDM?.(to) ?? false,
        historyKey: adapter.channelIdFromThreadId(to),
        caseSensitive: true,
      },
      // Some adapters never set `isMention`.
      mentioned: message.isMention ?? names(message.text, handle),
      command: commandIn(message.text, [handle]),
    };
  }

  return {
    adapter,
    format: formatOf(adapter, maxLength),
    verify: async () => verify?.(),
    credentialsHint: "check the adapter's settings",
    keyOf,
    read,
    post: async ({ to }, markdown) => (await adapter.postMessage(to, { markdown })).id,
    drafts: {
      edit: ({ to }, messageId, markdown) => adapter.editMessage(to, messageId, { markdown }),
      remove: ({ to }, messageId) => adapter.deleteMessage(to, messageId),
      intervalMs: () => EDIT_INTERVAL_MS,
    },
    typing: ({ place }) => ({ start: () => adapter.startTyping(place.to) }),
  };
}

/**
 * Makes a plugin of any Chat SDK adapter. Slack, Telegram, Discord and WhatsApp have presets, which do more.
 *
 * It streams only if `stream` is given, since not every platform can edit a message.
 */
export function chatChannel(options: AdapterChannelOptions): ChatChannel {
  if (typeof options?.adapter?.handleWebhook !== "function") {
    throw new TypeError("`adapter` must be a Chat SDK adapter, such as `createTeamsAdapter()` gives");
  }
  return createChannel(options.adapter.name, { ...options, stream: options.stream ?? false }, () =>
    platformOf(options),
  );
}
