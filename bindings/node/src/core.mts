// The ES module face of core.ts, so that `import` and `require` share one copy of the SDK.
export type * from "./core.js";
export {
  chunkText,
  createNoopChannelTurnDeliveryAdapter,
  createPluginRuntime,
  dispatchInboundDirectDmWithRuntime,
  dispatchInboundReplyWithBase,
  recordInboundSessionAndDispatchReply,
  runInboundReplyTurn,
  SendError,
  TurnkitError,
} from "./core.js";
