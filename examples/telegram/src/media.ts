// Attachments reach the agent as files, since their URLs hold the token.
import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import type { Api } from "grammy";
import type { Message } from "grammy/types";
import type { InboundMediaFacts, MediaKind } from "turnkit/plugin-sdk/core";
import { forGrammy, rethrow } from "./errors.js";

/** The most that the Bot API lets a bot download. */
const MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024;

interface Attachment {
  kind: MediaKind;
  file: { file_id: string; file_size?: number; mime_type?: string };
}

/** A message has one attachment at most. An album comes as several messages. */
export function attachmentOf(message: Message): Attachment | undefined {
  const { photo, sticker, animation, video, video_note, voice, audio, document } = message;
  const largest = photo?.reduce((best, size) => (size.width > best.width ? size : best));
  if (largest) return { kind: "image", file: { ...largest, mime_type: "image/jpeg" } };
  if (sticker) return { kind: sticker.is_video || sticker.is_animated ? "unknown" : "image", file: sticker };
  const [moving, sound] = [animation ?? video ?? video_note, voice ?? audio];
  if (moving) return { kind: "video", file: moving };
  if (sound) return { kind: "audio", file: sound };
  return document && { kind: "document", file: document };
}

/** Keeps the attachment of each running turn in a private, temporary folder. */
export class Downloads {
  private readonly folder = path.join(os.tmpdir(), `turnkit-telegram-${randomUUID()}`);

  constructor(
    private readonly api: Api,
    private readonly fileRoot: string,
  ) {}

  /** An attachment that is too large to download has no `path`. */
  facts(message: Message): InboundMediaFacts[] {
    const found = attachmentOf(message);
    return found ? [{ kind: found.kind, contentType: found.file.mime_type, path: this.#plan(message)?.path }] : [];
  }

  /** Puts the attachment at the path that `facts` promised. */
  async fetch(message: Message, signal: AbortSignal): Promise<void> {
    const plan = this.#plan(message);
    if (!plan) return;
    const { file_path } = await this.api.getFile(plan.fileId, forGrammy(signal)).catch(rethrow);
    const response = await fetch(`${this.fileRoot}/${file_path}`, { signal });
    if (!response.ok || !response.body) throw new Error(`Telegram answered ${response.status} for an attachment`);
    await fs.mkdir(this.folder, { recursive: true, mode: 0o700 });
    await fs.writeFile(plan.path, response.body, { signal });
  }

  async remove(message: Message): Promise<void> {
    const plan = this.#plan(message);
    if (plan) await fs.rm(plan.path, { force: true });
  }

  removeAll(): Promise<void> {
    return fs.rm(this.folder, { recursive: true, force: true });
  }

  /** The name is made of numbers: the sender's own file name never touches the disk. */
  #plan(message: Message): { fileId: string; path: string } | undefined {
    const file = attachmentOf(message)?.file;
    if (!file || (file.file_size ?? 0) > MAX_DOWNLOAD_BYTES) return undefined;
    return { fileId: file.file_id, path: path.join(this.folder, `${message.chat.id}_${message.message_id}`) };
  }
}
