// The types of agents and delivery that hold callbacks, around the generated data types.

import type { AgentContext } from "../context.js";
import type {
  AutoDeliveryMode,
  ChannelDeliveryInfo,
  ChannelDeliveryResult,
  ChunkOptions,
  DispatcherOptions,
  DurableOptions,
  FinalizedMsgContext,
  GatewayConfig,
  ModelSelection,
  ReadTranscriptOptions,
  ReplyKind,
  ReplyOptions,
  ReplyPayload,
  ResponsePrefixContext,
  SkipReason,
  StreamOptions,
  TranscriptEntry,
  TypingOptions,
} from "../generated/types.js";
import type { ReplyInput } from "../input.js";

/** A value, or a promise of it. */
export type MaybePromise<T> = T | PromiseLike<T>;

/** Options for one run of the agent. Keys that are not listed reach the agent as they are. */
export interface ChannelTurnReplyOptions extends ReplyOptions {
  /** Reaches the agent, joined with the turn's own signal. It only asks: what the agent still says is delivered. */
  abortSignal?: AbortSignal | undefined;
  /** Called when the agent names its model. */
  onModelSelected?(selection: ModelSelection): unknown;
  /** Called with each partial answer of the agent. */
  onPartialReply?(payload: ReplyPayload): unknown;
  /** Called when the agent begins to answer, unless the dispatcher has typing of its own. */
  onReplyStart?(): unknown;
  [key: string]: unknown;
}

/**
 * An agent's way to reply before it is done, with the turn's `replyOptions`. Its optional functions are
 * so only for those who call an agent themselves: a runtime gives {@link RuntimeAgentOptions}.
 */
export interface AgentOptions {
  /** Sends a part of the answer. Await it: it waits if 16 replies are already waiting for the platform. */
  onBlockReply(payload: ReplyInput): Promise<void>;
  /** Sends the result of a tool, waiting as `onBlockReply` does. */
  onToolResult(payload: ReplyInput): Promise<void>;
  /** Gives the whole answer so far, for a draft. The agent still returns its final replies. */
  onPartialReply?(payload: ReplyInput): void;
  /** Says that an answer is coming, which starts the typing indicator. */
  onReplyStart(): Promise<void>;
  /** Names the model that answers, for the response prefix. */
  onModelSelected(selection: ModelSelection): void;
  /**
   * The last turns of this turn's session, without the present one, as entries, oldest first.
   * There are none unless the runtime has `transcript`.
   */
  readTranscript?(options?: ReadTranscriptOptions): Promise<TranscriptEntry[]>;
  /**
   * Attaches JSON, such as tool calls, to this turn's answer as its `data`. A later call replaces it.
   * It throws past 1 MiB or 100 levels of nesting, and does nothing unless the runtime has `transcript`.
   */
  remember?(data: unknown): void;
  /** Fires when the turn is aborted, which discards what the agent still says, or when `replyOptions.abortSignal` does. */
  readonly abortSignal: AbortSignal;
  /** The event's key, under an inbox. With it, a tool can make its effect idempotent. */
  key?: string;
  /** Counts from 1, and is always given. Only an inbox tries again, and a `RetryLater` does not count. */
  attempt?: number;
  /** Whether what the agent says is delivered. */
  sourceReplyDeliveryMode: AutoDeliveryMode;
  [key: string]: unknown;
}

/** The options that a runtime gives its agent. A later release may add members. */
export type RuntimeAgentOptions = AgentOptions &
  Required<Pick<AgentOptions, "onPartialReply" | "readTranscript" | "remember" | "attempt">>;

/** The texts of a streamed answer. It has a reply's optional fields, so that a caller of an agent may read those. */
type TextStream = AsyncIterable<string> & ReplyInput;

/**
 * Produces the reply to one message. It returns the final replies: none, one or several. A string is `{ text }`.
 * The sum of an async iterable of texts is one final reply, which a draft shows as it grows.
 * One that uses the transcript or `onPartialReply` is a {@link RuntimeAgent}.
 */
export type Agent = {
  // A method, so that an agent typed with a host's own, richer types is accepted.
  answer(
    ctx: AgentContext,
    options: AgentOptions,
    cfg: GatewayConfig,
  ): MaybePromise<
    // biome-ignore lint/suspicious/noConfusingVoidType: an agent may have no return statement
    string | ReplyInput | readonly (string | ReplyInput)[] | TextStream | null | undefined | void
  >;
}["answer"];

/** An agent that relies on all the options that a runtime gives. It is taken wherever an `Agent` is. */
export type RuntimeAgent = {
  answer(ctx: AgentContext, options: RuntimeAgentOptions, cfg: GatewayConfig): ReturnType<Agent>;
}["answer"];

/** Options that ask for a reply to be stored, or anything false to deliver it directly. */
export type DurableChoice = DurableOptions | false | null | undefined;

/** Decides whether one piece of a final reply is stored. */
export type DurableDecider = {
  // A method, so that one typed with a host's own, richer types is accepted.
  decide(payload: ReplyPayload, info: ChannelDeliveryInfo): MaybePromise<DurableChoice>;
}["decide"];

/** An agent for one turn. `cfg` is always given; it is optional here because it is in OpenClaw's resolvers. */
export type ReplyResolver = {
  answer(ctx: AgentContext, options: AgentOptions, cfg?: GatewayConfig): ReturnType<Agent>;
}["answer"];

/** How a turn's replies get to the platform. */
export interface ChannelTurnDeliveryAdapter {
  /**
   * Sends one reply. It is called for one at a time, in order, and may return a
   * {@link ChannelDeliveryResult}. If it throws, later replies are still tried.
   */
  deliver(payload: ReplyPayload, info: ChannelDeliveryInfo): unknown;
  /**
   * Shows the answer so far in a *draft*: a message that is posted with `info.draft` and then edited.
   * It needs `edit`, or with `durable` a sender that has one.
   */
  stream?: StreamOptions | null | undefined;
  /** Makes the draft's message with that id, which `deliver` returned in `messageIds`, show `payload`. */
  edit?(messageId: string, payload: ReplyPayload, info: ChannelDeliveryInfo): unknown;
  /** Deletes a message of a draft. Without this, a draft that no answer replaces stays. */
  remove?(messageId: string, info: ChannelDeliveryInfo): unknown;
  /** Splits long text. Attachments and layouts go with the last piece. */
  chunk?: ChunkOptions | null | undefined;
  /**
   * Stores the final replies together before any is sent, so that they survive a crash. They then go
   * to the channel's registered sender, or without one to `deliver`. A function decides for each piece.
   */
  durable?: DurableChoice | DurableDecider;
  /** Changes each reply before it is split and delivered. `null` cancels it. */
  preparePayload?(payload: ReplyPayload, info: ChannelDeliveryInfo): MaybePromise<ReplyInput | null>;
  /** Called after each delivery, with what `deliver` returned. If it throws, the reply still counts as sent. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a hook that is typed for OpenClaw takes `void`
  onDelivered?(payload: ReplyPayload, info: ChannelDeliveryInfo, result: ChannelDeliveryResult | void): unknown;
  /** Called for each failed delivery. The turn does not fail. */
  onError?(error: unknown, info: ChannelDeliveryInfo): unknown;
}

/** A platform's typing indicator, which the kernel keeps alive. Its failures never fail a turn. */
export interface ChannelTyping extends TypingOptions {
  /** Switches it on, first when the agent calls `onReplyStart`. */
  start(): unknown;
  /** Switches it off. It is called once, however the dispatch ends. */
  stop?(): unknown;
  /** Called when `start` fails. */
  onStartError?(error: unknown): unknown;
  /** Called when `stop` fails. Default: `onStartError`. */
  onStopError?(error: unknown): unknown;
}

/** A typing indicator that keeps itself alive. */
export interface TypingCallbacks {
  /** Called once, when the agent begins to answer. */
  onReplyStart?(): unknown;
  /** Called once, however the dispatch ends. */
  onIdle?(): unknown;
  /** Called after `onIdle`. */
  onCleanup?(): unknown;
}

/** Switches on the configured response prefix, even when empty. `dispatcherOptions` win over it. */
export interface ChannelTurnReplyPipelineOptions {
  /** A typing indicator. */
  typing?: ChannelTyping | undefined;
  /** A typing indicator that keeps itself alive. It wins over `typing`. */
  typingCallbacks?: TypingCallbacks | undefined;
  /** Changes each reply before the prefix is added. Returning nothing leaves it as it is. */
  transformReplyPayload?(
    payload: ReplyPayload,
    info?: ChannelDeliveryInfo,
  ): MaybePromise<ReplyInput | null | undefined>;
}

/** How the dispatcher changes replies, and what it reports. */
export interface ChannelTurnDispatcherOptions
  extends DispatcherOptions,
    TypingCallbacks,
    Omit<ChannelTurnReplyPipelineOptions, "typing"> {
  /** Gives the values of the prefix's placeholders for each reply. */
  responsePrefixContextProvider?(): ResponsePrefixContext;
  /** Changes each reply after the prefix is added. Returning nothing cancels it. */
  beforeDeliver?(payload: ReplyPayload, info: ChannelDeliveryInfo): MaybePromise<ReplyInput | null | undefined>;
  /** Called for each reply that was empty or a silent token. */
  onSkip?(payload: ReplyPayload, info: { kind: ReplyKind; reason: SkipReason }): unknown;
  /** Called for each reply that lost a `HEARTBEAT_OK`. */
  onHeartbeatStrip?(): unknown;
}

/** The argument of `dispatchReplyWithBufferedBlockDispatcher`. */
export interface DispatchReplyParams {
  /** The message. It is finalized again, in place. */
  ctx: Partial<FinalizedMsgContext>;
  /** Reaches the agent. Default: the runtime's. */
  cfg?: GatewayConfig | undefined;
  /** `deliver`, with the options around it. */
  dispatcherOptions: ChannelTurnDispatcherOptions & Pick<ChannelTurnDeliveryAdapter, "deliver" | "onError">;
  /** Options for this run of the agent. */
  replyOptions?: ChannelTurnReplyOptions | undefined;
  /** Overrides the runtime's agent. */
  replyResolver?: ReplyResolver | undefined;
}
