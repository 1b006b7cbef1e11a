// turnkit-irc's example bot on real servers. `.ci/run 40-irc` builds it and runs this.
import assert from "node:assert/strict";
import path from "node:path";
import { describe, test } from "node:test";
import { slowAnswer, startModel } from "../support/model.mjs";
import { built, freePort, HOST, startProgram, temporaryFolder, turnkit, until } from "../support/programs.mjs";
import { connectAs, startRelay } from "./network.mjs";
import { startInspircd, startNgircd, startServices } from "./servers.mjs";

const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index}`);

/** A server on which Ada, who may use the bot, is the operator of #room. */
async function setUp(t, starting = startInspircd(t)) {
  const [server, model] = await Promise.all([starting, startModel(t)]);
  const [relay, ada] = await Promise.all([startRelay(t, server.port), connectAs(t, server.port, "Ada", "#room")]);
  const store = path.join(temporaryFolder(t), "store.db");
  const env = {
    ...model.env,
    IRC_HOST: HOST,
    IRC_PORT: String(relay.port),
    IRC_TLS: "false",
    IRC_NICK: "bot",
    IRC_CHANNELS: "#room",
    IRC_ALLOW: "ada",
    IRC_LINE_INTERVAL_MS: "1",
    TURNKIT_STORE: store,
  };
  const launch = (change) => startProgram(t, [built("examples/irc-bot")], { ...env, ...change });
  const joined = () => ada.lines.next(/^:bot!\S+ JOIN/);
  async function startBot(change) {
    const bot = await launch(change);
    await joined();
    return bot;
  }
  async function refusesToStart(change, message) {
    const bot = await launch(change);
    assert.equal(await bot.exited, 1);
    assert.match(bot.log.all.join("\n"), message);
    assert.doesNotMatch(bot.log.all.join("\n"), /secret/);
  }
  async function hearUntil(last) {
    const lines = [];
    while (lines.at(-1) !== last) lines.push((await ada.heard()).replace(/^\S+ /, ""));
    return lines;
  }
  const join = (nick, channel = "#room") => connectAs(t, server.port, nick, channel);
  return { server, model, relay, ada, store, join, joined, startBot, refusesToStart, hearUntil };
}

describe("turnkit-irc", { concurrency: 4, timeout: 600_000 }, () => {
  for (const start of [startInspircd, startNgircd]) {
    test(`answers a direct message and a mention, and nothing else: ${start.name}`, async (t) => {
      const { model, relay, ada, join, startBot } = await setUp(t, start(t));
      const [bot, mallory] = await Promise.all([startBot({ IRC_ALLOW: "ada,bot" }), join("Mallory")]);
      ada.say("BOT", "hello");
      assert.equal(await ada.heard(), "Ada You said: hello");
      relay.sendAsBot("PRIVMSG bot :hello, me");
      mallory.say("#room", "bot: I am a stranger");
      await mallory.settle();
      ada.say("#room", "a robot, bot_2 and both");
      ada.say("#room", "café, in Latin-1", "latin1");
      ada.say("#room", "\x02Bot\x02: ça va? 🦀");
      assert.equal(await ada.heard(), "#room You said: Bot: ça va? 🦀");
      assert.equal(await bot.stop("SIGINT"), 0);
      assert.deepEqual(model.questions(), ["hello", "Bot: ça va? 🦀"]);
      const prompt = model.requests[1].messages.at(-1).content;
      assert.match(prompt, /a robot.*café, in Latin-1/);
      assert.doesNotMatch(prompt, /stranger/);
      assert.doesNotMatch(bot.log.all.join("\n"), /hello|robot/);
      assert.equal(relay.sent.all.includes("@+typing=active TAGMSG Ada"), start === startInspircd);
    });

    test(`sends every reply as text, whole, and never as a command: ${start.name}`, async (t) => {
      const { model, ada, startBot, hearUntil } = await setUp(t, start(t));
      const long = "語".repeat(300);
      model.otherwise = () => `**one**\r\nQUIT :two\rPART #room\n\n\x01VERSION\x01\n:-)\n${long}\nend`;
      await startBot();
      ada.say("#room", "bot: hello");
      const lines = await hearUntil("end");
      assert.deepEqual(lines.slice(0, 5), ["\x02one\x02", "QUIT :two", "PART #room", "VERSION", ":-)"]);
      assert.equal(lines.slice(5, -1).join(""), long);
    });

    test(`counts a line that the server refuses as a failed send: ${start.name}`, async (t) => {
      const { ada, store, startBot } = await setUp(t, start(t));
      const bot = await startBot();
      ada.send("MODE #room +m");
      ada.say("#room", "bot: hello");
      await bot.log.next(/failed or is in doubt/);
      assert.match(await turnkit(store, "sends", "list", "--json"), /answered 404/);
      ada.say("bot", "and here?");
      assert.equal(await ada.heard(), "Ada You said: and here?");
    });
  }

  test("compares names by the server's CASEMAPPING", async (t) => {
    const settings = { IRC_STRANGERS: "allow", IRC_DENY: "EVE[1]" };
    for (const [start, expected] of [
      [startInspircd, ["bot: I am Ada"]],
      [startNgircd, ["bot: I am Eve", "bot: I am Ada"]],
    ]) {
      const { model, ada, join, startBot, hearUntil } = await setUp(t, start(t));
      const [eve] = await Promise.all([join("eve{1}"), startBot(settings)]);
      eve.say("#room", "bot: I am Eve");
      await eve.settle();
      ada.say("#room", "bot: I am Ada");
      await hearUntil("You said: bot: I am Ada");
      assert.deepEqual(model.questions(), expected);
    }
  });

  test("answers the operators of a channel alone, and keeps their words from it", async (t) => {
    const { model, ada, join, startBot } = await setUp(t);
    const [bob] = await Promise.all([join("Bob"), startBot()]);
    ada.send("MODE #room +o bot");
    ada.say("@#room", "bot: a secret");
    assert.equal(await ada.heard(), "@#room You said: bot: a secret");
    ada.say("@#room", "another secret");
    ada.say("#room", "bot: hello");
    assert.equal(await bob.heard(), "#room You said: bot: hello");
    assert.doesNotMatch(JSON.stringify(model.requests[1]), /secret/);
  });

  test("paces 60 lines for a server that drops a flood", async (t) => {
    const limits = { commandsPerSecond: 20, threshold: 50 };
    const { model, ada, join, startBot, hearUntil } = await setUp(t, startInspircd(t, limits));
    model.otherwise = () => numbered(60).join("\n");
    const bot = await startBot({ IRC_LINE_INTERVAL_MS: "150" });
    ada.say("bot", "hello");
    assert.deepEqual(await hearUntil("line 59"), numbered(60));
    assert.deepEqual(bot.log.all, []);
    // The same lines without pauses do get a client dropped.
    const hasty = await join("Hasty");
    for (const line of numbered(60)) hasty.say("#room", `${line}\r\nPING confirm`);
    await ada.lines.next(/^:Hasty!\S+ QUIT/);
  });

  test("keeps by default to the limits that InspIRCd ships with", async (t) => {
    const limits = { commandsPerSecond: 1, threshold: 10 };
    const { model, ada, startBot, hearUntil } = await setUp(t, startInspircd(t, limits));
    model.otherwise = () => numbered(8).join("\n");
    const bot = await startBot({ IRC_LINE_INTERVAL_MS: "" });
    ada.say("bot", "hello");
    assert.deepEqual(await hearUntil("line 7"), numbered(8));
    assert.deepEqual(bot.log.all, []);
  });

  test("goes on with a reply after a lost connection and after a crash", async (t) => {
    const { model, relay, ada, joined, startBot, hearUntil } = await setUp(t);
    const pace = { IRC_LINE_INTERVAL_MS: "100" };
    model.otherwise = () => numbered(40).join("\n");
    const bot = await startBot(pace);
    ada.say("#room", "bot: hello");
    await hearUntil("line 5");
    relay.cut();
    await joined();
    await ada.heard();
    await bot.stop("SIGKILL");
    await ada.lines.next(/^:bot!\S+ QUIT/);
    await startBot(pace);
    await hearUntil("line 39");
    const lines = ada.lines.all.flatMap((line) => line.match(/line \d+$/) ?? []);
    assert.deepEqual([...new Set(lines)], numbered(40));
    assert.ok(lines.length <= 42, "each cut may repeat one line");
    assert.equal(model.requests.length, 1);
  });

  test("answers the message that it was killed in, and no history that is replayed", async (t) => {
    const { model, ada, startBot } = await setUp(t);
    const slow = slowAnswer("");
    model.answers.set("bot: hello", slow.script);
    ada.send("MODE #room +H 10:1h");
    ada.say("#room", "bot: before your time");
    await ada.settle();
    const bot = await startBot();
    ada.say("#room", "bot: hello");
    await until(() => slow.isAsked);
    await bot.stop("SIGKILL");
    await ada.lines.next(/^:bot!\S+ QUIT/);
    slow.finish("I am back");
    await startBot();
    assert.equal(await ada.heard(), "#room I am back");
    assert.deepEqual(model.questions(), ["bot: hello", "bot: hello"]);
  });

  test("pairs a stranger, remembers, and obeys !stop and !new", async (t) => {
    const { model, store, join, startBot } = await setUp(t);
    const [bot, bob] = await Promise.all([startBot(), join("Bob")]);
    bob.say("bot", "hello");
    const code = await bob.lines.next(/turnkit pairing approve irc (\w+)/);
    await turnkit(store, "pairing", "approve", "irc", code);
    bob.say("bot", "I am Bob");
    assert.equal(await bob.heard(), "Bob You said: I am Bob");

    const slow = slowAnswer("Once upon");
    model.answers.set("a story", slow.script);
    bob.say("bot", "a story");
    await until(() => slow.isAsked);
    assert.match(JSON.stringify(model.requests[1]), /You said: I am Bob/);
    bob.say("bot", "!stop");
    await until(() => slow.isHungUp);
    bob.say("bot", "!new");
    assert.equal(await bob.heard(), "Bob Started a new conversation.");
    bob.say("bot", "who am I?");
    await bob.heard();
    assert.deepEqual(model.requests[2].messages.slice(1), [{ role: "user", content: "who am I?" }]);
    assert.ok(!bot.log.all.join("\n").includes(code));
  });

  test("logs in with SASL over TLS, and knows people by their accounts", async (t) => {
    const { server, model, ada, join, startBot, refusesToStart } = await setUp(t);
    const tls = { IRC_TLS: "", IRC_PORT: String(server.tlsPort), SSL_CERT_FILE: server.certificate };
    const login = { ...tls, IRC_ACCOUNT: "Robot", IRC_PASSWORD: "secret-1", IRC_ALLOW: "account:ada" };
    await refusesToStart(login, /offers no SASL/);
    await startServices(t, server);
    for (const person of [ada, await join("Robot")]) {
      person.say("NickServ", "REGISTER secret-1 test@irc.test");
      await person.lines.next(/ 900 /);
    }
    await refusesToStart({ ...login, IRC_PASSWORD: "secret-2" }, /SASL login was refused/);
    const other = await startInspircd(t);
    await refusesToStart({ ...login, SSL_CERT_FILE: other.certificate }, /TLS failed.*certificate/);
    await startBot(login);
    ada.send("WHOIS bot\r\nNICK Lovelace");
    await ada.lines.next(/ 330 Ada bot Robot /);
    await ada.settle();
    const impostor = await join("Ada");
    impostor.say("#room", "bot: I am Ada");
    await impostor.settle();
    ada.say("#room", "bot: no, I am");
    await ada.heard();
    assert.deepEqual(model.questions(), ["bot: no, I am"]);
  });

  test("says why it cannot start", async (t) => {
    const { ada, startBot, refusesToStart } = await setUp(t);
    ada.send("MODE #room +k secret");
    await ada.settle();
    for (const [change, message] of [
      [{ IRC_PORT: String(await freePort()) }, /cannot connect to 127.0.0.1:\d+: .*refused/i],
      [{ IRC_PORT: "irc" }, /IRC_PORT must be/],
      [{ IRC_HOST: "" }, /set IRC_HOST/],
      [{ IRC_NICK: "" }, /set IRC_NICK/],
      [{ IRC_NICK: "a\rQUIT" }, /is no nick/],
      [{ IRC_NICK: "Ada" }, /the nick Ada is in use/],
      [{ IRC_STRANGERS: "all" }, /IRC_STRANGERS must be/],
      [{ IRC_CHANNELS: "room secret" }, /must look like `#name`/],
      [{ IRC_NICK: "other" }, /cannot join .*475 .*#room/],
    ]) {
      await refusesToStart(change, message);
    }
    await startBot({ IRC_CHANNELS: "#a, #b, #c, #room secret" });
  });
});
