// Compiled, never run: what a plugin hands to OpenClaw 2026.9.6's members is accepted by turnkit's.
import type { PluginRuntime } from "openclaw-2026.9.6/plugin-sdk/core";
import type { OpenClawChannel } from "turnkit/openclaw";

type Claw = PluginRuntime["channel"];

declare function argumentsOf<F extends (...args: never[]) => unknown>(): Parameters<F>;
declare const channel: OpenClawChannel;
const { inbound, session, routing, reply, text, commands, mentions, activity, pairing } = channel;

/** These two and `onFinalize` take a context, whose history may hold kinds of media that OpenClaw's type lacks. */
const ownAgent = { replyResolver: undefined, dispatchReplyWithBufferedBlockDispatcher: undefined };
const [run] = argumentsOf<Claw["inbound"]["run"]>();
const routed = { ...argumentsOf<Claw["inbound"]["dispatch"]>()[0], ...ownAgent };

inbound.run({ ...run, adapter: { ...run.adapter, resolveTurn: () => routed, onFinalize: undefined } });
inbound.buildContext(...argumentsOf<Claw["inbound"]["buildContext"]>());
inbound.dispatch(routed);
inbound.dispatchReply({ ...argumentsOf<Claw["inbound"]["dispatchReply"]>()[0], ...ownAgent });
inbound.runPreparedReply(...argumentsOf<Claw["inbound"]["runPreparedReply"]>());
session.resolveStorePath(...argumentsOf<Claw["session"]["resolveStorePath"]>());
session.readSessionUpdatedAt(...argumentsOf<Claw["session"]["readSessionUpdatedAt"]>());
routing.resolveAgentRoute(...argumentsOf<Claw["routing"]["resolveAgentRoute"]>());
routing.buildAgentSessionKey(...argumentsOf<Claw["routing"]["buildAgentSessionKey"]>());
reply.formatAgentEnvelope(...argumentsOf<Claw["reply"]["formatAgentEnvelope"]>());
reply.resolveEnvelopeFormatOptions(...argumentsOf<Claw["reply"]["resolveEnvelopeFormatOptions"]>());
reply.resolveEffectiveMessagesConfig(...argumentsOf<Claw["reply"]["resolveEffectiveMessagesConfig"]>());
reply.resolveHumanDelayConfig(...argumentsOf<Claw["reply"]["resolveHumanDelayConfig"]>());
text.chunkMarkdownText(...argumentsOf<Claw["text"]["chunkMarkdownText"]>());
text.resolveTextChunkLimit(...argumentsOf<Claw["text"]["resolveTextChunkLimit"]>());
text.resolveMarkdownTableMode(...argumentsOf<Claw["text"]["resolveMarkdownTableMode"]>());
text.convertMarkdownTables(...argumentsOf<Claw["text"]["convertMarkdownTables"]>());
text.hasControlCommand(...argumentsOf<Claw["text"]["hasControlCommand"]>());
commands.shouldComputeCommandAuthorized(...argumentsOf<Claw["commands"]["shouldComputeCommandAuthorized"]>());
commands.shouldHandleTextCommands(...argumentsOf<Claw["commands"]["shouldHandleTextCommands"]>());
mentions.buildMentionRegexes(...argumentsOf<Claw["mentions"]["buildMentionRegexes"]>());
mentions.matchesMentionPatterns(...argumentsOf<Claw["mentions"]["matchesMentionPatterns"]>());
activity.record(...argumentsOf<Claw["activity"]["record"]>());
pairing.upsertPairingRequest(...argumentsOf<Claw["pairing"]["upsertPairingRequest"]>());
pairing.readAllowFromStore(...argumentsOf<Claw["pairing"]["readAllowFromStore"]>());
pairing.removeAllowFromStoreEntry(...argumentsOf<Claw["pairing"]["removeAllowFromStoreEntry"]>());
pairing.buildPairingReply(...argumentsOf<Claw["pairing"]["buildPairingReply"]>());

// @ts-expect-error OpenClaw's types really resolve, and are not `any`.
activity.record(...argumentsOf<Claw["pairing"]["buildPairingReply"]>());
