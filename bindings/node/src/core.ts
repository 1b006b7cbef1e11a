// `turnkit/plugin-sdk/core`. Its values are listed in schema/entry-points.json too.
export * from "./compat/direct-dm.js";
export * from "./compat/reply-dispatch.js";
export type { AgentContext, BuiltChannelTurnContext } from "./context.js";
export { RetryLater } from "./durable/retry-later.js";
export { SendError } from "./durable/send-error.js";
export type * from "./durable/types.js";
export { TurnkitError } from "./error.js";
export type * from "./generated/types.js";
export type { Input, ReplyInput } from "./input.js";
export type { Pairing } from "./pairing.js";
export { chunkText } from "./reply/chunk.js";
export { createNoopChannelTurnDeliveryAdapter } from "./reply/delivery.js";
export type * from "./reply/types.js";
export { createPluginRuntime, runInboundReplyTurn } from "./runtime.js";
export type * from "./runtime-types.js";
export type { ChannelTurnRecordOptions, InboundLastRouteUpdate, RecordInboundSessionParams } from "./session.js";
export type { PluginState } from "./state.js";
export type { StageMessage } from "./turn/log.js";
export type * from "./turn/types.js";
// Settles the clash with the generated type, which lacks `historyMap`.
export type { PreflightFacts } from "./turn/types.js";
