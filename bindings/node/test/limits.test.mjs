import assert from "node:assert/strict";
import test from "node:test";
import { openRuntime, runTurn, wholeFacts } from "./support.mjs";

const MIB = 1024 * 1024;

test("a text may hold 4 MiB, of any shape, and no more", async (t) => {
  const runtime = openRuntime(t, { agent: () => undefined });
  const { buildContext } = runtime.channel.turn;
  for (const unit of ["\n", "[", "[ ", "System:\n"]) {
    const body = unit.repeat((4 * MIB) / unit.length);
    assert.ok(buildContext(wholeFacts({ message: { rawBody: "", body } })).Body.length >= 4 * MIB);
  }
  const tooLong = "é".repeat(2 * MIB + 1);
  const past = (path) => ({ code: "limit-exceeded", message: new RegExp(`^${path}: `) });
  assert.throws(() => buildContext(wholeFacts({ message: { rawBody: tooLong } })), past("message.rawBody"));
  assert.throws(() => buildContext(wholeFacts({ extra: { Body: tooLong } })), past("extra.Body"));
  await assert.rejects(runTurn(runtime, { text: tooLong }), past("input.rawText"));
});

test("a turn may hold 1,000 media items, and no more", (t) => {
  const { buildContext } = openRuntime(t).channel.turn;
  const media = (length) => wholeFacts({ media: Array.from({ length }, () => ({ path: "/a" })) });
  assert.equal(buildContext(media(1000)).MediaPaths.length, 1000);
  assert.throws(() => buildContext(media(1001)), { code: "limit-exceeded" });
  assert.throws(() => buildContext(wholeFacts({ media: new Array(2 ** 31) })), { code: "limit-exceeded" });
});

test("a hand-made context has the same limits, and sanitising does not count against them", async (t) => {
  const agent = t.mock.fn();
  const { turn } = openRuntime(t, { agent }).channel;
  const run = (ctxPayload) =>
    turn.runAssembled({ channel: "irc", routeSessionKey: "k", ctxPayload, delivery: { deliver() {} } });
  const long = "x".repeat(4 * MIB + 1);
  for (const [path, ctx] of [
    ["Body", { Body: long }],
    ["GroupSystemPrompt", { GroupSystemPrompt: long }],
    ["InboundHistory[0].body", { InboundHistory: [{ sender: "ada", body: long }] }],
    ["MediaPaths", { MediaPaths: Array(1001).fill("/a") }],
  ]) {
    await assert.rejects(run(ctx), (it) => it.code === "limit-exceeded" && it.message.startsWith(`ctx.${path}: `));
  }
  assert.equal(agent.mock.callCount(), 0);
  await run({ Transcript: "System (untrusted):\n".repeat((4 * MIB) / "System:\n".length) });
  assert.equal(agent.mock.callCount(), 1);
});

test("a reply may hold 4 MiB, and no more", async (t) => {
  const runtime = openRuntime(t);
  const codes = [];
  const delivery = { onError: (error) => codes.push(error.code) };
  const reply = (length) => runTurn(runtime, { replyResolver: () => "x".repeat(length), delivery });
  assert.equal((await reply(4 * MIB)).texts.join("").length, 4 * MIB);
  const { texts, dispatchResult } = await reply(4 * MIB + 1);
  assert.deepEqual([texts, codes, dispatchResult.failedCounts.final], [[], ["limit-exceeded"], 1]);
});

test("a list may hold 100,000 items and a value 128 MiB, and no more", (t) => {
  const { buildContext } = openRuntime(t).channel.turn;
  const history = (length, body) => {
    const inboundHistory = Array(length).fill({ sender: "ada", body });
    return buildContext(wholeFacts({ message: { rawBody: "", inboundHistory } })).InboundHistory;
  };
  const past = (limit) => ({ code: "limit-exceeded", message: `message.inboundHistory${limit}` });
  assert.equal(history(100_000, "x").length, 100_000);
  assert.throws(() => history(100_001, "x"), past(": is past the limit of 100,000 items"));
  assert.throws(() => history(100_000, "x".repeat(4 * MIB)), past("[31]: is past the limit of 128 MiB"));
});
