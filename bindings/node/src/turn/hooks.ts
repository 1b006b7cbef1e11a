// Calls an adapter's hooks for the kernel's pipeline, and builds the turn's result.

import { LazyAbort } from "../abort.js";
import { type Answer, type Answering, after, done } from "../bridge/answer.js";
import { constants } from "../bridge/native.js";
import { type Handler, Operation, type WireError } from "../bridge/operation.js";
import { requireFunction } from "../error.js";
import { encodeEventClass, encodeInput, encodePreflight } from "../facts.js";
import type {
  ChannelEventClass,
  ChannelTurnAdmission,
  DispatchResult,
  NormalizedTurnInput,
  StageLog,
} from "../generated/types.js";
import { HistoryMapAccess, type MapAccess } from "./history-map.js";
import { TurnInfo } from "./info.js";
import { emit, type StageMessage, wantsLog } from "./log.js";
import { historyMapBit, ResolvedTurn, type TurnDefaults } from "./resolved.js";
import type { ChannelTurnAdapter, ChannelTurnLogEvent, ChannelTurnResult, PreflightFacts } from "./types.js";

/** One call of an entry point. One without an adapter has its `turn` instead. */
export interface TurnCall {
  readonly adapter: ChannelTurnAdapter<unknown, unknown> | undefined;
  readonly turn?: unknown;
  readonly raw: unknown;
  readonly listener: { log?(event: ChannelTurnLogEvent): unknown };
}

interface WireOutcome {
  admission: ChannelTurnAdmission;
  dispatched: boolean;
  routeSessionKey: string | null;
  dispatchResult?: DispatchResult | null;
  messageIds?: string[];
  error?: WireError;
}

/** The bits of the addon's `TurnHooks`. */
const [LOG, CLASSIFY, PREFLIGHT, ON_ADMITTED] = [1, 2, 4, 8];

/** The kernel need not be told what it would assume. */
const DEFAULT_CLASS = encodeEventClass(constants.defaultEventClass);

export class TurnHooks implements Handler {
  readonly operation: Operation = new Operation(this);
  readonly abort = new LazyAbort();
  /** The last argument of every hook. */
  readonly info: TurnInfo;
  /** What was wrong with the call. It fails the first hook, so that the turn is still finalized. */
  badCall: { error: unknown } | undefined;
  readonly #call: TurnCall;
  readonly #defaults: TurnDefaults;
  #eventClass: ChannelEventClass | undefined;
  #preflight: PreflightFacts = {};
  #turn: ResolvedTurn | undefined;
  #historyMap: HistoryMapAccess | undefined;
  #published: StageMessage["turn"] | undefined;

  constructor(call: TurnCall, defaults: TurnDefaults) {
    this.#call = call;
    this.#defaults = defaults;
    this.info = new TurnInfo(call.raw, this.abort);
  }

  /** Which optional hooks there are. */
  present(): number {
    const { adapter, listener } = this.#call;
    try {
      return (
        (wantsLog(listener) ? LOG : 0) |
        (adapter?.classify ? CLASSIFY : 0) |
        (adapter?.preflight ? PREFLIGHT : 0) |
        (adapter?.onAdmitted ? ON_ADMITTED : 0)
      );
    } catch (error) {
      this.badCall = { error };
      return 0;
    }
  }

  handle(name: string, argument: never): Answering {
    const { adapter, listener, turn } = this.#call;
    const info = this.info;
    const input = info.input as NormalizedTurnInput;
    switch (name) {
      case "log": {
        const [event, error] = argument as [StageLog, WireError | null];
        return void emit(listener, error ? { ...event, error: this.operation.error(error) } : event, this.#attempt());
      }
      case "ingest":
        if (this.badCall) throw this.badCall.error;
        requireFunction("adapter.ingest", adapter?.ingest);
        return after(adapter?.ingest(info.raw, info), (ingested) => {
          if (!ingested) return undefined;
          info.input = ingested;
          return encodeInput(ingested, "input");
        });
      case "classify":
        return after(adapter?.classify?.(input, info), (eventClass) => {
          this.#eventClass = eventClass;
          const json = eventClass == null ? undefined : encodeEventClass(eventClass, "eventClass");
          return json === DEFAULT_CLASS ? undefined : json;
        });
      case "preflight":
        return after(adapter?.preflight?.(input, this.#classOrDefault(), info), (it) => this.#takePreflight(it));
      case "resolve":
        if (this.badCall) throw this.badCall.error;
        if (!adapter) return this.#takeTurn(turn);
        requireFunction("adapter.resolveTurn", adapter.resolveTurn);
        return after(adapter.resolveTurn(input, this.#classOrDefault(), this.#preflight, info), (it) =>
          this.#takeTurn(it),
        );
      case "onAdmitted":
        return done(adapter?.onAdmitted?.(argument, info));
      case "historyMap": {
        const history = this.#turn ? this.#turn.history : this.#preflight.history;
        this.#historyMap ??= new HistoryMapAccess(history?.historyMap ?? new Map());
        const [key, access] = argument as [string, MapAccess];
        // The kernel's copy of a key has lost its lone surrogates.
        return this.#historyMap.apply(history?.historyKey ?? key, access);
      }
      case "abort":
        return void this.abort.abort();
      case "runDispatch":
        // Only an inbox reads what it returns.
        return this.#turn?.handle(name, (info.key !== undefined) as never);
      case "finalize": {
        const result = this.#finish(argument ?? this.#plainOutcome());
        this.operation.value = result;
        return done(adapter?.onFinalize?.(result, info));
      }
      default:
        return this.#turn?.handle(name, argument);
    }
  }

  /** It also stands for the turn before subscribers, since `info` holds the message. */
  #attempt(): StageMessage["turn"] {
    const { key, attempt } = this.info;
    this.#published ??= key === undefined ? { attempt } : { key, attempt };
    return this.#published;
  }

  #classOrDefault(): ChannelEventClass {
    this.#eventClass ??= { ...constants.defaultEventClass };
    return this.#eventClass;
  }

  #takePreflight(returned: unknown): Answer {
    if (!returned) return undefined;
    const isBareAdmission = (returned as { kind?: unknown }).kind !== undefined;
    this.#preflight = isBareAdmission ? { admission: returned as ChannelTurnAdmission } : returned;
    const facts = encodePreflight(this.#preflight, "preflight");
    return facts === "{}" ? undefined : `[${facts},${historyMapBit(this.#preflight.history)}]`;
  }

  #takeTurn(turn: unknown): Answer {
    this.#turn = new ResolvedTurn(turn, this.#defaults, this.#preflight, this.#attempt(), this.abort, this.operation);
    return this.#turn.encode();
  }

  /** The outcome that the kernel does not spell out: the turn's own `runDispatch` ran, and that is all. */
  #plainOutcome(): WireOutcome {
    return { admission: { kind: "dispatch" }, dispatched: true, routeSessionKey: this.#turn?.routeSessionKey ?? null };
  }

  #finish({
    admission,
    dispatched,
    routeSessionKey,
    dispatchResult,
    messageIds,
    error,
  }: WireOutcome): ChannelTurnResult<unknown> {
    const turn = this.#turn;
    turn?.end();
    this.abort.release();
    const result: Record<string, unknown> = { admission, dispatched };
    if ((dispatched || error) && turn?.ctx && routeSessionKey !== null) {
      result.ctxPayload = turn.ctx;
      result.routeSessionKey = routeSessionKey;
    }
    if (dispatched) turn?.describeDispatch(result, dispatchResult, messageIds);
    if (error) result.error = this.operation.error(error);
    return result as unknown as ChannelTurnResult<unknown>;
  }
}
