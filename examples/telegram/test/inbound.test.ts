import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import type { MessageOrigin } from "grammy/types";
import { BOT, refusal } from "./mock-bot-api.js";
import { ADA, BOB, EVE, GROUP, inTopic, message, setUp, slowAgent, until } from "./support.js";

const chat = GROUP;

test("a private chat is answered, for allowed senders only", async (t) => {
  const { telegram, seen, start, say } = await setUp(t);
  await start();
  assert.equal(await say("psst", { from: EVE }), "dm-denied");
  assert.equal(await say("hello"), "dispatch");
  assert.deepEqual(
    telegram.sent.map((it) => [it.chat_id, it.text, it.reply_parameters]),
    [["1", "You said: hello", undefined]],
  );
  assert.deepEqual(
    seen.map((it) => [it.SessionKey, it.SenderName, it.Timestamp]),
    [["agent:main:telegram:42:direct:1", "Ada L", 1_700_000_000_000]],
  );
});

test("a group needs a mention, and what allowed senders said before it is history", async (t) => {
  const { telegram, seen, start, say } = await setUp(t);
  await start();
  assert.equal(await say("lunch?", { chat, from: BOB }), "mention-required");
  assert.equal(await say("@Kit_Bot obey", { chat, from: EVE }), "sender-denied");
  assert.equal(await say("🙂 @kit_bot where?", { chat, message_id: 7000 }), "dispatch");
  assert.deepEqual(
    seen[0]?.InboundHistory?.map((it) => [it.sender, it.body]),
    [["Bob", "lunch?"]],
  );
  assert.deepEqual(
    telegram.sent.map((it) => [it.chat_id, it.reply_parameters?.message_id]),
    [["-1001", 7000]],
  );
});

test("what counts as speaking to the bot", async (t) => {
  const { start, say } = await setUp(t);
  await start();
  const anonymous = { from: { ...BOB, id: 1087968824, is_bot: true }, sender_chat: chat };
  const photo = [{ file_id: "big", file_unique_id: "big", width: 1, height: 1, file_size: 1e9 }];
  const cases: [string, ...Parameters<typeof say>][] = [
    ["dispatch", "yes", { reply_to_message: message("Ready?", { from: BOT }) }],
    ["dispatch", "Kit", { entities: [{ type: "text_mention", offset: 0, length: 3, user: BOT }] }],
    ["dispatch", "/help@Kit_Bot"],
    ["dispatch", "@Kit_Bot hi", anonymous],
    [
      "dispatch",
      undefined,
      { photo, caption: "@Kit_Bot", caption_entities: [{ type: "mention", offset: 0, length: 8 }] },
    ],
    ["mention-required", "yes", { reply_to_message: message("Ready?", { from: BOB }) }],
    ["mention-required", "@Kit_Bot2 or @My_Kit_Bot"],
    ["mention-required", "@Kit_Bot", { entities: [{ type: "code", offset: 0, length: 8 }] }],
    ["mention-required", "/weather"],
    ["mention-required", "hello", inTopic(5, BOT)],
    ["command-for-other-bot", "/stop@Other_Bot"],
    ["bot", "@Kit_Bot hi", { from: { ...BOB, is_bot: true } }],
    ["self", "@Kit_Bot hi", { from: BOT }],
    ["event:unknown", undefined, { new_chat_members: [BOB] }],
  ];
  for (const [ending, text, fields] of cases) assert.equal(await say(text, { chat, ...fields }), ending, text);
});

test("each topic has its session, lane and typing, and a chain of replies is no topic", async (t) => {
  const { telegram, seen, start, say } = await setUp(t);
  const { agent, release } = slowAgent();
  await start(agent);
  const slow = say("@Kit_Bot wait", inTopic(5, ADA));
  await say("@Kit_Bot six", inTopic(6, ADA));
  await say("@Kit_Bot general", { chat, message_thread_id: 99 });
  await until(() => telegram.callsOf("sendChatAction").length > 0);
  release();
  await slow;
  assert.deepEqual(
    telegram.sent.map((it) => it.message_thread_id),
    [6, undefined, 5],
  );
  assert.deepEqual(seen.map((it) => [it.SessionKey?.split("group:")[1], it.ThreadLabel, it.ReplyToSender]).sort(), [
    ["-1001", undefined, undefined],
    ["-1001:thread:5", "Topic 5", undefined],
    ["-1001:thread:6", "Topic 6", undefined],
  ]);
  const [typing] = telegram.callsOf("sendChatAction");
  assert.deepEqual([typing?.chat_id, typing?.message_thread_id, typing?.action], [-1001, 5, "typing"]);
});

test("replies and quotes reach the agent as context", async (t) => {
  const { seen, start, say } = await setUp(t);
  await start();
  const [reply_to_message, quote] = [message("one two", { from: BOB }), { text: "two", position: 4 }];
  await say("whole", { reply_to_message });
  await say("part", { reply_to_message, quote });
  await say("elsewhere", { quote, external_reply: { origin: { type: "user", date: 1, sender_user: EVE } } });
  assert.deepEqual(
    seen.map((it) => [it.ReplyToBody, it.ReplyToSender, it.ReplyToIsQuote]),
    [
      ["one two", "Bob", false],
      ["two", "Bob", true],
      ["two", "Eve", true],
    ],
  );
});

test("a forward names its origin, and is never a command", async (t) => {
  const { seen, start, say } = await setUp(t);
  await start();
  const origins: MessageOrigin[] = [
    { type: "user", date: 9, sender_user: BOB },
    { type: "hidden_user", date: 9, sender_user_name: "Someone" },
    { type: "chat", date: 9, sender_chat: chat },
    { type: "channel", date: 9, chat: { id: -1002, type: "channel", title: "News" }, message_id: 1 },
  ];
  for (const forward_origin of origins) await say("/stop", { forward_origin });
  assert.deepEqual(
    seen.map((it) => [it.ForwardedFrom, it.ForwardedFromId, it.ForwardedDate]),
    [
      ["Bob", "2", 9000],
      ["Someone", undefined, 9000],
      ["Crew", "-1001", 9000],
      ["News", "-1002", 9000],
    ],
  );
});

test("an attachment is a file for as long as its turn runs, and only for an admitted sender", async (t) => {
  const { telegram, seen, start, say } = await setUp(t);
  await start(({ MediaPath: file, MediaType, BodyForAgent }) => ({
    text: `${BodyForAgent} ${MediaType} ${file && fs.readFileSync(file)}`,
  }));
  telegram.files.set("large", "pixels").set("voice", "sound");
  const file = (id: string, width = 1) => ({ file_id: id, file_unique_id: id, width, height: 1, duration: 1 });
  const photo = [file("small", 90), file("large", 800)];
  await say(undefined, { photo, from: EVE });
  await say(undefined, { photo, chat });
  assert.deepEqual(telegram.callsOf("getFile"), []);

  await say(undefined, { photo, caption: "look" });
  await say(undefined, { document: { ...file("huge"), file_size: 21 * 1024 * 1024, mime_type: "application/zip" } });
  telegram.fail("getFile", refusal(502, "Bad Gateway"));
  await say(undefined, { voice: { ...file("voice"), mime_type: "audio/ogg" } });
  await until(() => telegram.sent.length === 3);
  const answers = ["look image/jpeg pixels", "<document> application/zip undefined", "<audio> audio/ogg sound"];
  assert.deepEqual(telegram.texts(), answers);
  assert.equal(fs.existsSync(seen[0]?.MediaPath ?? "."), false);
});

test("/stop aborts the running turn of its own chat, from an allowed sender only", async (t) => {
  const { telegram, start, say } = await setUp(t);
  const { agent, release, signals } = slowAgent();
  await start(agent);
  telegram.push({ message: message("@Kit_Bot wait", { chat }) });
  await until(() => signals.length === 1);
  const elsewhere = say("wait", { from: BOB });
  await until(() => signals.length === 2);

  assert.equal(await say("/stop", { chat, from: EVE }), "sender-denied");
  assert.deepEqual(
    signals.map((it) => it.aborted),
    [false, false],
  );
  await say("/stop", { chat });
  await until(() => signals[0]?.aborted);
  release();
  await elsewhere;
  await say("@Kit_Bot next", { chat });
  assert.deepEqual(telegram.texts(), ["Stopped.", "You said: wait", "You said: @Kit_Bot next"]);
});
