// Holds a resolved turn's own values, and calls its hooks for the stages after `resolve`.

import { type LazyAbort, optionalSignal } from "../abort.js";
import { type Answer, type Answering, after, compose, done, flagsWriter, nothing } from "../bridge/answer.js";
import { encoder, isRecord, quote, skip, type Writer } from "../bridge/encode.js";
import type { Kernel } from "../bridge/native.js";
import type { Operation } from "../bridge/operation.js";
import { BuiltFrom, type RememberedFacts } from "../built-from.js";
import { encodeConfig } from "../config.js";
import { adoptContext, finalizeInboundContext } from "../context.js";
import { invalid, requireFunction } from "../error.js";
import { factFields } from "../facts.js";
import type { ContextSummary, ReplyMessage, Resolution, TurnMessage, TurnParts } from "../generated/protocol.js";
import type { DispatchResult, FinalizedMsgContext, GatewayConfig, RecordSessionParams } from "../generated/types.js";
import { Dispatch } from "../reply/dispatch.js";
import type { Attempt, HostDispatcher } from "../reply/parts.js";
import { duringPreparedTurn } from "../reply/standalone.js";
import type { Agent } from "../reply/types.js";
import type { RecordInboundSessionParams } from "../session.js";
import { handOverQuestion } from "../transcript.js";
import type { AssembledChannelTurn, FactsChannelTurn, PreflightFacts, PreparedChannelTurn } from "./types.js";

/** What a turn falls back on. */
export interface TurnDefaults {
  readonly kernel: Kernel | undefined;
  readonly agent: Agent | undefined;
  readonly cfg: GatewayConfig | undefined;
  readonly recordInboundSession: ((params: RecordInboundSessionParams) => unknown) | undefined;
}

/** The dispatchers of turnkit's runtimes. A turn that is handed one needs no detour through it. */
export const ownDispatchers = new WeakMap<object, TurnDefaults>();

type AnyTurn = Partial<FactsChannelTurn & AssembledChannelTurn & PreparedChannelTurn<unknown>>;

/** The kernel asks only whether a turn whose context it builds has a last route. */
const writeRoutePresence: Writer = (route) => (route == null ? undefined : '{"sessionKey":""}');

/** What goes to `recordInboundSession` unchanged does not cross. */
function paramsEncoder(updateLastRoute: Writer): ReturnType<typeof encoder> {
  const passedOn = { "TurnParams.storePath": skip, "RecordOptions.groupResolution": skip };
  const fields = { ...factFields, ...passedOn, "RecordOptions.updateLastRoute": updateLastRoute };
  return encoder("TurnParams", { fields });
}

const writeParts = flagsWriter<TurnParts>();
const encodeFactsTurn = paramsEncoder(writeRoutePresence);
const encodeContextTurn = paramsEncoder(skip);

/** The counts in what `runDispatch` returned, which may be of any shape. */
function encodeCounts(result: unknown): Answer {
  const { counts, failedCounts } = (result ?? {}) as Partial<DispatchResult>;
  const whole = (count: number | undefined): number => (Number.isSafeInteger(count) ? Math.max(count ?? 0, 0) : 0);
  const copy = (it: typeof counts): object => ({
    tool: whole(it?.tool),
    block: whole(it?.block),
    final: whole(it?.final),
  });
  return JSON.stringify({ queuedFinal: false, counts: copy(counts), failedCounts: copy(failedCounts) });
}

function summarize({ SessionKey, InboundHistory }: FinalizedMsgContext): string {
  return compose<ContextSummary>({
    sessionKey: typeof SessionKey === "string" ? quote(SessionKey) : undefined,
    hasHistory: `${InboundHistory != null}`,
  });
}

export class ResolvedTurn {
  ctx: FinalizedMsgContext | undefined;
  readonly #turn: AnyTurn;
  readonly #defaults: TurnDefaults;
  readonly #preflight: PreflightFacts | undefined;
  readonly #attempt: Attempt;
  readonly #abort: LazyAbort;
  readonly #operation: Operation;
  #builtFrom: RememberedFacts | undefined;
  #dispatch: Dispatch | undefined;
  #prepared: { result: unknown } | undefined;

  constructor(
    turn: unknown,
    defaults: TurnDefaults,
    preflight: PreflightFacts | undefined,
    attempt: Attempt,
    abort: LazyAbort,
    operation: Operation,
  ) {
    if (!isRecord(turn)) throw invalid("resolveTurn", "expected it to return a turn, such as `{ facts, delivery }`");
    this.#turn = turn;
    this.#defaults = defaults;
    this.#preflight = preflight;
    this.#attempt = attempt;
    this.#abort = abort;
    this.#operation = operation;
    this.ctx = this.#turn.ctxPayload ?? undefined;
    if (this.ctx !== undefined && !isRecord(this.ctx)) throw invalid("ctxPayload", "expected object");
  }

  get history(): AnyTurn["history"] {
    return this.#turn.history ?? this.#preflight?.history;
  }

  /** Gives the turn's `Resolution`. */
  encode(): string {
    const [turn, ctx] = [this.#turn, this.ctx];
    if (turn.runDispatch != null) requireFunction("runDispatch", turn.runDispatch);
    else if (turn.delivery != null) requireFunction("delivery.deliver", turn.delivery.deliver);
    if (ctx && turn.facts == null) this.#builtFrom = BuiltFrom.recall(ctx);
    return compose<Resolution>({
      turn: ctx ? encodeContextTurn(turn) : encodeFactsTurn(turn),
      has: writeParts({
        delivery: turn.delivery != null,
        runDispatch: turn.runDispatch != null,
        historyMap: this.history?.historyMap != null,
        cfg: this.#cfg() != null,
        extra: turn.facts?.extra != null,
      }),
      context: ctx && summarize(ctx),
      builtFrom: this.#builtFrom?.serial.toString(),
    });
  }

  handle(message: TurnMessage | ReplyMessage): Answering {
    const turn = this.#turn;
    switch (message.name) {
      case "readBuiltFrom":
        return this.#builtFrom?.json;
      case "readConfig":
        return encodeConfig(this.#cfg(), "cfg");
      case "adoptContext": {
        const untrusted = turn.facts?.supplemental?.untrustedContext ?? this.#preflight?.supplemental?.untrustedContext;
        this.ctx = adoptContext(message.ctx, turn.facts ?? {}, untrusted);
        if (turn.facts?.extra != null) finalizeInboundContext(this.ctx);
        return summarize(this.ctx);
      }
      case "addHistory":
        if (this.ctx) this.ctx.InboundHistory = message.entries;
        return undefined;
      case "readQuestion":
        return handOverQuestion(this.ctx ?? {}, { sessionKey: message.sessionKey, storePath: turn.storePath });
      case "recordSession":
        return done(this.#record(message.params));
      case "onPreDispatchFailure":
        return done(turn.onPreDispatchFailure?.(this.#operation.error(message.error)));
      case "runDispatch": {
        // Only an inbox reads what it returns.
        const isUnderInbox = this.#attempt.key !== undefined;
        return after(this.#runDispatch(isUnderInbox), (result) => {
          this.#prepared = { result };
          return isUnderInbox ? encodeCounts(result) : undefined;
        });
      }
      case "openReplies":
        return this.#openReplies();
      default:
        return this.#dispatch?.handle(message);
    }
  }

  /** Adds the fields of a dispatched turn's result that depend on who dispatched it. */
  describeDispatch(
    result: Record<string, unknown>,
    kernelResult: DispatchResult | undefined,
    messageIds: string[],
  ): void {
    const dispatch = this.#dispatch;
    if (dispatch) {
      result.dispatchResult = dispatch.agentRun.hostResult ?? kernelResult;
      result.messageIds = messageIds;
      result.receipts = dispatch.delivery.receipts;
    } else if (this.#prepared) result.dispatchResult = this.#prepared.result;
    else result.dispatchResult = this.#turn.observeOnlyDispatchResult ?? kernelResult;
  }

  end(): void {
    this.#dispatch?.agentRun.end();
  }

  #cfg(): GatewayConfig | undefined {
    const { cfg, dispatchReplyWithBufferedBlockDispatcher: dispatcher } = this.#turn;
    return cfg ?? this.#defaults.cfg ?? (dispatcher ? ownDispatchers.get(dispatcher)?.cfg : undefined);
  }

  #runDispatch(isUnderInbox: boolean): unknown {
    const turn = this.#turn;
    if (!isUnderInbox && !this.#abort.isFollowing) return turn.runDispatch?.();
    const prepared = { signal: this.#abort.signal, attempt: this.#attempt };
    return duringPreparedTurn(this.ctx ?? {}, prepared, () => turn.runDispatch?.());
  }

  #record(params: RecordSessionParams): unknown {
    const turn = this.#turn;
    const record = turn.recordInboundSession ?? this.#defaults.recordInboundSession;
    requireFunction("recordInboundSession", record);
    const options = turn.record;
    const call: RecordInboundSessionParams = {
      sessionKey: params.sessionKey,
      ctx: this.ctx ?? {},
      groupResolution: options?.groupResolution,
      updateLastRoute: options?.updateLastRoute ?? params.updateLastRoute,
      onRecordError: options?.onRecordError ?? nothing,
      trackSessionMetaTask: options?.trackSessionMetaTask,
    };
    if (turn.storePath != null) call.storePath = turn.storePath;
    if (params.createIfMissing != null) call.createIfMissing = params.createIfMissing;
    if (params.mainSessionKey != null) call.mainSessionKey = params.mainSessionKey;
    if (params.replaceLastRoute != null) call.replaceLastRoute = params.replaceLastRoute;
    return record?.call(turn, call);
  }

  #openReplies(): string {
    const turn = this.#turn as AssembledChannelTurn;
    const dispatcher: HostDispatcher | undefined = turn.dispatchReplyWithBufferedBlockDispatcher ?? undefined;
    const own = dispatcher && ownDispatchers.get(dispatcher);
    if (dispatcher) requireFunction("dispatchReplyWithBufferedBlockDispatcher", dispatcher);
    const signal = optionalSignal("replyOptions.abortSignal", turn.replyOptions?.abortSignal);
    if (signal) this.#abort.follow(signal);
    // The last steps of a failed turn open a second dispatch.
    this.end();
    const dispatch = new Dispatch({
      kernel: this.#defaults.kernel,
      ctx: this.ctx ?? {},
      cfg: this.#cfg() ?? {},
      agent: turn.replyResolver ?? (dispatcher ? own : this.#defaults)?.agent,
      hostDispatcher: own ? undefined : dispatcher,
      delivery: turn.delivery,
      pipeline: turn.replyPipeline,
      options: turn.dispatcherOptions,
      replyOptions: turn.replyOptions,
      attempt: this.#attempt,
      abortSignal: () => this.#abort.signal,
      error: (wire) => this.#operation.error(wire),
    });
    this.#dispatch = dispatch;
    return dispatch.encodeSetup();
  }
}
