// Puts new, edited and deleted messages into the inbox.
import type { Inbox, InboxEvent, PluginState } from "turnkit/plugin-sdk/core";
import { digest } from "./digest.js";
import type { Incoming } from "./incoming.js";

/** The inbox has no room, so the platform has to send the message again. */
class InboxFull extends Error {
  override readonly name = "InboxFull";
  override readonly message = "the inbox is full";
}

/** The newest edit of a message. */
interface Revision {
  key: string;
  editedAt: number;
}

/** The transcript's default retention. Within it, a deletion finds the turn of the newest edit. */
const REVISION_TTL_MS = 30 * 24 * 3600_000;
const DELETED = Number.MAX_SAFE_INTEGER;

export class Acceptor {
  constructor(
    private readonly inbox: Required<Inbox<Incoming>>,
    private readonly state: PluginState,
    private readonly laneFor: (message: Incoming) => Promise<string>,
  ) {}

  async take(message: Incoming): Promise<void> {
    // Each edit of a draft comes back as an event, and those would fill the lane.
    if (message.sender.isSelf) return;
    if (message.editedAt === undefined) return this.#accept(message);
    // The digest tells apart two edits within one tick of the platform's clock.
    const key = `${message.key}@${message.editedAt}.${digest(message.text)}`;
    const isNewest = await this.#supersede(message.key, { key, editedAt: message.editedAt });
    if (isNewest && !message.command) await this.#accept({ ...message, key });
  }

  async delete(key: string): Promise<void> {
    await this.#supersede(key, { key, editedAt: DELETED });
  }

  /** Each step may be repeated, so a crash between two is mended when the platform sends the event again. */
  async #supersede(original: string, next: Revision): Promise<boolean> {
    const last = await this.state.get<Revision>(`revision:${original}`);
    if (last && last.editedAt > next.editedAt) return false;
    await this.inbox.retract(original);
    if (last && last.key !== next.key) await this.inbox.retract(last.key);
    await this.state.set(`revision:${original}`, next, { ttlMs: REVISION_TTL_MS });
    return true;
  }

  async #accept(raw: Incoming): Promise<void> {
    // `/new` is two events: one ends all that came before it, and the next resets the session in a turn.
    if (raw.command === "new") await this.#store({ key: `${raw.key}:clear`, raw, interrupt: "clear" });
    await this.#store({ key: raw.key, raw, interrupt: raw.command === "stop" ? "stop" : undefined });
  }

  async #store(event: Omit<InboxEvent<Incoming>, "lane">): Promise<void> {
    const lane = await this.laneFor(event.raw);
    if ((await this.inbox.accept({ ...event, lane })) === "full") throw new InboxFull();
  }
}
