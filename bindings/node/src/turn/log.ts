// Hands a turn's log events to its callback and to `diagnostics_channel`.
import { channel } from "node:diagnostics_channel";
import { unawaited } from "../bridge/operation.js";
import type { ChannelTurnLogEvent } from "./types.js";

/** Its messages are `{ event, turn }`; `turn` is an opaque object, the same for all the events of one turn. */
const stages = channel("turnkit:stage");

interface Listener {
  log?(event: ChannelTurnLogEvent): unknown;
}

export function wantsLog(listener: Listener): boolean {
  return listener.log != null || stages.hasSubscribers;
}

export function emit(listener: Listener, event: ChannelTurnLogEvent, turn: object): void {
  if (stages.hasSubscribers) stages.publish({ event, turn });
  unawaited(listener.log?.(event));
}
