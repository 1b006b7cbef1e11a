// What the scenarios for `outbound.send` cannot say: JavaScript's values, and restarts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openRuntime, storeFile } from "./support.mjs";

const toAda = { channel: "irc", target: { to: "ada" } };

/** Registers a sender, and gives what waits for so many payloads. */
function listen(runtime, options) {
  const sent = [];
  runtime.channel.outbound.register({ channel: "irc", ...options, send: (payload) => void sent.push(payload) });
  return async (count) => {
    for (const began = Date.now(); sent.length < count && Date.now() - began < 60_000; ) await sleep(10);
    return sent;
  };
}

test("a message outlasts a restart, and is split by the sender that is there when it is due", async (t) => {
  const store = storeFile(t);
  const first = openRuntime(t, { store });
  const payload = { text: "one two", mediaUrl: "a.png", ownKey: 1 };
  await first.channel.outbound.send({ ...toAda, payload, at: Date.now() + 200.5 });
  await first.close();
  await assert.rejects(first.channel.outbound.send({ ...toAda, payload }), { code: "closed" });
  assert.deepEqual(await listen(openRuntime(t, { store }), { chunk: { limit: 4 } })(2), [
    { text: "one", ownKey: 1 },
    { text: "two", mediaUrl: "a.png", ownKey: 1 },
  ]);
});

test("messages that are not awaited keep the order of the calls", async (t) => {
  const runtime = openRuntime(t);
  const [sent, texts] = [listen(runtime), Array.from({ length: 300 }, (_, n) => `${n}`)];
  await Promise.all(texts.map((payload) => runtime.channel.outbound.send({ ...toAda, payload })));
  assert.deepEqual(
    (await sent(300)).map(({ text }) => text),
    texts,
  );
});

test("keys that differ in a lone surrogate are different", async (t) => {
  const { send, cancel } = openRuntime(t).channel.outbound;
  for (const key of ["\ud800", "\ud801"]) assert.equal(await send({ ...toAda, payload: key, key }), "accepted");
  assert.equal(await cancel({ channel: "irc", key: "\ud802" }), false);
  assert.equal(await cancel({ channel: "irc", key: "\ud801" }), true);
});

test("a message that could not go out as meant is refused by its field", async (t) => {
  const { send, register } = openRuntime(t).channel.outbound;
  const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });
  for (const [change, message] of [
    [{ target: undefined }, /^target: is missing/],
    [{ target: { to: " " } }, /^target\.to: is empty/],
    [{ payload: undefined }, /^payload: expected/],
    [{ payload: "\u200b" }, /^payload: has nothing to show/],
    [{ payload: { text: 5 } }, /^payload\.text: /],
    [{ payload: { mediaUrl: "a", sensitiveMedia: true } }, /^payload\.sensitiveMedia: /],
    [{ payload: { text: "a", channelData: nested(126) } }, /^payload/],
    [{ payload: "a".repeat((4 << 20) + 1) }, /^payload\.text: .* 4 MiB/],
    [{ at: Number.NaN }, /^at: /],
    [{ at: new Date() }, /^at: expected number/],
    [{ at: Date.now() * 1000 }, /^at: .* milliseconds/],
    [{ key: "" }, /^key: is empty/],
    [{ key: "k".repeat(1025) }, /^key: .* limit/],
  ]) {
    await assert.rejects(send({ ...toAda, payload: "hi", ...change }), { name: "TurnkitError", message });
  }
  assert.throws(() => register({ channel: "irc", chunk: { limit: 0 }, send() {} }), /chunk\.limit: must be at least 1/);
});
