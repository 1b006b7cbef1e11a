import { test } from "node:test";
import type { Agent, ReplyPayload } from "turnkit/plugin-sdk/core";
import { facts, payload, replyConfig } from "./inputs.ts";
import { compare, type Kernel, newMessageId, newStorePath, ours, snapshot, storedSession, theirs } from "./kernels.ts";
import type { Random } from "./random.ts";

/** The part of a result that both kernels have. */
function shared(result: object): object {
  const { admission, dispatched, ctxPayload, routeSessionKey, dispatchResult } = result as Record<string, unknown>;
  return { admission, dispatched, ctxPayload, routeSessionKey, dispatchResult };
}

/** One random plugin's turn, with every call that the kernel makes to it noted. */
class Plugin {
  readonly calls: unknown[] = [];
  readonly storePath = newStorePath();
  readonly historyMap = new Map([["room", [{ sender: "Bo", body: "earlier" }]]]);
  readonly #kernel: Kernel;
  readonly #random: Random;
  readonly #facts: ReturnType<typeof facts>;
  readonly #metaTasks: Promise<unknown>[] = [];

  constructor(kernel: Kernel, random: Random) {
    this.#kernel = kernel;
    this.#random = random;
    this.#facts = facts(random, newMessageId());
    // Without a history of its own, turnkit's turn would get the pending entries.
    this.#facts.message.inboundHistory = [];
  }

  note(...call: unknown[]): void {
    this.calls.push(snapshot(call));
  }

  base() {
    const { channel, accountId, route, reply } = this.#facts;
    const { session, turn } = this.#kernel.channel;
    const recordFails = this.#random.chance(0.1);
    const recordInboundSession: typeof session.recordInboundSession = async (params) => {
      this.note("record", { ...params, storePath: params.storePath === this.storePath });
      if (recordFails) throw new Error("record failed");
      await session.recordInboundSession(params);
    };
    return {
      channel,
      accountId,
      recordInboundSession,
      routeSessionKey: route.routeSessionKey,
      storePath: this.storePath,
      ctxPayload: turn.buildContext(this.#facts),
      history: this.#random.maybe({ isGroup: true, historyKey: "room", historyMap: this.historyMap, limit: 5 }),
      record: {
        updateLastRoute: this.#random.maybe({ sessionKey: route.routeSessionKey, channel, to: reply.to }),
        onRecordError: () => {},
        trackSessionMetaTask: (task: Promise<unknown>) => this.#metaTasks.push(task),
      },
    };
  }

  prepared() {
    const fails = this.#random.chance(0.2);
    return {
      ...this.base(),
      observeOnlyDispatchResult: this.#random.maybe({ own: "observed" }),
      onPreDispatchFailure: (error: unknown) => this.note("onPreDispatchFailure", error),
      runDispatch: async () => {
        this.note("runDispatch");
        if (fails) throw new Error("dispatch failed");
        return { own: "sent" };
      },
    };
  }

  assembled() {
    const random = this.#random;
    const [blocks, finals] = [random.list(2, () => payload(random)), random.list(3, () => payload(random))];
    const [agentFails, selectsModel, failingDelivery] = [random.chance(0.1), random.chance(0.5), random.int(8)];
    let deliveries = 0;
    return {
      ...this.base(),
      cfg: replyConfig(random, this.#facts.channel),
      agentId: "main",
      dispatchReplyWithBufferedBlockDispatcher: this.#kernel.channel.reply.dispatchReplyWithBufferedBlockDispatcher,
      replyPipeline: random.maybe(
        {},
        { transformReplyPayload: (reply: ReplyPayload) => ({ ...reply, transformed: true }) },
      ),
      dispatcherOptions: random.maybe({ responsePrefix: "[own]" }),
      replyResolver: (async (ctx, options) => {
        this.note("agent", ctx.BodyForAgent);
        if (selectsModel)
          options.onModelSelected?.({ provider: "acme", model: "lab/big-20260101", thinkLevel: undefined });
        for (const block of blocks) await options.onBlockReply?.(block);
        if (agentFails) throw new Error("agent failed");
        return finals;
      }) satisfies Agent,
      delivery: {
        preparePayload: random.maybe((reply: ReplyPayload) => ({ ...reply, prepared: true })),
        deliver: async (reply: ReplyPayload, { kind }: { kind: string }) => {
          this.note("deliver", reply, kind);
          if (deliveries++ === failingDelivery) throw new Error("send failed");
          return { visibleReplySent: true };
        },
        onDelivered: (reply: ReplyPayload, { kind }: { kind: string }, result: unknown) =>
          this.note("onDelivered", reply, kind, result),
        onError: (error: unknown, { kind }: { kind: string }) => this.note("onError", error, kind),
      },
    };
  }

  async outcome(running: Promise<object>): Promise<object> {
    const result = await running.then(shared, (error: unknown) => ({ error }));
    await Promise.all(this.#metaTasks);
    const { routeSessionKey, dispatchSessionKey = routeSessionKey } = this.#facts.route;
    const sessions = [];
    for (const key of [routeSessionKey, dispatchSessionKey]) {
      sessions.push(await storedSession(this.#kernel, this.storePath, key ?? routeSessionKey));
    }
    return { result, calls: this.calls, sessions, history: this.historyMap.get("room") };
  }
}

test("run makes the same calls and gives the same result", () =>
  compare(200, (kernel, random) => {
    const plugin = new Plugin(kernel, random);
    const turn = random.chance(0.5) ? plugin.assembled() : plugin.prepared();
    const [ingests, starts] = [random.chance(0.95), random.chance(0.95)];
    const stop = random.pick({ kind: "drop", reason: "dup" }, { kind: "handled", reason: "menu" });
    const watch = { kind: "observeOnly", reason: "quiet" } as const;
    const preflight = random.maybe({}, { message: { rawBody: "early" } }, stop, { admission: stop }, watch);
    const admission = random.chance(0.2) ? random.pick(watch, { kind: "dispatch" }) : undefined;
    const running = kernel.channel.turn.run({
      channel: turn.channel,
      accountId: turn.accountId,
      raw: "raw",
      adapter: {
        ingest: (raw) => (ingests ? { id: "m1", rawText: raw } : null),
        classify: random.maybe(() => ({ kind: "reaction" as const, canStartAgentTurn: starts })),
        preflight: (input, eventClass) => {
          plugin.note("preflight", input, eventClass);
          return preflight;
        },
        resolveTurn: (input, eventClass, found) => {
          plugin.note("resolveTurn", input, eventClass, found);
          return { ...turn, admission };
        },
        // OpenClaw finalizes only the turns that it has resolved.
        onFinalize: (result) => (result.ctxPayload ? plugin.note("onFinalize", shared(result)) : undefined),
      },
    });
    return plugin.outcome(running);
  }));

test("runAssembled makes the same calls and gives the same result", () =>
  compare(200, (kernel, random) => {
    const plugin = new Plugin(kernel, random);
    return plugin.outcome(kernel.channel.turn.runAssembled(plugin.assembled()));
  }));

test("runPrepared makes the same calls and gives the same result", () =>
  compare(300, (kernel, random) => {
    const plugin = new Plugin(kernel, random);
    const admission = random.maybe({ kind: "observeOnly", reason: "quiet" });
    return plugin.outcome(kernel.channel.turn.runPrepared({ ...plugin.prepared(), admission }));
  }));

test("turnkit's kernel works with OpenClaw's own recorder and dispatcher", () => {
  const mixed = { ...theirs, channel: { ...theirs.channel, turn: ours.channel.turn } };
  const play = (kernel: Kernel, random: Random): Promise<object> => {
    const plugin = new Plugin(kernel, random);
    return plugin.outcome(kernel.channel.turn.runAssembled(plugin.assembled()));
  };
  return compare(100, play, mixed);
});
