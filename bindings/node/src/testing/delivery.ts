// A delivery adapter that keeps what it is given.
import type { ChannelDeliveryInfo, ReplyPayload } from "../generated/types.js";
import type { ChannelTurnDeliveryAdapter } from "../reply/types.js";

/** A delivery adapter that stands in for a platform. */
export interface RecordingDelivery extends ChannelTurnDeliveryAdapter {
  /** Each reply so far, with its kind and target. */
  readonly sent: readonly { readonly payload: ReplyPayload; readonly info: ChannelDeliveryInfo }[];
  /** The text of each reply that has one. */
  readonly texts: readonly string[];
  /** Makes one more delivery throw `error`. It is not recorded. */
  failNext(error: unknown): void;
}

/** Records replies, and gives them the ids `sent-1`, `sent-2` and so on. */
export function recordingDelivery(): RecordingDelivery {
  const sent: RecordingDelivery["sent"][number][] = [];
  const texts: string[] = [];
  const failures: unknown[] = [];
  return {
    sent,
    texts,
    failNext: (error) => void failures.push(error),
    deliver(payload, info) {
      if (failures.length > 0) throw failures.shift();
      if (payload.text != null) texts.push(payload.text);
      return { messageIds: [`sent-${sent.push({ payload, info })}`] };
    },
  };
}
