// Runs the agent, or a host's own dispatcher in its place, and queues what it says.

import { type Answer, unawaited } from "../bridge/answer.js";
import { encoder } from "../bridge/encode.js";
import { callNative, native } from "../bridge/native.js";
import type { AgentContext } from "../context.js";
import type { RunAgent } from "../generated/protocol.js";
import type { ModelSelection, ReplyKind, ReplyPayload, ResponsePrefixContext } from "../generated/types.js";
import { AgentMemory } from "../transcript.js";
import { AnswerSoFar, isStream } from "./answer-so-far.js";
import { resultOfPieces } from "./delivery.js";
import type { Attempt, DispatchParts } from "./parts.js";
import { Payloads } from "./payloads.js";
import { ReplyQueue } from "./queue.js";
import type { DispatchReplyParams, RuntimeAgentOptions } from "./types.js";

interface Queued {
  kind: ReplyKind;
  payload: ReplyPayload;
  json: string;
  /** Tells a host's dispatcher how the delivery went. */
  settle?: (outcome: Outcome) => void;
}

/** What became of the pieces of one reply. */
interface Outcome {
  results: unknown[];
  failures: unknown[];
}

const encodePrefixContext = encoder("ResponsePrefixContext", { lenient: true });
const encodeSelection = encoder("ModelSelection");

export class AgentRun {
  /** Resolves when the agent begins to answer. */
  readonly started: Promise<undefined>;
  /** What a host's own dispatcher returned. */
  hostResult: unknown;
  readonly soFar = new AnswerSoFar();
  readonly memory: AgentMemory;
  readonly #parts: DispatchParts;
  readonly #ctx: AgentContext;
  readonly #payloads: Payloads;
  readonly #queue = new ReplyQueue<Queued>();
  #start!: (value: undefined) => void;
  #prefixContext: ResponsePrefixContext = {};
  #current: Queued | undefined;
  #outcome: Outcome = { results: [], failures: [] };
  #isDrained = false;
  #onDrained: (() => void) | undefined;

  constructor(parts: DispatchParts, ctx: AgentContext, payloads: Payloads) {
    this.#parts = parts;
    this.#ctx = ctx;
    this.#payloads = payloads;
    this.memory = new AgentMemory(parts.kernel, ctx);
    this.started = new Promise((start) => {
      this.#start = start;
    });
  }

  /** Gives the final replies. */
  async run({ prefix, prefixContext, muted }: RunAgent): Promise<Answer> {
    const { agent, cfg, hostDispatcher } = this.#parts;
    this.#prefixContext = prefixContext;
    let returned: unknown;
    try {
      if (hostDispatcher) this.hostResult = await hostDispatcher(this.#hostParams(prefix, muted));
      else returned = await agent?.(this.#ctx, this.#agentOptions(muted), cfg);
      if (isStream(returned)) returned = await this.soFar.follow(returned, (text) => this.#partial({ text }, muted));
    } finally {
      this.#queue.close();
    }
    // The finals get their handles only once the queue's are released.
    if (!this.#isDrained) {
      await new Promise<void>((resume) => {
        this.#onDrained = resume;
      });
    }
    const finals = (Array.isArray(returned) ? returned : [returned]).filter((it) => it != null);
    return `[${finals.map((it) => this.#payloads.hold(typeof it === "string" ? { text: it } : it))}]`;
  }

  makeRoom(count: number): void {
    this.#queue.makeRoom(count);
  }

  /** The kernel asks for the next reply only when it is done with the last. */
  async nextReply(): Promise<Answer> {
    this.#current?.settle?.(this.#outcome);
    this.#outcome = { results: [], failures: [] };
    this.#payloads.clear();
    const next = await this.#queue.next();
    this.#current = next;
    if (next) return this.#payloads.holdQueued(next.kind, next.payload, next.json);
    this.#isDrained = true;
    this.#onDrained?.();
    return undefined;
  }

  delivered(result: unknown): void {
    this.#outcome.results.push(result);
  }

  deliveryFailed(error: unknown): void {
    this.#outcome.failures.push(error);
  }

  /** After an abort, nobody may be left waiting for a delivery. */
  end(): void {
    this.soFar.end();
    for (const left of [this.#current, ...this.#queue.abandon()]) left?.settle?.({ results: [], failures: [] });
  }

  encodePrefixContext(): string {
    return encodePrefixContext(
      unawaited(this.#parts.options?.responsePrefixContextProvider?.()) ?? this.#prefixContext,
    );
  }

  #push(kind: ReplyKind, payload: ReplyPayload, settle?: Queued["settle"]): Promise<void> {
    const json = Payloads.describe(payload);
    this.soFar.countReply();
    return this.#queue.push({ kind, payload, json, settle });
  }

  #partial(payload: ReplyPayload, muted: boolean): unknown {
    // A plugin's own callback may take anything.
    const text = typeof payload === "string" ? payload : payload?.text;
    if (typeof text === "string" && payload.isReasoning !== true) this.soFar.replace(text);
    return muted ? undefined : unawaited(this.#parts.replyOptions?.onPartialReply?.(payload));
  }

  #selectModel(selection: ModelSelection): void {
    const [context, chosen] = [encodePrefixContext(this.#prefixContext), encodeSelection(selection, "onModelSelected")];
    this.#prefixContext = JSON.parse(callNative(() => native.selectModel(context, chosen)));
    unawaited(this.#parts.replyOptions?.onModelSelected?.(selection));
  }

  async #replyStarted(): Promise<void> {
    this.#start(undefined);
    await this.started;
  }

  /** A plugin's own callbacks may show something, as a streamed draft does. A muted agent gets none. */
  #replyOptions(muted: boolean): AgentMemory["options"] & Attempt {
    const all = { ...this.#parts.attempt, ...this.memory.options, ...this.#parts.replyOptions };
    if (!muted) return all;
    return Object.fromEntries(
      Object.entries(all).filter(([key, value]) => !/^on[A-Z]/.test(key) || typeof value !== "function"),
    ) as typeof all;
  }

  #agentOptions(muted: boolean): RuntimeAgentOptions {
    const { abortSignal, replyOptions } = this.#parts;
    return {
      ...this.#replyOptions(muted),
      onBlockReply: (payload) => this.#push("block", payload),
      onToolResult: (payload) => this.#push("tool", payload),
      onPartialReply: (payload) => this.#partial(payload, muted),
      onReplyStart: () => this.#replyStarted(),
      onModelSelected: (selection) => this.#selectModel(selection),
      sourceReplyDeliveryMode: replyOptions?.sourceReplyDeliveryMode ?? "automatic",
      get abortSignal() {
        return abortSignal();
      },
    };
  }

  #hostParams(prefix: string | undefined, muted: boolean): DispatchReplyParams {
    const { abortSignal, agent, cfg, delivery, options, pipeline } = this.#parts;
    // The kernel runs the indicator, so that it stops on every path.
    const { onReplyStart, onIdle, onCleanup, typingCallbacks, ...forwarded } = options ?? {};
    const reported = new Set<unknown>();
    return {
      ctx: this.#ctx,
      cfg,
      replyResolver: agent,
      replyOptions: {
        ...this.#replyOptions(muted),
        abortSignal: abortSignal(),
        onModelSelected: (selection) => this.#selectModel(selection),
      },
      dispatcherOptions: {
        transformReplyPayload: pipeline?.transformReplyPayload,
        responsePrefixContextProvider: () => this.#prefixContext,
        ...forwarded,
        responsePrefix: prefix,
        typingCallbacks: { onReplyStart: () => this.#replyStarted() },
        deliver: async (payload, info) => {
          if (this.#queue.isClosed) return undefined;
          const kind = info?.kind === "tool" || info?.kind === "block" ? info.kind : "final";
          const { results, failures } = await new Promise<Outcome>((settle) => void this.#push(kind, payload, settle));
          if (failures.length === 0) return resultOfPieces(results);
          // Thrown so that the host counts it. The kernel has called `onError` already.
          reported.add(failures[0]);
          throw failures[0];
        },
        onError: (error, info) => (muted || reported.delete(error) ? undefined : delivery.onError?.(error, info)),
      },
    };
  }
}
