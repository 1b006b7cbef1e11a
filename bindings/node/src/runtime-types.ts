// What a runtime offers. Its functions work unbound, since plugins pass them around as values.

import type { AgentContext, BuiltChannelTurnContext } from "./context.js";
import type { Inbox, OpenInboxParams, OutboundMessage, OutboundSender } from "./durable/types.js";
import type {
  BuildContextParams,
  CancelSendParams,
  DispatchAdmission,
  DispatchResult,
  GatewayConfig,
  Health,
  ObserveOnlyAdmission,
  OpenStateParams,
  PluginManifest,
  Problem,
  ReadSessionParams,
  ReadTranscriptParams,
  ResetSessionParams,
  ResolveAgentRouteParams,
  ResolvedAgentRoute,
  RunParams,
  RuntimeOptions,
  SendResult,
  SessionEntry,
  TranscriptEntry,
} from "./generated/types.js";
import type { Input } from "./input.js";
import type { Pairing } from "./pairing.js";
import type { Agent, DispatchReplyParams } from "./reply/types.js";
import type { RecordInboundSessionParams } from "./session.js";
import type { PluginState } from "./state.js";
import type {
  AssembledChannelTurn,
  ChannelTurnResult,
  DispatchedChannelTurnResult,
  PreparedChannelTurn,
  RunChannelTurnParams,
  RunResolvedChannelTurnParams,
} from "./turn/types.js";

/** The settings of a runtime. Any may be left out. */
export interface PluginRuntimeOptions<TAgent extends Agent = Agent> extends RuntimeOptions {
  /** Produces the reply. A turn's `replyResolver` overrides it. */
  agent?: TAgent | undefined;
  /** The configuration of turns that bring none. */
  cfg?: GatewayConfig | undefined;
  /** Is told of dead letters, outages and other trouble that no caller hears of. Default: a process warning for each. */
  onProblem?: ((problem: Problem) => unknown) | undefined;
}

/** A turn that is sure to be dispatched, unless it fails. */
type Admitted = RunParams & { admission?: DispatchAdmission | ObserveOnlyAdmission | null | undefined };

/** The ways to run a turn. */
export interface ChannelTurnRuntime {
  /**
   * Runs all nine stages for one platform event. It neither queues nor deduplicates.
   * It rejects with the first error of a hook, the store or the agent; a refusal is a result.
   */
  run<TRaw, TDispatchResult = DispatchResult>(
    params: RunChannelTurnParams<TRaw, TDispatchResult>,
  ): Promise<ChannelTurnResult<TDispatchResult>>;

  /** Records and dispatches a built context. It applies no gates. */
  runAssembled(turn: Input<AssembledChannelTurn> & Admitted): Promise<DispatchedChannelTurnResult>;
  /** Given `drop` or `handled`, it returns undispatched. */
  runAssembled(turn: Input<AssembledChannelTurn> & RunParams): Promise<ChannelTurnResult>;

  /** Records a built context, then calls the channel's own `runDispatch`. It applies no gates. */
  runPrepared<TResult = DispatchResult>(
    turn: Input<PreparedChannelTurn<TResult>> & Admitted,
  ): Promise<DispatchedChannelTurnResult<TResult>>;
  /** Given `drop` or `handled`, it returns undispatched. */
  runPrepared<TResult = DispatchResult>(
    turn: Input<PreparedChannelTurn<TResult>> & RunParams,
  ): Promise<ChannelTurnResult<TResult>>;

  /** Turns facts into the agent's context. A turn with this very object has these facts. */
  buildContext(facts: Input<BuildContextParams>): BuiltChannelTurnContext;

  /**
   * `run`, with `input` and `resolveTurn` in place of an adapter.
   * @deprecated Use `run`. This alias stays for good.
   */
  runResolved<TRaw, TDispatchResult = DispatchResult>(
    params: RunResolvedChannelTurnParams<TRaw, TDispatchResult>,
  ): Promise<ChannelTurnResult<TDispatchResult>>;

  /**
   * Another name of `runAssembled`.
   * @deprecated Use `runAssembled`. This alias stays for good.
   */
  dispatchAssembled: ChannelTurnRuntime["runAssembled"];
}

/** What a host hands to its plugins. */
export interface PluginRuntime {
  /** Everything that a channel plugin needs. */
  readonly channel: {
    /** Runs turns. */
    readonly turn: ChannelTurnRuntime;
    /** Stores and reads sessions. */
    readonly session: {
      /** Stores a session's metadata and last route, and resolves once they are committed. */
      recordInboundSession(params: Input<RecordInboundSessionParams>): Promise<void>;
      /** Reads a session, if it exists. */
      readSession(params: ReadSessionParams): Promise<SessionEntry | undefined>;
      /** The last turns of a session, as entries, oldest first. There are none unless the runtime has `transcript`. */
      readTranscript(params: ReadTranscriptParams): Promise<TranscriptEntry[]>;
      /** Erases a session's transcript, and gives it a new `sessionId`. A turn that is under way in it is not written. */
      reset(params: ResetSessionParams): Promise<void>;
    };
    /** Picks agents and sessions. */
    readonly routing: {
      /** Picks the agent and session key by the bindings of `cfg`, else of the runtime's. */
      resolveAgentRoute(
        params: ResolveAgentRouteParams & Input<{ cfg?: GatewayConfig | undefined }>,
      ): ResolvedAgentRoute;
    };
    /** Runs the agent outside a turn, as a prepared turn's `runDispatch` does. */
    readonly reply: {
      /** Runs the agent and delivers its replies in order. */
      dispatchReplyWithBufferedBlockDispatcher(params: Input<DispatchReplyParams>): Promise<DispatchResult>;
      /** Sanitises and completes a hand-made context in place, and returns it. */
      finalizeInboundContext<T extends object>(ctx: T): T & AgentContext;
    };
    /** Queues events durably. */
    readonly inbox: {
      /**
       * Opens the inbox of a channel and account, and resumes the events that it holds. If the store
       * turns it away, Node gets a warning, and `accept` and `drain` reject with the reason.
       */
      open<TRaw, TDispatchResult = DispatchResult>(
        params: OpenInboxParams<TRaw, TDispatchResult>,
      ): Required<Inbox<TRaw>>;
    };
    /** Sends durable replies, and messages that answer nobody. */
    readonly outbound: {
      /** Registers a channel's sender, in place of an earlier one, and resumes the replies that are stored. */
      register(sender: OutboundSender): void;
      /**
       * Sends a message that answers nobody, now or at a set time. It resolves once the message is
       * stored. Any replica that has the account's sender then sends it.
       */
      send(message: OutboundMessage): Promise<SendResult>;
      /** Withdraws such a message, and frees its key. Gives `false` if there is none, or if it has begun to go out. */
      cancel(params: CancelSendParams): Promise<boolean>;
    };
    /** Keeps a plugin's small values across restarts. */
    readonly state: {
      /** Opens the values of one account. It does no I/O. */
      open(params: OpenStateParams): PluginState;
    };
    /** Admits strangers: each gets a one-time code, which the operator approves. */
    readonly pairing: Pairing;
  };
}

/**
 * Connects one chat platform. A host starts it with `runtime.start(plugin)`.
 *
 * ```ts
 * const pager: Plugin = {
 *   id: "pager",
 *   contractVersion: 1,
 *   start: (runtime) => client.listen((raw) => runtime.channel.turn.run({ channel: "pager", raw, adapter })),
 *   stop: () => client.close(),
 * };
 * ```
 */
export interface Plugin extends PluginManifest {
  /** Connects, and returns or resolves once messages are being taken. */
  start(runtime: PluginRuntime): unknown;
  /** Takes no more messages, and disconnects. It is awaited, and not called after a `start` that failed. */
  stop?(): unknown;
}

/** A plugin that has started. */
export interface RunningPlugin {
  /** Stops the plugin, once however often it is called. Do this before closing the runtime. */
  stop(): Promise<void>;
}

/** A runtime, as the host that created it holds it. */
export interface Runtime extends PluginRuntime {
  /** Tells whether the store works, and what waits in each open inbox. It answers within 2 seconds, and never rejects. */
  health(): Promise<Health>;
  /** Closes the open inboxes, commits what is queued and closes the store. Later turns fail with the code `closed`. */
  close(): Promise<void>;
  /**
   * Starts a plugin, with a runtime that it cannot close. One that needs a newer contract, or a
   * feature that this kernel lacks, is refused with `contract-too-new` before its `start` is called.
   */
  start(plugin: Plugin): Promise<RunningPlugin>;
}
