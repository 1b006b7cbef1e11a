// What is particular to streaming from JavaScript. tests/scenarios/streaming has the rest.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { checkConformance, createTestRuntime, directFacts, editablePlatform, textAdapter } from "turnkit/testing";

function run(agent, delivery, { turn, ...params } = {}) {
  const adapter = textAdapter(directFacts("ada"), delivery);
  const resolveTurn = async (...args) => ({ ...(await adapter.resolveTurn(...args)), ...turn });
  const all = { channel: "test", raw: "hi", adapter: { ...adapter, resolveTurn }, ...params };
  return createTestRuntime({ agent }).channel.turn.run(all);
}

async function shows(platform, text) {
  while (platform.visible[0] !== text) await sleep(2);
}

test("a web stream is a stream, and a draft is in no count or list", async () => {
  const platform = editablePlatform();
  const start = async (stream) => {
    stream.enqueue("a\ud83d");
    await shows(platform, "a");
    stream.enqueue("\ude00");
    stream.close();
  };
  const result = await run(() => new ReadableStream({ start: (it) => void start(it) }), platform.delivery);
  assert.deepEqual(platform.requests, ["post 1: a", "edit 1: a😀"]);
  assert.deepEqual([result.messageIds, result.dispatchResult.counts.final], [["1"], 1]);
});

test("a plugin's own onPartialReply is still called, for both kinds of agent", async () => {
  const seen = [];
  const turn = { replyOptions: { onPartialReply: ({ text }) => seen.push(text) } };
  await run((_, options) => options.onPartialReply({ text: "a" }) && "ab", editablePlatform().delivery, { turn });
  await run(() => ReadableStream.from(["c", "d"]), editablePlatform().delivery, { turn });
  assert.deepEqual(seen, ["a", "c", "cd"]);
});

test("a final with keys of the plugin's own is edited in, though its text is shown", async () => {
  const platform = editablePlatform();
  const agent = async (_, options) => {
    options.onPartialReply({ text: "Sure?" });
    await shows(platform, "Sure?");
    return { text: "Sure?", buttons: ["Yes"] };
  };
  const edited = [];
  await run(agent, { ...platform.delivery, edit: (_, payload) => edited.push(payload) });
  assert.deepEqual(edited, [{ text: "Sure?", buttons: ["Yes"] }]);
});

test("a stream that is always ready lets a timer abort it, and is then closed", async () => {
  let isClosed = false;
  const aborter = new AbortController();
  async function* agent() {
    setTimeout(() => aborter.abort(), 1);
    try {
      for (;;) yield "";
    } finally {
      isClosed = true;
    }
  }
  await assert.rejects(run(agent, editablePlatform().delivery, { abortSignal: aborter.signal }), { code: "aborted" });
  while (!isClosed) await sleep(2);
});

test("neither mock timers nor a hook that hangs on a draft hold up the answer", async (t) => {
  t.mock.timers.enable();
  const platform = editablePlatform();
  const preparePayload = (payload, { draft }) => (draft ? new Promise(() => {}) : payload);
  await run(() => ReadableStream.from(Array(600).fill("a")), { ...platform.delivery, preparePayload });
  assert.deepEqual(platform.requests, [`post 1: ${"a".repeat(600)}`]);
});

test("a delivery's own member named stream is left alone", async () => {
  const { messageIds } = await run(() => "hi", { stream: "orders", deliver: () => ({ messageIds: ["7"] }) });
  assert.deepEqual(messageIds, ["7"]);
});

test("a stream of something other than text fails the turn", async () => {
  const agent = () => ReadableStream.from([new Uint8Array(1)]);
  await assert.rejects(run(agent, editablePlatform().delivery), { code: "invalid-input", message: /stream/ });
});

test("the conformance check finds an edit and a removal that do nothing", async () => {
  const rules = async (hooks, options) => {
    const adapter = (platform) => ({
      ingest: ({ from }) => ({ id: from, rawText: `A word from ${from}` }),
      resolveTurn: (_input, _class, _preflight, { raw }) => ({
        facts: { ...directFacts(raw.from), sender: { id: raw.from, isSelf: raw.from === "bot" } },
        delivery: {
          stream: {},
          deliver: async ({ text }, { target }) => ({ messageIds: [await platform.post(target.to, text)] }),
          edit: (id, { text }) => platform.edit(id, text),
          remove: platform.remove,
          ...hooks,
        },
      }),
    });
    const events = ["ada", "bob"].map((from) => ({ raw: { from }, replyTo: from }));
    events.push({ raw: { from: "bot" }, fromSelf: true });
    return (await checkConformance({ channel: "test", adapter, events, ...options })).map(({ rule }) => rule);
  };
  assert.deepEqual(await rules({}), []);
  assert.deepEqual(await rules({ edit() {} }), ["wrong-edit", "wrong-edit"]);
  assert.deepEqual(await rules({ remove: undefined }), ["draft-left", "draft-left"]);
  assert.deepEqual(await rules({ remove: undefined }, { cannotRemove: true }), []);
});
