import { encoder } from "./bridge/encode.js";
import { callNative, type Kernel, native } from "./bridge/native.js";
import { Operation } from "./bridge/operation.js";
import { wake } from "./bridge/parking.js";
import { buildContext, finalizeInboundContext } from "./context.js";
import { openInbox } from "./durable/inbox.js";
import { registerSender } from "./durable/outbound.js";
import { cancelSend, send } from "./durable/unprompted.js";
import { requireFunction } from "./error.js";
import type { DispatchResult, Health } from "./generated/types.js";
import type { Input } from "./input.js";
import { createPairing } from "./pairing.js";
import { startPlugin } from "./plugin.js";
import { problemListener } from "./problems.js";
import { dispatchReply } from "./reply/standalone.js";
import type { DispatchReplyParams, RuntimeAgent } from "./reply/types.js";
import { resolveAgentRoute } from "./routing.js";
import type { PluginRuntimeOptions, Runtime } from "./runtime-types.js";
import { type RecordInboundSessionParams, readSession, recordInboundSession } from "./session.js";
import { openState } from "./state.js";
import { readTranscript, resetSession } from "./transcript.js";
import { ownDispatchers, type TurnDefaults } from "./turn/resolved.js";
import { run, runStandalone, withAdapter } from "./turn/run.js";
import type { ChannelTurnOptions, ChannelTurnResult, RunChannelTurnParams } from "./turn/types.js";

/**
 * What is behind each runtime, by its `readSession`: a host may hand on a copy of the runtime's objects.
 * @internal
 */
export const runtimeParts = new WeakMap<object, { kernel: Kernel; cfg: PluginRuntimeOptions["cfg"] }>();

const encodeOptions = encoder("RuntimeOptions");

function listener(report: (json: string) => void): (message: number | string) => void {
  return (message) => (typeof message === "number" ? wake(message) : report(message));
}

function createKernel(options: PluginRuntimeOptions | undefined): Kernel {
  const json = encodeOptions(options);
  const onProblem = options?.onProblem ?? undefined;
  if (onProblem !== undefined) requireFunction("onProblem", onProblem);
  return callNative(() => new native.Kernel(json, listener(problemListener(onProblem))));
}

/**
 * Creates the runtime that a host hands to its plugins. It does no I/O: the store is opened on first use.
 *
 * ```ts
 * const runtime = createPluginRuntime({ agent: (ctx) => ({ text: `You said: ${ctx.BodyForAgent}` }) });
 * ```
 */
export function createPluginRuntime(options?: Input<PluginRuntimeOptions<RuntimeAgent>>): Runtime {
  const kernel = createKernel(options);
  if (options?.agent != null) requireFunction("agent", options.agent);
  const record = (params: RecordInboundSessionParams): Promise<void> => recordInboundSession(kernel, params);
  const defaults: TurnDefaults = { kernel, agent: options?.agent, cfg: options?.cfg, recordInboundSession: record };
  const standalone = <T>(turn: ChannelTurnOptions): Promise<T> => runStandalone(kernel, defaults, turn);
  const dispatch = (params: DispatchReplyParams): Promise<DispatchResult> => dispatchReply(kernel, defaults, params);
  ownDispatchers.set(dispatch, defaults);
  const runtime: Runtime = {
    channel: {
      turn: {
        run: (params) => run(kernel, defaults, params),
        runAssembled: standalone,
        runPrepared: standalone,
        buildContext: (facts) => buildContext(kernel, facts),
        runResolved: async (params) => run(kernel, defaults, withAdapter(params)),
        dispatchAssembled: standalone,
      },
      session: {
        recordInboundSession: record,
        readSession: (params) => readSession(kernel, params),
        readTranscript: (params) => readTranscript(kernel, params),
        reset: (params) => resetSession(kernel, params),
      },
      routing: { resolveAgentRoute: (params) => resolveAgentRoute(params?.cfg ?? defaults.cfg, params) },
      reply: { dispatchReplyWithBufferedBlockDispatcher: dispatch, finalizeInboundContext },
      inbox: { open: (params) => openInbox(kernel, defaults, params) },
      outbound: {
        register: (sender) => registerSender(kernel, sender),
        send: (message) => send(kernel, message),
        cancel: (params) => cancelSend(kernel, params),
      },
      state: { open: (params) => openState(kernel, params) },
      pairing: createPairing(kernel),
    },
    health: () => new Operation<Health>().run(() => kernel.startHealth()),
    close: async () => {
      await new Operation().run(() => kernel.startClose());
    },
    start: (plugin) => startPlugin(kernel, runtime, plugin),
  };
  runtimeParts.set(runtime.channel.session.readSession, { kernel, cfg: options?.cfg });
  return runtime;
}

/** Keeps bot loops and pending history in memory for the turns that have no runtime. */
let storeless: Kernel | undefined;

const noDefaults: TurnDefaults = {
  kernel: undefined,
  agent: undefined,
  cfg: undefined,
  recordInboundSession: undefined,
};

/**
 * `run` without a runtime. It opens no store, so the turn must bring its `recordInboundSession`,
 * and its dispatcher or `replyResolver`.
 */
export function runInboundReplyTurn<TRaw, TDispatchResult = DispatchResult>(
  params: RunChannelTurnParams<TRaw, TDispatchResult>,
): Promise<ChannelTurnResult<TDispatchResult>> {
  storeless ??= createKernel({ store: ":memory:" });
  return run(storeless, noDefaults, params);
}

/** `runAssembled` without a runtime, for the compatibility helpers. */
export function runStoreless(turn: ChannelTurnOptions): Promise<ChannelTurnResult> {
  storeless ??= createKernel({ store: ":memory:" });
  return runStandalone(storeless, noDefaults, turn);
}
