// `chatChannel`, on unchanged adapters of three releases of Chat SDK.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { createDiscordAdapter } from "@chat-adapter/discord";
import { createSlackAdapter } from "@chat-adapter/slack";
import { createTelegramAdapter } from "@chat-adapter/telegram";
import { ConsoleLogger } from "chat";
import { chatChannel } from "turnkit-chat-sdk";
import { HOSTILE, LONG, testAcceptor, testConformance, wordsOf } from "./every-channel.mjs";
import { DiscordMock } from "./mocks/discord.mjs";
import { SlackMock } from "./mocks/slack.mjs";
import { TelegramMock } from "./mocks/telegram.mjs";
import { startBot, until } from "./support.mjs";

const logger = new ConsoleLogger("silent");
const creator = (createAdapter, config) => (mock, options) =>
  chatChannel({ adapter: createAdapter({ ...mock.settings, ...config, logger }), maxLength: mock.limit, ...options });
const [discord, telegram] = [creator(createDiscordAdapter), creator(createTelegramAdapter, { mode: "webhook" })];

for (const [Mock, create] of [
  [DiscordMock, discord],
  [TelegramMock, telegram],
]) {
  describe(Mock.id, () => {
    testAcceptor(Mock, (t, options) => startBot(t, Mock, { create, ...options }));

    test("no text is lost to the adapter's own rendering", async (t) => {
      const { mock, say } = await startBot(t, Mock, { create, agent: (ctx) => LONG[ctx.BodyForAgent] });
      for (const [name, text] of Object.entries(LONG)) {
        mock.messages = [];
        await say(name);
        assert.deepEqual(wordsOf(mock.texts.join("\n")), wordsOf(text), name);
      }
    });
  });
}

testConformance(TelegramMock, false, telegram);

test("a model's mentions and HTML stay text", async (t) => {
  const { mock, say } = await startBot(t, DiscordMock, {
    create: discord,
    agent: () => [HOSTILE, "`` ` @everyone ``"],
  });
  await say("hello");
  assert.equal(mock.texts[0].replaceAll("\u200b", ""), HOSTILE);
  assert.doesNotMatch(mock.texts[0], /<[\w/!]/);
});

test("it streams where it is told to", async (t) => {
  async function* agent() {
    yield "One";
    await until(() => mock.messages.length === 1);
    yield ", two";
  }
  const { mock, say } = await startBot(t, DiscordMock, { create: discord, stream: { minIntervalMs: 10 }, agent });
  await say("count");
  assert.deepEqual([mock.texts, mock.count("post")], [["One, two"], 1]);
});

test("an album, which the adapter gathers under a lock in the state, is one turn", async (t) => {
  const { write, inbox, turns } = await startBot(t, TelegramMock, { create: telegram });
  await Promise.all(["cats", undefined].map((text) => write({ text, file: true, media_group_id: "g" })));
  await inbox.drain();
  assert.deepEqual(
    turns.map((ctx) => ctx.MediaTypes.length),
    [2],
  );
});

test("a slash command reaches the lane of its chat, and other events are acknowledged", async (t) => {
  const { mock, channel, write, deliver, accepted } = await startBot(t, SlackMock, {
    create: creator(createSlackAdapter),
  });
  await write("wait");
  await channel.webhook(mock.slashCommand("/stop", mock.directs.ada));
  assert.equal(await deliver({ type: "member_joined_channel", channel: mock.group, user: mock.users.eve }), 200);
  assert.deepEqual(
    accepted.map(({ lane, interrupt }) => [lane, interrupt]),
    [
      [accepted[0].lane, undefined],
      [accepted[0].lane, "stop"],
    ],
  );
});

test("bad settings are refused", async (t) => {
  assert.throws(() => chatChannel({}), /`adapter` must be a Chat SDK adapter/);
  const { mock, runtime } = await startBot(t, DiscordMock, { create: discord });
  await assert.rejects(runtime.start(discord(mock, { maxLength: undefined })), /`maxLength` must be/);
  const verify = () => Promise.reject(Object.assign(new Error("no"), { status: 401 }));
  await assert.rejects(runtime.start(discord(mock, { verify })), /credentials are refused \(status 401\)/);
});
