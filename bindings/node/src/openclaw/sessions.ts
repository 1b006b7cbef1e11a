import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Kernel } from "../bridge/native.js";
import { TurnkitError } from "../error.js";
import { canonicalAgentId, nonBlank } from "./config.js";
import { readSessionNow } from "./native.js";
import type { OpenClawChannel } from "./runtime-types.js";
import { warnOnce } from "./unsupported.js";

type Session = OpenClawChannel["session"];

/** How long a store that failed is left alone, so that an outage cannot block the thread for each message. */
const PAUSE_MS = 10_000;

export const resolveStorePath: Session["resolveStorePath"] = (store, options) => {
  const env = options?.env ?? process.env;
  const expand = (path: string, home: string): string => resolve(path.replace(/^~(?=$|[\\/])/, () => home));
  const userHome = nonBlank(env.HOME) ?? homedir();
  const home = expand(nonBlank(env.OPENCLAW_HOME) ?? "~", userHome);
  const state = nonBlank(env.OPENCLAW_STATE_DIR) ?? "~/.openclaw";
  const agentId = canonicalAgentId(options?.agentId);
  if (store) return expand(store.replaceAll("{agentId}", agentId), home);
  return join(expand(state, home), "agents", agentId, "sessions", "sessions.json");
};

export function updatedAtReader(kernel: Kernel): Session["readSessionUpdatedAt"] {
  let pausedUntil = 0;
  return (params) => {
    if (performance.now() < pausedUntil) return undefined;
    try {
      return readSessionNow(kernel, params)?.updatedAt ?? undefined;
    } catch (error) {
      if (!(error instanceof TurnkitError) || error.code === "invalid-input") throw error;
      // Plugins do not expect a throw here. Recording the session reports what is wrong with the store.
      warnOnce(`readSessionUpdatedAt gave no time, because the store could not be read (${error.code})`);
      if (error.code === "store-failed") pausedUntil = performance.now() + PAUSE_MS;
      return undefined;
    }
  };
}
