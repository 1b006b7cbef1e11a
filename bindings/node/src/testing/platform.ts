// A platform whose messages can be edited and removed.
import { SendError } from "../durable/send-error.js";
import type { MessageReceipt, ReplyPayload } from "../generated/types.js";
import type { ChannelTurnDeliveryAdapter } from "../reply/types.js";

/** A chat in which drafts can be posted, edited and removed. */
export interface EditablePlatform {
  /** What to give to a turn. It streams with no least interval. */
  readonly delivery: ChannelTurnDeliveryAdapter;
  /** What to spread into `outbound.register`. It ignores a second send with the same id. */
  readonly sender: {
    readonly idempotent: true;
    send(payload: ReplyPayload, info: { id: string }): MessageReceipt;
    edit(messageId: string, payload: ReplyPayload): void;
    remove(messageId: string): void;
  };
  /** The text of each message that can be seen now, from the top. */
  readonly visible: readonly string[];
  /** Each request so far, such as `post 1: Hel`, `edit 1: Hello` and `remove 1`. */
  readonly requests: readonly string[];
}

/** Makes an empty chat. */
export function editablePlatform(): EditablePlatform {
  const messages: { sendId: string | undefined; text: string | undefined }[] = [];
  const requests: string[] = [];
  const post = ({ text = "" }: ReplyPayload, sendId?: string): string[] => {
    const earlier = messages.findIndex((it) => sendId !== undefined && it.sendId === sendId);
    const id = earlier + 1 || messages.push({ sendId, text });
    requests.push(`post ${id}: ${text}`);
    return [String(id)];
  };
  const change = (id: string, text: string | undefined): void => {
    const message = messages[Number(id) - 1];
    if (!message || (message.text === undefined && text !== undefined)) {
      throw new SendError(`there is no message ${id}`, { permanent: true });
    }
    requests.push(text === undefined ? `remove ${id}` : `edit ${id}: ${text}`);
    message.text = text;
  };
  const edit = (id: string, { text = "" }: ReplyPayload): void => change(id, text);
  const remove = (id: string): void => change(id, undefined);
  return {
    delivery: { deliver: (payload) => ({ messageIds: post(payload) }), edit, remove, stream: { minIntervalMs: 0 } },
    sender: { idempotent: true, send: (payload, { id }) => ({ platformMessageIds: post(payload, id) }), edit, remove },
    get visible() {
      return messages.flatMap(({ text }) => text ?? []);
    },
    requests,
  };
}
