// One turn of either generation as a turn of the kernel, and the kernel's result as that generation's.
import { isRecord } from "../bridge/encode.js";
import { BuiltFrom } from "../built-from.js";
import { invalid, requireFunction } from "../error.js";
import type { ChannelTurnAdmission, DispatchResult, FinalizedMsgContext, GatewayConfig } from "../generated/types.js";
import type { PluginRuntime } from "../runtime-types.js";
import type { RecordInboundSessionParams } from "../session.js";
import type { AssembledChannelTurn, ChannelTurnLogEvent } from "../turn/types.js";
import type { BotPairs } from "./bot-pairs.js";
import { valueAt, withAgentList } from "./config.js";
import { SettlingDelivery } from "./delivery.js";
import { isEcho } from "./echo.js";
import { adopt, checkOwnDispatch, lifecycleOf, replyOptionsOf } from "./reply-options.js";
import { hasVisibleChannelTurnDispatch, resolveChannelTurnDispatchCounts } from "./results.js";
import { resolveStorePath } from "./sessions.js";
import type { InboundDispatchResult, InboundLogEvent, InboundTurn, TurnAdoptionLifecycle } from "./turn-types.js";

/** What the turns of one runtime share. */
export interface Host {
  readonly channel: PluginRuntime["channel"];
  readonly cfg: GatewayConfig | undefined;
  readonly botPairs: BotPairs;
  /** The dispatcher that plugins are handed. */
  readonly dispatcher: unknown;
  /** The recorder that plugins are handed. */
  readonly recordInboundSession: (params: RecordInboundSessionParams) => unknown;
}

/** What the entry point knows about a turn. */
export interface Call {
  /** Whether it came through `channel.inbound`. A routed turn is 2026.9's wherever it comes. */
  readonly isInbound: boolean;
  readonly channel?: string;
  readonly accountId?: string | null | undefined;
  readonly messageId?: string | undefined;
  readonly lifecycle?: TurnAdoptionLifecycle | undefined;
  readonly log: ((event: InboundLogEvent) => unknown) | undefined;
}

/** The kernel's result, in whichever form. */
export interface Ended {
  admission: ChannelTurnAdmission;
  dispatched: boolean;
  dispatchResult?: unknown;
  ctxPayload?: FinalizedMsgContext | undefined;
  routeSessionKey?: string | null | undefined;
  error?: unknown;
}

const GUARDS = { outboundEcho: "outbound-echo", botLoopProtection: "bot-loop-protection" } as const;

/** The context with the route's `dmScope`. A copy keeps the facts that the gates read. */
function scoped(ctx: FinalizedMsgContext, dmScope: string | undefined): FinalizedMsgContext {
  if (!dmScope || !isRecord(ctx) || ctx.DmScope === dmScope) return ctx;
  const [copy, facts] = [{ ...ctx, DmScope: dmScope }, BuiltFrom.recall(ctx)];
  if (facts) BuiltFrom.remember(copy, facts.json, facts.serial);
  return copy;
}

function withRoute(turn: InboundTurn, cfg: GatewayConfig | undefined): InboundTurn {
  const { agentId, sessionKey, dmScope } = turn.route ?? {};
  if (typeof sessionKey !== "string") throw invalid("route.sessionKey", "expected string");
  return {
    ...turn,
    agentId,
    routeSessionKey: sessionKey,
    storePath: resolveStorePath(valueAt(cfg, "session", "store") as string | undefined, { agentId }),
    ctxPayload: scoped(turn.ctxPayload, dmScope),
  };
}

export class TranslatedTurn {
  readonly #host: Host;
  readonly #call: Call;
  readonly #given: InboundTurn;
  readonly #turn: InboundTurn;
  readonly #isInbound: boolean;
  readonly #usesOwnDispatcher: boolean;
  #delivery: SettlingDelivery | undefined;
  #guard: keyof typeof GUARDS | undefined;

  constructor(host: Host, call: Call, given: InboundTurn) {
    if (!isRecord(given)) throw invalid("turn", "expected object");
    this.#host = host;
    this.#call = call;
    this.#given = given;
    const isRouted = given.route != null && (call.isInbound || given.routeSessionKey == null);
    this.#turn = isRouted ? withRoute(given, given.cfg ?? host.cfg) : given;
    if (call.lifecycle) this.#turn = { ...this.#turn, turnAdoptionLifecycle: call.lifecycle };
    this.#isInbound = call.isInbound || isRouted;
    const dispatcher = given.dispatchReplyWithBufferedBlockDispatcher;
    const own = [undefined, host.dispatcher, host.channel.reply.dispatchReplyWithBufferedBlockDispatcher];
    this.#usesOwnDispatcher = !given.runDispatch && own.includes(dispatcher ?? undefined);
  }

  /** The turn to hand the kernel. It counts towards the plugin's limit on bots, so call it once. */
  forKernel(): AssembledChannelTurn & { channel: string } {
    const [turn, given] = [this.#turn, this.#given];
    const isRefused = turn.admission?.kind === "drop" || turn.admission?.kind === "handled";
    if (!isRefused) this.#check();
    this.#guard = isRefused ? undefined : this.#findGuard();
    if (this.#isInbound && turn.delivery && !turn.runDispatch) this.#delivery = new SettlingDelivery(turn.delivery);
    const dispatcher = given.dispatchReplyWithBufferedBlockDispatcher;
    const forwarded = { toolsAllow: turn.toolsAllow, dispatchReplyFromConfig: turn.dispatchReplyFromConfig };
    const translated = {
      ...turn,
      cfg: withAgentList(turn.cfg ?? this.#host.cfg),
      admission: this.#guard ? { kind: "drop", reason: GUARDS[this.#guard] } : turn.admission,
      log: (event: ChannelTurnLogEvent) => this.log(event),
      recordInboundSession: async (params: RecordInboundSessionParams) => {
        await this.#record(params);
        // Only now is it known whether the session is muted.
        translated.replyOptions = replyOptionsOf(turn, params.ctx);
      },
      onPreDispatchFailure: given.onPreDispatchFailure?.bind(given),
      runDispatch: given.runDispatch?.bind(given),
      delivery: this.#delivery?.adapter() ?? turn.delivery,
      dispatcherOptions: this.#delivery?.dispatcherOptions(turn.dispatcherOptions) ?? turn.dispatcherOptions,
      dispatchReplyWithBufferedBlockDispatcher:
        this.#usesOwnDispatcher || !dispatcher ? undefined : (params) => dispatcher({ ...forwarded, ...params }),
    } as AssembledChannelTurn & { channel: string };
    return translated;
  }

  /** Passes on an event of the kernel, for which a guard's drop came from `resolveTurn`. */
  log(event: ChannelTurnLogEvent): unknown {
    if (this.#guard && event.stage === "finalize" && event.event === "start") {
      this.#emit({ stage: "authorize", event: "drop", admission: "drop", reason: GUARDS[this.#guard] });
    }
    return this.#call.log?.(this.#guard && event.event === "drop" ? { ...event, event: "done" } : event);
  }

  /** Does what follows the dispatch, and gives the plugin's result. It may have an `error` that the kernel's lacks. */
  async end(ended: Ended): Promise<Ended> {
    const { ctxPayload, routeSessionKey } = this.#turn;
    const result = this.#guard ? { ...ended, ctxPayload, routeSessionKey } : { ...ended };
    const hasFailed = "error" in ended;
    if (this.#guard || (hasFailed && this.#isInbound)) this.#clearHistory();
    try {
      await this.#settle(ended);
    } catch (error) {
      const isPartial = valueAt(error, "code") === "CHANNEL_PARTIAL_DELIVERY";
      return hasFailed && !isPartial
        ? result
        : { admission: ended.admission, dispatched: false, ctxPayload, routeSessionKey, error };
    }
    if (!ended.dispatched || !this.#isInbound) return result;
    if (ended.admission.kind !== "dispatch") {
      // The kernel counts what the agent said, which a plugin of 2026.9 would take for delivered.
      const nothingSent = { queuedFinal: false, counts: resolveChannelTurnDispatchCounts(undefined) };
      return this.#delivery ? { ...result, dispatchResult: nothingSent } : result;
    }
    if (this.#usesOwnDispatcher)
      result.dispatchResult = this.#delivery?.describe(ended.dispatchResult as DispatchResult);
    if (!hasVisibleChannelTurnDispatch(result.dispatchResult as InboundDispatchResult)) {
      this.#emit({ stage: "dispatch", event: "warning", admission: "dispatch", reason: "zero-count-visible-dispatch" });
    }
    return result;
  }

  #check(): void {
    const turn = this.#turn;
    const key = turn.record?.sessionKey;
    if (key != null && (typeof key !== "string" || key === "" || key !== key.trim())) {
      throw invalid("record.sessionKey", "must be a text that is not blank, with no space around it");
    }
    const lifecycle = this.#call.lifecycle;
    if (turn.runDispatch && lifecycle && turn.runDispatchLifecycle?.turnAdoptionLifecycle !== lifecycle) {
      throw invalid("runDispatchLifecycle.turnAdoptionLifecycle", "must be the lifecycle that `run` was given");
    }
    if (turn.runDispatch != null) requireFunction("runDispatch", turn.runDispatch);
    if (this.#usesOwnDispatcher) checkOwnDispatch(turn, turn.cfg ?? this.#host.cfg);
  }

  #findGuard(): keyof typeof GUARDS | undefined {
    const [turn, call] = [this.#turn, this.#call];
    const place = { channel: turn.channel ?? call.channel, accountId: turn.accountId ?? call.accountId };
    if (isEcho({ ...turn, ...place }, call.messageId ?? turn.messageId ?? undefined)) return "outboundEcho";
    const { botLoopProtection } = turn;
    return botLoopProtection && this.#host.botPairs.isLooping(botLoopProtection) ? "botLoopProtection" : undefined;
  }

  async #record(params: RecordInboundSessionParams): Promise<void> {
    const given = this.#given;
    const record = given.recordInboundSession ?? this.#host.recordInboundSession;
    await record.call(given, { ...params, sessionKey: given.record?.sessionKey ?? params.sessionKey });
    await given.afterRecord?.();
    if (this.#usesOwnDispatcher) await adopt(this.#turn, params.ctx);
  }

  async #settle({ admission, dispatched, ...ended }: Ended): Promise<void> {
    const turn = this.#turn;
    const isRefused = !dispatched && !("error" in ended);
    if (turn.runDispatch) {
      if (!isRefused && !(dispatched && admission.kind === "observeOnly")) return;
      await turn.runDispatchLifecycle?.onDispatchSkipped(this.#guard ?? (isRefused ? "refused" : "observeOnly"));
    } else if (isRefused) {
      // Or the plugin's queue would bring the event again.
      await lifecycleOf(turn)?.onAdopted();
    } else if (this.#delivery) {
      try {
        if (this.#usesOwnDispatcher) await turn.dispatcherOptions?.onSettled?.();
      } finally {
        await this.#delivery.settle();
      }
    }
  }

  #clearHistory(): void {
    const { isGroup, historyKey, historyMap, limit } = this.#turn.history ?? {};
    if (isGroup && historyKey && Number(limit) > 0) historyMap?.set(historyKey, []);
  }

  #emit(event: Pick<InboundLogEvent, "stage" | "event" | "admission" | "reason">): void {
    const [turn, call] = [this.#turn, this.#call];
    const about = {
      channel: turn.channel ?? call.channel ?? "",
      accountId: turn.accountId ?? call.accountId ?? undefined,
      messageId: call.messageId ?? turn.messageId ?? undefined,
      sessionKey: turn.ctxPayload?.SessionKey ?? turn.routeSessionKey ?? undefined,
    };
    // As in the kernel, a log that fails does not fail the turn.
    (async () => call.log?.({ ...about, ...event }))().catch(() => {});
  }
}
