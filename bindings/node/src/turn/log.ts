// Hands a turn's log events to its callback and to `diagnostics_channel`.
import { channel } from "node:diagnostics_channel";
import { unawaited } from "../bridge/answer.js";
import type { ChannelTurnInfo, ChannelTurnLogEvent } from "./types.js";

/** A message of the `diagnostics_channel` named `turnkit:stage`. */
export interface StageMessage {
  /** What a `log` callback would get. */
  readonly event: ChannelTurnLogEvent;
  /** One object for all the events of a turn, fit to be the key of a `WeakMap`. It may gain fields. */
  readonly turn: Pick<ChannelTurnInfo, "key" | "attempt">;
}

const stages = channel("turnkit:stage");

interface Listener {
  log?(event: ChannelTurnLogEvent): unknown;
}

export function wantsLog(listener: Listener): boolean {
  return listener.log != null || stages.hasSubscribers;
}

export function emit(listener: Listener, event: ChannelTurnLogEvent, turn: StageMessage["turn"]): void {
  if (stages.hasSubscribers) stages.publish({ event, turn } satisfies StageMessage);
  unawaited(listener.log?.(event));
}
