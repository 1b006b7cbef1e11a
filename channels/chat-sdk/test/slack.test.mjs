import assert from "node:assert/strict";
import { test } from "node:test";
import { testEveryChannel } from "./every-channel.mjs";
import { SlackMock } from "./mocks/slack.mjs";
import { startBot, until } from "./support.mjs";

testEveryChannel(
  SlackMock,
  "*Title*\n\n*bold* _italic_ ~gone~ `a&lt;b` <https://example.com/?a=1&amp;b=2|docs>\n\n" +
    "• one\n• two\n\n> quote\n\n```\nif (a &lt; b) x();\n```\n\n```\nk | value\na | 1\n```",
);

test("a mention is answered in its thread, which then needs no mention", async (t) => {
  const { mock, say, deliver, inbox, turns } = await startBot(t, SlackMock);
  const { ts } = await mock.api("ada", "chat.postMessage", { channel: mock.group, text: "question" });
  const mention = { ...mock.message({ group: true, mention: true, text: "question" }), ts };
  // Slack sends a mention as both.
  await deliver(mention);
  await deliver({ ...mention, type: "app_mention" });
  await say({ group: true, thread: ts, text: "more" });
  await say({ group: true, thread: "1600000000.000001", text: "elsewhere" });
  await inbox.drain();

  const { messages } = await mock.api("ada", "conversations.replies", { channel: mock.group, ts });
  assert.deepEqual(
    messages.map(({ text }) => text),
    ["question", "You said: @bot question", "You said: more"],
  );
  assert.equal(turns[0].SessionKey, turns[1].SessionKey);
});

test("the agent gets links as Markdown, and a forwarded message as text", async (t) => {
  const { mock, say, deliver, inbox, turns } = await startBot(t, SlackMock);
  await say("see <https://example.com/a|this> and snake_case &amp; ```x &lt; y```");
  assert.equal(turns[0].BodyForAgent, "see [this](https://example.com/a) and snake_case & ```x < y```");
  const attachments = [{ is_share: true, is_msg_unfurl: true, author_name: "Bob", text: "a &lt; b" }];
  await deliver({ ...mock.message({ text: "" }), attachments });
  await inbox.drain();
  assert.deepEqual([turns[1].BodyForAgent, turns[1].ForwardedFrom], ["a < b", "Bob"]);
});

test("an address reaches the agent as it was written", async (t) => {
  const { say, turns } = await startBot(t, SlackMock);
  for (const [sent, written] of [
    ["<https://example.com/*/a/*?b=~1~&amp;c>", "https://example.com/*/a/*?b=~1~&c"],
    ["<https://example.com|2*3*4 | 5>", "[2*3*4 | 5](https://example.com)"],
    ["git clone <mailto:git@example.com|git@example.com>:a/b", "git clone git@example.com:a/b"],
    ["run <http://setup.py|setup.py>, or call <tel:123|123>", "run setup.py, or call 123"],
  ]) {
    await say(sent);
    assert.equal(turns.at(-1).BodyForAgent, written);
  }
});

test("every forwarded message arrives, and none is a command", async (t) => {
  const { mock, say, deliver, inbox, turns } = await startBot(t, SlackMock);
  const share = (author_name, rest) => ({ is_share: true, is_msg_unfurl: true, author_name, ...rest });
  await say("/status");
  for (const [text, ...attachments] of [
    ["", share("Bob", { text: "/status" })],
    ["", share("Bob", { text: "see", files: [{}] }), share("Eve", { text: "", fallback: "Build failed" })],
    ["true?", share("Bob", { text: "a\nb" })],
  ]) {
    await deliver({ ...mock.message({ text }), attachments });
    await inbox.drain();
  }
  assert.deepEqual(
    turns.map((it) => [it.BodyForAgent, it.ForwardedFrom, it.CommandAuthorized]),
    [
      ["/status", undefined, true],
      ["/status", "Bob", false],
      ["Bob wrote:\n> see <file>\n\nEve wrote:\n> Build failed", "Bob, Eve", false],
      ["true?\n\nBob wrote:\n> a\n> b", "Bob", false],
    ],
  );
});

test("a deleted message that leaves a tombstone is taken back", async (t) => {
  const { say, deliver, transcript } = await startBot(t, SlackMock);
  const previous_message = await say({ group: true, mention: true, text: "secret" });
  assert.equal((await transcript()).length, 2);
  const { channel, ts } = previous_message;
  await deliver({
    type: "message",
    subtype: "message_changed",
    channel,
    message: { subtype: "tombstone", ts },
    previous_message,
  });
  assert.deepEqual(await transcript(), []);
});

test("the slash command /stop works in a direct chat, and in a channel says what does", async (t) => {
  const { mock, write, channel, inbox, turns } = await startBot(t, SlackMock);
  await write("wait");
  await until(() => turns.length === 1);
  const hint = await (await channel.webhook(mock.slashCommand("/stop", mock.group))).json();
  assert.match(hint.text, /`@bot \/stop` in the conversation's thread/);
  await channel.webhook(mock.slashCommand("/stop", mock.directs.ada));
  await inbox.drain();
  assert.deepEqual(mock.texts, ["Stopped."]);
});

test("`listen` serves the webhook, refuses a huge request, and ends with the channel", async (t) => {
  const { mock, channel, running, runtime } = await startBot(t, SlackMock, { listen: { port: 0 } });
  const { port } = channel;
  const send = async (request) =>
    fetch(`http://127.0.0.1:${port}/slack`, { method: "POST", headers: request.headers, body: await request.text() });
  const check = await send(mock.signed(JSON.stringify({ type: "url_verification", challenge: "abc" })));
  assert.deepEqual(await check.json(), { challenge: "abc" });
  assert.equal((await channel.webhook(mock.signed("x".repeat(5 * 1024 * 1024)))).status, 413);
  await assert.rejects(
    runtime.start(mock.channel({ accountId: "second", listen: { port } })),
    /cannot listen on .*EADDRINUSE/,
  );
  await assert.rejects(runtime.start(channel), /started already/);

  await running.stop();
  await assert.rejects(send(mock.signed("{}")), /fetch failed/);
  assert.equal((await channel.webhook(mock.signed("{}"))).status, 503);
});
