import assert from "node:assert/strict";
import { test } from "node:test";
import {
  dispatchInboundDirectDmWithRuntime,
  dispatchInboundReplyWithBase,
  recordInboundSessionAndDispatchReply,
} from "turnkit/plugin-sdk/core";
import { openRuntime } from "./support.mjs";

const SENT = Date.UTC(2024, 4, 29, 16, 26);

/** A helper's callbacks, which note their calls in `calls`. */
function noting(calls) {
  return {
    deliver: (...args) => void calls.push(["deliver", ...args]),
    onRecordError: (...args) => void calls.push(["onRecordError", ...args]),
    onDispatchError: (...args) => void calls.push(["onDispatchError", ...args]),
  };
}

function withBase(core, calls, overrides) {
  const route = { agentId: "main", sessionKey: "agent:main:main" };
  const ctxPayload = { Body: "hello", From: "acme:ada", Provider: "acme" };
  return dispatchInboundReplyWithBase({ channel: "acme", route, core, ctxPayload, ...noting(calls), ...overrides });
}

function directDm(runtime, calls, overrides) {
  return dispatchInboundDirectDmWithRuntime({
    runtime,
    cfg: { session: { dmScope: "per-peer", store: "own.db" } },
    channel: "acme",
    channelLabel: "Acme",
    accountId: "Work",
    peer: { kind: "direct", id: "ada" },
    senderId: "ada",
    senderAddress: "acme:ada",
    recipientAddress: "acme:bot",
    conversationLabel: "Ada",
    rawBody: "hi",
    messageId: "m1",
    timestamp: SENT,
    ...noting(calls),
    ...overrides,
  });
}

test("a helper records without a route, then delivers a reduced and prefixed reply", async (t) => {
  const channelData = { card: 1 };
  const reply = { text: "hi", mediaUrls: ["", "a.png"], channelData, isError: true, custom: 1 };
  const runtime = openRuntime(t, { agent: () => reply });
  const calls = [];
  await withBase(runtime, calls, { cfg: { messages: { responsePrefix: "[bot]" } }, durable: {} });
  assert.deepEqual(calls, [["deliver", { text: "[bot] hi", mediaUrls: ["a.png"], channelData }]]);
  assert.equal(calls[0][1].channelData, channelData);
  const session = await runtime.channel.session.readSession({ sessionKey: "agent:main:main" });
  assert.deepEqual([session.origin.from, session.lastTo], ["acme:ada", undefined]);
});

test("a helper uses the functions that it is handed, in order", async () => {
  const [calls, ctxPayload, cfg] = [[], { Body: "hello" }, { messages: { responsePrefix: "[bot]" } }];
  const returned = await recordInboundSessionAndDispatchReply({
    ...noting(calls),
    cfg,
    ctxPayload,
    channel: "acme",
    agentId: "main",
    routeSessionKey: "key",
    storePath: "set",
    replyOptions: { own: true },
    recordInboundSession: ({ ctx, storePath, sessionKey }) => calls.push([ctx === ctxPayload, storePath, sessionKey]),
    dispatchReplyWithBufferedBlockDispatcher: async ({ dispatcherOptions, replyOptions, ...given }) => {
      calls.push([given.cfg === cfg, dispatcherOptions.responsePrefix, replyOptions.own]);
      await dispatcherOptions.deliver({ text: "hi" }, { kind: "final" });
    },
  });
  assert.equal(returned, undefined);
  assert.deepEqual(calls, [
    [true, "set", "key"],
    [true, "[bot]", true],
    ["deliver", { text: "hi" }],
  ]);
});

test("a failed delivery is reported, and a failed record also rejects", async (t) => {
  const runtime = openRuntime(t);
  const [calls, error] = [[], new Error("send failed")];
  await withBase(runtime, calls, { deliver: () => Promise.reject(error) });
  assert.deepEqual(calls.splice(0), [["onDispatchError", error, { kind: "final" }]]);

  await assert.rejects(withBase(runtime, calls, { route: { agentId: "main", sessionKey: " " } }), /sessionKey/);
  assert.deepEqual(
    calls.map(([name]) => name),
    ["onRecordError"],
  );
});

test("a direct message is routed, wrapped, recorded and answered on turnkit's runtime", async (t) => {
  const [runtime, calls] = [openRuntime(t), []];
  const { route, storePath, ctxPayload } = await directDm(runtime, calls, { extraContext: { Surface: "app" } });
  assert.equal(route.sessionKey, "agent:main:direct:ada");
  const { Body, AccountId, From, To, ChatType, MessageSidFull, Surface, CommandAuthorized } = ctxPayload;
  assert.deepEqual(
    [Body, AccountId, From, To, ChatType, MessageSidFull, Surface, CommandAuthorized],
    ["[Acme Ada Wed 2024-05-29 16:26 UTC] hi", "work", "acme:ada", "acme:bot", "direct", "m1", "app", false],
  );
  assert.deepEqual(calls, [["deliver", { text: "You said: hi" }]]);

  const session = await runtime.channel.session.readSession({ storePath, sessionKey: route.sessionKey });
  const later = await directDm(runtime, calls, { timestamp: session.updatedAt + 300_000 });
  assert.match(later.ctxPayload.Body, /^\[Acme Ada \+5m /);
});

test("a runtime's own store path and envelope are preferred", async (t) => {
  const { routing, session, reply } = openRuntime(t).channel;
  const channel = {
    routing,
    session: {
      ...session,
      resolveStorePath: (store, { agentId }) => `${agentId}/${store}`,
      readSessionUpdatedAt: () => 7,
    },
    reply: {
      ...reply,
      resolveEnvelopeFormatOptions: () => "options",
      formatAgentEnvelope: ({ body, previousTimestamp, envelope }) => `${envelope} ${previousTimestamp} ${body}`,
    },
  };
  const { storePath, ctxPayload } = await directDm({ channel }, []);
  assert.deepEqual([storePath, ctxPayload.Body], ["main/own.db", "options 7 hi"]);
});

test("a missing argument is named", async (t) => {
  const runtime = openRuntime(t);
  for (const [path, call] of [
    ["deliver", () => recordInboundSessionAndDispatchReply()],
    ["core.channel.session.recordInboundSession", () => withBase({}, [])],
    ["route", () => withBase(runtime, [], { route: undefined })],
    ["runtime.channel.routing.resolveAgentRoute", () => directDm(undefined, [])],
    ["peer", () => directDm(runtime, [], { peer: undefined })],
    ["rawBody", () => directDm(runtime, [], { rawBody: 5 })],
  ]) {
    await assert.rejects(call, (error) => error.code === "invalid-input" && error.message.startsWith(`${path}:`));
  }
});

test("a helper without a configuration uses the runtime's response prefix", async (t) => {
  const calls = [];
  await withBase(openRuntime(t, { agent: () => "ok", cfg: { messages: { responsePrefix: "[bot]" } } }), calls);
  assert.equal(calls[0][1].text, "[bot] ok");
});
