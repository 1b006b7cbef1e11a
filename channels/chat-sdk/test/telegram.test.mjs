import assert from "node:assert/strict";
import { test } from "node:test";
import { testEveryChannel } from "./every-channel.mjs";
import { TelegramMock } from "./mocks/telegram.mjs";
import { startBot, until } from "./support.mjs";

testEveryChannel(
  TelegramMock,
  '<b>Title</b>\n\n<b>bold</b> <i>italic</i> <s>gone</s> <code>a&lt;b</code> <a href="https://example.com/?a=1&amp;b=2">docs</a>\n\n' +
    '• one\n• two\n\n<blockquote>quote</blockquote>\n\n<pre><code class="language-js">if (a &lt; b) x();</code></pre>\n\n' +
    "<pre>k | value\na | 1</pre>",
);

const POLLING = { secretToken: undefined };

test("two messages with the id 0 are two turns", async (t) => {
  const { mock, say } = await startBot(t, TelegramMock);
  for (const text of ["one", "two"]) await say({ group: true, mention: true, text, message_id: 0 });
  assert.deepEqual(mock.texts.map(mock.visible), ["You said: @test_bot one", "You said: @test_bot two"]);
  assert.equal(mock.messages[0].request.reply_parameters, undefined);
});

test("two people in one channel's direct messages have a session and a topic each", async (t) => {
  const agent = (_, options) => options.onReplyStart().then(() => "hello");
  const { mock, say, turns } = await startBot(t, TelegramMock, { strangers: "allow", agent });
  const chat = { id: Number(mock.channelChat), type: "supergroup", is_direct_messages: true };
  await say({ from: "ada", text: "a", chat, direct_messages_topic: { topic_id: 7 } });
  await say({ from: "eve", text: "e", chat, direct_messages_topic: { topic_id: 8 } });
  await say({
    text: "the channel's own answer",
    chat,
    direct_messages_topic: { topic_id: 8 },
    sender_chat: { id: -3 },
  });
  assert.notEqual(turns[0].SessionKey, turns[1].SessionKey);
  assert.deepEqual(
    mock.messages.map(({ to, threadId }) => [to, threadId]),
    [
      ["-200", "7"],
      ["-200", "8"],
    ],
  );
});

test("a rich message is a turn", async (t) => {
  const { say, turns } = await startBot(t, TelegramMock);
  await say({
    rich_message: { blocks: [{ type: "paragraph", text: ["a ", { type: "bold", text: "rich" }, " one."] }] },
  });
  assert.equal(turns[0].BodyForAgent, "a **rich** one.");
});

test("a topic has its own session and replies, and a reply to the bot is a mention with a quote", async (t) => {
  const { mock, say, turns } = await startBot(t, TelegramMock);
  const topic = { group: true, is_topic_message: true, message_thread_id: 5 };
  const ofBot = (rest) => mock.message({ group: true, from: "bot", text: "earlier", ...rest }).message;
  await say({ ...topic, text: "answers only the topic", reply_to_message: ofBot({ message_id: 5 }) });
  const { message } = await say({ ...topic, text: "why?", reply_to_message: ofBot() });
  await say({ group: true, mention: true, text: "a chain is no topic", message_thread_id: 6 });
  assert.deepEqual(
    mock.messages.map(({ threadId }) => threadId),
    ["5", undefined],
  );
  assert.equal(mock.messages[0].request.reply_parameters.message_id, message.message_id);
  assert.equal(turns[0].ReplyToBody, "earlier");
  assert.notEqual(turns[0].SessionKey, turns[1].SessionKey);
});

test("a command for another bot, or a forwarded one, is only text", async (t) => {
  const { mock, say } = await startBot(t, TelegramMock);
  await say({ group: true, text: "/new@other_bot" });
  await say({ text: "/new", forward_origin: { type: "hidden_user", sender_user_name: "x" } });
  await say({ group: true, text: "/new@test_bot" });
  assert.deepEqual(mock.texts, ["You said: /new", "This is a new conversation."]);
});

test("two anonymous administrators are not one sender", async (t) => {
  const { mock, say } = await startBot(t, TelegramMock, { allowFrom: ["-100"] });
  for (const id of [-100, -101])
    await say({ group: true, mention: true, from: "bot", text: `${id}`, sender_chat: { id } });
  assert.deepEqual(mock.texts.map(mock.visible), ["You said: @test_bot -100"]);
});

test("each item of an album is stored at once, and can be downloaded", async (t) => {
  const { say, turns, channel } = await startBot(t, TelegramMock);
  for (const text of ["a cat", undefined]) await say({ text, file: true, media_group_id: "g" });
  assert.deepEqual(
    turns.map((ctx) => ctx.BodyForAgent),
    ["a cat", "<image>"],
  );
  assert.equal(Buffer.from(await channel.download(turns[1].ChatAttachments[0])).toString(), "a cat");
});

test("polling confirms only what is stored, and a full chat holds up no other", async (t) => {
  let room = false;
  const wrapInbox = (inbox) => ({ ...inbox, accept: (it) => (room || it.lane !== "1" ? inbox.accept(it) : "full") });
  const { mock, deliver } = await startBot(t, TelegramMock, { ...POLLING, strangers: "allow", wrapInbox });
  const unreadable = { update_id: mock.nextId(), message: {} };
  mock.updates.push(
    unreadable,
    ...[
      ["ada", "a1"],
      ["ada", "a2"],
      ["eve", "e1"],
    ].map(([from, text]) => mock.message({ from, text })),
  );
  await until(() => mock.texts.length === 1 && mock.updates.length === 3);
  room = true;
  await until(() => mock.texts.length === 3 && mock.updates.length === 0);
  assert.deepEqual(mock.texts, ["You said: e1", "You said: a1", "You said: a2"]);
  assert.equal(await deliver(mock.message({ text: "by the webhook" })), 401);
});

test("polling beside a webhook, and listening without a secret, fail the start", async (t) => {
  const { mock, runtime } = await startBot(t, TelegramMock);
  mock.webhookUrl = "https://example.com/hook";
  const start = (options) => runtime.start(mock.channel({ ...POLLING, accountId: "second", ...options }));
  await assert.rejects(start(), /has a webhook, so it cannot poll/);
  await assert.rejects(start({ listen: { port: 0 } }), /needs TELEGRAM_WEBHOOK_SECRET_TOKEN/);
});

test("any mixture of Markdown is valid HTML that keeps its words", async (t) => {
  const marks = [
    "*",
    "**",
    "_",
    "~~",
    "`",
    "```",
    "\n",
    "\n\n",
    "> ",
    "- ",
    "# ",
    "|",
    "[",
    "](https://e.com)",
    "<",
    ">",
    "&",
    "@",
    "\\",
    " ",
  ];
  let seed = 1;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const mixture = () =>
    Array.from({ length: 40 }, (_, index) => `${marks[random(marks.length)]}${random(2) ? ` w${index}w` : ""}`);
  const texts = [...Array.from({ length: 300 }, () => `w99w ${mixture().join("")}`), `${">".repeat(3500)} w1w`];
  const { mock, say } = await startBot(t, TelegramMock, { agent: () => texts });
  await say("hello");
  assert.equal(mock.texts.length, texts.length);
  for (const [index, text] of texts.entries()) {
    assert.deepEqual(mock.texts[index].match(/w\d+w/g), text.match(/w\d+w/g), JSON.stringify(text));
  }
});
