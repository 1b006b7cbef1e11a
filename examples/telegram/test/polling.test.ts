import assert from "node:assert/strict";
import { test } from "node:test";
import { Api } from "grammy";
import { poll } from "../src/poll.js";
import { refusal, TOKEN, tooManyRequests } from "./mock-bot-api.js";
import { BOB, message, setUp, slowAgent, until } from "./support.js";

test("the offset moves on only after accept", async (t) => {
  const { telegram, apiRoot } = await setUp(t);
  for (const text of ["one", "two"]) telegram.push({ message: message(text) });
  const stop = new AbortController();
  const offered: [string | undefined, number][] = [];
  const accept = async ({ text }: { text?: string }) => {
    if (offered.push([text, telegram.unconfirmed.length]) === 2) throw new Error("the disk is full");
    return "accepted" as const;
  };
  const polling = poll(new Api(TOKEN, { apiRoot }), accept, () => {}, stop.signal);
  await until(() => telegram.unconfirmed.length === 0).finally(() => stop.abort());
  await polling;
  assert.deepEqual(offered, [
    ["one", 2],
    ["two", 2],
    ["two", 1],
  ]);
});

test("what a full inbox refuses stays with Telegram, and is answered later in order", async (t) => {
  const { telegram, errors, start } = await setUp(t);
  const { agent, release } = slowAgent();
  await start(agent, { inbox: { maxPending: 1 } });
  for (const text of ["wait", "two", "three"]) telegram.push({ message: message(text) });
  await until(() => errors.length >= 2);
  assert.deepEqual(
    telegram.unconfirmed.map((it) => it.message?.text),
    ["two", "three"],
  );
  release();
  await until(() => telegram.sent.length === 3);
  assert.deepEqual(telegram.texts(), ["You said: wait", "You said: two", "You said: three"]);
});

test("an update that comes again after a restart is answered once, and equal ids in two chats are not confused", async (t) => {
  const { telegram, start, say } = await setUp(t);
  const first = await start(undefined, { graceMs: 5000 });
  await say("one", { message_id: 9000 });
  await first.stop();
  telegram.push({ message: message("one", { message_id: 9000 }) });
  await start();
  await say("two");
  await say("three", { message_id: 9000, from: BOB });
  assert.deepEqual(telegram.texts(), ["You said: one", "You said: two", "You said: three"]);
});

test("polling outlives failures and other kinds of update, and waits for retry_after", async (t) => {
  const { telegram, errors, start, say } = await setUp(t);
  const conflict = refusal(409, "Conflict: terminated by other getUpdates request");
  telegram.fail("getUpdates", tooManyRequests(1), conflict, "hang-up");
  telegram.push({ edited_message: { ...message("edited"), edit_date: 1 } });
  await start();
  await say("hi");
  assert.deepEqual(telegram.texts(), ["You said: hi"]);
  assert.deepEqual(
    errors.map((it) => /\((\w+)/.exec(it.message)?.[1]),
    ["429", "409", "ECONNRESET"],
  );
  const [first = 0, second = 0] = telegram.callsOf("getUpdates").map(({ at }) => at);
  assert.ok(second - first > 950);
});

test("update ids that start anew, lower than before, are not discarded", async (t) => {
  const { telegram, start, say } = await setUp(t);
  await start();
  await say("before");
  const polls = telegram.callsOf("getUpdates").length;
  await until(() => telegram.callsOf("getUpdates").length >= polls + 2);
  telegram.nextUpdateId = 7;
  assert.equal(await say("a week later"), "dispatch");
});
