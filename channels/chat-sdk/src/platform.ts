// What differs from one platform to the next.
import type { ChannelTyping, DeliveryTarget } from "turnkit/plugin-sdk/core";
import type { Format } from "./fit.js";
import type { ChatMessage, Incoming } from "./incoming.js";
import type { ChatAdapter } from "./types.js";

/** Runs an adapter's handler, and settles once all that it handed over is on disk. */
export type Receive = <T>(handOver: () => T | Promise<T>) => Promise<T>;

export type Warn = (message: string) => void;

/** A source of events that is no webhook. */
export interface Connection {
  close(): Promise<void>;
}

export interface Platform {
  adapter: ChatAdapter;
  format: Format;
  /** Whether a thread that the bot has answered in needs no further mention. */
  followsThreads?: boolean;
  /** Asks the platform whether the credentials are good. */
  verify(): Promise<unknown>;
  /** What to do if they are not. */
  credentialsHint: string;
  connect?(receive: Receive): Promise<Connection | undefined>;
  /** A message's key in the inbox. */
  keyOf(threadId: string, messageId: string): string;
  /** Nothing, if the message is not for this bot. */
  read(message: ChatMessage): Incoming | undefined;
  /** Posts rendered text, and gives the message's id. */
  post(target: DeliveryTarget, text: string): Promise<string>;
  /** Absent if the platform cannot change a message. */
  drafts?: {
    edit(target: DeliveryTarget, messageId: string, text: string): Promise<unknown>;
    remove(target: DeliveryTarget, messageId: string): Promise<unknown>;
    intervalMs(message: Incoming): number;
  };
  typing(message: Incoming): ChannelTyping | undefined;
}

/** A setting from the options, else from the environment. The error never quotes a value. */
export function required(value: string | undefined, option: string, variable: string, where: string): string {
  const found = (value ?? process.env[variable])?.trim();
  if (!found) throw new Error(`set ${variable}, or give the option \`${option}\`: ${where}`);
  if (!/^[!-~]+$/.test(found))
    throw new Error(`${variable} (the option \`${option}\`) has a space or an odd character`);
  return found;
}
