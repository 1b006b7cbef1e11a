// The shapes of OpenClaw 2026.9's turns, as what they add to turnkit's.
import type { BuiltChannelTurnContext } from "../context.js";
import type {
  AccessFacts,
  BuildContextParams,
  ChannelDeliveryInfo,
  ChannelDeliveryResult,
  ChannelEventClass,
  ChannelTurnAdmission,
  DispatchResult,
  DmScope,
  FinalizedMsgContext,
  HistoryEntry,
  InboundMediaFacts,
  MentionFacts,
  NormalizedTurnInput,
  QuoteFacts,
  ReplyKind,
  ReplyPayload,
  SupplementalContextFacts,
} from "../generated/types.js";
import type { ChannelTurnDeliveryAdapter, ChannelTurnDispatcherOptions, MaybePromise } from "../reply/types.js";
import type { ChannelTurnRecordOptions } from "../session.js";
import type {
  ChannelTurnAdapter,
  ChannelTurnInfo,
  ChannelTurnLogEvent,
  DeliveredTurnOptions,
  DispatchedChannelTurnResult,
  PreflightFacts,
  RunChannelTurnParams,
} from "../turn/types.js";

/** `Base`, with some fields added or replaced. */
type With<Base, Fields> = Omit<Base, keyof Fields> & Fields;

type LazyMedia = readonly InboundMedia[] | (() => MaybePromise<readonly InboundMedia[] | null | undefined>);

/** An attachment. Sizes are in bytes and pixels. */
export type InboundMedia = With<
  InboundMediaFacts,
  {
    kind?: InboundMediaFacts["kind"] | "sticker";
    fileName?: string | undefined;
    sizeBytes?: number | undefined;
    durationMs?: number | undefined;
    width?: number | undefined;
    height?: number | undefined;
    messageId?: string | undefined;
  }
>;

/** Whether a message is a command, and whether its sender may give it. */
export interface CommandTurn {
  /** One of the platform's own commands, one typed as text, or an ordinary message. */
  kind: "native" | "text-slash" | "normal";
  /** The same, by another name. */
  source: "native" | "text" | "message";
  /** It is never true of an ordinary message. */
  authorized: boolean;
  /** The name, without its slash. */
  commandName?: string | undefined;
  /** The command's text. */
  body?: string | undefined;
}

/** The argument of `inbound.buildContext`. */
export type InboundContextParams = With<
  BuildContextParams,
  {
    route: BuildContextParams["route"] & { dmScope?: DmScope | undefined };
    conversation: BuildContextParams["conversation"] & { avatar?: string | undefined };
    message: BuildContextParams["message"] & {
      inboundEventKind?: "user_request" | "room_event" | undefined;
      sourceModality?: string | undefined;
    };
    access?: With<
      AccessFacts,
      {
        toolPolicy?: unknown;
        mentions?: Partial<MentionFacts> & {
          explicitlyMentionedBot?: boolean | undefined;
          mentionedUserIds?: readonly string[] | undefined;
          mentionedSubteamIds?: readonly string[] | undefined;
          mentionSource?: string | undefined;
        };
      }
    >;
    media?: readonly InboundMedia[] | undefined;
    supplemental?: With<
      SupplementalContextFacts,
      {
        quote?: QuoteFacts & { isSelf?: boolean | undefined; media?: LazyMedia | undefined };
        channelStructuredContext?: SupplementalContextFacts["untrustedContext"];
        untrustedGroupSystemPrompt?: string | undefined;
      }
    >;
    command?: { kind: CommandTurn["kind"]; name?: string; body?: string; authorized?: boolean } | undefined;
    commandTurn?: CommandTurn | undefined;
    channelContext?: unknown;
    channelIngress?: unknown;
    sessionTranscript?: { historyLimit: number } | undefined;
    resolveSupplementalMedia?: boolean | undefined;
    suppressSelfQuoteBody?: boolean | undefined;
    suppressSelfQuoteMedia?: boolean | undefined;
    finalize?(ctx: Record<string, unknown>, options?: unknown): unknown;
    finalizeOptions?: unknown;
  }
>;

/** What `inbound.buildContext` returns. */
export interface InboundContext extends BuiltChannelTurnContext {
  /** The same as `RawBody`. */
  rawText: string;
  /** The same as `BodyForAgent`. */
  agentText: string;
  /** The same as `BodyForCommands`. */
  commandText: string;
  /** Whether the message is a command. */
  CommandTurn: CommandTurn;
  /** The attachments. */
  media: InboundMedia[];
}

/** How a plugin's own queue learns that it need not bring an event again. */
export interface TurnAdoptionLifecycle {
  /** Awaited before the runtime's agent starts, and after a refusal. A `replyResolver` must call it itself. */
  onAdopted(): unknown;
  /** Fails a turn that is not yet adopted, and reaches the agent. */
  abortSignal?: AbortSignal | undefined;
}

/** The limits of `botLoopProtection`. */
export interface BotLoopLimits {
  /** Default: true. */
  enabled?: boolean | undefined;
  /** The most turns of one pair in a window. Default: 20. */
  maxEventsPerWindow?: number | undefined;
  /** Default: 60. */
  windowSeconds?: number | undefined;
  /** How long the pair is then refused. Default: 60. */
  cooldownSeconds?: number | undefined;
}

/** Counts a turn between two bots. Past the limit it is dropped as `bot-loop-protection`. */
export interface BotLoopProtection {
  /** Keeps apart the counts of accounts or channels. */
  scopeId: string;
  /** The conversation. */
  conversationId: string;
  /** The bot that wrote. */
  senderId: string;
  /** The bot that would answer. */
  receiverId: string;
  /** If false, nothing is counted. */
  defaultEnabled: boolean;
  /** An event that was counted already passes. */
  eventId?: string | undefined;
  /** The time of the event. Default: now. */
  nowMs?: number | undefined;
  /** The limits. */
  config?: BotLoopLimits | undefined;
  /** The limits that `config` leaves out. */
  defaultsConfig?: BotLoopLimits | undefined;
}

/** What `deliver` may return. */
export interface InboundDeliveryResult extends ChannelDeliveryResult {
  /** The text that was shown. */
  content?: string | undefined;
  /** The send may or may not have arrived. It counts as `failedAfterSend`. */
  ambiguous?: boolean | undefined;
  /** Why nothing was shown. */
  suppression?: { reason: string } | undefined;
  /** Awaited after the dispatch, before `onDelivered`. Its fields override these, and its rejection fails the turn. */
  finalization?: PromiseLike<Omit<InboundDeliveryResult, "finalization"> | undefined> | undefined;
}

/** How replies get to the platform. It needs `deliver`, or `deliverWithProviderMessageSending` in its place. */
export type InboundDelivery = With<
  Partial<ChannelTurnDeliveryAdapter>,
  {
    deliverWithProviderMessageSending?(
      payload: ReplyPayload,
      info: ChannelDeliveryInfo & { assertPlatformSendAuthorized(): void; onPlatformSendDispatch(): Promise<void> },
    ): unknown;
    // biome-ignore lint/suspicious/noConfusingVoidType: a hook that is typed for OpenClaw takes `void`
    onDelivered?(payload: ReplyPayload, info: ChannelDeliveryInfo, result: InboundDeliveryResult | void): unknown;
  }
>;

/** What became of the replies of one kind. A send that threw is `failedAfterSend`, unless its code says otherwise. */
export type SettledCounts = Record<
  "delivered" | "deliveredNotVisible" | "cancelled" | "failedBeforeSend" | "failedAfterSend",
  number
>;

/** What became of a turn's replies. */
export interface SettledReceipt {
  /** Some reply was shown, or may have been. */
  anyVisibleDelivered: boolean;
  /** The counts of each kind. */
  counts: Record<ReplyKind, SettledCounts>;
}

/** The result of a dispatch. Its `counts` hold every reply that was tried. */
export interface InboundDispatchResult extends Omit<DispatchResult, "failedCounts"> {
  /** Absent under `observeOnly`. */
  settledReceipt?: SettledReceipt | undefined;
}

/** A log event. A `warning` says that a dispatch showed nothing. */
export type InboundLogEvent = With<ChannelTurnLogEvent, { event: ChannelTurnLogEvent["event"] | "warning" }>;

/** A turn with `delivery`, or a prepared one with `runDispatch`. With `route`, the runtime supplies the rest. */
export interface InboundTurn<TDispatchResult = unknown>
  extends Omit<DeliveredTurnOptions, "delivery" | "dispatcherOptions" | "log" | "record"> {
  /** The agent's context. */
  ctxPayload: FinalizedMsgContext;
  /** Stands for `agentId`, `routeSessionKey` and `storePath`. */
  route?: { agentId: string; sessionKey: string; dmScope?: DmScope | undefined } | undefined;
  /** How replies get to the platform. */
  delivery?: InboundDelivery | undefined;
  /** How the dispatcher changes replies. `onSettled` is awaited after the last one. */
  dispatcherOptions?: (ChannelTurnDispatcherOptions & { onSettled?(): unknown }) | undefined;
  /** How to record the session, and under which key if not the context's. */
  record?: (ChannelTurnRecordOptions & { sessionKey?: string | undefined }) | undefined;
  /** Awaited between record and dispatch. If it throws, recording has failed. */
  afterRecord?(): unknown;
  /** Limits a conversation between two bots. */
  botLoopProtection?: BotLoopProtection | undefined;
  /** Drops the turn if `recordOutboundMessageIdentity` was just given this `sourceId`. */
  outboundEchoSourceId?: string | undefined;
  /** Tells the plugin's queue when the turn is taken. */
  turnAdoptionLifecycle?: TurnAdoptionLifecycle | undefined;
  /** Reaches the agent's options. turnkit has no tools of its own to limit. */
  toolsAllow?: readonly string[] | undefined;
  /** Goes to the turn's own dispatcher. turnkit's refuses it. */
  dispatchReplyFromConfig?: unknown;
  /** Has no effect: turnkit's sessions have no conflicts to retry. */
  sessionInitRetry?: unknown;
  /** Dispatches a prepared turn. */
  runDispatch?(): MaybePromise<TDispatchResult>;
  /** Gets the error if a prepared turn cannot be recorded. */
  onPreDispatchFailure?(error: unknown): unknown;
  /** Is told when `runDispatch` will not be called. `refused` stands for a gate or the turn's own `admission`. */
  runDispatchLifecycle?: {
    turnAdoptionLifecycle?: TurnAdoptionLifecycle | undefined;
    onDispatchSkipped(reason: "observeOnly" | "botLoopProtection" | "outboundEcho" | "refused"): unknown;
  };
  /** A prepared turn's dispatch result under `observeOnly`. */
  observeOnlyDispatchResult?: TDispatchResult | undefined;
  /** Gets the events of a turn that runs without an adapter. */
  log?(event: InboundLogEvent): unknown;
}

/** What an adapter knows early. A drop is kept in `history` if it has `recordHistory`, or that has `recordOnDrop`. */
export type InboundPreflight = With<
  PreflightFacts,
  {
    command?: InboundContextParams["command"];
    media?: LazyMedia | undefined;
    history?: {
      key: string;
      limit: number;
      historyMap: Map<string, HistoryEntry[]>;
      recordOnDrop?: boolean | undefined;
      mediaLimit?: number | undefined;
      shouldRecord?(): boolean;
    };
  }
>;

/** How a turn ended. A drop for an echo or a loop has the context and session too. */
export type InboundTurnResult<TDispatchResult = InboundDispatchResult> =
  | DispatchedChannelTurnResult<TDispatchResult>
  | { dispatched: false; admission: ChannelTurnAdmission; ctxPayload?: FinalizedMsgContext; routeSessionKey?: string };

/** The argument of `inbound.run`. */
export type InboundRunParams<TRaw, TDispatchResult = InboundDispatchResult> = With<
  RunChannelTurnParams<TRaw, TDispatchResult>,
  {
    adapter: Pick<ChannelTurnAdapter<TRaw>, "ingest" | "classify" | "onAdmitted"> & {
      preflight?(
        input: NormalizedTurnInput,
        eventClass: ChannelEventClass,
        turn: ChannelTurnInfo<TRaw>,
      ): MaybePromise<InboundPreflight | ChannelTurnAdmission | null | undefined>;
      resolveTurn(
        input: NormalizedTurnInput,
        eventClass: ChannelEventClass,
        preflight: InboundPreflight,
        turn: ChannelTurnInfo<TRaw>,
      ): MaybePromise<InboundTurn<TDispatchResult>>;
      onFinalize?(
        result: InboundTurnResult<TDispatchResult> & { error?: unknown },
        turn: ChannelTurnInfo<TRaw>,
      ): unknown;
    };
    turnAdoptionLifecycle?: TurnAdoptionLifecycle | undefined;
    log?(event: InboundLogEvent): unknown;
  }
>;

/** The ways to run a turn in 2026.9. As in `channel.turn`, only `run` applies turnkit's gates. */
export interface InboundRuntime {
  /** Runs all stages for one platform event. */
  run<TRaw, TResult = InboundDispatchResult>(
    params: InboundRunParams<TRaw, TResult>,
  ): Promise<InboundTurnResult<TResult>>;
  /** Turns facts into the agent's context, once a quote's `media` function has answered. */
  buildContext(params: InboundContextParams & { resolveSupplementalMedia: true }): Promise<InboundContext>;
  /** Turns facts into the agent's context. */
  buildContext(params: InboundContextParams): InboundContext;
  /** Records and dispatches a turn that has a `route`. */
  dispatch(turn: InboundTurn & Required<Pick<InboundTurn, "route" | "delivery">>): Promise<InboundTurnResult>;
  /** Records and dispatches a built context. */
  dispatchReply(turn: InboundTurn & Required<Pick<InboundTurn, "delivery">>): Promise<InboundTurnResult>;
  /** Records a built context, then calls the turn's own `runDispatch`. */
  runPreparedReply<TResult>(
    turn: InboundTurn<TResult> & { runDispatch(): unknown },
  ): Promise<InboundTurnResult<TResult>>;
}
