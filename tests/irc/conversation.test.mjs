// One conversation on ngircd, for each IRC example. `.ci/run 40` builds them and runs this.
import assert from "node:assert/strict";
import path from "node:path";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";
import { mockModel, says } from "../../examples/dist/agent-ts/test/mock-model.js";
import { freePort, joinAs, startProgram, startRelay, startServer, temporaryFolder } from "./network.mjs";

const BOTS = {
  Rust: [process.env.RUST_IRC_BOT],
  TypeScript: [process.execPath, fileURLToPath(new URL("../../examples/dist/irc-ts/src/main.js", import.meta.url))],
};

function settings(t, port) {
  return {
    IRC_HOST: "127.0.0.1",
    IRC_PORT: String(port),
    IRC_NICK: "bot",
    IRC_CHANNELS: "#room",
    IRC_DENY: "someone, MALLORY",
    TURNKIT_STORE: path.join(temporaryFolder(t), "store.db"),
    TURNKIT_ADDON: process.env.TURNKIT_ADDON,
  };
}

/** A server on which Ada waits in #room. */
async function setUp(t, command) {
  const port = await startServer(t);
  const [relay, ada] = await Promise.all([startRelay(t, port), joinAs(t, port, "Ada", "#room")]);
  const env = settings(t, relay.port);
  const joined = () => ada.lines.next(/^:bot!\S+ JOIN/);
  async function startBot(model) {
    const agent = model && { OPENAI_BASE_URL: model.baseUrl, OPENAI_MODEL: "mock" };
    const bot = await startProgram(t, command, { ...env, ...agent });
    await joined();
    return { ...bot, outcome: () => bot.log.next(/^[\da-f-]{36} (.*)/) };
  }
  const heard = async () => (await ada.lines.next(/^:bot!\S+ PRIVMSG (.*)/s)).replace(" :", " ");
  return { port, relay, ada, env, joined, startBot, heard };
}

async function readSessions(store) {
  const runtime = createPluginRuntime({ store });
  const read = (key) => runtime.channel.session.readSession({ sessionKey: `agent:main:irc:${key}` });
  const sessions = await Promise.all(["direct:ada", "group:#room"].map(read));
  await runtime.close();
  return sessions;
}

for (const [language, command] of Object.entries(BOTS)) {
  describe(`the ${language} bot`, { concurrency: true, timeout: 120_000 }, () => {
    test("answers a direct message and a mention, and nothing else", async (t) => {
      const { port, relay, ada, startBot, heard } = await setUp(t, command);
      const [bot, mallory] = await Promise.all([startBot(), joinAs(t, port, "Mallory", "#room")]);
      for (const [act, outcome] of [
        [() => ada.say("BOT", "hello"), "answered"],
        [() => ada.say("#room", "a robot, bot_2 and both"), "mention-required"],
        [() => ada.say("#room", "café, in Latin-1", "latin1"), "mention-required"],
        [() => mallory.say("#room", "bot: hello"), "sender-denied"],
        [() => mallory.say("bot", "hello"), "dm-denied"],
        [() => relay.sendAsBot("PRIVMSG bot :hello, me"), "self"],
        [() => ada.say("#room", "Bot: ça va? 🦀"), "answered"],
      ]) {
        act();
        assert.equal(await bot.outcome(), outcome);
      }
      assert.equal(await heard(), "Ada You said: hello");
      assert.equal(await heard(), "#room You said: Bot: ça va? 🦀");
      assert.equal(await bot.stop("SIGTERM"), 0);
      assert.equal(relay.sent.all.filter((line) => line.startsWith("PRIVMSG")).length, 2);
      assert.doesNotMatch(bot.log.all.join("\n"), /hello|robot/);
    });

    test("has its sessions and pending history after a restart", async (t) => {
      const { ada, env, startBot, heard } = await setUp(t, command);
      const model = await mockModel(t, []);
      const first = await startBot(model);
      for (const to of ["bot", "#room"]) {
        ada.say(to, "bot: hello");
        await heard();
      }
      ada.say("#room", "lunch is at noon");
      await first.log.next(/mention-required/);
      assert.equal(await first.stop("SIGINT"), 0);
      const before = await readSessions(env.TURNKIT_STORE);

      const second = await startBot(model);
      ada.say("#room", "bot: what did I miss?");
      assert.equal(await heard(), "#room ok");
      assert.match(JSON.stringify(model.requests.at(-1).messages), /lunch is at noon/);
      await second.stop("SIGTERM");
      const [direct, room] = await readSessions(env.TURNKIT_STORE);
      assert.deepEqual([direct.lastTo, direct], ["Ada", before[0]]);
      assert.ok(room.sessionId);
      assert.equal(room.sessionId, before[1].sessionId);
    });

    test("answers the message that it was killed in the middle of", async (t) => {
      const { ada, startBot, heard } = await setUp(t, command);
      let killed;
      const asked = new Promise((resolve) => {
        killed = resolve;
      });
      const model = await mockModel(t, [() => killed(first.stop("SIGKILL")), says("I am back")]);
      const first = await startBot(model);
      ada.say("bot", "hello");
      await asked;
      await ada.lines.next(/^:bot!\S+ QUIT/);
      await startBot(model);
      assert.equal(await heard(), "Ada I am back");
    });

    test("keeps a reply through a lost connection", async (t) => {
      const { relay, ada, joined, startBot, heard } = await setUp(t, command);
      const answerWhileAway = async (response) => {
        relay.cut();
        await bot.log.next(/lost the connection/);
        says("still here")(response);
      };
      const bot = await startBot(await mockModel(t, [answerWhileAway]));
      ada.say("#room", "bot: hello");
      await joined();
      assert.equal(await heard(), "#room still here");
    });

    test("sends every reply as text, whole, and never as a command", async (t) => {
      const { relay, ada, startBot, heard } = await setUp(t, command);
      const long = "語".repeat(300);
      const reply = `one\r\nQUIT :two\rPART #room\nNICK x\n\n\x01VERSION\x01\n:-)\0\n${long}\nend`;
      await startBot(await mockModel(t, [says(reply)]));
      ada.say("#room", "bot: hello");
      const lines = [];
      while (lines.at(-1) !== "end") lines.push((await heard()).replace("#room ", ""));
      assert.deepEqual(lines.slice(0, 6), ["one", "QUIT :two", "PART #room", "NICK x", "VERSION", ":-)"]);
      assert.equal(lines.slice(6, -1).join(""), long);
      const afterJoining = relay.sent.all.slice(relay.sent.all.findIndex((line) => line.startsWith("JOIN")) + 1);
      assert.deepEqual(
        afterJoining.filter((line) => !/^(PRIVMSG #room|PING|PONG) /.test(line)),
        [],
      );
    });

    test("says why it cannot start", async (t) => {
      const { env } = await setUp(t, command);
      for (const [change, message] of [
        [{ IRC_PORT: String(await freePort()) }, /^error: cannot connect to 127.0.0.1:\d+: .*refused/i],
        [{ IRC_PORT: "irc" }, /^error: IRC_PORT/],
        [{ IRC_NICK: "Ada" }, /^error: cannot connect .* nick/],
        [{ TURNKIT_STORE: temporaryFolder(t) }, /^error: .*turnkit-irc-/],
      ]) {
        const bot = await startProgram(t, command, { ...env, ...change });
        await bot.log.next(message);
        assert.equal(await bot.exited, 1);
      }
    });
  });
}
