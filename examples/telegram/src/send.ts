// Sends replies, as plain text, so that nothing an agent writes can be refused as bad markup.
import { setTimeout as sleep } from "node:timers/promises";
import { type Api, GrammyError } from "grammy";
import type { Message } from "grammy/types";
import { type DeliveryTarget, type MessageReceipt, type ReplyPayload, SendError } from "turnkit/plugin-sdk/core";
import { backoffMs, explain, rethrow } from "./errors.js";

/** In UTF-16 units. */
export const TEXT_LIMIT = 4096;
const MAX_ATTEMPTS = 5;

/** One call of the Bot API, given the chat. */
type Part = (chatId: string) => Promise<Message>;

/** Sends a reply's text, then each attachment. A `SendError` means that none of it went out. */
export async function send(
  api: Api,
  payload: ReplyPayload,
  target: DeliveryTarget,
  signal: AbortSignal,
): Promise<MessageReceipt> {
  const [first, ...others] = partsOf(api, payload, target);
  if (!first) throw new SendError("the reply has neither text nor an attachment", { permanent: true });
  const sent = [await sendPart(first, target.to)];
  for (const part of others) {
    try {
      sent.push(await patiently(() => sendPart(part, target.to), signal));
    } catch (error) {
      // Not a `SendError`: another attempt would double what is out.
      throw new Error(`only ${sent.length} of ${others.length + 1} parts were sent: ${explain(error).message}`);
    }
  }
  return { platformMessageIds: sent.map(({ message_id }) => `${message_id}`) };
}

/** Waits and tries again, as the outbox does, for what does not go through the outbox. */
export async function patiently<T>(attempt: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof SendError) || error.permanent || attempts === MAX_ATTEMPTS) throw error;
      await sleep(backoffMs(error, attempts), undefined, { signal });
    }
  }
}

async function sendPart(part: Part, chatId: string): Promise<Message> {
  try {
    return await part(chatId);
  } catch (error) {
    const supergroup = error instanceof GrammyError && error.parameters.migrate_to_chat_id;
    return supergroup ? part(`${supergroup}`).catch(rethrow) : rethrow(error);
  }
}

function partsOf(api: Api, { text, mediaUrl, mediaUrls }: ReplyPayload, target: DeliveryTarget): Part[] {
  const where = (chatId: string) => ({
    message_thread_id: target.threadId == null ? undefined : Number(target.threadId),
    // A group that became a supergroup numbers its messages anew.
    reply_parameters:
      target.replyToId && chatId === target.to
        ? { message_id: Number(target.replyToId), allow_sending_without_reply: true }
        : undefined,
  });
  const urls = mediaUrls?.length ? mediaUrls : mediaUrl ? [mediaUrl] : [];
  const attachments = urls.map((url): Part => {
    const method = methodFor(url);
    return (chatId) => api[method](chatId, url, where(chatId));
  });
  return text?.trim() ? [(chatId) => api.sendMessage(chatId, text, where(chatId)), ...attachments] : attachments;
}

/** Telegram fetches the URL itself. A path is refused, or an agent could be talked into sending any file. */
function methodFor(url: string): "sendPhoto" | "sendVideo" | "sendAudio" | "sendDocument" {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new SendError("an attachment must be an http or https URL", { permanent: true });
  }
  const { pathname } = new URL(url);
  if (/\.(jpe?g|png|webp)$/i.test(pathname)) return "sendPhoto";
  if (/\.mp4$/i.test(pathname)) return "sendVideo";
  return /\.(mp3|m4a)$/i.test(pathname) ? "sendAudio" : "sendDocument";
}
