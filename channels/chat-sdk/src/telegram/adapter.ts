// Chat SDK's Telegram adapter, reduced to parsing and calling.
import { TelegramAdapter, type TelegramMessage, type TelegramUpdate } from "@chat-adapter/telegram";

interface Named {
  title?: string;
  first_name?: string;
}

/** With the fields of the Bot API that the adapter's type lacks, and the id of the update that brought it. */
export interface RawMessage extends TelegramMessage {
  update_id?: number;
  direct_messages_topic?: { topic_id: number };
  is_automatic_forward?: boolean;
  forward_origin?: { sender_user?: Named; sender_chat?: Named; chat?: Named; sender_user_name?: string };
}

export class Adapter extends TelegramAdapter {
  /**
   * The original shows typing to senders who are then refused, and keeps an album back in a buffer
   * after acknowledging its first item. Here each message goes straight to the inbox.
   */
  override processUpdate({ update_id, message, edited_message }: TelegramUpdate): void {
    // A live location is "edited" every few seconds.
    const raw = message ?? (edited_message?.location ? undefined : edited_message);
    if (!raw) return;
    const parsed = this.parseMessage({ ...raw, update_id } as RawMessage);
    void this.chat?.processMessage(this, parsed.threadId, parsed);
  }

  /** The original keeps every message in memory for good. */
  protected override cacheMessage(): void {}

  identify(): Promise<void> {
    return this.ensureBotIdentity();
  }

  call<T>(
    method: string,
    payload: Record<string, unknown>,
    request?: { signal: AbortSignal; timeoutMs: number },
  ): Promise<T> {
    return this.telegramFetch<T>(method, payload, request);
  }
}
