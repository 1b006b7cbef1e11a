// Puts each odd value in each place of a valid call. Any error is fine; a crash, a hang, an unhandled
// rejection or a fault in turnkit itself is not.
import assert from "node:assert/strict";
import test from "node:test";
import { chunkText, createPluginRuntime } from "turnkit/plugin-sdk/core";
import { openRuntime, wholeFacts } from "./support.mjs";

const boom = () => {
  throw new Error("boom");
};
const revoked = Proxy.revocable({}, {});
revoked.revoke();
const loop = [];
loop.push(loop);

const GETTER_THROWS = Symbol("a getter that throws");
const ODD = [
  ...[undefined, null, true, -1, 1.5, 1e300, Number.NaN, 1n, "", "\ud800\0", Symbol("s"), {}, loop, GETTER_THROWS],
  ...[boom, () => Promise.reject(new Error("boom")), revoked.proxy, new Proxy({}, { get: boom, ownKeys: boom })],
];

function* places(value, path = []) {
  yield path;
  if (typeof value !== "object" || value === null || value instanceof Map || value instanceof AbortSignal) return;
  for (const key of Object.keys(value)) yield* places(value[key], [...path, key]);
}

function replaced(value, [key, ...rest], odd) {
  if (key === undefined) return odd;
  const copy = Array.isArray(value) ? [...value] : { ...value };
  if (rest.length === 0 && odd === GETTER_THROWS)
    return Object.defineProperty(copy, key, { get: boom, enumerable: true });
  return Object.assign(copy, { [key]: replaced(value[key], rest, odd) });
}

async function tryEverywhere(valid, call) {
  await call(valid());
  for (const path of places(valid())) {
    for (const [index, odd] of ODD.entries()) {
      const place = `odd value ${index} at ${path.join(".")}`;
      await (async () => call(replaced(valid(), path, odd), place))().catch((error) => {
        if (error instanceof assert.AssertionError) throw error;
        assert.notEqual(error?.code, "internal", place);
      });
    }
  }
}

const hook = () => {};
const payload = () => ({ text: "a b", mediaUrls: ["/a"], channelData: { a: 1 }, presentation: { blocks: [1] } });
const facts = () =>
  wholeFacts({
    message: { rawBody: "hi", inboundHistory: [{ sender: "a", body: "b" }] },
    access: { commands: { authorizers: [{ configured: true, allowed: true }] } },
    media: [{ path: "/a" }],
    supplemental: { untrustedContext: [{ label: "l", payload: 1 }] },
    extra: { Body: "b", MediaTypes: ["t"], InboundHistory: [{ body: "b" }] },
  });

test("run settles with a result, finalized once, whatever a turn holds", async (t) => {
  const { run } = openRuntime(t).channel.turn;
  const valid = () => ({
    call: { channel: "irc", log: hook, abortSignal: new AbortController().signal },
    input: { id: "m1", rawText: "hi" },
    preflight: { message: { preview: "p" } },
    payload: payload(),
    result: { messageIds: ["p"], threadId: "t", receipt: {} },
    turn: {
      facts: { sender: {}, conversation: { kind: "direct", id: "a" }, extra: {} },
      cfg: { messages: { responsePrefix: "{model}" }, channels: { irc: {} } },
      history: { historyKey: "k", historyMap: new Map(), limit: 5 },
      recordInboundSession: hook,
      replyPipeline: { typing: { start: hook, stop: hook, keepaliveIntervalMs: 5 }, transformReplyPayload: hook },
      replyOptions: { abortSignal: new AbortController().signal, onModelSelected: hook },
      dispatcherOptions: { onIdle: hook, responsePrefixContextProvider: hook },
    },
    delivery: { chunk: { limit: 9 }, preparePayload: hook, onDelivered: hook, onError: hook },
  });
  await tryEverywhere(valid, async (parts, place) => {
    let finalized = 0;
    const replyResolver = async (_, options) => {
      options.onModelSelected({ provider: "p", model: "m" });
      await Promise.all([options.onReplyStart(), options.onBlockReply(parts.payload)]);
      return parts.payload;
    };
    const overlay = (base, fields) => Object.create(base, Object.getOwnPropertyDescriptors(fields));
    const adapter = {
      ingest: () => parts.input,
      preflight: () => parts.preflight,
      resolveTurn: () =>
        overlay({ replyResolver, delivery: overlay({ deliver: () => parts.result }, parts.delivery) }, parts.turn),
      onFinalize: () => finalized++,
    };
    const result = await run(overlay({ adapter }, parts.call)).catch((error) => {
      assert.notEqual(error?.code, "internal", place);
      return { dispatched: false };
    });
    assert.deepEqual([typeof result?.dispatched, finalized], ["boolean", 1], place);
  });
});

test("the other entry points survive whatever they are given", async (t) => {
  const { turn, session, routing, reply } = openRuntime(t).channel;
  const ctx = () => ({ Body: "b", From: "irc:group:1", ChatType: "group", MediaPaths: ["/a"], InboundHistory: [{}] });
  const mainDmOwnerPin = { ownerRecipient: "a", senderRecipient: "b", onSkip: hook };
  const updateLastRoute = { sessionKey: "k", channel: "irc", to: "a", threadId: 1, mainDmOwnerPin };
  const admission = { kind: "observeOnly", reason: "r" };
  const prepared = () => ({ channel: "irc", routeSessionKey: "k", ctxPayload: ctx(), runDispatch: hook, admission });
  const cfg = () => ({ bindings: [{ agentId: "a", match: { channel: "irc", roles: ["r"] } }], session: {} });

  await tryEverywhere(facts, turn.buildContext);
  await tryEverywhere(ctx, reply.finalizeInboundContext);
  await tryEverywhere(
    () => ({ ...prepared(), observeOnlyDispatchResult: 1, record: { onRecordError: hook } }),
    async (it, place) => assert.ok(await turn.runPrepared(it), place),
  );
  await tryEverywhere(
    () => ({ sessionKey: "k", ctx: ctx(), updateLastRoute, onRecordError: hook, trackSessionMetaTask: hook }),
    session.recordInboundSession,
  );
  await tryEverywhere(() => ({ sessionKey: "k", storePath: "set" }), session.readSession);
  await tryEverywhere(
    () => ({ cfg: cfg(), channel: "irc", peer: { kind: "group", id: "1" } }),
    routing.resolveAgentRoute,
  );
  await tryEverywhere(
    () => ({ ctx: ctx(), dispatcherOptions: { deliver: hook }, replyResolver: payload }),
    reply.dispatchReplyWithBufferedBlockDispatcher,
  );
  await tryEverywhere(
    () => ({ text: "a b", options: { limit: 1, unit: "bytes" } }),
    (it) => chunkText(it.text, it.options),
  );
  await tryEverywhere(() => ({ store: ":memory:", agent: hook, allowBots: true }), createPluginRuntime);
});
