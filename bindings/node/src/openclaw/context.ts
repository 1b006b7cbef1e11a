// 2026.9's `buildContext`: the kernel's context, with the keys that were added and without those that were removed.
import { unawaited } from "../bridge/answer.js";
import { invalid } from "../error.js";
import type { BuildContextParams, FinalizedMsgContext } from "../generated/types.js";
import type { ChannelTurnRuntime } from "../runtime-types.js";
import { nonBlank, valueAt } from "./config.js";
import { forContext, forKernel } from "./media.js";
import type { CommandTurn, InboundContext, InboundContextParams, InboundMedia } from "./turn-types.js";

type Build = ChannelTurnRuntime["buildContext"];

const SOURCES = { native: "native", "text-slash": "text", normal: "message" } as const;
const REMOVED_KEYS = [
  ...["MediaPath", "MediaPaths", "MediaUrl", "MediaUrls", "MediaType", "MediaTypes", "MediaTranscribedIndexes"],
  "UntrustedStructuredContext",
];

/** Those of 2026.9's fields without which a turn would be answered differently, or show the agent more. */
const ADDED_FIELDS = [
  ...["message.inboundEventKind", "command", "commandTurn", "channelIngress", "resolveSupplementalMedia"],
  ...["access.toolPolicy", "supplemental.quote.isSelf", "supplemental.channelStructuredContext"],
].map((path) => path.split("."));

const removedValues = new WeakMap<object, object>();

/** Puts back the keys in which an agent that is written for turnkit finds attachments. */
export function restoreKernelKeys(ctx: FinalizedMsgContext): void {
  for (const [key, value] of Object.entries(removedValues.get(ctx) ?? {})) ctx[key] ??= value;
}

function addedKeys(params: InboundContextParams): Record<string, unknown> {
  const { access, command, conversation, message, route, sender, sessionTranscript } = params;
  const mentions = access?.mentions;
  const commandBody = command?.body ?? message?.commandBody ?? message?.rawBody;
  return {
    AgentId: route?.agentId,
    DmScope: route?.dmScope,
    ChatId: conversation?.id,
    ConversationAvatar: conversation?.avatar,
    ConversationRoutePeerId: conversation?.routePeer?.id,
    ConversationRouteContextObserved: conversation?.routePeer ? true : undefined,
    SenderIsBot: sender?.isBot,
    SenderIsSelf: sender?.isSelf || undefined,
    InboundEventKind: message?.inboundEventKind ?? "user_request",
    SourceModality: message?.sourceModality,
    InboundAccessAuthorized: true,
    WasMentioned: mentions?.wasMentioned,
    GroupRequireMention: mentions?.requireMention,
    ExplicitlyMentionedBot: mentions?.explicitlyMentionedBot,
    MentionedUserIds: mentions?.mentionedUserIds,
    MentionedSubteamIds: mentions?.mentionedSubteamIds,
    ImplicitMentionKinds: mentions?.implicitMentionKinds,
    MentionSource: mentions?.mentionSource,
    ConversationToolPolicy: access?.toolPolicy,
    ChannelContext: params.channelContext,
    SessionTranscriptContext: sessionTranscript && sessionTranscript.historyLimit > 0 ? sessionTranscript : undefined,
    CommandTurn: params.commandTurn ?? (command && { ...command, commandName: command.name, body: commandBody }),
  };
}

function kernelFacts(params: InboundContextParams, media: readonly InboundMedia[]): BuildContextParams {
  const { access, reply, supplemental } = params;
  const quote = supplemental?.quote;
  const hidesQuote = quote?.isSelf === true && params.suppressSelfQuoteBody !== false;
  return {
    ...params,
    reply: reply && { ...reply, originatingTo: reply.originatingTo ?? reply.to },
    access: access && {
      ...access,
      commands: access.commands && { ...access.commands, authorized: access.commands.authorized === true },
      mentions: access.mentions && {
        ...access.mentions,
        canDetectMention: access.mentions.canDetectMention ?? true,
        wasMentioned: access.mentions.wasMentioned ?? false,
      },
    },
    media: forKernel(media),
    supplemental: supplemental && {
      ...supplemental,
      quote: hidesQuote ? { ...quote, body: undefined } : quote,
      untrustedContext: structuredContext(params),
    },
    extra: { ...addedKeys(params), ...params.extra },
  };
}

function structuredContext({ supplemental }: InboundContextParams) {
  const given = supplemental?.channelStructuredContext ?? supplemental?.untrustedContext;
  const text = nonBlank(supplemental?.untrustedGroupSystemPrompt);
  if (!text) return given;
  return [...(given ?? []), { label: "Group prompt context", type: "group_prompt_context", payload: { text } }];
}

function commandTurn(ctx: InboundContext): CommandTurn {
  if (ctx.CommandInterpretationSuppressed === true) {
    return { kind: "normal", source: "message", authorized: false, body: "" };
  }
  const given: Partial<CommandTurn> = ctx.CommandTurn ?? {};
  const source = given.source ?? (given.kind && SOURCES[given.kind]) ?? ctx.CommandSource;
  const kind = source === "native" ? "native" : source === "text" ? "text-slash" : "normal";
  const body = nonBlank(given.body) ?? ctx.commandText;
  const commandName = nonBlank(given.commandName) ?? body.match(/^\/([^\s@]+)/)?.[1];
  const authorized = kind !== "normal" && (given.authorized ?? ctx.CommandAuthorized) === true;
  return { kind, source: SOURCES[kind], authorized, ...(commandName && { commandName }), body };
}

function addCommand(ctx: InboundContext): void {
  if (ctx.CommandInterpretationSuppressed === true) [ctx.BodyForCommands, ctx.CommandAuthorized] = ["", false];
  ctx.commandText = ctx.BodyForCommands;
  const command = commandTurn(ctx);
  ctx.CommandTurn = command;
  if (command.kind === "normal") delete ctx.CommandSource;
  else Object.assign(ctx, { CommandSource: command.source, CommandAuthorized: command.authorized });
}

/** Changes the kernel's own object, since the gates know a turn's facts by it. */
function finish(
  build: Build,
  params: InboundContextParams,
  quoted: readonly InboundMedia[] | null | undefined,
): InboundContext {
  const media = [...(params.media ?? []), ...(quoted ?? [])];
  const facts = kernelFacts(params, media);
  const ctx = build(facts) as InboundContext;
  const extraEntries = params.extra?.ChannelStructuredContext ?? params.extra?.UntrustedStructuredContext;
  const entries = [extraEntries, facts.supplemental?.untrustedContext].filter(Array.isArray);
  if (entries.length > 0) ctx.ChannelStructuredContext = entries.flat();
  ctx.media = media.map(forContext);
  const removed = REMOVED_KEYS.filter((key) => key in ctx && (media.length > 0 || !key.startsWith("Media")));
  removedValues.set(ctx, Object.fromEntries(removed.map((key) => [key, ctx[key]])));
  for (const key of removed) delete ctx[key];
  ctx.rawText = ctx.RawBody ?? ctx.Body;
  ctx.agentText = ctx.BodyForAgent;
  addCommand(ctx);
  return Object.assign(ctx, unawaited(params.finalize?.(ctx, params.finalizeOptions)));
}

/** The attachments of the quoted message, unless the agent may not see it. */
function quotedMedia(build: Build, params: InboundContextParams) {
  const quote = params.supplemental?.quote;
  if (!quote?.media || (quote.isSelf === true && params.suppressSelfQuoteMedia !== false)) return undefined;
  // The kernel knows which quotes are visible, and shows it by keeping their text.
  const probe = {
    ...params,
    extra: undefined,
    supplemental: { quote: { body: "?", senderAllowed: quote.senderAllowed } },
  };
  return build(kernelFacts(probe, [])).ReplyToBody ? quote.media : undefined;
}

async function buildWithMedia(build: Build, params: InboundContextParams): Promise<InboundContext> {
  const media = quotedMedia(build, params);
  return finish(build, params, typeof media === "function" ? await media() : media);
}

/** Whether facts have a field that only 2026.9 knows. Its plugins may still say `turn` for `inbound`. */
export function areInboundFacts(params: InboundContextParams): boolean {
  return ADDED_FIELDS.some((path) => valueAt(params, ...path) != null);
}

export function buildInboundContext(
  build: Build,
  params: InboundContextParams,
): InboundContext | Promise<InboundContext> {
  if (params == null) throw invalid("argument", "is missing");
  if (params.resolveSupplementalMedia) return buildWithMedia(build, params);
  const media = quotedMedia(build, params);
  return finish(build, params, typeof media === "function" ? undefined : media);
}
