// Sends, edits and removes replies.
import {
  type DeliveryTarget,
  type PluginState,
  type ReplyPayload,
  SendError,
  type SendInfo,
} from "turnkit/plugin-sdk/core";
import { type Failure, failureOf, toSendError, withDeadline } from "./failure.js";
import { fit } from "./fit.js";
import type { Platform } from "./platform.js";

export const DRAFT_TOO_LONG = "the draft outgrew one message";

/** As long as an operator may take to retry a send. */
const PROGRESS_TTL_MS = 30 * 24 * 3600_000;

/** An attachment goes as its link. A path is refused, or an agent could be talked into sending any file. */
function markdownOf({ text, mediaUrl, mediaUrls }: ReplyPayload): string {
  const links = (mediaUrls?.length ? mediaUrls : mediaUrl ? [mediaUrl] : []).map((url) => {
    if (/^https?:\/\//i.test(url) && URL.canParse(url)) return `<${new URL(url).href}>`;
    throw new SendError("an attachment must be an http or https URL", { permanent: true });
  });
  const markdown = [text ?? "", ...links].filter((part) => part.trim()).join("\n\n");
  if (!markdown) throw new SendError("the reply has neither text nor an attachment", { permanent: true });
  return markdown;
}

export class Sender {
  constructor(
    private readonly channel: string,
    private readonly platform: Platform,
    private readonly state: PluginState,
  ) {}

  /** Posts a piece of a reply, and gives its messages' ids. A stored piece has an `id`. */
  async send(payload: ReplyPayload, target: DeliveryTarget, info: Partial<SendInfo>): Promise<string[]> {
    const parts = info.draft ? [this.#oneMessage(payload)] : fit(markdownOf(payload), this.platform.format);
    // A piece that grew into several messages goes on, at its next attempt, where it stopped.
    const progress = parts.length > 1 && info.id ? `sent:${info.id}` : undefined;
    const ids = progress ? await this.#readProgress(progress) : [];
    for (const part of parts.slice(ids.length)) {
      // Only the first message of an answer quotes the question.
      const place = ids.length > 0 || info.piece?.index ? { ...target, replyToId: undefined } : target;
      try {
        ids.push(await withDeadline(this.platform.post(place, part)));
      } catch (error) {
        const failure = failureOf(error);
        const canRepeat = ids.length === 0 || (progress !== undefined && (await this.#saveProgress(progress, ids)));
        throw toSendError(this.channel, { ...failure, refused: failure.refused && canRepeat });
      }
    }
    return ids;
  }

  async edit(messageId: string, payload: ReplyPayload, target: DeliveryTarget): Promise<void> {
    const text = this.#oneMessage(payload);
    await this.#change(this.platform.drafts?.edit(target, messageId, text), "unchanged");
  }

  remove(messageId: string, target: DeliveryTarget): Promise<void> {
    return this.#change(this.platform.drafts?.remove(target, messageId), "gone");
  }

  /** A draft is one message. If this refuses the last edit, the kernel sends the answer anew. */
  #oneMessage(payload: ReplyPayload): string {
    const { format } = this.platform;
    const text = format.render(markdownOf(payload));
    if (format.size(text) > format.limit) throw new SendError(DRAFT_TOO_LONG, { permanent: true });
    return text;
  }

  async #change(request: Promise<unknown> | undefined, harmless: keyof Failure): Promise<void> {
    try {
      if (request) await withDeadline(request);
    } catch (error) {
      const failure = failureOf(error);
      if (!failure[harmless]) throw toSendError(this.channel, failure);
    }
  }

  async #readProgress(key: string): Promise<string[]> {
    try {
      return (await this.state.get<string[]>(key)) ?? [];
    } catch (cause) {
      throw new SendError("the store cannot be read", { cause });
    }
  }

  #saveProgress(key: string, ids: string[]): Promise<boolean> {
    return this.state.set(key, ids, { ttlMs: PROGRESS_TTL_MS }).then(
      () => true,
      () => false,
    );
  }
}
