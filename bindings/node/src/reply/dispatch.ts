// Calls the hooks of one dispatch for the kernel's dispatcher.

import { type Answering, after, compose, done, json } from "../bridge/answer.js";
import { encoder, isRecord, quote } from "../bridge/encode.js";
import { type AgentContext, finalizeInboundContext } from "../context.js";
import { requireFunction } from "../error.js";
import type {
  DeliverySetup,
  DispatchSetup,
  PipelineSetup,
  PreparePayload,
  ReplyHooks,
  ReplyMessage,
} from "../generated/protocol.js";
import type { ReplyPayload } from "../generated/types.js";
import { AgentRun } from "./agent-run.js";
import { DeliveryHooks } from "./delivery.js";
import { Indicator } from "./indicator.js";
import type { DispatchParts } from "./parts.js";
import { Payloads } from "./payloads.js";

const encodeDispatcherOptions = encoder("DispatcherOptions");
const encodeReplyOptions = encoder("ReplyOptions");
const encodeStream = encoder("StreamOptions");
const encodeChunk = encoder("ChunkOptions");

/** A delivery from before drafts may have a `stream` member for its own ends. */
function wantsDrafts({ stream, edit, durable }: DispatchParts["delivery"]): boolean {
  return edit == null ? Boolean(durable) && isRecord(stream) : Boolean(stream) && typeof stream !== "function";
}

export class Dispatch {
  readonly delivery: DeliveryHooks;
  readonly agentRun: AgentRun;
  readonly #parts: DispatchParts;
  readonly #ctx: AgentContext;
  readonly #payloads: Payloads;
  readonly #indicator: Indicator;

  constructor(parts: DispatchParts) {
    const { pipeline, options, replyOptions } = parts;
    if (parts.agent != null) requireFunction("agent", parts.agent);
    this.#parts = parts;
    this.#payloads = new Payloads(wantsDrafts(parts.delivery));
    this.#ctx = finalizeInboundContext(parts.ctx);
    this.delivery = new DeliveryHooks(parts.delivery, (result) => this.agentRun.delivered(result));
    this.agentRun = new AgentRun(parts, this.#ctx, this.#payloads);
    const callbacks = options?.typingCallbacks ?? pipeline?.typingCallbacks;
    const fallback = replyOptions?.onReplyStart && { onReplyStart: () => replyOptions.onReplyStart?.() };
    this.#indicator = new Indicator(callbacks ? undefined : pipeline?.typing, [options, callbacks, fallback]);
  }

  /** Gives the `DispatchSetup`. */
  encodeSetup(): string {
    const { delivery, hostDispatcher, options, pipeline, replyOptions } = this.#parts;
    const chatType = this.#ctx.ChatType;
    return compose<DispatchSetup>({
      hooks: this.#encodeHooks(),
      chatType: typeof chatType === "string" ? quote(chatType) : undefined,
      dispatcherOptions: encodeDispatcherOptions(options, "dispatcherOptions"),
      replyOptions: encodeReplyOptions(replyOptions, "replyOptions"),
      delivery: compose<DeliverySetup>({
        chunk: delivery.chunk == null ? undefined : encodeChunk(delivery.chunk, "delivery.chunk"),
        stream: wantsDrafts(delivery) ? encodeStream(delivery.stream, "delivery.stream") : undefined,
      }),
      replyPipeline: compose<PipelineSetup>({ typing: this.#indicator.encode() }),
      configuredPrefix: `${pipeline != null}`,
      ownDispatcher: `${hostDispatcher != null}`,
    });
  }

  #encodeHooks(): string {
    const { agent, delivery, hostDispatcher, options, pipeline } = this.#parts;
    return json<ReplyHooks>({
      agent: (hostDispatcher ?? agent) != null,
      transformReplyPayload: (options?.transformReplyPayload ?? pipeline?.transformReplyPayload) != null,
      beforeDeliver: options?.beforeDeliver != null,
      preparePayload: delivery.preparePayload != null,
      durable: Boolean(delivery.durable),
      onDelivered: delivery.onDelivered != null,
      edit: typeof delivery.edit === "function",
      remove: typeof delivery.remove === "function",
    });
  }

  handle(message: ReplyMessage): Answering {
    const { delivery, options, pipeline } = this.#parts;
    switch (message.name) {
      case "runAgent":
        return this.agentRun.run(message);
      case "makeRoom":
        return void this.agentRun.makeRoom(message.count);
      case "nextReply":
        return this.agentRun.nextReply();
      case "awaitPartial":
        this.#payloads.clearDrafts();
        return this.agentRun.soFar.newerThan(message.newerThan);
      case "readRemembered":
        return this.agentRun.memory.remembered;
      case "readPrefixContext":
        return this.agentRun.encodePrefixContext();
      case "awaitReplyStart":
        return this.agentRun.started;
      case "startTyping":
        return this.#indicator.start();
      case "stopTyping":
        return this.#indicator.stop();
      case "transformReplyPayload": {
        const owner = options?.transformReplyPayload ? options : pipeline;
        return this.#rewrite(
          message,
          async (payload) => (await owner?.transformReplyPayload?.(payload, message.info)) ?? payload,
        );
      }
      case "beforeDeliver":
        return this.#rewrite(message, (payload) => options?.beforeDeliver?.(payload, message.info));
      case "preparePayload":
        return this.#rewrite(message, async (payload) => {
          const prepared = await delivery.preparePayload?.(payload, message.info);
          // A hook that forgot to return must not lose the reply.
          return prepared === undefined ? payload : prepared;
        });
      case "onSkip": {
        const { reply, kind, reason } = message;
        return done(options?.onSkip?.(this.#payloads.get(reply), { kind, reason }));
      }
      case "onHeartbeatStrip":
        return done(options?.onHeartbeatStrip?.());
      case "deliver":
        return this.delivery.deliver(this.#payloads.get(message.reply), message.info);
      case "editDraft":
        return done(delivery.edit?.(message.messageId, this.#payloads.get(message.reply), message.info));
      case "removeDraft":
        return done(delivery.remove?.(message.messageId, message.info));
      case "askDurable":
        return this.delivery.durable(this.#payloads.get(message.reply), message.info, this.#ctx);
      case "noteStored":
        return void this.delivery.stored(this.#payloads.get(message.reply), message.info, message.result);
      case "onDelivered":
        return this.delivery.onDelivered();
      case "onError": {
        const error = this.#parts.error(message.error);
        if (!message.info.draft) this.agentRun.deliveryFailed(error);
        return done(delivery.onError?.(error, message.info));
      }
      default:
        return message satisfies never;
    }
  }

  #rewrite({ reply, info }: Omit<PreparePayload, "name">, hook: (payload: ReplyPayload) => unknown): Answering {
    const rewritten = hook(this.#payloads.get(reply));
    return after(rewritten, (payload) =>
      payload ? this.#payloads.hold(payload as ReplyPayload, info.draft) : undefined,
    );
  }
}
