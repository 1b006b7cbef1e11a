// For each entry point, a valid argument and a call that gives plain data about what came of it.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as core from "turnkit/plugin-sdk/core";
import * as testing from "turnkit/testing";
import { openClawEntryPoints } from "./openclaw-entry-points.mjs";
import { echo, nextTick, wholeFacts } from "./support.mjs";
import {
  adapter,
  built,
  cfg,
  ctx,
  facts,
  hook,
  of,
  overlay,
  payload,
  signal,
  summary,
  turn,
} from "./valid-arguments.mjs";

const callbacks = () => ({ deliver: hook, onRecordError: hook, onDispatchError: hook });
const copyOf = ({ channel: { session, reply, routing } }) => ({
  channel: { session: { ...session }, reply: { ...reply }, routing: { ...routing } },
});

const run = (runtime) => ({
  valid: () => ({
    call: { channel: "irc", log: hook, abortSignal: signal() },
    hooks: { classify: hook, onAdmitted: hook },
    input: { id: "m1", rawText: "hi" },
    preflight: { message: { preview: "p" } },
    payload: payload(),
    model: { provider: "p", model: "m" },
    result: { messageIds: ["p"], threadId: "t", receipt: {} },
    turn: {
      facts: { ...facts(), extra: {} },
      cfg: { messages: { responsePrefix: "{model}" }, channels: { irc: {} } },
      history: { historyKey: "k", historyMap: new Map(), limit: 5 },
      recordInboundSession: hook,
      replyPipeline: { typing: { start: hook, stop: hook, keepaliveIntervalMs: 5 }, transformReplyPayload: hook },
      replyOptions: { abortSignal: signal(), onModelSelected: hook },
      dispatcherOptions: { onIdle: hook, responsePrefixContextProvider: hook },
    },
    delivery: { chunk: { limit: 3 }, preparePayload: (it) => it, onDelivered: hook, onError: hook },
  }),
  async call(parts) {
    let finalized = 0;
    const sent = [];
    const deliver = ({ text }, { target }) => sent.push([text, target?.threadId]) && parts.result;
    const replyResolver = async ({ BodyForAgent }, options) => {
      options.onModelSelected(parts.model);
      await Promise.all([options.onReplyStart(), options.onBlockReply({ text: BodyForAgent })]);
      await options.onToolResult(parts.payload);
      return parts.payload;
    };
    const hooks = {
      ingest: () => parts.input,
      preflight: () => parts.preflight,
      resolveTurn: () => overlay({ replyResolver, delivery: overlay({ deliver }, parts.delivery) }, parts.turn),
      onFinalize: () => finalized++,
    };
    const params = overlay({ adapter: overlay(hooks, parts.hooks) }, parts.call);
    const result = await runtime.channel.turn.run(params).finally(() => assert.equal(finalized, 1));
    return [...summary(result), sent];
  },
});

/** An agent that streams in both ways. It waits for a draft after each, so that `edit` and `remove` are reached. */
const streams = (parts) => async (_, options) => {
  options.onPartialReply(parts.partial);
  await nextTick();
  await options.onBlockReply({ text: "block" });
  const deltas = parts.deltas.values();
  const next = () => nextTick().then(() => deltas.next());
  return { [Symbol.asyncIterator]: () => overlay({ next }, parts.iterator) };
};

const streaming = (runtime) => ({
  valid: () => ({
    partial: { text: "a", isReasoning: false },
    deltas: ["b", "c"],
    iterator: { return: hook },
    result: { messageIds: ["p"] },
    delivery: { stream: { minIntervalMs: 0 }, edit: hook, remove: hook, chunk: { limit: 9, captionLimit: 5 } },
    replyOptions: { onPartialReply: hook },
  }),
  async call(parts) {
    const delivery = overlay({ deliver: () => parts.result }, parts.delivery);
    const turn = { ...built(), delivery, replyOptions: parts.replyOptions, replyResolver: streams(parts) };
    return summary(await runtime.channel.turn.runAssembled(turn));
  },
});

let events = 0;

/** An event whose agent and sender each fail once, with the errors that ask for a wait. */
const troubled = () => ({
  isSlow: true,
  valid: () => ({
    runtime: { onProblem: hook },
    inbox: { maxOutageMs: 50, maxPendingPerLane: 1, failureReply: "sorry" },
    retryLater: { message: "busy", options: { afterMs: 1, cause: 1 } },
    sendError: { message: "busy", options: { retryAfterMs: 1, scope: "account" } },
  }),
  async call(parts) {
    const failures = [
      new core.RetryLater(parts.retryLater.message, parts.retryLater.options),
      new core.SendError(parts.sendError.message, parts.sendError.options),
    ];
    const failOnce = (index) => () => {
      const failure = failures[index];
      failures[index] = undefined;
      if (failure) throw failure;
      return "hi";
    };
    const own = testing.createTestRuntime(overlay({ agent: failOnce(0) }, parts.runtime));
    try {
      const retries = { channel: "irc", maxAttempts: 1, retryDelayMs: 0 };
      own.channel.outbound.register({ ...retries, send: failOnce(1) });
      const resolveTurn = () => ({ facts: facts(), delivery: { deliver: hook, durable: {} } });
      const inbox = own.channel.inbox.open(
        overlay({ ...retries, adapter: { ...adapter(), resolveTurn } }, parts.inbox),
      );
      await inbox.accept({ key: "k", lane: "a", raw: 1 });
      // An odd value may be a wait that is valid, and very long.
      await Promise.race([inbox.drain(), sleep(500, undefined, { ref: false })]);
      return (await own.health()).store;
    } finally {
      await own.close();
    }
  },
});

/** One event, from `accept` to the sender. Whatever goes wrong on the way, the inbox must drain. */
const durably = (runtime) => ({
  isSlow: true,
  valid: () => ({
    inbox: {
      adapter: { onFinalize: hook },
      concurrency: 2,
      maxAgeMs: 9,
      debounce: { by: hook, merge: hook, maxMs: 5 },
      log: hook,
    },
    event: { lane: "a", raw: { text: "hi" }, interrupt: false },
    payload: payload(),
    delivery: { durable: { to: "a", threadId: 1 }, onDelivered: hook, stream: { minIntervalMs: 0 } },
    sender: { accountId: "default", reconcile: hook, edit: hook, remove: hook, idempotent: true, maxAgeMs: 60_000 },
    receipt: { platformMessageIds: ["p"], parts: [{ platformMessageId: "p", kind: "text", index: 0 }] },
    close: { graceMs: 0 },
  }),
  async call(parts) {
    const [channel, sent] = [`channel${events++}`, []];
    const retries = { channel, maxAttempts: 1, retryDelayMs: 0 };
    const send = ({ text }) => sent.push(text) && parts.receipt;
    runtime.channel.outbound.register(overlay({ ...retries, send }, parts.sender));
    const resolveTurn = () => ({
      facts: facts(),
      async replyResolver(_, { onPartialReply }) {
        onPartialReply({ text: "a" });
        await sleep(5);
        return parts.payload;
      },
      delivery: overlay({ deliver: hook }, parts.delivery),
    });
    const options = overlay(retries, parts.inbox);
    const more = {
      adapter: overlay({ ...adapter(), resolveTurn }, parts.inbox.adapter),
      debounce: overlay({ ms: 0 }, parts.inbox.debounce),
    };
    const inbox = runtime.channel.inbox.open(overlay(options, more));
    try {
      await inbox.accept(overlay({ key: "k" }, parts.event));
      await inbox.drain();
      const { state } = await inbox.outcome("k");
      assert.ok(["done", "failed", "interrupted"].includes(state), state);
      await inbox.close(parts.close);
      return [state, sent.length > 0];
    } finally {
      await inbox.close();
    }
  },
});

const conformance = () => ({
  isSlow: true,
  valid: () => ({
    channel: "irc",
    adapter,
    allowPreview: true,
    cannotRemove: true,
    events: [{ raw: 1, replyTo: "a", fromSelf: false }],
  }),
  call: testing.checkConformance,
});

/** The entry points of `runtime` and of the three import paths, by name. */
export function entryPoints(runtime) {
  const { turn: turns, session, routing, reply, inbox, outbound, state, pairing } = runtime.channel;
  const pin = () => ({ ownerRecipient: "a", senderRecipient: "b", onSkip: hook });
  const assembled = () => ({ ...built(), delivery: { deliver: hook }, replyResolver: payload });
  return {
    run: run(runtime),
    durably: durably(runtime),
    streaming: streaming(runtime),
    troubled: troubled(),
    checkConformance: conformance(),
    ...openClawEntryPoints(runtime),
    buildContext: of(
      turns.buildContext,
      () =>
        wholeFacts({
          ...facts(),
          message: { rawBody: "hi", inboundHistory: [{ sender: "a", body: "b" }] },
          access: { commands: { authorizers: [{ configured: true, allowed: true }] } },
          media: [{ path: "/a" }],
          supplemental: { untrustedContext: [{ label: "l", payload: 1 }] },
          extra: { Body: "b", MediaTypes: ["t"], InboundHistory: [{ body: "b" }] },
        }),
      Object.entries,
    ),
    runAssembled: of(turns.runAssembled, assembled, summary),
    runPrepared: of(
      turns.runPrepared,
      () => ({ ...built(), runDispatch: hook, onPreDispatchFailure: hook, record: { onRecordError: hook } }),
      summary,
    ),
    observed: of(
      turns.runPrepared,
      () => ({
        ...built(),
        runDispatch: hook,
        admission: { kind: "observeOnly", reason: "r" },
        observeOnlyDispatchResult: 1,
      }),
      summary,
    ),
    runResolved: of(
      turns.runResolved,
      () => ({ channel: "irc", raw: 1, input: { id: "m1", rawText: "hi" }, resolveTurn: turn }),
      summary,
    ),
    runInboundReplyTurn: of(
      core.runInboundReplyTurn,
      () => ({
        channel: "irc",
        adapter: { ...adapter(), resolveTurn: () => ({ ...turn(), recordInboundSession: hook, replyResolver: echo }) },
      }),
      summary,
    ),
    recordInboundSession: of(session.recordInboundSession, () => ({
      sessionKey: "k",
      ctx: ctx(),
      updateLastRoute: { sessionKey: "k", channel: "irc", to: "a", threadId: 1, mainDmOwnerPin: pin() },
      onRecordError: hook,
      trackSessionMetaTask: hook,
    })),
    readSession: of(session.readSession, () => ({ sessionKey: "k", storePath: "set" })),
    transcript: of(
      async (it) => [await session.reset(it), await session.readTranscript(it)],
      () => ({ sessionKey: "k", storePath: "set", limit: 1 }),
    ),
    remembering: of(
      async ({ transcript, ctxPayload, options, data, key }) => {
        const agent = async (_, { readTranscript, remember }) => {
          remember(data);
          return `${(await readTranscript(options)).length}`;
        };
        const own = core.createPluginRuntime({ store: ":memory:", transcript, agent });
        try {
          const turn = { channel: "irc", routeSessionKey: "k", ctxPayload, delivery: { deliver: hook } };
          await own.channel.turn.runAssembled(turn);
          return await own.channel.inbox.open({ channel: "irc", adapter: adapter() }).retract(key);
        } finally {
          await own.close();
        }
      },
      () => ({
        transcript: { retentionMs: 9, maxTurns: 1 },
        ctxPayload: { Body: "hi", MediaPaths: ["/a"], InboundHistory: [{ sender: "a", body: "b" }] },
        options: { limit: 1 },
        data: ["a"],
        key: "k",
      }),
    ),
    resolveAgentRoute: of(routing.resolveAgentRoute, () => ({
      cfg: cfg(),
      channel: "irc",
      peer: { kind: "group", id: "1" },
    })),
    dispatchReply: of(reply.dispatchReplyWithBufferedBlockDispatcher, () => ({
      ctx: ctx(),
      dispatcherOptions: { deliver: hook, responsePrefix: "p", beforeDeliver: (it) => it },
      replyOptions: { abortSignal: signal() },
      replyResolver: payload,
    })),
    finalizeInboundContext: of((it) => reply.finalizeInboundContext({ ...it }), ctx, Object.entries),
    open: of(
      async (it) => inbox.open(it).close(),
      () => ({ channel: "odd", adapter: adapter(), maxPendingPerLane: 1, maxOutageMs: 1, failureReply: "sorry" }),
    ),
    register: of(outbound.register, () => ({
      channel: "odd",
      send: hook,
      edit: hook,
      remove: hook,
      idempotent: true,
      maxAgeMs: 1,
      chunk: { limit: 9 },
    })),
    send: of(
      async (it) => [await outbound.send(it), await outbound.cancel(it)],
      () => ({
        channel: "unheard",
        accountId: "a",
        target: { to: "b", threadId: 1, replyToId: "c" },
        payload: { text: "hi" },
        key: "k",
        at: 4e12,
        sessionKey: "s",
      }),
    ),
    state: of(
      async ({ owner, key, value, options }) => {
        const values = state.open(owner);
        await values.set(key, value, options);
        return [await values.get(key), await values.delete(key)];
      },
      () => ({ owner: { channel: "irc", accountId: "a" }, key: "k", value: [1], options: { ttlMs: 60_000 } }),
    ),
    pairing: of(
      async (it) => {
        pairing.buildPairingReply(it);
        await pairing.listRequests(it);
        const { code } = await pairing.upsertPairingRequest(it);
        await Promise.all([pairing.approve({ ...it, code }), pairing.readAllowFromStore(it)]);
        return (await pairing.removeAllowFromStoreEntry(it)).changed;
      },
      () => ({ channel: "irc", id: "a", aliases: ["b"], meta: { name: "A" }, entry: "b", idLine: "a", code: "C" }),
    ),
    start: of(
      async (it) => (await runtime.start(it)).stop(),
      () => ({ id: "p", contractVersion: 1, features: ["turns"], start: hook, stop: hook }),
    ),
    recordAndDispatch: of(core.recordInboundSessionAndDispatchReply, () => ({
      ...built(),
      ...callbacks(),
      agentId: "main",
      recordInboundSession: hook,
      dispatchReplyWithBufferedBlockDispatcher: reply.dispatchReplyWithBufferedBlockDispatcher,
    })),
    dispatchWithBase: of(core.dispatchInboundReplyWithBase, () => ({
      ...built(),
      ...callbacks(),
      route: { agentId: "main", sessionKey: "k" },
      core: copyOf(runtime),
    })),
    dispatchDirectDm: of(
      core.dispatchInboundDirectDmWithRuntime,
      () => ({
        ...callbacks(),
        ...{ runtime: copyOf(runtime), channel: "irc", channelLabel: "IRC", peer: { kind: "direct", id: "a" } },
        ...{ senderId: "a", conversationLabel: "A", rawBody: "hi", timestamp: 1, extraContext: { own: 1 } },
      }),
      ({ route, ctxPayload }) => [route.sessionKey, ctxPayload.BodyForAgent],
    ),
    chunkText: of(
      (it) => core.chunkText(it.text, it.options),
      () => ({ text: "a b", options: { limit: 1, unit: "bytes" } }),
    ),
    createPluginRuntime: of(
      (it) => core.createPluginRuntime(it).close(),
      () => ({
        store: ":memory:",
        agent: hook,
        onProblem: hook,
        allowBots: true,
        contextVisibility: "all",
        cfg: cfg(),
      }),
    ),
    createTestRuntime: of(
      (it) => testing.createTestRuntime(it).close(),
      () => ({ agent: hook, allowBots: true }),
    ),
    testKit: of(
      async ({ step, room, sender, options, text, failure }) => {
        const delivery = testing.recordingDelivery();
        delivery.failNext(failure);
        const adapter = testing.textAdapter(testing.groupFacts(room, sender, options), delivery);
        const resolveTurn = () => ({ ...adapter.resolveTurn(), replyResolver: testing.scriptedAgent(step) });
        await turns.run({ channel: "irc", raw: text, adapter: { ...adapter, resolveTurn } });
        return delivery.texts;
      },
      () => ({ step: ["a", "b"], room: "r", sender: "s", options: { mentioned: true }, text: "hi", failure: 1 }),
    ),
  };
}
