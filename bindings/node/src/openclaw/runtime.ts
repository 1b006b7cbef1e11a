import { invalid } from "../error.js";
import type { BuildContextParams } from "../generated/types.js";
import { runtimeParts } from "../runtime.js";
import type { PluginRuntime } from "../runtime-types.js";
import { withAdapter } from "../turn/run.js";
import { createActivity } from "./activity.js";
import { BotPairs } from "./bot-pairs.js";
import { hasControlCommand, shouldComputeCommandAuthorized, textCommandsCheck } from "./commands.js";
import { pluginFinder, resolveEffectiveMessagesConfig, resolveHumanDelayConfig } from "./config.js";
import { areInboundFacts, buildInboundContext } from "./context.js";
import { dispatchReply, run, runResolvedTurn } from "./entry-points.js";
import { formatAgentEnvelope, resolveEnvelopeFormatOptions } from "./envelope.js";
import { buildMentionRegexes, matchesMentionPatterns } from "./mentions.js";
import { openClawPairing } from "./pairing.js";
import { recorderOf } from "./reply-policy.js";
import { buildAgentSessionKey, resolveRoute } from "./routing.js";
import type { OpenClawChannel, OpenClawRuntime, OpenClawRuntimeOptions } from "./runtime-types.js";
import { resolveStorePath, updatedAtReader } from "./sessions.js";
import { chunkMarkdownText, convertMarkdownTables, resolveTextChunkLimit, tableModeResolver } from "./text.js";
import type { Host } from "./turn.js";
import type { InboundContextParams, InboundRunParams, InboundTurn } from "./turn-types.js";
import { withLackingMembers } from "./unsupported.js";

/** The casts give each function the overloads of its public type. */
function entryPoints(host: Host): Pick<OpenClawChannel, "inbound" | "turn"> {
  const kernel = host.channel.turn;
  const resolved = (isInbound: boolean) => (turn: InboundTurn) => runResolvedTurn(host, isInbound, turn);
  const added = {
    dispatch: async (turn: InboundTurn) => {
      if (turn?.route == null) throw invalid("route", "is missing");
      return runResolvedTurn(host, true, turn);
    },
    dispatchReply: resolved(true),
    runPreparedReply: resolved(true),
  };
  const inbound = {
    ...added,
    run: (params: InboundRunParams<unknown, unknown>) => run(host, true, params),
    buildContext: (params: InboundContextParams) => buildInboundContext(kernel.buildContext, params),
  };
  const turn = {
    ...kernel,
    ...added,
    run: (params: InboundRunParams<unknown, unknown>) => run(host, false, params),
    runResolved: async (params: Parameters<typeof kernel.runResolved>[0]) =>
      run(host, false, withAdapter(params) as InboundRunParams<unknown, unknown>),
    buildContext: (params: InboundContextParams & BuildContextParams) =>
      areInboundFacts(params) ? inbound.buildContext(params) : kernel.buildContext(params),
    runAssembled: resolved(false),
    dispatchAssembled: resolved(false),
    runPrepared: resolved(false),
  };
  return { inbound, turn } as unknown as Pick<OpenClawChannel, "inbound" | "turn">;
}

/**
 * Gives `runtime.channel` as the plugins of OpenClaw 2026.5 and 2026.9 expect it. Call it once for a runtime: the
 * result keeps the times of activity and the counts of `botLoopProtection`.
 *
 * ```ts
 * const { channel } = asOpenClawRuntime(createPluginRuntime({ agent }), { plugins: [ircPlugin] });
 * ```
 */
export function asOpenClawRuntime(runtime: PluginRuntime, options?: OpenClawRuntimeOptions): OpenClawRuntime {
  const own = runtime?.channel;
  const parts = runtimeParts.get(own?.session?.readSession);
  if (!parts)
    throw invalid("runtime", "expected what `createPluginRuntime` returned, or what a plugin is started with");
  const { kernel, cfg } = parts;
  const findPlugin = pluginFinder(options?.plugins ?? []);
  const dispatcher: typeof own.reply.dispatchReplyWithBufferedBlockDispatcher = (params) =>
    dispatchReply({ channel: own, cfg }, params);
  const recordInboundSession = recorderOf(own.session);
  const channel: OpenClawChannel = {
    ...own,
    ...entryPoints({ channel: own, cfg, dispatcher, recordInboundSession, botPairs: new BotPairs() }),
    session: { ...own.session, recordInboundSession, resolveStorePath, readSessionUpdatedAt: updatedAtReader(kernel) },
    routing: { buildAgentSessionKey, resolveAgentRoute: (params) => resolveRoute(params?.cfg ?? cfg, params) },
    reply: {
      ...own.reply,
      dispatchReplyWithBufferedBlockDispatcher: dispatcher,
      formatAgentEnvelope,
      resolveEnvelopeFormatOptions,
      resolveEffectiveMessagesConfig,
      resolveHumanDelayConfig,
    },
    text: {
      chunkMarkdownText,
      resolveTextChunkLimit,
      resolveMarkdownTableMode: tableModeResolver(findPlugin),
      convertMarkdownTables,
      hasControlCommand,
    },
    commands: { shouldComputeCommandAuthorized, shouldHandleTextCommands: textCommandsCheck(findPlugin) },
    mentions: { buildMentionRegexes, matchesMentionPatterns },
    activity: createActivity(),
    pairing: openClawPairing(own.pairing, findPlugin),
  };
  return { channel: withLackingMembers(channel) };
}
