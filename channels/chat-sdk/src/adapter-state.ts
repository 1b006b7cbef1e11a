// Chat SDK's `StateAdapter`, on turnkit's plugin state.
import { randomUUID } from "node:crypto";
import type { Lock, QueueEntry, StateAdapter } from "chat";
import type { PluginState } from "turnkit/plugin-sdk/core";
import { Queues } from "./queues.js";

/**
 * Slack and Telegram mark an event as seen before it is stored, and would then skip the retry of
 * one that was refused. So these marks are never kept: only the inbox deduplicates.
 */
const SEEN_MARK = /:(event-delivered|webhook-update):/;

/** Slack's adapter waits two seconds for a link's preview, unless it finds an entry. */
const LINK_PREVIEWS = /^slack:unfurls:/;

/** Values are durable and shared. Locks, and the steps that read before they write, hold within one process. */
export class AdapterState implements StateAdapter {
  readonly #queues = new Queues();
  readonly #locks = new Map<string, Lock>();

  constructor(private readonly state: PluginState) {}

  async connect(): Promise<void> {}

  async disconnect(): Promise<void> {}

  async get<T = unknown>(key: string): Promise<T | null> {
    if (SEEN_MARK.test(key)) return null;
    if (LINK_PREVIEWS.test(key)) return {} as T;
    return (await this.state.get<T>(`adapter:${key}`)) ?? null;
  }

  async set<T = unknown>(key: string, value: T, ttlMs?: number): Promise<void> {
    if (SEEN_MARK.test(key) || LINK_PREVIEWS.test(key)) return;
    await this.state.set(`adapter:${key}`, value ?? null, { ttlMs: ttlMs ? Math.ceil(ttlMs) : undefined });
  }

  delete(key: string): Promise<void> {
    return this.state.delete(`adapter:${key}`);
  }

  setIfNotExists(key: string, value: unknown, ttlMs?: number): Promise<boolean> {
    return this.#queues.run(key, async () => {
      if ((await this.get(key)) !== null) return false;
      await this.set(key, value, ttlMs);
      return true;
    });
  }

  async getList<T = unknown>(key: string): Promise<T[]> {
    return (await this.get<T[]>(`list:${key}`)) ?? [];
  }

  async appendToList(key: string, value: unknown, options?: { maxLength?: number; ttlMs?: number }): Promise<void> {
    await this.#append(key, value, options?.maxLength, options?.ttlMs);
  }

  #append(key: string, value: unknown, maxLength = 0, ttlMs?: number): Promise<number> {
    return this.#queues.run(`list:${key}`, async () => {
      const list = [...(await this.getList(key)), value].slice(-maxLength);
      await this.set(`list:${key}`, list, ttlMs);
      return list.length;
    });
  }

  enqueue(threadId: string, entry: QueueEntry, maxSize: number): Promise<number> {
    return this.#append(`queue:${threadId}`, entry, maxSize);
  }

  dequeue(threadId: string): Promise<QueueEntry | null> {
    return this.#queues.run(`list:queue:${threadId}`, async () => {
      const [first = null, ...rest] = await this.getList<QueueEntry>(`queue:${threadId}`);
      await this.set(`list:queue:${threadId}`, rest);
      return first;
    });
  }

  async queueDepth(threadId: string): Promise<number> {
    return (await this.getList(`queue:${threadId}`)).length;
  }

  subscribe(threadId: string): Promise<void> {
    return this.set(`subscribed:${threadId}`, true);
  }

  unsubscribe(threadId: string): Promise<void> {
    return this.delete(`subscribed:${threadId}`);
  }

  async isSubscribed(threadId: string): Promise<boolean> {
    return (await this.get(`subscribed:${threadId}`)) === true;
  }

  #heldLock(threadId: string): Lock | undefined {
    const lock = this.#locks.get(threadId);
    return lock && lock.expiresAt > Date.now() ? lock : undefined;
  }

  async acquireLock(threadId: string, ttlMs: number): Promise<Lock | null> {
    if (this.#heldLock(threadId)) return null;
    const lock = { threadId, token: randomUUID(), expiresAt: Date.now() + ttlMs };
    this.#locks.set(threadId, lock);
    return lock;
  }

  async extendLock({ threadId, token }: Lock, ttlMs: number): Promise<boolean> {
    const lock = this.#heldLock(threadId);
    if (lock?.token !== token) return false;
    lock.expiresAt = Date.now() + ttlMs;
    return true;
  }

  async releaseLock({ threadId, token }: Lock): Promise<void> {
    if (this.#locks.get(threadId)?.token === token) this.#locks.delete(threadId);
  }

  async forceReleaseLock(threadId: string): Promise<void> {
    this.#locks.delete(threadId);
  }
}
