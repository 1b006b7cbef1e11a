// Reads the dispatch result of either generation.
import type { ReplyCounts, ReplyKind } from "../generated/types.js";
import type { SettledReceipt } from "./turn-types.js";

/** What a plugin knows of deliveries that it made itself. */
export interface DispatchSignals {
  /** It saw some reply go out. */
  observedReplyDelivery?: boolean | undefined;
  /** It sent a stand-in for the answer. */
  fallbackDelivered?: boolean | undefined;
  /** It sent a summary in place of the answer. */
  deliverySummaryDelivered?: boolean | undefined;
}

type Result =
  | {
      queuedFinal?: boolean | undefined;
      counts?: Partial<ReplyCounts> | undefined;
      settledReceipt?: SettledReceipt | undefined;
      observedReplyDelivery?: boolean | undefined;
    }
  | null
  | undefined;

/** How many replies of each kind were delivered. */
export function resolveChannelTurnDispatchCounts(result: Result): ReplyCounts {
  const settled = result?.settledReceipt?.counts;
  const count = (kind: ReplyKind): number => (settled ? settled[kind]?.delivered : result?.counts?.[kind]) ?? 0;
  return { tool: count("tool"), block: count("block"), final: count("final") };
}

/** Whether a final reply went out, or may have. */
export function hasFinalChannelTurnDispatch(result: Result, signals?: DispatchSignals): boolean {
  const receipt = result?.settledReceipt;
  const mayHave = receipt ? receipt.counts.final?.failedAfterSend > 0 : result?.queuedFinal === true;
  const stoodIn = signals?.fallbackDelivered === true || signals?.deliverySummaryDelivered === true;
  return mayHave || stoodIn || resolveChannelTurnDispatchCounts(result).final > 0;
}

/** Whether any reply went out, or may have. */
export function hasVisibleChannelTurnDispatch(result: Result, signals?: DispatchSignals): boolean {
  const seen = signals?.observedReplyDelivery === true || result?.observedReplyDelivery === true;
  if (seen || hasFinalChannelTurnDispatch(undefined, signals)) return true;
  if (result?.settledReceipt) return result.settledReceipt.anyVisibleDelivered === true;
  return result?.queuedFinal === true || Object.values(resolveChannelTurnDispatchCounts(result)).some((it) => it > 0);
}
