// Loads both kernels, and plays a case through each.
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { asOpenClawRuntime } from "turnkit/openclaw";
import * as turnkit from "turnkit/plugin-sdk/core";
import type { Random } from "./random.ts";
import { channelOf, compareSeeded, snapshot } from "./releases.ts";

export { snapshot };

export type Helpers = Pick<
  typeof turnkit,
  "recordInboundSessionAndDispatchReply" | "dispatchInboundReplyWithBase" | "dispatchInboundDirectDmWithRuntime"
>;

/** OpenClaw's side is given turnkit's types: one plugin's code drives both. */
export interface Kernel {
  channel: turnkit.PluginRuntime["channel"];
  helpers: Helpers;
  readSession(storePath: string, sessionKey: string): Promise<turnkit.SessionEntry | undefined>;
}

const pluginSdk = (name: string): Promise<Helpers> => import(`openclaw/plugin-sdk/${name}`);

export const theirs: Kernel = {
  channel: await channelOf<Kernel["channel"]>("2026.5.12"),
  helpers: { ...(await pluginSdk("inbound-reply-dispatch")), ...(await pluginSdk("direct-dm")) },
  readSession: async (storePath, sessionKey) =>
    existsSync(storePath) ? JSON.parse(readFileSync(storePath, "utf8"))[sessionKey.toLowerCase()] : undefined,
};

const { channel } = turnkit.createPluginRuntime({ store: ":memory:" });
export const ours: Kernel = {
  channel,
  helpers: turnkit,
  readSession: (storePath, sessionKey) => channel.session.readSession({ storePath, sessionKey }),
};

/** The same kernel, through `turnkit/openclaw`. */
export const translated: Kernel = { ...ours, channel: asOpenClawRuntime({ channel }).channel };

export const newStorePath = (): string => join(mkdtempSync(resolve("store-")), "sessions.json");

let messages = 0;

/** OpenClaw skips a message id that it has seen, so each play gets a new one. `snapshot` masks it. */
export const newMessageId = (): string => `unique-${messages++}`;

/** A stored session, with the values that differ on every run replaced by their types. */
export async function storedSession(kernel: Kernel, storePath: string, key: string): Promise<object | undefined> {
  const entry = await kernel.readSession(storePath, key);
  if (!entry) return undefined;
  const { sessionId, updatedAt, sessionStartedAt } = entry;
  return {
    ...entry,
    sessionId: typeof sessionId,
    updatedAt: typeof updatedAt,
    sessionStartedAt: typeof sessionStartedAt,
  };
}

/** Plays `count` seeded cases through both kernels, and fails on the first that they end differently. */
export async function compare(
  count: number,
  play: (kernel: Kernel, random: Random) => unknown,
  actual?: Kernel,
): Promise<void> {
  for (const kernel of actual ? [actual] : [ours, translated]) await compareSeeded(count, theirs, kernel, play);
}
