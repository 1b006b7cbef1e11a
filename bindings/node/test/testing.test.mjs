import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { test } from "node:test";
import * as kit from "turnkit/testing";

const { assertConformance, checkConformance, createTestRuntime, directFacts, groupFacts } = kit;
const { recordingDelivery, scriptedAgent, textAdapter } = kit;

const events = [
  { raw: { id: 1, from: "ada", text: "hi" }, replyTo: "ada" },
  { raw: { id: 1, from: "bob", room: "#ops", text: '@pager is the café\'s "backup" done?\ud800' }, replyTo: "#ops" },
  { raw: { id: 2, from: "bob", room: "#ops", text: "lunch at noon\nanyone?" } },
  { raw: { id: 3, from: "pager", room: "#ops", text: "ask @pager" }, fromSelf: true },
];

/** A sound plugin. `fault` replaces parts of it, and gets state that lasts as long as the adapter. */
function pager(fault = () => ({})) {
  const adapter = (platform) => {
    const parts = {
      id: (post) => String(post.id),
      seen: (post) => platform.log("a post for @pager", post.id, post.room),
      sender: (post) => ({ id: post.from, isSelf: post.from === "pager" }),
      mentioned: (post) => post.text.includes("@pager"),
      facts: () => ({}),
      turn: () => ({}),
      deliver: (reply, info) => platform.send(info.target.to, `<b>${reply.text}</b>`),
      ...fault(platform, { count: 0 }),
    };
    return {
      ingest: (post) => ({ id: parts.id(post), rawText: post.text }),
      resolveTurn(_input, _class, _preflight, { raw: post }) {
        parts.seen(post);
        const { room, from } = post;
        const facts = room ? groupFacts(room, from, { mentioned: parts.mentioned(post) }) : directFacts(from);
        const delivery = { deliver: parts.deliver };
        return { facts: { ...facts, sender: parts.sender(post), ...parts.facts(post) }, delivery, ...parts.turn(post) };
      },
    };
  };
  return { channel: "pager", adapter, events };
}

const found = async (options) => (await checkConformance(options)).map((it) => `${it.rule} ${it.event ?? "-"}`);
const at = (rule, ...indexes) => indexes.map((index) => `${rule} ${index}`);
const previewing = () => ({ facts: (post) => ({ message: { preview: post.text } }) });
const neverMentioned = () => ({ mentioned: () => false });

const faults = {
  "no mistake": [undefined, []],
  "a random id": [() => ({ id: () => randomUUID() }), at("unstable-id", 0, 1, 2, 3)],
  "an id from the clock": [() => ({ id: (post) => `${post.id}-${Date.now()}` }), at("unstable-id", 0, 1, 2, 3)],
  "an id from a counter": [(_, state) => ({ id: () => `${state.count++}` }), at("unstable-id", 0, 1, 2, 3)],
  "the sender as the id": [() => ({ id: (post) => post.from }), at("reused-id", 2)],
  "an id that is no string": [() => ({ id: (post) => (post.id === 3 ? null : `${post.id}`) }), at("turn-failed", 3)],
  "no isSelf": [() => ({ sender: (post) => ({ id: post.from }) }), at("answers-itself", 3)],
  "no isSelf, hidden by the mention gate": [
    () => ({ sender: (post) => ({ id: post.from }), mentioned: (post) => post.id === 1 }),
    at("answers-itself", 3),
  ],
  "isBot in place of isSelf": [
    () => ({ sender: (post) => ({ id: post.from, isBot: post.from === "pager" }) }),
    at("answers-itself", 3),
  ],
  "a reply to the sender": [() => ({ facts: (post) => ({ reply: { to: post.from } }) }), at("wrong-conversation", 1)],
  "a reply to the conversation seen last": [
    (platform, state) => ({
      seen: (post) => Object.assign(state, { last: post.room ?? post.from }),
      deliver: (reply) => platform.send(state.last, reply.text),
    }),
    at("wrong-conversation", 0),
  ],
  "a deliver that sends nothing": [() => ({ deliver() {} }), at("missing-reply", 0, 1)],
  "a mention that is missed": [neverMentioned, at("missing-reply", 1)],
  "a mention that is not there": [() => ({ mentioned: () => true }), at("unexpected-reply", 2)],
  "the event in its log": [({ log }) => ({ seen: (post) => log({ post }) }), at("text-in-logs", 1, 2, 3)],
  "the text's beginning in its log": [
    ({ log }) => ({ seen: (post) => log("got %s…", post.text.slice(0, 22)) }),
    at("text-in-logs", 1, 2, 3),
  ],
  "the reply in its log": [
    ({ log, send }) => ({ deliver: (reply, info) => send(info.target.to, reply.text).then(() => log(reply)) }),
    at("text-in-logs", 0, 1),
  ],
  "the text in a reason": [
    () => ({ turn: (post) => (post.id === 2 ? { admission: { kind: "drop", reason: post.text } } : {}) }),
    at("text-in-logs", 2),
  ],
  "the text in a preview": [previewing, at("text-in-logs", 1, 2, 3)],
  "the event in an error": [
    () => ({
      seen(post) {
        if (post.id === 2) throw Object.assign(new Error("cannot parse"), { post });
      },
    }),
    ["turn-failed 2", "text-in-logs 2"],
  ],
};

for (const [name, [fault, expected]] of Object.entries(faults)) {
  test(`conformance of a plugin with ${name}`, async () => assert.deepEqual(await found(pager(fault)), expected));
}

test("the console is heard by the check that wrote to it, and is then restored", async (t) => {
  t.mock.method(console, "warn", () => {});
  const before = console.warn;
  const loud = pager(() => ({ seen: (post) => console.warn(post.text) }));
  assert.deepEqual(await Promise.all([found(loud), found(pager())]), [at("text-in-logs", 1, 2, 3), []]);
  assert.equal(console.warn, before);
});

test("a preview can be allowed", async () => {
  assert.deepEqual(await found({ ...pager(previewing), allowPreview: true }), []);
});

test("events that could show nothing do not pass", async () => {
  assert.deepEqual(await found({ ...pager(), events: [] }), at("too-few-events", "-", "-", "-"));
});

test("assertConformance lists the findings, and names a bad option", async () => {
  await assertConformance(pager());
  await assert.rejects(assertConformance(pager(neverMentioned)), {
    message: /missing-reply at event 1: no reply went to "#ops": its admission was drop \(mention-required\)/,
  });
  await assert.rejects(assertConformance({ ...pager(), adapter: {} }), { message: "adapter: expected a function" });
  await assert.rejects(assertConformance({ ...pager(), events: [{ replyTo: [] }] }), {
    message: /^events\[0]\.replyTo/,
  });
});

test("the agent follows its script and then fails", async () => {
  const overloaded = new Error("overloaded");
  const agent = scriptedAgent((_, options) => options.onBlockReply({ text: "one" }), overloaded, [
    "two",
    { text: "3" },
  ]);
  const [runtime, delivery] = [createTestRuntime({ agent }), recordingDelivery()];
  const say = (raw) =>
    runtime.channel.turn.run({ channel: "t", raw, adapter: textAdapter(directFacts("ada"), delivery) });
  await say("a");
  await assert.rejects(say("b"), (error) => error === overloaded);
  await say("c");
  await assert.rejects(say("d"), { message: "the scripted agent has no step for call 4" });
  assert.deepEqual(delivery.texts, ["one", "two", "3"]);
  assert.deepEqual(
    delivery.sent.map(({ info }) => info.kind),
    ["block", "final", "final"],
  );
  assert.deepEqual(
    agent.calls.map((ctx) => ctx.RawBody),
    ["a", "b", "c", "d"],
  );
});

test("a delivery that is told to fail does so once", async () => {
  const [runtime, delivery] = [createTestRuntime(), recordingDelivery()];
  const say = (raw) =>
    runtime.channel.turn.run({ channel: "t", raw, adapter: textAdapter(directFacts("ada"), delivery) });
  delivery.failNext(new Error("offline"));
  assert.equal((await say("a")).dispatchResult.failedCounts.final, 1);
  assert.deepEqual((await say("b")).messageIds, ["sent-1"]);
  assert.deepEqual(delivery.texts, ["You said: b"]);
});

test("import and require share one kit", () => {
  assert.deepEqual({ ...createRequire(import.meta.url)("turnkit/testing") }, { ...kit });
});

test("the check does not warn a durable adapter that it has no sender", async (t) => {
  const warn = t.mock.method(process, "emitWarning", () => {});
  const deliver = (platform) => (reply, info) => platform.send(info.target.to, reply.text);
  await assertConformance(
    pager((platform) => ({ turn: () => ({ delivery: { durable: {}, deliver: deliver(platform) } }) })),
  );
  assert.equal(warn.mock.callCount(), 0);
});
