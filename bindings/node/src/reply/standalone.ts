import type { Kernel } from "../bridge/native.js";
import { Operation } from "../bridge/operation.js";
import { requireFunction } from "../error.js";
import type { DispatchResult, GatewayConfig } from "../generated/types.js";
import { Dispatch } from "./dispatch.js";
import type { Agent, DispatchReplyParams } from "./types.js";

/** Runs the agent and delivers its replies outside a turn. */
export async function dispatchReply(
  kernel: Kernel,
  defaults: { agent: Agent | undefined; cfg: GatewayConfig | undefined },
  params: DispatchReplyParams,
): Promise<DispatchResult> {
  requireFunction("dispatcherOptions.deliver", params?.dispatcherOptions?.deliver);
  const operation = new Operation<DispatchResult>({ handle: (name, argument) => dispatch.handle(name, argument) });
  let signal = params.replyOptions?.abortSignal;
  const dispatch: Dispatch = new Dispatch({
    ctx: params.ctx,
    cfg: params.cfg ?? defaults.cfg ?? {},
    agent: params.replyResolver ?? defaults.agent,
    hostDispatcher: undefined,
    delivery: params.dispatcherOptions,
    pipeline: undefined,
    options: params.dispatcherOptions,
    replyOptions: params.replyOptions,
    abortSignal: () => {
      signal ??= new AbortController().signal;
      return signal;
    },
    error: (wire) => operation.error(wire),
  });
  const [setup, hooks] = [dispatch.encodeSetup(), dispatch.encodeHooks()];
  return operation.run(() => kernel.startDispatch(setup, hooks));
}
