// `turnkit/openclaw`. Its values are listed in schema/entry-points.json too.
// With this, the build puts all of the core into one shared file.
import "./core.js";

export { type OutboundMessageIdentity, recordOutboundMessageIdentity } from "./openclaw/echo.js";
export {
  type DispatchSignals,
  hasFinalChannelTurnDispatch,
  hasFinalChannelTurnDispatch as hasFinalInboundReplyDispatch,
  hasVisibleChannelTurnDispatch,
  hasVisibleChannelTurnDispatch as hasVisibleInboundReplyDispatch,
  resolveChannelTurnDispatchCounts,
  resolveChannelTurnDispatchCounts as resolveInboundReplyDispatchCounts,
} from "./openclaw/results.js";
export { asOpenClawRuntime } from "./openclaw/runtime.js";
export type * from "./openclaw/runtime-types.js";
export type * from "./openclaw/turn-types.js";
