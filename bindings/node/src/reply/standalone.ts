import { LazyAbort, optionalSignal } from "../abort.js";
import type { Kernel } from "../bridge/native.js";
import { Operation } from "../bridge/operation.js";
import { requireFunction } from "../error.js";
import type { DispatchResult, GatewayConfig } from "../generated/types.js";
import { Dispatch } from "./dispatch.js";
import type { Agent, DispatchReplyParams } from "./types.js";

/** The signal of each prepared turn whose `runDispatch` is running, by its context and by itself. */
const turnSignals = new WeakMap<object, AbortSignal>();

/** Runs `work`, in which a dispatch that is given `ctx` or `signal` ends when the turn is aborted. */
export async function duringPreparedTurn(ctx: object, signal: AbortSignal, work: () => unknown): Promise<unknown> {
  turnSignals.set(ctx, signal).set(signal, signal);
  try {
    return await work();
  } finally {
    if (turnSignals.get(ctx) === signal) turnSignals.delete(ctx);
  }
}

/** Runs the agent and delivers its replies outside a turn. */
export async function dispatchReply(
  kernel: Kernel,
  defaults: { agent: Agent | undefined; cfg: GatewayConfig | undefined },
  params: DispatchReplyParams,
): Promise<DispatchResult> {
  requireFunction("dispatcherOptions.deliver", params?.dispatcherOptions?.deliver);
  const operation = new Operation<DispatchResult>({ handle: (name, argument) => dispatch.handle(name, argument) });
  const signal = optionalSignal("replyOptions.abortSignal", params.replyOptions?.abortSignal);
  const turnSignal = (signal && turnSignals.get(signal)) ?? turnSignals.get(params.ctx);
  const abort = new LazyAbort();
  const dispatch: Dispatch = new Dispatch({
    ctx: params.ctx,
    cfg: params.cfg ?? defaults.cfg ?? {},
    agent: params.replyResolver ?? defaults.agent,
    hostDispatcher: undefined,
    delivery: params.dispatcherOptions,
    pipeline: undefined,
    options: params.dispatcherOptions,
    replyOptions: params.replyOptions,
    abortSignal: () => (turnSignal ? undefined : signal) ?? abort.signal,
    error: (wire) => operation.error(wire),
  });
  const [setup, hooks] = [dispatch.encodeSetup(), dispatch.encodeHooks()];
  const followTurn = (source: AbortSignal): void => {
    abort.follow(source, operation.aborter());
    if (signal) abort.follow(signal);
  };
  try {
    return await operation.run(() => kernel.startDispatch(setup, hooks), turnSignal && (() => followTurn(turnSignal)));
  } finally {
    abort.release();
    dispatch.agentRun.end();
  }
}
