// OpenClaw's helpers that record a built context and dispatch it, as one assembled turn.

import { isRecord } from "../bridge/encode.js";
import { invalid, requireFunction } from "../error.js";
import type { FinalizedMsgContext, GatewayConfig, ReplyPayload } from "../generated/types.js";
import type { Input } from "../input.js";
import type { ChannelTurnReplyOptions } from "../reply/types.js";
import { runStoreless } from "../runtime.js";
import type { AssembledChannelTurn, DeliveredTurnOptions } from "../turn/types.js";

/** The part of a reply that a compatibility helper hands to `deliver`. */
export type OutboundReplyPayload = Pick<
  ReplyPayload,
  "text" | "mediaUrl" | "mediaUrls" | "presentation" | "interactive" | "channelData" | "sensitiveMedia" | "replyToId"
>;

/** Where a compatibility helper sends replies and errors. */
export interface InboundReplyCallbacks {
  /** Sends one reply. If it throws, later replies are still tried. */
  deliver(payload: OutboundReplyPayload): unknown;
  /** Called when the session cannot be recorded. With turnkit's `recordInboundSession`, the call fails too. */
  onRecordError?(error: unknown): unknown;
  /** Called for each failed delivery. */
  onDispatchError?(error: unknown, info: { kind: string }): unknown;
}

/** What both helpers for a built context take. */
export interface InboundReplyParams extends InboundReplyCallbacks {
  /** Gives the response prefix, and reaches the agent. */
  cfg?: GatewayConfig | undefined;
  /** The channel's id. */
  channel: string;
  /** The bot account. */
  accountId?: string | null | undefined;
  /** Names a set of sessions. */
  storePath?: string | undefined;
  /** The agent's context. */
  ctxPayload: FinalizedMsgContext;
  /** Options for this run of the agent. */
  replyOptions?: ChannelTurnReplyOptions | undefined;
  /** Has no effect: the helpers open no store, and always call `deliver`. */
  durable?: unknown;
}

/** A host's `recordInboundSession`. */
type Recorder = Required<Pick<DeliveredTurnOptions, "recordInboundSession">>;
/** A host's `dispatchReplyWithBufferedBlockDispatcher`. */
type Dispatcher = Required<Pick<DeliveredTurnOptions, "dispatchReplyWithBufferedBlockDispatcher">>;

/** The argument of `recordInboundSessionAndDispatchReply`. */
export interface RecordAndDispatchParams extends InboundReplyParams, Recorder, Dispatcher {
  /** The agent that answers. */
  agentId: string;
  /** The session, unless the context names one. */
  routeSessionKey: string;
}

/** The part of turnkit's or OpenClaw's runtime that records and dispatches. */
export interface InboundReplyRuntime {
  /** The runtime's functions for channel plugins. */
  channel: { session: Recorder; reply: Dispatcher };
}

/** The argument of `dispatchInboundReplyWithBase`. */
export interface DispatchWithBaseParams extends InboundReplyParams {
  /** The agent and session, as `resolveAgentRoute` gives them. */
  route: { agentId: string; sessionKey: string };
  /** The runtime. */
  core: InboundReplyRuntime;
}

function outbound(reply: ReplyPayload): OutboundReplyPayload {
  const text = (value: unknown): unknown => (typeof value === "string" ? value : undefined);
  const object = (value: unknown): unknown => (isRecord(value) ? value : undefined);
  const fields = {
    text: text(reply.text),
    mediaUrl: text(reply.mediaUrl),
    mediaUrls: Array.isArray(reply.mediaUrls) ? reply.mediaUrls.filter(text) : undefined,
    presentation: object(reply.presentation),
    interactive: object(reply.interactive),
    channelData: object(reply.channelData),
    sensitiveMedia: reply.sensitiveMedia === true || undefined,
    replyToId: text(reply.replyToId),
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/**
 * Records the session, without a last route, then dispatches with the configured response prefix.
 * @deprecated Use `runtime.channel.turn.run` or `runAssembled`. This helper stays for good.
 */
export async function recordInboundSessionAndDispatchReply(params: Input<RecordAndDispatchParams>): Promise<void> {
  requireFunction("deliver", params?.deliver);
  requireFunction("dispatchReplyWithBufferedBlockDispatcher", params.dispatchReplyWithBufferedBlockDispatcher);
  const turn: AssembledChannelTurn = {
    cfg: params.cfg,
    channel: params.channel,
    accountId: params.accountId,
    agentId: params.agentId,
    routeSessionKey: params.routeSessionKey,
    storePath: params.storePath,
    ctxPayload: params.ctxPayload,
    recordInboundSession: params.recordInboundSession,
    dispatchReplyWithBufferedBlockDispatcher: params.dispatchReplyWithBufferedBlockDispatcher,
    record: { onRecordError: params.onRecordError },
    replyPipeline: {},
    replyOptions: params.replyOptions,
    delivery: {
      deliver: async (payload) => void (await params.deliver(outbound(payload))),
      onError: (error, { kind }) => params.onDispatchError?.(error, { kind }),
    },
  };
  await runStoreless(turn);
}

/**
 * `recordInboundSessionAndDispatchReply`, with a route and a runtime in place of the ids and functions.
 * @deprecated Use `runtime.channel.turn.run` or `runAssembled`. This helper stays for good.
 */
export async function dispatchInboundReplyWithBase(params: Input<DispatchWithBaseParams>): Promise<void> {
  const channel = params?.core?.channel;
  requireFunction("core.channel.session.recordInboundSession", channel?.session?.recordInboundSession);
  if (!isRecord(params.route)) throw invalid("route", "expected object");
  await recordInboundSessionAndDispatchReply({
    ...params,
    agentId: params.route.agentId,
    routeSessionKey: params.route.sessionKey,
    recordInboundSession: channel.session.recordInboundSession,
    dispatchReplyWithBufferedBlockDispatcher: channel.reply?.dispatchReplyWithBufferedBlockDispatcher,
  });
}
