// What the binding adds to the inbox and the outbox. Their rules are tested in kernel/src/durable.
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { SendError } from "turnkit/plugin-sdk/core";
import { deferred, directFacts, never, openRuntime, runTurn, storeFile } from "./support.mjs";

const repeat = (ctx) => ctx.BodyForAgent.split("|").map((text) => ({ text }));

function openInbox(runtime, { adapter, delivery, ...options } = {}) {
  const delivered = [];
  const inbox = runtime.channel.inbox.open({
    channel: "irc",
    retryDelayMs: 1,
    ...options,
    adapter: {
      ingest: (raw, { key }) => ({ id: key, rawText: raw.text }),
      resolveTurn: () => ({
        facts: directFacts,
        delivery: { deliver: ({ text }) => void delivered.push(text), ...delivery },
      }),
      ...adapter,
    },
  });
  const say = (text, more) => inbox.accept({ key: text, lane: "a", raw: { text }, ...more });
  return { ...inbox, say, delivered };
}

test("events run in the order of the calls, awaited or not", async (t) => {
  const inbox = openInbox(openRuntime(t, { agent: repeat }));
  const texts = Array.from({ length: 50 }, (_, n) => `m${n}`);
  const answers = Promise.all([...texts, "m0"].map((text) => inbox.say(text)));
  await inbox.drain();
  assert.deepEqual(inbox.delivered, texts);
  assert.equal((await answers).at(-1), "duplicate");
  const outcome = { state: "done", admission: { kind: "dispatch" }, delivered: 1, attempts: 1 };
  assert.deepEqual(await inbox.outcome("m0"), outcome);
  assert.equal(await inbox.outcome("unknown"), undefined);
});

test("hooks get a copy of raw, the key, the attempt and the context of open", async (t) => {
  const [storage, seen] = [new AsyncLocalStorage(), []];
  const ingest = (raw, { key, attempt }) => {
    seen.push([raw, key, attempt, storage.getStore()]);
    if (attempt === 1) throw new Error("not yet");
    return null;
  };
  const inbox = storage.run("open", () => openInbox(openRuntime(t), { adapter: { ingest } }));
  const raw = { text: "a\0\ud800", list: [1.5, null] };
  await storage.run("accept", () => inbox.say("k", { raw }));
  await inbox.drain();
  assert.deepEqual(seen, [
    [raw, "k", 1, "open"],
    [raw, "k", 2, "open"],
  ]);
  assert.notEqual(seen[0][0], raw);
});

test("bad arguments are errors that name their field", async (t) => {
  const runtime = openRuntime(t);
  assert.throws(() => runtime.channel.inbox.open({ channel: "irc" }), /adapter\.ingest/);
  assert.throws(() => openInbox(runtime, { concurrency: "many" }), /concurrency/);
  assert.throws(() => runtime.channel.outbound.register({ channel: "irc" }), /send: is missing/);
  const inbox = openInbox(runtime, { debounce: { ms: 1, by: async () => "x", merge: never } });
  const cyclic = {};
  cyclic.self = cyclic;
  await assert.rejects(inbox.say("k", { raw: cyclic }), { code: "invalid-input", message: /^raw: / });
  await assert.rejects(inbox.say("k"), /debounce\.by/);
  const plain = openInbox(runtime, { accountId: "b" });
  await assert.rejects(plain.say("k", { lane: undefined }), /lane/);
  await assert.rejects(plain.say("k", { interrupt: "now" }), /interrupt/);
  await assert.rejects(plain.say("k", { raw: "x".repeat(32 << 20) }), { code: "limit-exceeded" });
  assert.equal(await plain.say("k", { raw: "x".repeat((32 << 20) - 2) }), "accepted");
});

test("an interrupt aborts the agent's signal, and what the agent still says is discarded", async (t) => {
  const started = deferred();
  const agent = (ctx, options) => {
    if (ctx.BodyForAgent !== "slow") return repeat(ctx);
    started.resolve(options);
    return never();
  };
  const inbox = openInbox(openRuntime(t, { agent }));
  await inbox.say("slow");
  const options = await started.promise;
  await inbox.say("stop", { interrupt: "stop" });
  await inbox.drain();
  assert.equal(options.abortSignal.aborted, true);
  await options.onBlockReply({ text: "late" });
  await inbox.say("next", { interrupt: true });
  await inbox.drain();
  assert.deepEqual(inbox.delivered, ["next"]);
  assert.equal((await inbox.outcome("slow")).state, "done");
  assert.equal((await inbox.outcome("stop")).admission.kind, "handled");
});

test("a hook that never settles times out", async (t) => {
  const inbox = openInbox(openRuntime(t), { turnTimeoutMs: 20, adapter: { preflight: never } });
  await inbox.say("m");
  await inbox.drain();
  assert.equal((await inbox.outcome("m")).state, "failed");
});

test("debounced events are merged, and share one outcome", async (t) => {
  const merge = async (raws) => ({ text: raws.map((raw) => raw.text).join("+") });
  const by = ({ text }) => (text === "/go" ? undefined : 7);
  const inbox = openInbox(openRuntime(t, { agent: repeat }), { debounce: { ms: 60_000, by, merge } });
  for (const text of ["a", "b", "/go"]) await inbox.say(text);
  await inbox.drain();
  assert.deepEqual(inbox.delivered, ["a+b", "/go"]);
  assert.deepEqual(await inbox.outcome("b"), await inbox.outcome("a"));
});

test("the counts of a prepared turn become its outcome", async (t) => {
  const results = { sent: { counts: { block: 1, final: 2 } }, lost: { failedCounts: { final: 1 } }, odd: "text" };
  const resolveTurn = ({ id }) => ({ ctxPayload: {}, routeSessionKey: "s", runDispatch: () => results[id] });
  const inbox = openInbox(openRuntime(t), { adapter: { resolveTurn } });
  for (const key of Object.keys(results)) await inbox.say(key);
  await inbox.drain();
  const outcomes = await Promise.all(Object.keys(results).map(inbox.outcome));
  assert.deepEqual(
    outcomes.map((it) => `${it.state} ${it.delivered}`),
    ["done 3", "failed 0", "done 0"],
  );
});

test("a durable reply reaches the sender whole, in chunks, and its receipt comes back", async (t) => {
  const agent = () => ({ text: "one two", channelData: { card: [1] }, custom: "\ud800" });
  const runtime = openRuntime(t, { agent });
  const [sent, reported] = [[], []];
  const delivery = {
    durable: { threadId: 7 },
    chunk: { limit: 4 },
    onDelivered: ({ text }, _, { messageIds }) => reported.push([text, ...messageIds]),
  };
  assert.deepEqual((await runTurn(runtime, { delivery })).texts, ["one", "two"]);

  reported.length = 0;
  runtime.channel.outbound.register({
    channel: "irc",
    send: (payload, { target, accountId }) => ({ platformMessageIds: [`p${sent.push([payload, target, accountId])}`] }),
  });
  const result = await runTurn(runtime, { delivery });
  const target = { to: "ada", threadId: 7 };
  assert.deepEqual(sent, [
    [{ text: "one", custom: "\ufffd" }, target, "default"],
    [{ text: "two", channelData: { card: [1] }, custom: "\ufffd" }, target, "default"],
  ]);
  assert.deepEqual(result.texts, []);
  assert.deepEqual(result.receipts, [{ platformMessageIds: ["p1"] }, { platformMessageIds: ["p2"] }]);
  assert.deepEqual(reported, [
    ["one", "p1"],
    ["two", "p2"],
  ]);
});

test("only a SendError is tried again without reconcile", async (t) => {
  const runtime = openRuntime(t, { agent: repeat });
  const [tried, errors] = [[], []];
  const thrown = {
    limited: new SendError("slow down", { retryAfterMs: 5.5 }),
    banned: new SendError({ permanent: true }),
    lost: Object.assign(new Error("timed out"), { retryAfterMs: 1 }),
  };
  const send = ({ text }) => {
    const isFirst = !tried.includes(text);
    tried.push(text);
    if (isFirst && thrown[text]) throw thrown[text];
  };
  runtime.channel.outbound.register({ channel: "irc", retryDelayMs: 1, send });
  const delivery = { durable: async ({ text }) => text !== "direct" && {}, onError: (it) => errors.push(it.code) };
  const result = await runTurn(runtime, { text: "direct|limited|banned|lost|last", delivery });
  assert.deepEqual(result.texts, ["direct"]);
  assert.deepEqual(tried, ["limited", "limited", "banned", "lost", "last"]);
  assert.deepEqual(errors, ["send-failed", "send-unknown"]);
});

/** Runs a gateway that is killed inside its first send. */
function dieWhileSending(store) {
  const script = `
    const runtime = require("turnkit/plugin-sdk/core").createPluginRuntime({
      store: process.argv[1],
      agent: () => [{ text: "first" }, { text: "second" }],
    });
    runtime.channel.outbound.register({ channel: "irc", send: () => process.kill(process.pid, "SIGKILL") });
    const turn = { facts: ${JSON.stringify(directFacts)}, delivery: { deliver() {}, durable: {} } };
    const adapter = { ingest: () => ({ id: "m", rawText: "hi" }), resolveTurn: () => turn };
    runtime.channel.inbox.open({ channel: "irc", adapter }).accept({ key: "m", lane: "a", raw: null });`;
  assert.equal(spawnSync(process.execPath, ["-e", script, store], { stdio: "inherit" }).signal, "SIGKILL");
}

for (const [name, reconcile, expected] of [
  ["says that it never arrived", () => null, ["first", "second"]],
  ["finds it", () => ({ platformMessageIds: ["p"] }), ["second"]],
  ["is absent", undefined, ["second"]],
]) {
  test(`after SIGKILL in a send, where reconcile ${name}`, async (t) => {
    const store = storeFile(t);
    dieWhileSending(store);
    const runtime = openRuntime(t, { store, agent: () => assert.fail("the agent ran again") });
    const sent = [];
    const send = ({ text }) => void sent.push(text);
    runtime.channel.outbound.register({ channel: "irc", retryDelayMs: 1, send, reconcile });
    const inbox = openInbox(runtime);
    await inbox.drain();
    assert.deepEqual(sent, expected);
    assert.equal((await inbox.outcome("m")).state, "done");
    await runtime.close();
  });
}

test("a second holder of a SQLite inbox is told why it is turned away", async (t) => {
  const store = storeFile(t);
  const first = openRuntime(t, { store });
  await openInbox(first).say("m");
  const warning = new Promise((resolve) => process.once("warning", resolve));
  const second = openInbox(openRuntime(t, { store }));
  await assert.rejects(second.say("n"), { code: "inbox-locked" });
  await assert.rejects(second.drain(), { code: "inbox-locked" });
  assert.equal((await warning).code, "inbox-locked");
  await first.close();
});

test("an open inbox keeps the process alive, and a registered sender does not", () => {
  const script = `
    const runtime = require("turnkit/plugin-sdk/core").createPluginRuntime({ store: ":memory:" });
    runtime.channel.outbound.register({ channel: "irc", send() {} });
    const inbox = runtime.channel.inbox.open({ channel: "irc", adapter: { ingest() {}, resolveTurn() {} } });
    setTimeout(() => inbox.close().then(() => console.log("closed")), 200).unref();`;
  const { status, stdout } = spawnSync(process.execPath, ["-e", script], { encoding: "utf8", timeout: 60_000 });
  assert.deepEqual([status, stdout], [0, "closed\n"]);
});

test("a turn that is cut off between the finals of a host's dispatcher is a dead letter", async (t) => {
  const [runtime, firstIsOut] = [openRuntime(t), deferred()];
  runtime.channel.outbound.register({ channel: "irc", send: () => ({ platformMessageIds: [] }) });
  const resolveTurn = () => ({
    facts: directFacts,
    delivery: { durable: {}, deliver: never },
    async dispatchReplyWithBufferedBlockDispatcher({ ctx, dispatcherOptions }) {
      await dispatcherOptions.deliver({ text: "one" }, { kind: "final" });
      if (ctx.Body !== "whole") await (firstIsOut.resolve() ?? never());
    },
  });
  const inbox = openInbox(runtime, { adapter: { resolveTurn } });
  await Promise.all([inbox.say("whole"), inbox.say("cut"), firstIsOut.promise]);
  await inbox.close({ graceMs: 0 });
  const outcomes = await Promise.all(["whole", "cut"].map(openInbox(runtime).outcome));
  assert.deepEqual(
    outcomes.map(({ state, delivered }) => `${state} ${delivered}`),
    ["done 1", "interrupted 1"],
  );
});

test("an interrupt ends the dispatch that a prepared turn has started", async (t) => {
  const [started, late, delivered] = [deferred(), deferred(), []];
  const runtime = openRuntime(t, { agent: (_, { abortSignal }) => started.resolve(abortSignal) ?? late.promise });
  const ctx = { Body: "slow", SessionKey: "k" };
  const dispatcherOptions = { deliver: ({ text }) => void delivered.push(text) };
  let dispatch;
  const runDispatch = () => {
    dispatch = runtime.channel.reply.dispatchReplyWithBufferedBlockDispatcher({ ctx, dispatcherOptions });
    return dispatch;
  };
  const inbox = openInbox(runtime, { adapter: { resolveTurn: () => ({ ctxPayload: ctx, runDispatch }) } });
  await inbox.say("slow");
  const signal = await started.promise;
  await inbox.say("stop", { interrupt: "stop" });
  await inbox.drain();
  late.resolve("late");
  await assert.rejects(dispatch, { code: "aborted" });
  assert.deepEqual([signal.aborted, delivered], [true, []]);
});

test("pending history is seen once, whatever becomes of the attempts", async (t) => {
  const [seen, sending, platform] = [[], deferred(), deferred()];
  const agent = (ctx) => seen.push(ctx.InboundHistory?.map(({ body }) => body)) && "ok";
  const runtime = openRuntime(t, { agent });
  runtime.channel.outbound.register({ channel: "irc", send: () => sending.resolve() ?? platform.promise });
  const adapter = {
    resolveTurn: ({ rawText }) => ({
      facts: {
        sender: { id: "ada" },
        conversation: { kind: "group", id: "#a" },
        access: { mentions: { requireMention: true, canDetectMention: true, wasMentioned: rawText !== "aside" } },
      },
      delivery: { durable: {}, deliver: never },
    }),
    onFinalize: (_, { key, attempt }) => assert.ok(key !== "aside" || attempt === 3),
  };
  const first = openInbox(runtime, { adapter });
  await Promise.all([first.say("aside"), first.say("@bot one"), sending.promise]);
  await first.close({ graceMs: 0 });
  platform.resolve({ platformMessageIds: [] });
  const second = openInbox(runtime, { adapter });
  await second.say("@bot two");
  await second.drain();
  assert.deepEqual(seen, [["aside"], undefined]);
});

test("each stored piece waits behind the replies to its own conversation", async (t) => {
  const [runtime, sent, limited] = [openRuntime(t, { agent: repeat }), [], deferred()];
  const send = async ({ text }) => {
    if (text === "y1") await (limited.resolve() ?? new Promise((resume) => setTimeout(resume, 200)));
    return { platformMessageIds: [sent.push(text)] };
  };
  runtime.channel.outbound.register({ channel: "irc", send });
  const delivery = { durable: ({ text }) => ({ to: text[0] }) };
  const first = runTurn(runtime, { text: "x1|y1", delivery });
  await limited.promise;
  const [, second] = await Promise.all([first, runTurn(runtime, { text: "y2", delivery })]);
  assert.deepEqual([sent, second.messageIds], [["x1", "y1", "y2"], ["3"]]);
});

test("a gate may refuse the retry of an admitted event", async (t) => {
  const resolveTurn = (_input, _class, _preflight, { attempt }) => ({
    facts: { ...directFacts, access: { dm: { decision: attempt === 1 ? "allow" : "deny" } } },
    delivery: { deliver: never },
  });
  const inbox = openInbox(openRuntime(t, { agent: assert.fail }), { adapter: { resolveTurn } });
  await inbox.say("a");
  await inbox.drain();
  const { state, admission, attempts } = await inbox.outcome("a");
  assert.deepEqual([state, admission.reason, attempts], ["done", "dm-denied", 2]);
});

test("large events that wait for room are stored as they were when they were given", async (t) => {
  const seen = [];
  const ingest = (raw) => void seen.push([raw.name, raw.text.length, raw.when]);
  const inbox = openInbox(openRuntime(t), { adapter: { ingest } });
  const raw = { text: "x".repeat(3 << 20), when: new Date(0) };
  const names = ["a", "b\ud800", "c"];
  await Promise.all(names.map((name) => inbox.say(name, { raw: Object.assign(raw, { name }) })));
  await inbox.drain();
  assert.deepEqual(
    seen,
    names.map((name) => [name, 3 << 20, "1970-01-01T00:00:00.000Z"]),
  );
});

for (const [name, onProblem] of [
  ["without onProblem", undefined],
  ["if onProblem throws", () => assert.fail()],
]) {
  test(`${name}, a problem is a warning that does not quote the hook's error`, async (t) => {
    const warning = new Promise((resolve) => process.once("warning", resolve));
    const agent = (ctx) => assert.fail(`cannot answer ${ctx.BodyForAgent}`);
    await openInbox(openRuntime(t, { agent, onProblem }), { maxAttempts: 1 }).say("k", { raw: { text: "secret" } });
    const { code, message } = await warning;
    assert.equal(code, "dead-letter");
    assert.match(message, /^event "k" of channel "irc"/);
    assert.doesNotMatch(message, /secret/);
  });
}

test("an interrupt does not wait for a piece that only waits to be tried again", async (t) => {
  const refused = deferred();
  const deliver = () => {
    refused.resolve();
    throw new SendError("slow down", { retryAfterMs: 50_000 });
  };
  const inbox = openInbox(openRuntime(t), { delivery: { deliver } });
  await inbox.say("first");
  await refused.promise;
  await inbox.say("stop", { interrupt: "stop" });
  await inbox.drain();
  const { state, noReply } = await inbox.outcome("first");
  assert.deepEqual([state, noReply], ["done", "aborted"]);
});
