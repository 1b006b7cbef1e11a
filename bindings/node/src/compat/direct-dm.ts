// OpenClaw's helper that routes, wraps, records and dispatches one direct message.

import { unawaited } from "../bridge/answer.js";
import { native } from "../bridge/native.js";
import { invalid, requireFunction } from "../error.js";
import type {
  FinalizedMsgContext,
  GatewayConfig,
  ReadSessionParams,
  ResolveAgentRouteParams,
  SessionEntry,
} from "../generated/types.js";
import type { Input } from "../input.js";
import {
  dispatchInboundReplyWithBase,
  type InboundReplyCallbacks,
  type InboundReplyRuntime,
} from "./reply-dispatch.js";

/** The agent and session of a direct message. */
export interface DirectDmRoute {
  /** The agent. */
  agentId: string;
  /** The session. */
  sessionKey: string;
  /** The bot account. */
  accountId?: string | undefined;
}

/** turnkit's runtime or OpenClaw's. Each optional function is used if the runtime has it. */
export interface DirectDmRuntime {
  /** The runtime's functions for channel plugins. */
  channel: InboundReplyRuntime["channel"] & {
    routing: {
      resolveAgentRoute(params: ResolveAgentRouteParams & { cfg?: GatewayConfig | undefined }): DirectDmRoute;
    };
    session: {
      resolveStorePath?(store: string | undefined, options?: { agentId?: string }): string;
      readSessionUpdatedAt?(params: ReadSessionParams): number | undefined;
      readSession?(params: ReadSessionParams): Promise<SessionEntry | undefined>;
    };
    reply: {
      finalizeInboundContext(ctx: Record<string, unknown>): FinalizedMsgContext;
      resolveEnvelopeFormatOptions?(cfg?: GatewayConfig): unknown;
      formatAgentEnvelope?(params: { channel: string; body: string }): string;
    };
  };
}

/** The argument of `dispatchInboundDirectDmWithRuntime`. */
export interface DirectDmParams extends InboundReplyCallbacks {
  /** Gives the route and the response prefix, and reaches the agent. */
  cfg?: GatewayConfig | undefined;
  /** The runtime. */
  runtime: DirectDmRuntime;
  /** The channel's id. */
  channel: string;
  /** The channel's name in the envelope. */
  channelLabel: string;
  /** The bot account. */
  accountId?: string | null | undefined;
  /** The conversation as routing sees it. */
  peer: { kind: "direct"; id: string };
  /** The platform's id of the sender. */
  senderId: string;
  /** The context's `From`. */
  senderAddress: string;
  /** The context's `To`. */
  recipientAddress: string;
  /** The sender's name in the envelope, and the session's label. */
  conversationLabel: string;
  /** The text as the sender wrote it. */
  rawBody: string;
  /** The platform's id of the message. */
  messageId: string;
  /** When it was sent, in milliseconds since the Unix epoch. */
  timestamp?: number | null | undefined;
  /** The sender may give commands. */
  commandAuthorized?: boolean | null | undefined;
  /** The text to prompt the agent with. Default: `rawBody`. */
  bodyForAgent?: string | null | undefined;
  /** The text in which to look for commands. Default: `rawBody`. */
  commandBody?: string | null | undefined;
  /** The context's `Provider`. Default: `channel`. */
  provider?: string | null | undefined;
  /** The context's `Surface`. Default: `channel`. */
  surface?: string | null | undefined;
  /** The context's `OriginatingChannel`. Default: `channel`. */
  originatingChannel?: string | null | undefined;
  /** The context's `OriginatingTo`. Default: `recipientAddress`. */
  originatingTo?: string | null | undefined;
  /** Keys that overwrite the context before it is finalized. */
  extraContext?: Record<string, unknown> | null | undefined;
}

/** What `dispatchInboundDirectDmWithRuntime` worked out. */
export interface DirectDmResult {
  /** The agent and session. */
  route: DirectDmRoute;
  /** What the runtime's `resolveStorePath` gave. turnkit's has none, so it is `""`: the default set. */
  storePath: string;
  /** The agent's context. */
  ctxPayload: FinalizedMsgContext;
}

/** The text behind a header with its channel, sender and time. */
async function envelope(params: DirectDmParams, place: ReadSessionParams): Promise<string> {
  const { reply, session } = params.runtime.channel;
  const { channelLabel: channel, conversationLabel: from, rawBody: body } = params;
  const timestamp = params.timestamp ?? undefined;
  const previousTimestamp = session.readSessionUpdatedAt
    ? session.readSessionUpdatedAt(place)
    : (await session.readSession?.(place))?.updatedAt;
  if (reply.formatAgentEnvelope) {
    const options = reply.resolveEnvelopeFormatOptions?.(params.cfg);
    const parts = { channel, from, timestamp, previousTimestamp, envelope: options, body };
    return reply.formatAgentEnvelope(parts);
  }
  const [sent, previous] = [Number(timestamp), Number(previousTimestamp)];
  return `${native.envelopeHeader(`${channel ?? ""}`, `${from ?? ""}`, sent, previous)} ${body}`;
}

/** Routes one direct message, builds its context, records its session and dispatches it. */
export async function dispatchInboundDirectDmWithRuntime(params: Input<DirectDmParams>): Promise<DirectDmResult> {
  const host = params?.runtime?.channel;
  requireFunction("runtime.channel.routing.resolveAgentRoute", host?.routing?.resolveAgentRoute);
  requireFunction("runtime.channel.session.recordInboundSession", host.session?.recordInboundSession);
  requireFunction("runtime.channel.reply.finalizeInboundContext", host.reply?.finalizeInboundContext);
  const { cfg, channel, peer, rawBody, messageId, recipientAddress } = params;
  if (typeof rawBody !== "string") throw invalid("rawBody", "expected string");
  // Without a peer, routing would put the message in the main session whatever `dmScope` says.
  if (peer == null) throw invalid("peer", "is missing");

  const route = unawaited(host.routing.resolveAgentRoute({ cfg, channel, accountId: params.accountId, peer }));
  const accountId = route.accountId ?? params.accountId;
  const store = (cfg?.session as { store?: string } | undefined)?.store;
  const storePath = host.session.resolveStorePath?.(store, { agentId: route.agentId }) ?? "";
  const given = {
    Body: await envelope(params, { storePath, sessionKey: route.sessionKey }),
    RawBody: rawBody,
    BodyForAgent: params.bodyForAgent ?? rawBody,
    CommandBody: params.commandBody ?? rawBody,
    CommandAuthorized: params.commandAuthorized,
    MessageSid: messageId,
    MessageSidFull: messageId,
    Timestamp: params.timestamp ?? undefined,
    ChatType: "direct",
    ConversationLabel: params.conversationLabel,
    SessionKey: route.sessionKey,
    AccountId: accountId,
    SenderId: params.senderId,
    From: params.senderAddress,
    To: recipientAddress,
    OriginatingTo: params.originatingTo ?? recipientAddress,
    OriginatingChannel: params.originatingChannel ?? channel,
    Provider: params.provider ?? channel,
    Surface: params.surface ?? channel,
    ...params.extraContext,
  };
  const ctxPayload = unawaited(host.reply.finalizeInboundContext(given));
  const { runtime: core, deliver, onRecordError, onDispatchError } = params;
  const callbacks = { deliver, onRecordError, onDispatchError };
  await dispatchInboundReplyWithBase({ cfg, channel, accountId, route, core, storePath, ctxPayload, ...callbacks });
  return { route, storePath, ctxPayload };
}
