// The types of turns and adapters that hold callbacks, around the generated data types.

import type {
  ChannelEventClass,
  ChannelTurnAdmission,
  DispatchAdmission,
  DispatchResult,
  DropAdmission,
  FinalizedMsgContext,
  GatewayConfig,
  HandledAdmission,
  HistoryEntry,
  HistoryOptions,
  MessageReceipt,
  NormalizedTurnInput,
  ObserveOnlyAdmission,
  PreflightFacts as PreflightData,
  RunParams,
  StageLog,
  TurnFacts,
  TurnParams,
} from "../generated/types.js";
import type { Input } from "../input.js";
import type {
  ChannelTurnDeliveryAdapter,
  ChannelTurnDispatcherOptions,
  ChannelTurnReplyOptions,
  ChannelTurnReplyPipelineOptions,
  DispatchReplyParams,
  MaybePromise,
  ReplyResolver,
} from "../reply/types.js";
import type { ChannelTurnRecordOptions, RecordInboundSessionParams } from "../session.js";

/** One log event of a turn. It holds no message text but the adapter's own `preview`. */
export interface ChannelTurnLogEvent extends Omit<StageLog, "error"> {
  /** The very value that was thrown. */
  error?: unknown;
}

/** Where a conversation's pending history is kept. */
export interface ChannelTurnHistoryOptions extends HistoryOptions {
  /** The plugin's own map, by history key. Without one, entries live in the store for 7 days. */
  historyMap?: Map<string, HistoryEntry[]> | null | undefined;
}

/** What an adapter knows before it resolves the turn. It fills what the turn's facts leave out. */
export interface PreflightFacts extends PreflightData {
  /** Where pending history lives. Required with a `drop` that sets `recordHistory`. */
  history?: ChannelTurnHistoryOptions | null | undefined;
}

/** The last argument of every adapter hook: one object for the whole turn. It may gain fields. */
export interface ChannelTurnInfo<TRaw = unknown> {
  /** The platform's own event. */
  readonly raw: TRaw;
  /** What `ingest` returned, once it has. */
  readonly input?: NormalizedTurnInput;
  /** The event's key, under an inbox. */
  readonly key?: string;
  /** Counts from 1. Only an inbox tries again. */
  readonly attempt: number;
  /** Fires when the turn is aborted. */
  readonly abortSignal: AbortSignal;
}

/** What every form of turn may hold. */
export interface ChannelTurnOptions extends TurnParams {
  /** Overrides the runtime's configuration. */
  cfg?: GatewayConfig | undefined;
  /** How to record the session. */
  record?: ChannelTurnRecordOptions | null | undefined;
  /** Where pending history is kept. */
  history?: ChannelTurnHistoryOptions | null | undefined;
  /** Records the session. Default: the runtime's. */
  recordInboundSession?(params: RecordInboundSessionParams): unknown;
  /** Called if recording fails, to release what was set up for the dispatch. */
  onPreDispatchFailure?(error: unknown): unknown;
  /** Gets two events for each stage of a turn that runs without an adapter. */
  log?(event: ChannelTurnLogEvent): unknown;
}

/** What a turn holds whose replies go through a dispatcher. */
export interface DeliveredTurnOptions extends ChannelTurnOptions {
  /** How replies get to the platform. */
  delivery: ChannelTurnDeliveryAdapter;
  /** Overrides the runtime's agent. */
  replyResolver?: ReplyResolver | undefined;
  /** Typing, the configured response prefix and a transform. */
  replyPipeline?: ChannelTurnReplyPipelineOptions | undefined;
  /** How the dispatcher dresses replies. */
  dispatcherOptions?: ChannelTurnDispatcherOptions | undefined;
  /** Options for this run of the agent. */
  replyOptions?: ChannelTurnReplyOptions | undefined;
  /** Runs the agent. Default: the runtime's. What it returns is the turn's `dispatchResult`, unchanged. */
  dispatchReplyWithBufferedBlockDispatcher?(
    params: DispatchReplyParams,
  ): MaybePromise<Omit<DispatchResult, "failedCounts">>;
}

/** A turn whose context, route and pending history the kernel works out from its facts. */
export interface FactsChannelTurn extends DeliveredTurnOptions {
  /** The facts. Only `sender` and `conversation` are required. */
  facts: TurnFacts;
}

/** A turn with a built context and a delivery adapter. */
export interface AssembledChannelTurn extends DeliveredTurnOptions {
  /** The agent's context. If `buildContext` returned this very object, the turn has its facts. */
  ctxPayload: FinalizedMsgContext;
}

/** A turn with a built context, which the channel dispatches itself. */
export interface PreparedChannelTurn<TDispatchResult = DispatchResult> extends ChannelTurnOptions {
  /** The agent's context. If `buildContext` returned this very object, the turn has its facts. */
  ctxPayload: FinalizedMsgContext;
  /** Dispatches, once the session is recorded. It is skipped under `observeOnly`. */
  runDispatch(): MaybePromise<TDispatchResult>;
  /** The dispatch result under `observeOnly`. Default: zero counts. */
  observeOnlyDispatchResult?: TDispatchResult | undefined;
}

/** A turn that ends at `resolveTurn`. */
export interface RefusedChannelTurn extends Pick<ChannelTurnOptions, "facts" | "history"> {
  /** Why it ends. */
  admission: DropAdmission | HandledAdmission;
}

/** What `resolveTurn` returns. */
export type ChannelTurnResolved<TDispatchResult = DispatchResult> =
  FactsChannelTurn | AssembledChannelTurn | PreparedChannelTurn<TDispatchResult> | RefusedChannelTurn;

/** The result of a turn that got through its dispatch stage. */
export interface DispatchedChannelTurnResult<TDispatchResult = DispatchResult> {
  /** The turn was dispatched. */
  dispatched: true;
  /** Whether anything visible could go out. */
  admission: DispatchAdmission | ObserveOnlyAdmission;
  /** The agent's context. */
  ctxPayload: FinalizedMsgContext;
  /** The routed session. */
  routeSessionKey: string;
  /** What the dispatcher or `runDispatch` returned. */
  dispatchResult: TDispatchResult;
  /** The message ids that `deliver` returned, in order. A prepared turn has none. */
  messageIds?: string[];
  /** The receipts that `deliver` returned, in order. A prepared turn has none. */
  receipts?: MessageReceipt[];
  /** Never present. */
  error?: undefined;
}

/** The result of a turn that was refused. */
export interface RefusedChannelTurnResult {
  /** The turn was not dispatched. */
  dispatched: false;
  /** Why. */
  admission: DropAdmission | HandledAdmission;
  /** Never present. */
  ctxPayload?: undefined;
  /** Never present. */
  routeSessionKey?: undefined;
  /** Never present. */
  error?: undefined;
}

/** What `onFinalize` gets for a turn that failed. `run` then rejects with the same error. */
export interface FailedChannelTurnResult {
  /** The turn did not get through its dispatch stage. */
  dispatched: false;
  /** `drop` with the reason `error`, if the gates were not yet passed. */
  admission: ChannelTurnAdmission;
  /** The very value that was thrown. */
  error: unknown;
  /** The agent's context, if there was one by then. */
  ctxPayload?: FinalizedMsgContext;
  /** The routed session, if there was a context by then. */
  routeSessionKey?: string;
}

/** How a turn ended. A refusal is a result, never an exception. */
export type ChannelTurnResult<TDispatchResult = DispatchResult> =
  DispatchedChannelTurnResult<TDispatchResult> | RefusedChannelTurnResult;

/** The type that TypeScript gives `{}` in `refuse ? { kind, reason } : {}`. */
type NoAdmission = { kind?: undefined };

/** Tells the kernel what a platform's events mean. Every hook may be asynchronous. */
export interface ChannelTurnAdapter<TRaw, TDispatchResult = DispatchResult> {
  /** Reduces an event to its id and text. `null` drops it, with the reason `ingest-null`. */
  ingest(raw: TRaw, turn: ChannelTurnInfo<TRaw>): MaybePromise<NormalizedTurnInput | null | undefined>;
  /** Says what sort of event it is. Default: a message that can start a turn. */
  classify?(input: NormalizedTurnInput, turn: ChannelTurnInfo<TRaw>): MaybePromise<ChannelEventClass>;
  /** Decides early, or gathers facts that are costly to get. */
  preflight?(
    input: NormalizedTurnInput,
    eventClass: ChannelEventClass,
    turn: ChannelTurnInfo<TRaw>,
    // biome-ignore lint/suspicious/noConfusingVoidType: the hook may have no return statement
  ): MaybePromise<PreflightFacts | ChannelTurnAdmission | NoAdmission | null | undefined | void>;
  /** Gives the turn, usually as `{ facts, delivery }`. */
  resolveTurn(
    input: NormalizedTurnInput,
    eventClass: ChannelEventClass,
    preflight: PreflightFacts,
    turn: ChannelTurnInfo<TRaw>,
  ): MaybePromise<Input<ChannelTurnResolved<TDispatchResult>>>;
  /** Runs once the gates are passed: the place for an acknowledging reaction. */
  onAdmitted?(admission: DispatchAdmission | ObserveOnlyAdmission, turn: ChannelTurnInfo<TRaw>): unknown;
  /** Runs exactly once for every turn, whether it was dispatched, refused or failed. */
  onFinalize?(
    result: ChannelTurnResult<TDispatchResult> | FailedChannelTurnResult,
    turn: ChannelTurnInfo<TRaw>,
  ): unknown;
}

/** The argument of `run`. */
export interface RunChannelTurnParams<TRaw, TDispatchResult = DispatchResult> extends RunParams {
  /** The platform's own event. The kernel never reads it. */
  raw: TRaw;
  /** What the event means. */
  adapter: ChannelTurnAdapter<TRaw, TDispatchResult>;
  /** Gets two events for each stage that is reached. If it throws, the turn goes on. */
  log?(event: ChannelTurnLogEvent): unknown;
  /** Ends the turn, finalized and with the error `aborted`. */
  abortSignal?: AbortSignal | undefined;
}

/** The argument of `runResolved`. */
export interface RunResolvedChannelTurnParams<TRaw, TDispatchResult = DispatchResult>
  extends Omit<RunChannelTurnParams<TRaw, TDispatchResult>, "adapter">,
    Pick<ChannelTurnAdapter<TRaw, TDispatchResult>, "resolveTurn"> {
  /** The input, or the `ingest` hook that gives it. */
  input: NormalizedTurnInput | ChannelTurnAdapter<TRaw>["ingest"];
}
