import { LazyAbort, optionalSignal } from "../abort.js";
import type { Kernel } from "../bridge/native.js";
import { Operation } from "../bridge/operation.js";
import { encodeContextAddresses } from "../context.js";
import { requireFunction } from "../error.js";
import type { ReplyMessage } from "../generated/protocol.js";
import type { DispatchResult, GatewayConfig } from "../generated/types.js";
import { Dispatch } from "./dispatch.js";
import type { Attempt } from "./parts.js";
import type { Agent, DispatchReplyParams } from "./types.js";

interface PreparedTurn {
  signal: AbortSignal;
  attempt: Attempt;
}

/** Each prepared turn whose `runDispatch` is running, by its context and by its signal. */
const preparedTurns = new WeakMap<object, PreparedTurn>();

/** Runs `work`, in which a dispatch that is given `ctx` or the turn's signal ends when the turn is aborted. */
export async function duringPreparedTurn(ctx: object, turn: PreparedTurn, work: () => unknown): Promise<unknown> {
  preparedTurns.set(ctx, turn).set(turn.signal, turn);
  try {
    return await work();
  } finally {
    if (preparedTurns.get(ctx) === turn) preparedTurns.delete(ctx);
  }
}

/** Runs the agent and delivers its replies outside a turn. */
export async function dispatchReply(
  kernel: Kernel,
  defaults: { agent: Agent | undefined; cfg: GatewayConfig | undefined },
  params: DispatchReplyParams,
): Promise<DispatchResult> {
  requireFunction("dispatcherOptions.deliver", params?.dispatcherOptions?.deliver);
  const operation = new Operation<DispatchResult>({ handle: (message: ReplyMessage) => dispatch.handle(message) });
  const signal = optionalSignal("replyOptions.abortSignal", params.replyOptions?.abortSignal);
  const turn = (signal && preparedTurns.get(signal)) ?? preparedTurns.get(params.ctx);
  const turnSignal = turn?.signal;
  const abort = new LazyAbort();
  const dispatch: Dispatch = new Dispatch({
    kernel,
    ctx: params.ctx,
    cfg: params.cfg ?? defaults.cfg ?? {},
    agent: params.replyResolver ?? defaults.agent,
    hostDispatcher: undefined,
    delivery: params.dispatcherOptions,
    pipeline: undefined,
    options: params.dispatcherOptions,
    replyOptions: params.replyOptions,
    attempt: turn?.attempt ?? { attempt: 1 },
    abortSignal: () => (turnSignal ? undefined : signal) ?? abort.signal,
    error: (wire) => operation.error(wire),
  });
  const setup = dispatch.encodeSetup();
  const ctx = encodeContextAddresses(params.ctx, "ctx");
  const followTurn = (source: AbortSignal): void => {
    abort.follow(source, operation.aborter());
    if (signal) abort.follow(signal);
  };
  try {
    return await operation.run(() => kernel.startDispatch(setup, ctx), turnSignal && (() => followTurn(turnSignal)));
  } finally {
    abort.release();
    dispatch.agentRun.end();
  }
}
