import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { test } from "node:test";
import { testEveryChannel } from "./every-channel.mjs";
import { DiscordMock } from "./mocks/discord.mjs";
import { startBot, until } from "./support.mjs";

testEveryChannel(
  DiscordMock,
  "# Title\n\n**bold** *italic* ~~gone~~ `a<b` [docs](<https://example.com/?a=1&b=2>)\n\n" +
    "- one\n- two\n\n> quote\n\n```js\nif (a < b) x();\n```\n\n```\nk | value\na | 1\n```",
);

test("the Gateway's messages are kept in order until they are stored, and come after a reconnection", async (t) => {
  const troubles = [() => Promise.reject(new Error("the store is down"))];
  const wrapInbox = (inbox) => ({ ...inbox, accept: (event) => (troubles.shift() ?? inbox.accept)(event) });
  const { mock } = await startBot(t, DiscordMock, { gateway: true, wrapInbox });
  for (const text of ["one", "two"]) mock.push(mock.message({ text }));
  await until(() => mock.texts.length === 2);
  const first = mock.socket;
  first.terminate();
  await until(() => mock.socket !== first);
  mock.push(mock.message({ text: "three" }));
  await until(() => mock.texts.length === 3);
  assert.deepEqual(mock.texts, ["You said: one", "You said: two", "You said: three"]);
});

test("a missing intent and another application's id fail the start", async (t) => {
  const { mock, runtime } = await startBot(t, DiscordMock);
  mock.hasContentIntent = false;
  const start = (options) => runtime.start(mock.channel({ accountId: "second", onWarning() {}, ...options }));
  await assert.rejects(start({ gateway: true }), /switch on the Message Content Intent/);
  await assert.rejects(start({ applicationId: "7" }), /DISCORD_APPLICATION_ID must be 42/);
});

test("a thread has its own session and replies, and a reply to the bot is a mention", async (t) => {
  const { mock, say, turns } = await startBot(t, DiscordMock);
  await say({ group: true, mention: true, text: "here" });
  const referenced_message = { id: "5", content: "earlier", author: { id: "42", username: "bot" } };
  const { data } = await say({
    group: true,
    text: "why?",
    type: 19,
    channel_id: mock.thread,
    channel_type: 11,
    referenced_message,
  });
  assert.deepEqual(
    mock.messages.map(({ to }) => to),
    [mock.group, mock.thread],
  );
  assert.equal(mock.messages[1].request.message_reference.message_id, data.id);
  assert.equal(turns[1].ReplyToBody, "earlier");
  assert.notEqual(turns[0].SessionKey, turns[1].SessionKey);
});

test("a link's preview and a notice start no turn", async (t) => {
  const { say, deliver, inbox, transcript } = await startBot(t, DiscordMock);
  const { data } = await say("hello");
  await deliver({ type: "MESSAGE_UPDATE", data: { ...data, embeds: [{}] } });
  await say({ text: "pinned", type: 6 });
  await inbox.drain();
  assert.deepEqual(await transcript(), ["hello", "You said: hello"]);
});

test("a slash command needs Discord's signature, and is acknowledged for good", async (t) => {
  const { mock, channel, inbox } = await startBot(t, DiscordMock);
  assert.equal(
    (await channel.webhook(mock.slashCommand("new", generateKeyPairSync("ed25519").privateKey))).status,
    401,
  );
  assert.equal((await (await channel.webhook(mock.slashCommand("new"))).json()).type, 4);
  await inbox.drain();
  assert.deepEqual(mock.texts, ["This is a new conversation."]);
});
