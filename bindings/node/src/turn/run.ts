// Starts turns in the kernel.

import { optionalSignal } from "../abort.js";
import { encoder } from "../bridge/encode.js";
import type { Kernel } from "../bridge/native.js";
import { invalid } from "../error.js";
import type { RunParams } from "../generated/types.js";
import { type TurnCall, TurnHooks } from "./hooks.js";
import type { TurnDefaults } from "./resolved.js";
import type {
  ChannelTurnAdapter,
  ChannelTurnOptions,
  ChannelTurnResult,
  RunChannelTurnParams,
  RunResolvedChannelTurnParams,
} from "./types.js";

const encodeRunParams = encoder("RunParams");

function start(
  kernel: Kernel,
  defaults: TurnDefaults,
  params: Partial<Pick<ChannelTurnOptions, keyof RunParams>> & { abortSignal?: AbortSignal | undefined },
  call: TurnCall,
): Promise<unknown> {
  const hooks = new TurnHooks(call, defaults);
  let json = '{"channel":""}';
  let signal: AbortSignal | undefined;
  const present = hooks.present();
  try {
    json = encodeRunParams(params);
    signal = optionalSignal("abortSignal", params.abortSignal);
  } catch (error) {
    hooks.badCall = { error };
  }
  return hooks.operation.run(
    () => kernel.startTurn(json, present, call.adapter === undefined, signal !== undefined),
    signal && (() => hooks.abort.follow(signal, hooks.operation.aborter())),
  );
}

/** Not `async`, which would add three microtasks to every turn. */
export function run<TRaw, TResult>(
  kernel: Kernel,
  defaults: TurnDefaults,
  params: RunChannelTurnParams<TRaw, TResult>,
): Promise<ChannelTurnResult<TResult>> {
  try {
    if (params == null) throw invalid("argument", "is missing");
    const adapter = (params.adapter ?? {}) as ChannelTurnAdapter<unknown, unknown>;
    const call = { adapter, raw: params.raw, listener: params };
    return start(kernel, defaults, params, call) as Promise<ChannelTurnResult<TResult>>;
  } catch (error) {
    return Promise.reject(error);
  }
}

/** Record, dispatch and finalize, for a turn that its caller resolved. */
export async function runStandalone<TResult>(
  kernel: Kernel,
  defaults: TurnDefaults,
  turn: ChannelTurnOptions,
): Promise<TResult> {
  if (turn == null) throw invalid("argument", "is missing");
  const params = { channel: turn.channel, accountId: turn.accountId };
  return (await start(kernel, defaults, params, {
    adapter: undefined,
    turn,
    raw: undefined,
    listener: turn,
  })) as TResult;
}

/** The parameters of `run` that mean the same as these of `runResolved`. */
export function withAdapter<TRaw, TResult>(
  params: RunResolvedChannelTurnParams<TRaw, TResult>,
): RunChannelTurnParams<TRaw, TResult> {
  const ingest: ChannelTurnAdapter<TRaw>["ingest"] = (raw, turn) =>
    typeof params.input === "function" ? params.input(raw, turn) : params.input;
  return { ...params, adapter: { ingest, resolveTurn: (...args) => params.resolveTurn(...args) } };
}
