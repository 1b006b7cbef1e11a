import assert from "node:assert/strict";
import { test } from "node:test";
import { Api } from "grammy";
import type { Agent } from "turnkit/plugin-sdk/core";
import { send } from "../src/send.js";
import { MockBotApi, refusal, TOKEN, tooManyRequests } from "./mock-bot-api.js";
import { GROUP, message, setUp, until } from "./support.js";

const streaming: Agent = async (_ctx, { onBlockReply }) => {
  await onBlockReply({ text: "block" });
  return { text: "final" };
};

test("a long reply is split at 4,096 units, and never inside an emoji", async (t) => {
  const { telegram, start, say } = await setUp(t);
  await start(() => ({ text: `${"a".repeat(4095)}${"🙂".repeat(2049)}` }));
  await say("hi");
  assert.deepEqual(telegram.texts(), ["a".repeat(4095), "🙂".repeat(2048), "🙂"]);
});

test("after a 429, a block and a stored reply each wait for retry_after and go out once", async (t) => {
  const { telegram, seen, start, say } = await setUp(t);
  await start(streaming);
  telegram.fail("sendMessage", tooManyRequests(1), undefined, tooManyRequests(1));
  await say("hi");
  await until(() => telegram.sent.length === 2);
  assert.deepEqual([telegram.texts(), seen.length], [["block", "final"], 1]);
  const [a = 0, b = 0, c = 0, d = 0] = telegram.callsOf("sendMessage").map(({ at }) => at);
  assert.ok(b - a > 950 && d - c > 950, `tried again after ${b - a} and ${d - c} ms`);
});

test("a reply that waits out a 429 survives a restart, without the agent running again", async (t) => {
  const { telegram, seen, start } = await setUp(t);
  const first = await start(undefined, { graceMs: 1000 });
  telegram.fail("sendMessage", tooManyRequests(4));
  telegram.push({ message: message("hi") });
  await until(() => telegram.callsOf("sendMessage").length === 1);
  await first.stop();
  assert.deepEqual(telegram.sent, []);
  await start();
  await until(() => telegram.sent.length === 1);
  assert.deepEqual([telegram.texts(), seen.length], [["You said: hi"], 1]);
});

for (const [name, fault, expected] of [
  ["whose answer is lost", "hang-up", ["You said: one", "You said: two"]],
  ["that meets a 502", refusal(502, "Bad Gateway"), ["You said: two"]],
  ["to a user who blocked the bot", refusal(403, "Forbidden: bot was blocked by the user"), ["You said: two"]],
] as const) {
  test(`a send ${name} is not repeated, and holds up nothing`, async (t) => {
    const { telegram, errors, start, say } = await setUp(t);
    await start();
    telegram.fail("sendMessage", fault);
    await say("one");
    await say("two");
    assert.deepEqual([telegram.texts(), telegram.callsOf("sendMessage").length], [expected, 2]);
    assert.match(errors[0]?.message ?? "", /sendMessage/);
  });
}

test("a reply follows a group that became a supergroup", async (t) => {
  const { telegram, start, say } = await setUp(t);
  await start();
  const description = "Bad Request: group chat was upgraded to a supergroup chat";
  telegram.fail("sendMessage", refusal(400, description, { migrate_to_chat_id: -1009 }));
  await say("@Kit_Bot hi", { chat: GROUP });
  assert.deepEqual(
    telegram.sent.map((it) => [it.chat_id, it.reply_parameters]),
    [["-1009", undefined]],
  );
});

test("attachments follow the text, and a 429 between them doubles nothing", async (t) => {
  const { telegram, start, say } = await setUp(t);
  const mediaUrls = ["a.PNG?size=2", "b.mp4", "c.mp3", "d.pdf"].map((name) => `https://files.invalid/${name}`);
  await start(() => ({ text: "here", mediaUrls }));
  telegram.fail("sendVideo", tooManyRequests(0));
  await say("hi");
  assert.deepEqual(
    telegram.sent.map((it) => it.text ?? it.photo ?? it.video ?? it.audio ?? it.document),
    ["here", ...mediaUrls],
  );
  assert.deepEqual(
    telegram.sent.map((it) => it.method.slice(4)),
    ["Message", "Photo", "Video", "Audio", "Document"],
  );
});

test("only a reply of which nothing went out is a SendError", async (t) => {
  const telegram = new MockBotApi();
  t.after(() => telegram.close());
  const apiRoot = await telegram.listen();
  const attempt = (mediaUrl: string) =>
    send(new Api(TOKEN, { apiRoot }), { text: "here", mediaUrl }, { to: "1" }, t.signal);
  await assert.rejects(attempt("notes/private.txt"), { name: "SendError", permanent: true });
  assert.deepEqual(telegram.calls, []);
  telegram.fail("sendPhoto", refusal(400, "Bad Request: failed to get HTTP URL content"));
  await assert.rejects(attempt("https://files.invalid/a.png"), { name: "Error", message: /only 1 of 2 parts/ });

  const down = new MockBotApi();
  const api = new Api(TOKEN, { apiRoot: await down.listen() });
  down.close();
  await assert.rejects(send(api, { text: "here" }, { to: "1" }, t.signal), { name: "SendError", permanent: false });
});
