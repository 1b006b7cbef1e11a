// Holds a resolved turn's own values, and calls its hooks for the stages after `resolve`.
import { encoder, isRecord, quote, type Writer, writer } from "../bridge/encode.js";
import { type Answer, after, done, type WireError } from "../bridge/operation.js";
import { encodeConfig } from "../config.js";
import { adoptContext, finalizeInboundContext, rememberedFacts } from "../context.js";
import { invalid, requireFunction } from "../error.js";
import { factFields } from "../facts.js";
import type {
  DispatchResult,
  FinalizedMsgContext,
  GatewayConfig,
  HistoryEntry,
  RecordSessionParams,
} from "../generated/types.js";
import type { HostDispatcher } from "../reply/agent-run.js";
import { Dispatch } from "../reply/dispatch.js";
import type { Agent } from "../reply/types.js";
import type { RecordInboundSessionParams } from "../session.js";
import type { LazyAbort } from "./abort.js";
import type { AssembledChannelTurn, FactsChannelTurn, PreflightFacts, PreparedChannelTurn } from "./types.js";

/** What a turn falls back on. */
export interface TurnDefaults {
  readonly agent: Agent | undefined;
  readonly cfg: GatewayConfig | undefined;
  readonly recordInboundSession: ((params: RecordInboundSessionParams) => unknown) | undefined;
}

/** The dispatchers of turnkit's runtimes. A turn that is handed one needs no detour through it. */
export const ownDispatchers = new WeakMap<object, TurnDefaults>();

type AnyTurn = Partial<FactsChannelTurn & AssembledChannelTurn & PreparedChannelTurn<unknown>>;

const writeFacts = writer("TurnFacts", { fields: factFields });
const factsOrRemembered: Writer = (facts, turn) => writeFacts(facts) ?? rememberedFacts((turn as AnyTurn).ctxPayload);
const encodeParams = encoder("TurnParams", { fields: { ...factFields, "TurnParams.facts": factsOrRemembered } });

function encodeHead({ SessionKey, InboundHistory }: FinalizedMsgContext): string {
  return `{"sessionKey":${typeof SessionKey === "string" ? quote(SessionKey) : null},"hasHistory":${InboundHistory != null}}`;
}

function ignore(): void {}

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

export class ResolvedTurn {
  ctx: FinalizedMsgContext | undefined;
  readonly #turn: AnyTurn;
  readonly #defaults: TurnDefaults;
  readonly #preflight: PreflightFacts | undefined;
  readonly #abort: LazyAbort;
  readonly #error: (wire: WireError) => unknown;
  #dispatch: Dispatch | undefined;
  #prepared: { result: unknown } | undefined;

  constructor(
    turn: unknown,
    defaults: TurnDefaults,
    preflight: PreflightFacts | undefined,
    abort: LazyAbort,
    error: (wire: WireError) => unknown,
  ) {
    if (!isRecord(turn)) throw invalid("resolveTurn", "expected it to return a turn, such as `{ facts, delivery }`");
    this.#turn = turn;
    this.#defaults = defaults;
    this.#preflight = preflight;
    this.#abort = abort;
    this.#error = error;
    this.ctx = this.#turn.ctxPayload ?? undefined;
    if (this.ctx !== undefined && !isRecord(this.ctx)) throw invalid("ctxPayload", "expected object");
  }

  get history(): AnyTurn["history"] {
    return this.#turn.history ?? this.#preflight?.history;
  }

  /** The kernel's `TurnParams`, and what it needs to know about the rest. */
  encode(): string {
    const turn = this.#turn;
    let form = "null";
    if (turn.runDispatch != null) {
      requireFunction("runDispatch", turn.runDispatch);
      form = '"prepared"';
    } else if (turn.delivery != null) {
      requireFunction("delivery.deliver", turn.delivery.deliver);
      form = '"assembled"';
    }
    const context = this.ctx ? encodeHead(this.ctx) : "null";
    const has = `"historyMap":${this.history?.historyMap != null},"config":${this.#cfg() != null}`;
    return `[${encodeParams(turn)},{"form":${form},"context":${context},${has}}]`;
  }

  handle(name: string, argument: never): Answer | Promise<Answer> {
    const turn = this.#turn;
    switch (name) {
      case "config":
        return encodeConfig(this.#cfg(), "cfg");
      case "adoptContext": {
        const untrusted = turn.facts?.supplemental?.untrustedContext ?? this.#preflight?.supplemental?.untrustedContext;
        this.ctx = finalizeInboundContext(adoptContext(argument, turn.facts ?? {}, untrusted));
        return encodeHead(this.ctx);
      }
      case "addHistory":
        if (this.ctx) this.ctx.InboundHistory = argument as HistoryEntry[];
        return undefined;
      case "record":
        return done(this.#record(argument));
      case "onPreDispatchFailure":
        return done(turn.onPreDispatchFailure?.(this.#error(argument)));
      case "runDispatch":
        return after(turn.runDispatch?.(), (result) => {
          this.#prepared = { result };
          return argument ? encodeCounts(result) : undefined;
        });
      case "openReplies":
        return this.#openReplies();
      default:
        return this.#dispatch?.handle(name, argument);
    }
  }

  /** The fields of a dispatched turn's result that depend on who dispatched it. */
  dispatched(kernelResult: DispatchResult | null, messageIds: string[]): object {
    const dispatch = this.#dispatch;
    if (!dispatch) {
      const observed = this.#turn.observeOnlyDispatchResult ?? kernelResult;
      return { dispatchResult: this.#prepared ? this.#prepared.result : observed };
    }
    const dispatchResult = dispatch.agentRun.hostResult ?? kernelResult;
    return { dispatchResult, messageIds, receipts: dispatch.delivery.receipts };
  }

  end(): void {
    this.#dispatch?.agentRun.end();
  }

  #cfg(): GatewayConfig | undefined {
    return this.#turn.cfg ?? this.#defaults.cfg;
  }

  #record(params: RecordSessionParams): unknown {
    const turn = this.#turn;
    const record = turn.recordInboundSession ?? this.#defaults.recordInboundSession;
    requireFunction("recordInboundSession", record);
    const options = turn.record;
    return record?.call(turn, {
      ...params,
      ctx: this.ctx ?? {},
      groupResolution: options?.groupResolution,
      updateLastRoute: options?.updateLastRoute ?? params.updateLastRoute,
      onRecordError: options?.onRecordError ?? ignore,
      trackSessionMetaTask: options?.trackSessionMetaTask,
    });
  }

  #openReplies(): string {
    const turn = this.#turn as AssembledChannelTurn;
    const dispatcher: HostDispatcher | undefined = turn.dispatchReplyWithBufferedBlockDispatcher ?? undefined;
    const own = dispatcher && ownDispatchers.get(dispatcher);
    if (dispatcher) requireFunction("dispatchReplyWithBufferedBlockDispatcher", dispatcher);
    if (turn.replyOptions?.abortSignal) this.#abort.follow(turn.replyOptions.abortSignal);
    const dispatch = new Dispatch({
      ctx: this.ctx ?? {},
      cfg: this.#cfg() ?? own?.cfg ?? {},
      agent: turn.replyResolver ?? (dispatcher ? own : this.#defaults)?.agent,
      hostDispatcher: own ? undefined : dispatcher,
      delivery: turn.delivery,
      pipeline: turn.replyPipeline,
      options: turn.dispatcherOptions,
      replyOptions: turn.replyOptions,
      abortSignal: () => this.#abort.signal,
      error: this.#error,
    });
    this.#dispatch = dispatch;
    return `[${dispatch.encodeSetup()},${dispatch.encodeHooks()}]`;
  }
}
