// A turn's `botLoopProtection`: the plugin's own limit on two bots that answer each other.
import { nonBlank } from "./config.js";
import type { BotLoopProtection } from "./turn-types.js";

const DEFAULTS = { maxEventsPerWindow: 20, windowSeconds: 60, cooldownSeconds: 60 };

interface Pair {
  events: { at: number; id: string | undefined }[];
  mutedFrom: number;
  mutedUntil: number;
  /** Nothing about the pair matters after this time. */
  keepUntil: number;
}

export class BotPairs {
  /** The least recently heard first. */
  readonly #pairs = new Map<string, Pair>();

  /** Counts one turn, and tells whether it is past the limit. */
  isLooping(given: BotLoopProtection): boolean {
    const { scopeId, conversationId, senderId, receiverId, config, defaultsConfig, nowMs: now = Date.now() } = given;
    const isOn = given.defaultEnabled && (config?.enabled ?? defaultsConfig?.enabled ?? true);
    if (!isOn || !(scopeId && conversationId && senderId && receiverId) || senderId === receiverId) return false;
    const limit = (key: keyof typeof DEFAULTS): number =>
      Math.floor(
        [config?.[key], defaultsConfig?.[key]].find((it) => Number.isFinite(it) && Number(it) >= 1) ?? DEFAULTS[key],
      );
    const windowMs = limit("windowSeconds") * 1000;

    const pair = this.#find(JSON.stringify([scopeId, conversationId, [senderId, receiverId].sort()]), now);
    const id = nonBlank(given.eventId);
    pair.events = pair.events.filter(({ at }) => at > now - windowMs);
    if (id && pair.events.some((event) => event.id === id)) return false;
    if (pair.mutedFrom <= now && now < pair.mutedUntil) return true;

    pair.events.push({ at: now, id });
    const isPastLimit = pair.events.filter(({ at }) => at <= now).length > limit("maxEventsPerWindow");
    if (isPastLimit) {
      [pair.mutedFrom, pair.mutedUntil] = [now, now + limit("cooldownSeconds") * 1000];
      pair.events = pair.events.filter(({ at }) => at > now);
    }
    pair.keepUntil = Math.max(pair.keepUntil, pair.mutedUntil, now + windowMs);
    return isPastLimit;
  }

  #find(key: string, now: number): Pair {
    const pair = this.#pairs.get(key) ?? { events: [], mutedFrom: 0, mutedUntil: 0, keepUntil: 0 };
    this.#pairs.delete(key);
    for (const [oldest, { keepUntil }] of this.#pairs) {
      if (keepUntil > now) break;
      this.#pairs.delete(oldest);
    }
    this.#pairs.set(key, pair);
    return pair;
  }
}
