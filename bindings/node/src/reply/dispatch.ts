// Calls the hooks of one dispatch for the kernel's dispatcher.

import { type Answering, after, done } from "../bridge/answer.js";
import { encoder, quote } from "../bridge/encode.js";
import type { WireError } from "../bridge/operation.js";
import { type AgentContext, finalizeInboundContext } from "../context.js";
import { requireFunction } from "../error.js";
import type {
  ChannelDeliveryInfo,
  ChannelDeliveryResult,
  GatewayConfig,
  ReplyKind,
  ReplyPayload,
  SkipReason,
} from "../generated/types.js";
import { AgentRun, type HostDispatcher, type WirePrefix } from "./agent-run.js";
import { DeliveryHooks } from "./delivery.js";
import { Indicator } from "./indicator.js";
import { Payloads, type WireReply } from "./payloads.js";
import type {
  Agent,
  ChannelTurnDeliveryAdapter,
  ChannelTurnDispatcherOptions,
  ChannelTurnReplyOptions,
  ChannelTurnReplyPipelineOptions,
} from "./types.js";

/** Which try at which event a dispatch is for. */
export interface Attempt {
  readonly key?: string;
  readonly attempt: number;
}

/** Everything that one dispatch is made of. */
export interface DispatchParts {
  ctx: object;
  cfg: GatewayConfig;
  agent: Agent | undefined;
  /** A dispatcher that is not turnkit's. It runs the agent and dresses the replies itself. */
  hostDispatcher: HostDispatcher | undefined;
  delivery: ChannelTurnDeliveryAdapter;
  pipeline: ChannelTurnReplyPipelineOptions | undefined;
  options: ChannelTurnDispatcherOptions | undefined;
  replyOptions: ChannelTurnReplyOptions | undefined;
  /** The turn's `key`, if it has one, and its `attempt`. */
  attempt: Attempt;
  abortSignal(): AbortSignal;
  error(wire: WireError): unknown;
}

type Outgoing = [WireReply, ChannelDeliveryInfo];

const encodeDispatcherOptions = encoder("DispatcherOptions");
const encodeReplyOptions = encoder("ReplyOptions");
const encodeChunk = encoder("ChunkOptions");

export class Dispatch {
  readonly delivery: DeliveryHooks;
  readonly agentRun: AgentRun;
  readonly #parts: DispatchParts;
  readonly #ctx: AgentContext;
  readonly #payloads = new Payloads();
  readonly #indicator: Indicator;

  constructor(parts: DispatchParts) {
    const { pipeline, options, replyOptions } = parts;
    if (parts.agent != null) requireFunction("agent", parts.agent);
    this.#parts = parts;
    this.#ctx = finalizeInboundContext(parts.ctx);
    this.delivery = new DeliveryHooks(parts.delivery, (result) => this.agentRun.delivered(result));
    this.agentRun = new AgentRun(parts, this.#ctx, this.#payloads);
    const callbacks = options?.typingCallbacks ?? pipeline?.typingCallbacks;
    const fallback = replyOptions?.onReplyStart && { onReplyStart: () => replyOptions.onReplyStart?.() };
    this.#indicator = new Indicator(callbacks ? undefined : pipeline?.typing, [options, callbacks, fallback]);
  }

  /** The kernel's `ReplySetup`. */
  encodeSetup(): string {
    const { delivery, hostDispatcher, options, pipeline, replyOptions } = this.#parts;
    const chatType = this.#ctx.ChatType;
    return `{"chatType":${typeof chatType === "string" ? quote(chatType) : null},
      "dispatcherOptions":${encodeDispatcherOptions(options, "dispatcherOptions")},
      "replyOptions":${encodeReplyOptions(replyOptions, "replyOptions")},
      "chunk":${delivery.chunk == null ? null : encodeChunk(delivery.chunk, "delivery.chunk")},
      "typing":${this.#indicator.encode()},
      "configuredPrefix":${pipeline != null},
      "ownDispatcher":${hostDispatcher != null}}`;
  }

  /** Which optional hooks there are. */
  encodeHooks(): string {
    const { agent, delivery, hostDispatcher, options, pipeline } = this.#parts;
    return JSON.stringify({
      agent: (hostDispatcher ?? agent) != null,
      transformReplyPayload: (options?.transformReplyPayload ?? pipeline?.transformReplyPayload) != null,
      beforeDeliver: options?.beforeDeliver != null,
      preparePayload: delivery.preparePayload != null,
      durable: Boolean(delivery.durable),
      onDelivered: delivery.onDelivered != null,
    });
  }

  handle(name: string, argument: never): Answering {
    const { delivery, options, pipeline } = this.#parts;
    switch (name) {
      case "agent":
        return this.agentRun.run(...(argument as [WirePrefix, boolean]));
      case "nextReply":
        return this.agentRun.nextReply();
      case "prefixContext":
        return this.agentRun.encodePrefixContext();
      case "replyStarted":
        return this.agentRun.started;
      case "startTyping":
        return this.#indicator.start();
      case "stopTyping":
        return this.#indicator.stop();
      case "transformReplyPayload": {
        const owner = options?.transformReplyPayload ? options : pipeline;
        return this.#rewrite(argument, async (payload) => (await owner?.transformReplyPayload?.(payload)) ?? payload);
      }
      case "beforeDeliver":
        return this.#rewrite(argument, (payload, info) => options?.beforeDeliver?.(payload, info));
      case "preparePayload":
        return this.#rewrite(argument, async (payload, info) => {
          const prepared = await delivery.preparePayload?.(payload, info);
          // A hook that forgot to return must not lose the reply.
          return prepared === undefined ? payload : prepared;
        });
      case "onSkip": {
        const [reply, kind, reason] = argument as [WireReply, ReplyKind, SkipReason];
        return done(options?.onSkip?.(this.#payloads.get(reply), { kind, reason }));
      }
      case "onHeartbeatStrip":
        return done(options?.onHeartbeatStrip?.());
      case "deliver": {
        const [reply, info] = argument as Outgoing;
        return this.delivery.deliver(this.#payloads.get(reply), info);
      }
      case "durable": {
        const [reply, info] = argument as Outgoing;
        return this.delivery.durable(this.#payloads.get(reply), info, this.#ctx);
      }
      case "stored": {
        const [reply, info, result] = argument as [...Outgoing, ChannelDeliveryResult];
        return void this.delivery.stored(this.#payloads.get(reply), info, result);
      }
      case "onDelivered":
        return this.delivery.onDelivered();
      case "onError": {
        const [wire, info] = argument as [WireError, ChannelDeliveryInfo];
        const error = this.#parts.error(wire);
        this.agentRun.deliveryFailed(error);
        return done(delivery.onError?.(error, info));
      }
      default:
        throw new Error(`the kernel asked for the unknown hook ${name}`);
    }
  }

  #rewrite([reply, info]: Outgoing, hook: (payload: ReplyPayload, info: ChannelDeliveryInfo) => unknown): Answering {
    const rewritten = hook(this.#payloads.get(reply), info);
    return after(rewritten, (payload) => (payload ? this.#payloads.hold(payload as ReplyPayload) : undefined));
  }
}
