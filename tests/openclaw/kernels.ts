// Loads both kernels, and plays a case through each.
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import * as turnkit from "turnkit/plugin-sdk/core";
import { type Random, seeded } from "./random.ts";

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

/** OpenClaw hands this object to plugins, and has no public constructor for it. */
async function openclawChannel(): Promise<Kernel["channel"]> {
  const dist = resolve("node_modules/openclaw/dist");
  for (const file of readdirSync(dist).filter((name) => /^runtime-channel-.*\.js$/.test(name))) {
    const exported: Record<string, () => Kernel["channel"]> = await import(pathToFileURL(join(dist, file)).href);
    const create = Object.values(exported).find((value) => value.name === "createRuntimeChannel");
    if (create) return create();
  }
  throw new Error("createRuntimeChannel not found: this check needs openclaw@2026.5.12");
}

const pluginSdk = (name: string): Promise<Helpers> => import(`openclaw/plugin-sdk/${name}`);

export const theirs: Kernel = {
  channel: await openclawChannel(),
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

/** A copy as JSON has it, with errors as their messages. */
export function snapshot(value: unknown): unknown {
  const json = JSON.stringify(value ?? null, (_, item) => (item instanceof Error ? `Error: ${item.message}` : item));
  return JSON.parse(json.replaceAll(/unique-\d+/g, "unique"));
}

/** Plays `count` seeded cases through both kernels, and fails on the first that they end differently. */
export async function compare(
  count: number,
  play: (kernel: Kernel, random: Random) => unknown,
  actual: Kernel = ours,
): Promise<void> {
  const first = Number(process.env.SEED ?? 0);
  for (let seed = first; seed < first + count; seed++) {
    const wanted = snapshot(await play(theirs, seeded(seed)));
    const got = snapshot(await play(actual, seeded(seed)));
    assert.deepEqual({ seed, outcome: got }, { seed, outcome: wanted });
  }
}
