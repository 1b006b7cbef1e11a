// Long polling. grammY's own loop confirms an update whether or not it was stored.
import { setTimeout as sleep } from "node:timers/promises";
import type { Api } from "grammy";
import type { Message } from "grammy/types";
import type { AcceptResult } from "turnkit/plugin-sdk/core";
import { backoffMs, explain, forGrammy } from "./errors.js";

export const POLL_SECONDS = 30;

/** Hands each message to `accept`, in order, until `signal` fires. It never rejects. */
export async function poll(
  api: Api,
  accept: (message: Message) => Promise<AcceptResult>,
  report: (error: Error) => void,
  signal: AbortSignal,
): Promise<void> {
  /** Telegram forgets every update before this one, so it moves only past those that are on disk. */
  let offset: number | undefined;
  let failures = 0;
  while (!signal.aborted) {
    try {
      const request = { offset, timeout: POLL_SECONDS, allowed_updates: ["message" as const] };
      const updates = await api.getUpdates(request, forGrammy(signal));
      // It has done its work. After a quiet week ids start anew, and a stale offset would discard lower ones.
      offset = undefined;
      for (const { update_id, message } of updates) {
        if (message && (await accept(message)) === "full") throw new Error("the inbox is full, so updates wait");
        offset = update_id + 1;
        failures = 0;
      }
      failures = 0;
    } catch (thrown) {
      if (signal.aborted) return;
      const error = explain(thrown);
      report(error);
      await sleep(backoffMs(error, ++failures), undefined, { signal }).catch(() => {});
    }
  }
}
