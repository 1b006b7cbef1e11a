// Calls an adapter's hooks for the kernel's pipeline, and builds the turn's result.

import { LazyAbort } from "../abort.js";
import { type Answer, type Answering, after, compose, done, flagsWriter, json } from "../bridge/answer.js";
import { constants } from "../bridge/native.js";
import { type Handler, Operation } from "../bridge/operation.js";
import { requireFunction } from "../error.js";
import { encodeEventClass, encodeInput, encodePreflight } from "../facts.js";
import type {
  AdapterHooks,
  AdapterMessage,
  Finalize,
  HistoryMessage,
  PreflightAnswer,
  ReplyMessage,
  TurnMessage,
} from "../generated/protocol.js";
import type { ChannelEventClass, ChannelTurnAdmission, NormalizedTurnInput } from "../generated/types.js";
import { HistoryMapAccess } from "./history-map.js";
import { TurnInfo } from "./info.js";
import { emit, type StageMessage, wantsLog } from "./log.js";
import { ResolvedTurn, type TurnDefaults } from "./resolved.js";
import type { ChannelTurnAdapter, ChannelTurnLogEvent, ChannelTurnResult, PreflightFacts } from "./types.js";

/** One call of an entry point. One without an adapter has its `turn` instead. */
export interface TurnCall {
  readonly adapter: ChannelTurnAdapter<unknown, unknown> | undefined;
  readonly turn?: unknown;
  readonly raw: unknown;
  readonly listener: { log?(event: ChannelTurnLogEvent): unknown };
}

type Admitted = Extract<ChannelTurnAdmission, { kind: "dispatch" | "observeOnly" }>;

type Message = AdapterMessage | HistoryMessage | TurnMessage | ReplyMessage;

const writeHooks = flagsWriter<AdapterHooks>();

export class TurnHooks implements Handler<Message> {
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
  present(): string {
    const { adapter, listener } = this.#call;
    try {
      return writeHooks({
        log: wantsLog(listener),
        classify: Boolean(adapter?.classify),
        preflight: Boolean(adapter?.preflight),
        onAdmitted: Boolean(adapter?.onAdmitted),
      });
    } catch (error) {
      this.badCall = { error };
      return json<AdapterHooks>({ log: false, classify: false, preflight: false, onAdmitted: false });
    }
  }

  handle(message: Message): Answering {
    const { adapter, listener, turn } = this.#call;
    const info = this.info;
    const input = info.input as NormalizedTurnInput;
    switch (message.name) {
      case "log": {
        const { event, error } = message;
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
          return eventClass == null ? undefined : encodeEventClass(eventClass, "eventClass");
        });
      case "preflight":
        return after(adapter?.preflight?.(input, this.#classOrDefault(), info), (it) => this.#takePreflight(it));
      case "resolveTurn":
        if (this.badCall) throw this.badCall.error;
        if (!adapter) return this.#takeTurn(turn);
        requireFunction("adapter.resolveTurn", adapter.resolveTurn);
        return after(adapter.resolveTurn(input, this.#classOrDefault(), this.#preflight, info), (it) =>
          this.#takeTurn(it),
        );
      case "onAdmitted":
        return done(adapter?.onAdmitted?.(message.admission as Admitted, info));
      case "readHistory":
      case "removeReadHistory":
      case "appendHistory":
      case "evictHistory": {
        const history = this.#turn ? this.#turn.history : this.#preflight.history;
        this.#historyMap ??= new HistoryMapAccess(history?.historyMap ?? new Map());
        // The kernel's copy of a key has lost its lone surrogates.
        return this.#historyMap.apply(history?.historyKey ?? message.key, message);
      }
      case "abortTurn":
        return void this.abort.abort();
      case "finalize": {
        const result = this.#finish(message);
        this.operation.value = result;
        return done(adapter?.onFinalize?.(result, info));
      }
      default:
        return this.#turn?.handle(message);
    }
  }

  /** It also stands for the turn before subscribers, since `info` holds the message. */
  #attempt(): StageMessage["turn"] {
    const { key, attempt } = this.info;
    this.#published ??= key === undefined ? { attempt } : { key, attempt };
    return this.#published;
  }

  #classOrDefault(): ChannelEventClass {
    this.#eventClass ??= { ...constants().defaultEventClass };
    return this.#eventClass;
  }

  #takePreflight(returned: unknown): Answer {
    if (!returned) return undefined;
    const isBareAdmission = (returned as { kind?: unknown }).kind !== undefined;
    this.#preflight = isBareAdmission ? { admission: returned as ChannelTurnAdmission } : returned;
    return compose<PreflightAnswer>({
      preflight: encodePreflight(this.#preflight, "preflight"),
      hasHistoryMap: `${this.#preflight.history?.historyMap != null}`,
    });
  }

  #takeTurn(turn: unknown): Answer {
    this.#turn = new ResolvedTurn(turn, this.#defaults, this.#preflight, this.#attempt(), this.abort, this.operation);
    return this.#turn.encode();
  }

  #finish({
    admission,
    dispatched,
    routeSessionKey,
    dispatchResult,
    messageIds,
    error,
  }: Finalize): ChannelTurnResult<unknown> {
    const turn = this.#turn;
    turn?.end();
    this.abort.release();
    const result: Record<string, unknown> = { admission, dispatched };
    if ((dispatched || error) && turn?.ctx && routeSessionKey !== undefined) {
      result.ctxPayload = turn.ctx;
      result.routeSessionKey = routeSessionKey;
    }
    if (dispatched) turn?.describeDispatch(result, dispatchResult, messageIds);
    if (error) result.error = this.operation.error(error);
    return result as unknown as ChannelTurnResult<unknown>;
  }
}
