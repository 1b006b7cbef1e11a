// 2026.9's delivery hooks as the kernel's, and the receipt of what became of each reply.
import { requireFunction } from "../error.js";
import type { ChannelDeliveryInfo, DispatchResult, ReplyKind, ReplyPayload } from "../generated/types.js";
import type { ChannelTurnDeliveryAdapter, ChannelTurnDispatcherOptions } from "../reply/types.js";
import { valueAt } from "./config.js";
import type { InboundDelivery, InboundDeliveryResult, InboundDispatchResult, SettledCounts } from "./turn-types.js";

type Sent = [payload: ReplyPayload, info: ChannelDeliveryInfo, result: InboundDeliveryResult | undefined];

const NOT_SENT = "OPENCLAW_PLATFORM_MESSAGE_NOT_DISPATCHED";
const PARTLY_SENT = "CHANNEL_PARTIAL_DELIVERY";

/** turnkit has nothing to check or to note before a send. */
const PROVIDER_HOOKS = { assertPlatformSendAuthorized(): void {}, async onPlatformSendDispatch(): Promise<void> {} };

function noCounts(): SettledCounts {
  return { delivered: 0, deliveredNotVisible: 0, cancelled: 0, failedBeforeSend: 0, failedAfterSend: 0 };
}

/** The platform took the send and gave no id, so it is not known to be delivered. */
function isUnconfirmed(result: Sent[2]): boolean {
  return result?.suppression?.reason === "adapter_returned_no_identity";
}

function outcomeOf(result: Sent[2]): keyof SettledCounts {
  if (isUnconfirmed(result)) return "deliveredNotVisible";
  if (result?.ambiguous === true) return "failedAfterSend";
  return result?.visibleReplySent === false ? "deliveredNotVisible" : "delivered";
}

export class SettlingDelivery {
  readonly #own: InboundDelivery;
  readonly #counts = { tool: noCounts(), block: noCounts(), final: noCounts() };
  readonly #unfinished: Sent[] = [];
  /** What a hook threw that runs before the send. */
  readonly #earlyErrors = new Set<unknown>();
  /** What the plugin's `onDelivered` threw. Its reply is counted already. */
  readonly #lateErrors = new Set<unknown>();

  constructor(own: InboundDelivery) {
    requireFunction("delivery.deliver", own.deliverWithProviderMessageSending ?? own.deliver);
    this.#own = own;
  }

  adapter(): ChannelTurnDeliveryAdapter {
    const own = this.#own;
    return {
      stream: own.stream,
      chunk: own.chunk,
      durable: typeof own.durable === "function" ? own.durable.bind(own) : own.durable,
      edit: own.edit?.bind(own),
      remove: own.remove?.bind(own),
      deliver: async (payload, info) => {
        const result = await (own.deliverWithProviderMessageSending
          ? own.deliverWithProviderMessageSending(payload, { ...info, ...PROVIDER_HOOKS })
          : own.deliver?.(payload, info));
        // It is awaited after the dispatch, and must not count as unhandled until then.
        Promise.resolve(valueAt(result, "finalization")).catch(() => {});
        return result;
      },
      preparePayload: own.preparePayload && ((payload, info) => this.#prepare(payload, info)),
      onDelivered: async (payload, info, given) => {
        const result = (given ?? undefined) as Sent[2];
        if (result?.finalization) this.#unfinished.push([payload, info, result]);
        else await noting(this.#lateErrors, () => this.#report(payload, info, result));
      },
      onError: (error, info) => {
        const isEarly = this.#earlyErrors.delete(error) || valueAt(error, "code") === NOT_SENT;
        if (!this.#lateErrors.delete(error) && !info.draft)
          this.#counts[info.kind][isEarly ? "failedBeforeSend" : "failedAfterSend"]++;
        return own.onError?.(error, info);
      },
    };
  }

  dispatcherOptions(own: ChannelTurnDispatcherOptions | undefined): ChannelTurnDispatcherOptions | undefined {
    if (!own?.beforeDeliver) return own;
    return {
      ...own,
      beforeDeliver: async (payload, info) => {
        const changed = await noting(this.#earlyErrors, () => own.beforeDeliver?.(payload, info));
        if (!changed && !info.draft) this.#counts[info.kind].cancelled++;
        return changed;
      },
    };
  }

  /** Waits for each result's `finalization`. Once all have ended, it throws the error of one that failed. */
  async settle(): Promise<void> {
    const errors: unknown[] = [];
    for (const [payload, info, result] of this.#unfinished.splice(0)) {
      try {
        const { finalization, ...sent } = result ?? {};
        const finished = await Promise.resolve(finalization).catch(async (error) => {
          errors.push(error);
          await this.#own.onError?.(error, info);
          throw error;
        });
        await this.#report(payload, info, { ...sent, ...finished });
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors.find((it) => valueAt(it, "code") === PARTLY_SENT) ?? errors[0];
  }

  /** The kernel's result as 2026.9 has it, where `counts` holds every reply that was tried. */
  describe({ failedCounts, ...result }: DispatchResult): InboundDispatchResult {
    const counts = this.#counts;
    const tried = (kind: ReplyKind): number => Object.values(counts[kind]).reduce((sum, it) => sum + it);
    const anyVisibleDelivered = Object.values(counts).some((it) => it.delivered + it.failedAfterSend > 0);
    return {
      ...result,
      queuedFinal: tried("final") > 0,
      counts: { tool: tried("tool"), block: tried("block"), final: tried("final") },
      settledReceipt: { counts, anyVisibleDelivered },
    };
  }

  async #prepare(payload: ReplyPayload, info: ChannelDeliveryInfo): Promise<ReplyPayload | null> {
    const prepared = await noting(this.#earlyErrors, () => this.#own.preparePayload?.(payload, info));
    if (prepared !== null) return prepared ?? payload;
    if (info.draft) return null;
    const result = { visibleReplySent: false, suppression: { reason: "no_visible_payload" } };
    await noting(this.#lateErrors, () => this.#report(payload, info, result));
    return null;
  }

  #report(...[payload, info, result]: Sent): unknown {
    this.#counts[info.kind][outcomeOf(result)]++;
    return isUnconfirmed(result) ? undefined : this.#own.onDelivered?.(payload, info, result);
  }
}

/** Runs a hook, and adds what it throws to `errors` on its way up. */
async function noting<T>(errors: Set<unknown>, hook: () => T): Promise<Awaited<T>> {
  try {
    return await hook();
  } catch (error) {
    errors.add(error);
    throw error;
  }
}
