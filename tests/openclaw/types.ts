// Compiled, never run: values of OpenClaw's turn and fact types are accepted by turnkit's.

import type { PluginRuntime as ClawRuntime, OpenClawConfig } from "openclaw/plugin-sdk/core";
import type * as ClawDm from "openclaw/plugin-sdk/direct-dm";
import type * as ClawHelpers from "openclaw/plugin-sdk/inbound-reply-dispatch";
import type * as Claw from "openclaw-turn-types";
import type * as Kit from "turnkit/plugin-sdk/core";
import * as kit from "turnkit/plugin-sdk/core";

type ClawChannel = ClawRuntime["channel"];
type Argument<F extends (...args: never[]) => unknown> = Parameters<F>[0];

declare function value<T>(): T;
declare function accept<T>(value: T): void;
const { turn, session, routing, reply } = kit.createPluginRuntime().channel;

accept<Kit.NormalizedTurnInput>(value<Claw.NormalizedTurnInput>());
accept<Kit.ChannelEventClass>(value<Claw.ChannelEventClass>());
accept<Kit.ChannelTurnAdmission>(value<Claw.ChannelTurnAdmission>());
accept<Kit.SenderFacts>(value<Claw.SenderFacts>());
accept<Kit.ConversationFacts>(value<Claw.ConversationFacts>());
accept<Kit.RouteFacts>(value<Claw.RouteFacts>());
accept<Kit.ReplyPlanFacts>(value<Claw.ReplyPlanFacts>());
accept<Kit.AccessFacts>(value<Claw.AccessFacts>());
accept<Kit.MessageFacts>(value<Claw.MessageFacts>());
accept<Kit.SupplementalContextFacts>(value<Claw.SupplementalContextFacts>());
accept<Kit.InboundMediaFacts>(value<Claw.InboundMediaFacts>());
accept<Kit.PreflightFacts>(value<Claw.PreflightFacts>());
accept<Kit.GatewayConfig>(value<OpenClawConfig>());
accept<Kit.FinalizedMsgContext>(value<Claw.AssembledChannelTurn["ctxPayload"]>());
accept<Kit.ReplyPayload>(value<Argument<Claw.ChannelTurnDeliveryAdapter["deliver"]>>());
accept<Kit.ChannelDeliveryResult>(value<Claw.ChannelDeliveryResult>());
accept<Kit.ChannelTurnDeliveryAdapter>(value<Claw.ChannelTurnDeliveryAdapter>());
accept<Kit.ChannelTurnRecordOptions>(value<Claw.ChannelTurnRecordOptions>());
accept<Kit.AssembledChannelTurn>(value<Claw.AssembledChannelTurn>());
accept<Kit.PreparedChannelTurn<number>>(value<Claw.PreparedChannelTurn<number>>());
accept<Kit.ChannelTurnAdapter<string, number>>(value<Claw.ChannelTurnAdapter<string, number>>());

turn.run(value<Claw.RunChannelTurnParams<string>>());
turn.runResolved(value<Claw.RunResolvedChannelTurnParams<string>>());
turn.runAssembled(value<Claw.AssembledChannelTurn>());
turn.runPrepared(value<Claw.PreparedChannelTurn>());
turn.buildContext(value<Argument<ClawChannel["turn"]["buildContext"]>>());
session.recordInboundSession(value<Argument<ClawChannel["session"]["recordInboundSession"]>>());
routing.resolveAgentRoute(value<Argument<ClawChannel["routing"]["resolveAgentRoute"]>>());
reply.dispatchReplyWithBufferedBlockDispatcher(
  value<Argument<ClawChannel["reply"]["dispatchReplyWithBufferedBlockDispatcher"]>>(),
);

kit.runInboundReplyTurn(value<Claw.RunChannelTurnParams<string>>());
kit.recordInboundSessionAndDispatchReply(value<Argument<typeof ClawHelpers.recordInboundSessionAndDispatchReply>>());
kit.dispatchInboundReplyWithBase(value<Argument<typeof ClawHelpers.dispatchInboundReplyWithBase>>());
kit.dispatchInboundDirectDmWithRuntime(value<Argument<typeof ClawDm.dispatchInboundDirectDmWithRuntime>>());
accept<Kit.DirectDmRuntime>(value<ClawRuntime>());
accept<Kit.DirectDmRuntime>(value<Kit.PluginRuntime>());

// @ts-expect-error OpenClaw's types really resolve, and are not `any`.
accept<Kit.RouteFacts>(value<Claw.SenderFacts>());
// @ts-expect-error The same for its configuration.
accept<number>(value<OpenClawConfig>());
