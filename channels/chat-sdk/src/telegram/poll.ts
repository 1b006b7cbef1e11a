// Long polling. The adapter's own loop confirms an update whether or not it was stored.
import { setTimeout as sleep } from "node:timers/promises";
import type { TelegramUpdate } from "@chat-adapter/telegram";
import { failureOf } from "../failure.js";
import type { Connection, Receive, Warn } from "../platform.js";
import type { Adapter } from "./adapter.js";

const POLL_SECONDS = 30;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 30_000;

class Poller {
  /** Telegram forgets every update before this one, so it moves only past those that are on disk. */
  #offset: number | undefined;

  constructor(
    private readonly adapter: Adapter,
    private readonly receive: Receive,
    private readonly warn: Warn,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted; ) {
      let pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
      try {
        const query = { offset: this.#offset, timeout: POLL_SECONDS, allowed_updates: ["message", "edited_message"] };
        const request = { signal, timeoutMs: POLL_SECONDS * 2000 };
        const updates = await this.adapter.call<TelegramUpdate[]>("getUpdates", query, request);
        // It has done its work. After a quiet week ids start anew, and a stale offset would discard lower ones.
        this.#offset = undefined;
        if (await this.#store(updates)) {
          failures = 0;
          continue;
        }
      } catch (error) {
        if (signal.aborted) return;
        const { reason, retryAfterMs } = failureOf(error);
        this.warn(`polling failed: ${reason}`);
        pauseMs = retryAfterMs ?? pauseMs;
      }
      failures++;
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
  }

  /** Whether all are stored. One that is not holds up its own chat's messages, but no command and no other chat. */
  async #store(updates: TelegramUpdate[]): Promise<boolean> {
    const heldChats = new Set<unknown>();
    for (const update of updates) {
      const message = update.message ?? update.edited_message;
      if (heldChats.has(message?.chat?.id) && !message?.text?.startsWith("/")) continue;
      try {
        await this.receive(() => this.#handOver(update));
        if (heldChats.size === 0) this.#offset = update.update_id + 1;
      } catch (error) {
        this.warn(`an update stays with Telegram for now: ${(error as Error).message}`);
        heldChats.add(message?.chat?.id);
      }
    }
    return heldChats.size === 0;
  }

  #handOver(update: TelegramUpdate): void {
    try {
      this.adapter.processUpdate(update);
    } catch (error) {
      // It would fail again, and hold up its chat for good.
      this.warn(`update ${update.update_id} cannot be read, and is skipped: ${failureOf(error).reason}`);
    }
  }
}

export async function poll(adapter: Adapter, receive: Receive, warn: Warn): Promise<Connection> {
  const stopping = new AbortController();
  const request = { signal: stopping.signal, timeoutMs: POLL_SECONDS * 1000 };
  const { url } = await adapter.call<{ url?: string }>("getWebhookInfo", {}, request);
  if (url) {
    throw new Error(
      "the bot has a webhook, so it cannot poll: set TELEGRAM_WEBHOOK_SECRET_TOKEN, or call deleteWebhook",
    );
  }
  const polling = new Poller(adapter, receive, warn).run(stopping.signal);
  return {
    close() {
      stopping.abort();
      return polling;
    },
  };
}
