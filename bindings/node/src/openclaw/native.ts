// The addon's functions that only this import path uses.
import { encoder } from "../bridge/encode.js";
import { callNative, type Kernel, native } from "../bridge/native.js";
import { encodeConfig } from "../config.js";
import type { GatewayConfig, ReadSessionParams, SessionEntry } from "../generated/types.js";

/** A table's rows, header first. */
export type Table = [markdown: string, plain: string][][];

const functions = native.Kernel as unknown as {
  responsePrefix(cfg: string, agentId: string, channel: string, accountId?: string): string | null;
  splitAtTables(text: string): string;
};

const encodeRead = encoder("ReadSessionParams");

/** Blocks this thread until the store answers, or for a second. */
export function readSessionNow(kernel: Kernel, params: ReadSessionParams): SessionEntry | null {
  const [reader, json] = [kernel as Kernel & { readSessionNow(params: string): string }, encodeRead(params)];
  return JSON.parse(callNative(() => reader.readSessionNow(json)));
}

export function responsePrefix(
  cfg: GatewayConfig | undefined,
  agentId: string,
  channel: string,
  accountId: string | undefined,
): string | undefined {
  const json = encodeConfig(cfg, "cfg");
  return callNative(() => functions.responsePrefix(json, agentId, channel, accountId)) ?? undefined;
}

export function splitAtTables(text: string): (string | Table)[] {
  return JSON.parse(callNative(() => functions.splitAtTables(text)));
}
