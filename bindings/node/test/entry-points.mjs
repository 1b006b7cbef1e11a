// For each entry point, a valid argument and a call that gives plain data about what came of it.
import assert from "node:assert/strict";
import * as core from "turnkit/plugin-sdk/core";
import * as testing from "turnkit/testing";
import { echo, wholeFacts } from "./support.mjs";

const hook = () => {};
const signal = () => new AbortController().signal;
const overlay = (base, fields) => Object.create(base, Object.getOwnPropertyDescriptors(fields));
const payload = () => ({ text: "a b", mediaUrls: ["/a"], channelData: { a: 1 }, presentation: { blocks: [1] } });
const ctx = () => ({ Body: "b", From: "irc:group:1", ChatType: "group", MediaPaths: ["/a"], InboundHistory: [{}] });
const facts = () => ({ sender: { id: "a" }, conversation: { kind: "direct", id: "a" } });
const turn = () => ({ facts: facts(), delivery: { deliver: hook } });
const adapter = () => ({ ingest: () => ({ id: "m1", rawText: "hi" }), resolveTurn: turn });
const cfg = () => ({ bindings: [{ agentId: "a", match: { channel: "irc", roles: ["r"] } }], session: {} });
const built = () => ({ channel: "irc", routeSessionKey: "k", ctxPayload: ctx() });
const callbacks = () => ({ deliver: hook, onRecordError: hook, onDispatchError: hook });
const host = ({ channel: { session, reply, routing } }) => ({
  channel: { session: { ...session }, reply: { ...reply }, routing: { ...routing } },
});
const summary = (result) => [result.admission.kind, result.dispatched, result.routeSessionKey];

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

let events = 0;

/** One event, from `accept` to the sender. Whatever goes wrong on the way, the inbox must drain. */
const durably = (runtime) => ({
  isSlow: true,
  valid: () => ({
    inbox: {
      adapter: { onFinalize: hook },
      concurrency: 2,
      maxAgeMs: 9,
      debounce: { by: hook, merge: hook },
      log: hook,
    },
    event: { lane: "a", raw: { text: "hi" }, interrupt: false },
    payload: payload(),
    delivery: { durable: { to: "a", threadId: 1 }, onDelivered: hook },
    sender: { accountId: "default", reconcile: hook },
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
      replyResolver: () => parts.payload,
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
      return [state, sent];
    } finally {
      await inbox.close();
    }
  },
});

const conformance = () => ({
  isSlow: true,
  valid: () => ({ channel: "irc", adapter, allowPreview: true, events: [{ raw: 1, replyTo: "a", fromSelf: false }] }),
  call: testing.checkConformance,
});

/** The entry points of `runtime` and of both modules, by name. */
export function entryPoints(runtime) {
  const { turn: turns, session, routing, reply, inbox, outbound, state, pairing } = runtime.channel;
  const pin = () => ({ ownerRecipient: "a", senderRecipient: "b", onSkip: hook });
  const of = (call, valid, show = (it) => it) => ({ valid, call: async (it) => show(await call(it)) });
  const assembled = () => ({ ...built(), delivery: { deliver: hook }, replyResolver: payload });
  return {
    run: run(runtime),
    durably: durably(runtime),
    checkConformance: conformance(),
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
      () => ({ channel: "odd", adapter: adapter() }),
    ),
    register: of(outbound.register, () => ({ channel: "odd", send: hook })),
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
      core: host(runtime),
    })),
    dispatchDirectDm: of(
      core.dispatchInboundDirectDmWithRuntime,
      () => ({
        ...callbacks(),
        ...{ runtime: host(runtime), channel: "irc", channelLabel: "IRC", peer: { kind: "direct", id: "a" } },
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
      () => ({ store: ":memory:", agent: hook, allowBots: true, contextVisibility: "all", cfg: cfg() }),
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
