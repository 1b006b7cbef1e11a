// What 2026.9 added to one run of the agent, for a turn and for a plugin's own call of the dispatcher.
import type { FinalizedMsgContext, GatewayConfig } from "../generated/types.js";
import type { ChannelTurnReplyOptions } from "../reply/types.js";
import { restoreKernelKeys } from "./context.js";
import { checkReplyPolicy, isMuted } from "./reply-policy.js";
import type { InboundTurn, TurnAdoptionLifecycle } from "./turn-types.js";
import { isStandIn, unsupported } from "./unsupported.js";

type Run = Pick<
  InboundTurn,
  "dispatchReplyFromConfig" | "replyOptions" | "replyResolver" | "toolsAllow" | "turnAdoptionLifecycle"
>;

export function lifecycleOf(run: Run): TurnAdoptionLifecycle | undefined {
  return run.turnAdoptionLifecycle ?? (run.replyOptions?.turnAdoptionLifecycle as TurnAdoptionLifecycle | undefined);
}

export function replyOptionsOf(run: Run, ctx: Partial<FinalizedMsgContext> | undefined): Run["replyOptions"] {
  const [added, lifecycle]: [ChannelTurnReplyOptions, TurnAdoptionLifecycle | undefined] = [{}, lifecycleOf(run)];
  if (lifecycle) added.turnAdoptionLifecycle = lifecycle;
  if (lifecycle?.abortSignal) {
    const own = run.replyOptions?.abortSignal;
    added.abortSignal = own ? AbortSignal.any([own, lifecycle.abortSignal]) : lifecycle.abortSignal;
  }
  if (run.toolsAllow) added.toolsAllow = run.toolsAllow;
  if (ctx && isMuted(ctx, run.replyOptions?.sourceReplyDeliveryMode))
    added.sourceReplyDeliveryMode = "message_tool_only";
  return Object.keys(added).length === 0 ? run.replyOptions : { ...run.replyOptions, ...added };
}

/** Refuses a run that turnkit's dispatcher would answer differently. */
export function checkOwnDispatch(run: Run, cfg: GatewayConfig | undefined): void {
  // Handed back, the runtime's own function asks for nothing but the runtime's agent.
  if (run.dispatchReplyFromConfig && !isStandIn(run.dispatchReplyFromConfig)) {
    throw unsupported("dispatchReplyFromConfig", "give a `replyResolver`");
  }
  checkReplyPolicy(cfg);
}

/** Gets ready to run the runtime's agent. A `replyResolver` adopts its turn itself. */
export async function adopt(run: Run, ctx: Partial<FinalizedMsgContext>): Promise<void> {
  if (run.replyResolver) return;
  restoreKernelKeys(ctx as FinalizedMsgContext);
  const lifecycle = lifecycleOf(run);
  lifecycle?.abortSignal?.throwIfAborted();
  await lifecycle?.onAdopted();
}
