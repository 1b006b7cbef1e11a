// The public types that every channel shares.
import type { ChannelTurnLogEvent, InboxOptions, Plugin } from "turnkit/plugin-sdk/core";

/** The settings of any channel. Each may be left out. */
export interface ChatChannelOptions {
  /** Keeps two bots on one platform apart. Default: `default`. */
  accountId?: string | undefined;
  /** The user ids that need no pairing. */
  allowFrom?: readonly string[] | undefined;
  /**
   * What becomes of anybody else. With `pair`, the default, they get a code in a direct chat, and
   * are ignored until the operator approves it. `ignore` sends no code, and `allow` answers everybody.
   */
  strangers?: "pair" | "ignore" | "allow" | undefined;
  /** Outside direct chats, answers only messages that address the bot. Default: true. */
  requireMention?: boolean | undefined;
  /** How often a growing answer is edited, or `false` to send only whole answers. The default suits the platform. */
  stream?: { minIntervalMs: number } | false | undefined;
  /** Serves `webhook` over plain HTTP, at every path. The default host is `127.0.0.1`, for a proxy that adds TLS. */
  listen?: { port: number; host?: string | undefined } | undefined;
  /** The inbox's settings. Here `maxPendingPerLane` defaults to 100, and `failureReply` to an apology. */
  inbox?: Omit<InboxOptions, "channel" | "accountId"> | undefined;
  /** How long running turns may go on after `stop`. Default: 10 seconds. */
  graceMs?: number | undefined;
  /** The answers to `/stop` and `/new`. */
  commandReplies?: { stop?: string | undefined; new?: string | undefined } | undefined;
  /** Is told of trouble that the channel outlives, without message text or tokens. Default: a process warning. */
  onWarning?: ((message: string) => void) | undefined;
  /** Gets the log events of every turn. */
  log?: ((event: ChannelTurnLogEvent) => unknown) | undefined;
}

/** A file that came with a message. The agent finds a list of these in `ctx.ChatAttachments`. */
export interface ChatAttachment {
  /** Its broad kind. */
  type: "image" | "file" | "video" | "audio";
  /** The file name that the sender chose. Never use it as a path. */
  name?: string;
  /** Its media type, as the platform gives it. */
  mimeType?: string;
  /** Its size in bytes. */
  size?: number;
  /** Where the platform keeps it. It may need the bot's token. */
  url?: string;
  /** What the adapter needs to download it. */
  fetchMetadata?: Record<string, string>;
}

/** A plugin for one bot. Start it with `runtime.start(channel)`. Its functions work unbound. */
export interface ChatChannel extends Plugin {
  /**
   * Takes one of the platform's requests. It answers with success only once the request's messages
   * are on disk, and with 503 if they cannot be stored or the channel is not running. It never rejects.
   */
  webhook(request: Request): Promise<Response>;
  /** Fetches an attachment, with the bot's credentials. */
  download(attachment: ChatAttachment): Promise<Uint8Array>;
  /** The port that `listen` took, while the channel runs. */
  readonly port: number | undefined;
}

/**
 * The members of Chat SDK's `Adapter` that a channel uses. Each adapter pins its own release of
 * `chat`, whose types differ, so those are left open here.
 */
export interface ChatAdapter {
  readonly name: string;
  readonly userName: string;
  initialize(chat: never): Promise<void>;
  disconnect?(): Promise<void>;
  handleWebhook(request: Request, options?: { waitUntil?(task: Promise<unknown>): void }): Promise<Response>;
  channelIdFromThreadId(threadId: string): string;
  decodeThreadId(threadId: string): unknown;
  encodeThreadId(data: unknown): string;
  isDM?(threadId: string): boolean;
  renderFormatted(content: unknown): string;
  postMessage(threadId: string, message: { markdown: string }): Promise<{ id: string }>;
  editMessage(threadId: string, messageId: string, message: { markdown: string }): Promise<unknown>;
  deleteMessage(threadId: string, messageId: string): Promise<void>;
  startTyping(threadId: string): Promise<void>;
  rehydrateAttachment?(attachment: ChatAttachment): { fetchData?(): Promise<Uint8Array | ArrayBuffer> };
}
