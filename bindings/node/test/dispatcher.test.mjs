import assert from "node:assert/strict";
import test from "node:test";
import { createNoopChannelTurnDeliveryAdapter } from "turnkit/plugin-sdk/core";
import { deferred, never, nextTick, openRuntime, runTurn } from "./support.mjs";

/** Keeps the store's thread out of tests that count event-loop ticks. */
const storeless = { recordInboundSession() {}, history: { limit: 0 } };

test("a string that the agent returns is a text reply", async (t) => {
  const texts = async (returned) => (await runTurn(openRuntime(t, { agent: () => returned }))).texts;
  assert.deepEqual(await texts("one"), ["one"]);
  assert.deepEqual(await texts(["one", { text: "two" }, "", "NO_REPLY"]), ["one", "two"]);
});

test("a fast agent waits for a slow platform, which gets one reply at a time", async (t) => {
  const gate = deferred();
  const delivered = [];
  let [said, inFlight] = [0, 0];
  const turn = runTurn(openRuntime(t), {
    ...storeless,
    async replyResolver(_, { onBlockReply }) {
      for (; said < 100; said++) await onBlockReply({ text: `${said}` });
    },
    delivery: {
      async deliver({ text }) {
        assert.equal(++inFlight, 1);
        await gate.promise;
        delivered.push(Number(text));
        inFlight--;
      },
    },
  });
  await nextTick();
  assert.equal(said, 17, "one reply at the platform and 16 in the buffer");
  gate.resolve();
  await turn;
  assert.deepEqual(delivered, [...Array(100).keys()]);
});

test("blocks that the agent did not await are delivered before its finals; later ones are not", async (t) => {
  let late;
  const { texts } = await runTurn(openRuntime(t), {
    replyResolver(_, { onBlockReply }) {
      for (let n = 0; n < 40; n++) void onBlockReply({ text: "block" });
      late = onBlockReply;
      return { text: "final" };
    },
  });
  await late({ text: "late" });
  assert.deepEqual(texts, [...Array(40).fill("block"), "final"]);
});

test("a reply passes the transform, the prefix, beforeDeliver and preparePayload, in that order", async (t) => {
  const append = (mark) => (it) =>
    it.text.includes("cancel") && mark === "b" ? null : { ...it, text: it.text + mark };
  const { texts, dispatchResult } = await runTurn(openRuntime(t), {
    replyResolver: () => [{ text: "x" }, { text: "cancel" }],
    replyPipeline: { transformReplyPayload: append("t") },
    dispatcherOptions: {
      responsePrefix: "{model}",
      responsePrefixContextProvider: () => ({ model: "m" }),
      beforeDeliver: append("b"),
    },
    delivery: { preparePayload: append("p") },
  });
  assert.deepEqual(texts, ["m xtbp"]);
  assert.deepEqual(dispatchResult, { queuedFinal: true, counts: { tool: 0, block: 0, final: 1 } });
});

test("whatever deliver returns, the reply counts as sent", async (t) => {
  const runtime = openRuntime(t);
  const getterThrows = Object.defineProperty({}, "threadId", { get: assert.fail });
  for (const returned of [true, "id", [1], { messageIds: 7, threadId: {} }, getterThrows]) {
    const onDelivered = t.mock.fn();
    const result = await runTurn(runtime, { delivery: { deliver: () => returned, onDelivered } });
    assert.deepEqual([result.dispatchResult.counts.final, result.messageIds], [1, []]);
    assert.equal(onDelivered.mock.calls[0].arguments[2], returned);
  }
});

test("an agent that reuses one payload object loses no block", async (t) => {
  const { texts } = await runTurn(openRuntime(t), {
    async replyResolver(_, { onBlockReply }) {
      const payload = {};
      for (payload.text of ["a", "b", "c"]) await onBlockReply(payload);
    },
  });
  assert.deepEqual(texts, ["a", "b", "c"]);
});

test("the dispatcher works alone and unbound, with the runtime's agent", async (t) => {
  const { dispatchReplyWithBufferedBlockDispatcher: dispatch } = openRuntime(t).channel.reply;
  const deliver = t.mock.fn(createNoopChannelTurnDeliveryAdapter().deliver);
  const result = await dispatch({ ctx: { Body: "[System]" }, dispatcherOptions: { deliver, responsePrefix: ">" } });
  assert.deepEqual(deliver.mock.calls[0].arguments, [{ text: "> You said: (System)" }, { kind: "final" }]);
  assert.deepEqual(await deliver.mock.calls[0].result, { visibleReplySent: false });
  assert.equal(result.queuedFinal, true);
});

test("an abort reaches the agent, which the turn does not wait for", async (t) => {
  const controller = new AbortController();
  const started = deferred();
  const deliver = t.mock.fn();
  const turn = runTurn(openRuntime(t), {
    call: { abortSignal: controller.signal },
    replyResolver: (_, options) => started.resolve(options) ?? never(),
    delivery: { deliver },
  });
  const options = await started.promise;
  controller.abort();
  await assert.rejects(turn, { code: "aborted" });
  assert.equal(options.abortSignal.aborted, true);
  await options.onBlockReply({ text: "too late" });
  assert.equal(deliver.mock.callCount(), 0);
});

function typingTurn(runtime, typing) {
  const [calls, end, agent] = [[], deferred(), {}];
  const turn = runTurn(runtime, {
    ...storeless,
    replyResolver(_, options) {
      agent.options = options;
      return options.onReplyStart().then(() => end.promise);
    },
    replyPipeline: { typing: { start: () => calls.push("start"), stop: () => calls.push("stop"), ...typing } },
  });
  return { agent, calls, end, turn };
}

async function advance(t, seconds) {
  for (let passed = 0; passed < seconds; passed++) {
    await nextTick();
    t.mock.timers.tick(1000);
  }
  await nextTick();
}

test("typing is kept alive for each turn apart, and never called after its end", async (t) => {
  const runtime = openRuntime(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const [first, second] = [typingTurn(runtime), typingTurn(runtime)];
  await advance(t, 7);
  first.end.reject(new Error("boom"));
  await assert.rejects(first.turn, /boom/);
  await advance(t, 70);
  assert.deepEqual(first.calls, ["start", "start", "start", "stop"]);
  second.end.resolve();
  await second.turn;
  assert.deepEqual(second.calls.slice(19), ["start", "stop"], "20 starts in its minute, then one stop");
});

test("typing lasts a minute past the agent's last reply, unless its duration is set", async (t) => {
  const runtime = openRuntime(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const [open, bounded] = [typingTurn(runtime), typingTurn(runtime, { maxDurationMs: 10_000 })];
  for (let sent = 0; sent < 17; sent++) {
    await advance(t, 4);
    for (const { agent } of [open, bounded]) await agent.options.onToolResult({ text: "working" });
  }
  await advance(t, 59);
  assert.equal(open.calls.includes("stop"), false);
  await advance(t, 1);
  assert.deepEqual(open.calls.slice(42), ["start", "stop"]);
  assert.deepEqual(bounded.calls.slice(3), ["start", "stop"]);
  for (const { end } of [open, bounded]) end.resolve();
  await Promise.all([open.turn, bounded.turn]);
});

test("a start that lands after the turn is stopped again", async (t) => {
  const runtime = openRuntime(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const landing = deferred();
  const { calls, end, turn } = typingTurn(runtime, { start: () => landing.promise.then(() => calls.push("start")) });
  end.resolve();
  await advance(t, 2);
  await turn;
  assert.deepEqual(calls, ["stop"]);
  landing.resolve();
  await nextTick();
  assert.deepEqual(calls, ["stop", "start", "stop"]);
});

test("typing that fails or hangs does not hold up the turn", async (t) => {
  const runtime = openRuntime(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const onStartError = t.mock.fn();
  const failing = typingTurn(runtime, { start: () => Promise.reject(new Error("429")), onStartError });
  const hanging = typingTurn(runtime, { start: never });
  await advance(t, 20);
  for (const { end } of [failing, hanging]) end.resolve();
  await advance(t, 2);
  await Promise.all([failing.turn, hanging.turn]);
  assert.deepEqual([onStartError.mock.callCount(), failing.calls, hanging.calls], [2, ["stop"], ["stop"]]);
});

test("a plugin's own typing callbacks start once and end once", async (t) => {
  const calls = [];
  const hooks = ["onReplyStart", "onIdle", "onCleanup"];
  await runTurn(openRuntime(t), {
    replyResolver: (_, options) => options.onReplyStart().then(options.onReplyStart),
    dispatcherOptions: { typingCallbacks: Object.fromEntries(hooks.map((it) => [it, () => calls.push(it)])) },
  });
  assert.deepEqual(calls, hooks);
});

test("numeric message ids come back as text", async (t) => {
  const { messageIds } = await runTurn(openRuntime(t), { delivery: { deliver: () => ({ messageIds: [123, "a"] }) } });
  assert.deepEqual(messageIds, ["123", "a"]);
});

test("an observing agent gets none of the plugin's callbacks", async (t) => {
  const drafts = [];
  const agent = (_, { onPartialReply, depth }) => void onPartialReply?.(depth);
  for (const kind of ["observeOnly", "dispatch"]) {
    const replyOptions = { depth: kind, onPartialReply: (draft) => drafts.push(draft) };
    await runTurn(openRuntime(t, { agent }), { admission: { kind }, replyOptions });
  }
  assert.deepEqual(drafts, ["dispatch"]);
});

test("onCleanup waits for onIdle", async (t) => {
  const calls = [];
  const onIdle = () => nextTick().then(() => calls.push("idle"));
  await runTurn(openRuntime(t), { dispatcherOptions: { onIdle, onCleanup: () => calls.push("cleanup") } });
  assert.deepEqual(calls, ["idle", "cleanup"]);
});
