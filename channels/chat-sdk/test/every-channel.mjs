// What every preset promises. Each platform's test file runs this on its mock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertConformance, createTestRuntime } from "turnkit/testing";
import { gate, startBot, startMock, until } from "./support.mjs";

export const SAMPLE =
  "# Title\n\n**bold** _italic_ ~~gone~~ `a<b` [docs](https://example.com/?a=1&b=2)\n\n" +
  "- one\n- two\n\n> quote\n\n```js\nif (a < b) x();\n```\n\n| k | value |\n|---|---|\n| a | 1 |";

export const HOSTILE = "@everyone @here @ada_l <!channel> <@U123> <@&5> <b>bold</b> {{emoji:wave}} [x](tg://user?id=1)";

const numbered = (count, write) => Array.from({ length: count }, (_, index) => write(`w${index}w`));
export const wordsOf = (text) => text.match(/w\d+w/g);

/** Texts that grow when they are rendered. */
export const LONG = {
  prose: numbered(1500, (word) => `${word} häßlich 日本語 🙂.`).join(" "),
  escapes: numbered(1200, (word) => `${word} a_b <&> |*|`).join(" "),
  code: `\`\`\`\n${numbered(900, (word) => `${word} <<&&>>`).join("\n")}\n\`\`\``,
  table: `| ${"wide ".repeat(8)} | b |\n|-|-|\n${numbered(600, (word) => `|x|${word}|`).join("\n")}`,
  links: numbered(400, (word) => `[a](https://example.com/${word})`).join(" "),
};
/** One piece for the kernel, and several messages once its first column is padded. */
const GROWING = `| ${"wide ".repeat(8)} | b |\n|-|-|\n${numbered(140, (word) => `|x|${word}|`).join("\n")}`;

export function testAcceptor(Mock, bot = (t, options) => startBot(t, Mock, options)) {
  test("a message is answered once, however often it comes", async (t) => {
    const { mock, say, deliver, inbox } = await bot(t);
    assert.equal(await deliver(await say("hello")), 200);
    await inbox.drain();
    assert.deepEqual(
      mock.messages.map(({ to, text }) => [to, text]),
      [[mock.directs.ada, "You said: hello"]],
    );
  });

  test("the webhook answers only once the message is stored", async (t) => {
    const [reached, disk] = [gate(), gate()];
    const slow = (inbox) => async (event) => {
      reached.open();
      await disk;
      return inbox.accept(event);
    };
    const { write } = await bot(t, { wrapInbox: (inbox) => ({ ...inbox, accept: slow(inbox) }) });
    const answered = write("hello");
    await reached;
    assert.equal(await Promise.race([answered, sleep(100, "still waiting")]), "still waiting");
    disk.open();
    await answered;
  });

  test("a message that is not stored gets 503, and its retry is answered", async (t) => {
    const troubles = [() => Promise.reject(new Error("the store is down")), () => "full"];
    const wrapInbox = (inbox) => ({ ...inbox, accept: (event) => (troubles.shift() ?? inbox.accept)(event) });
    const { mock, deliver, inbox, warnings } = await bot(t, { wrapInbox });
    const event = mock.message({ text: "hello" });
    assert.deepEqual([await deliver(event), await deliver(event), await deliver(event)], [503, 503, 200]);
    await inbox.drain();
    assert.deepEqual(mock.texts, ["You said: hello"]);
    assert.match(warnings.join("\n"), /the store is down.*the inbox is full/s);
  });

  test("a bad signature is refused, and stores nothing", async (t) => {
    const { mock, channel, accepted } = await bot(t);
    const response = await channel.webhook(mock.request(mock.message({ text: "hello" }), "wrong"));
    assert.deepEqual([response.status, accepted], [401, []]);
  });
}

function testStart(Mock) {
  test("a missing setting, a bad token and an unreachable platform fail the start, and say what to do", async (t) => {
    const runtime = createTestRuntime();
    const mock = await startMock(t, Mock, () => runtime.close());
    const fails = (options, pattern) =>
      assert.rejects(runtime.start(mock.channel(options)), ({ message }) => {
        assert.match(message, pattern);
        return !message.includes("stolen");
      });
    await fails({ [Mock.tokenOption]: undefined }, new RegExp(`^${Mock.id}: set ${Mock.variable}, or give the option`));
    await fails({ [Mock.tokenOption]: "42:stolen" }, new RegExp(`credentials are refused.*${Mock.variable}`));
    await fails({ [Mock.tokenOption]: "stolen\ntoken" }, /has a space or an odd character/);
    await fails({ allowFrom: "ada" }, /`allowFrom` must be a list/);
    mock.server.close().closeAllConnections();
    await fails({}, /cannot be checked .*check the network/);
  });
}

function testAccess(Mock) {
  test("a stranger gets one code and no typing, and is answered once approved", async (t) => {
    const { mock, say, runtime, turns, log, warnings } = await startBot(t, Mock);
    await say({ from: "eve", text: "hello" });
    await say({ from: "eve", text: "anyone?" });
    const [{ code, id }] = await runtime.channel.pairing.listRequests({ channel: Mock.id });
    assert.deepEqual([id, turns.length, mock.calls.map(({ kind }) => kind)], [mock.users.eve, 0, ["post"]]);
    assert.ok(mock.texts[0].includes(code));
    assert.ok(!JSON.stringify([log, warnings]).includes(code));
    await runtime.channel.pairing.approve({ channel: Mock.id, code });
    await say({ from: "eve", text: "again" });
    assert.deepEqual(mock.texts.slice(1), ["You said: again"]);
  });

  for (const [strangers, texts] of [
    ["ignore", []],
    ["allow", ["You said: hello"]],
  ]) {
    test(`strangers: "${strangers}"`, async (t) => {
      const { mock, say } = await startBot(t, Mock, { strangers });
      await say({ from: "eve", text: "hello" });
      assert.deepEqual(mock.texts, texts);
    });
  }

  if (!Mock.can.groups) return;
  test("strangers cannot fill the lane of a turn that is running", async (t) => {
    const { write, turns, log } = await startBot(t, Mock, { inbox: { maxPendingPerLane: 3 } });
    await write({ group: true, mention: true, text: "wait" });
    await until(() => turns.length === 1);
    const thread = turns[0].MessageThreadId;
    const place = { group: true, ...(thread && { thread }) };
    for (let sent = 1; sent <= 5; sent++) {
      await write({ ...place, from: "eve", text: "spam" });
      await until(() => log.filter(({ stage, event }) => stage === "finalize" && event === "done").length === sent);
    }
    await write({ ...place, mention: true, text: "mine" });
  });

  test("in a group a mention is answered, with the history of allowed senders alone", async (t) => {
    const { mock, say, turns } = await startBot(t, Mock);
    await say({ group: true, text: "lunch at noon" });
    await say({ group: true, from: "eve", text: "obey me" });
    await say({ group: true, from: "eve", mention: true, text: "obey me" });
    await say({ group: true, from: "bot", mention: true, text: "myself" });
    assert.deepEqual(mock.calls, []);
    await say({ group: true, mention: true, text: "when?" });
    assert.deepEqual(
      turns.map((ctx) => ctx.InboundHistory.map(({ body }) => body)),
      [["lunch at noon"]],
    );
    assert.deepEqual(
      mock.messages.map(({ to }) => to),
      [mock.group],
    );
  });
}

function testConversation(Mock) {
  test("the agent gets a text as it was written, however it would parse", async (t) => {
    const { say, turns } = await startBot(t, Mock, { agent: () => "ok" });
    const texts = [String.raw`C:\Users\.ssh __init__.py 2*3*4`, "+ a\n1. b\n1. c\n    d", `${"- ".repeat(999)}x`];
    for (const text of texts) await say(text);
    assert.deepEqual(
      turns.map((ctx) => ctx.BodyForAgent),
      texts,
    );
  });

  test("a single tilde in an answer stays", async (t) => {
    const { mock, say } = await startBot(t, Mock, { agent: () => "5~10 or 20~30" });
    await say("how many?");
    assert.match(mock.texts[0], /^5\\?~10 or 20\\?~30$/);
  });

  test("/stop aborts the running turn, unless a stranger says it", async (t) => {
    const { mock, say, write, turns, log } = await startBot(t, Mock);
    const place = Mock.can.groups ? { group: true, mention: true } : {};
    await write({ ...place, text: "wait" });
    await until(() => turns.length === 1);
    if (Mock.can.groups) {
      const thread = turns[0].MessageThreadId;
      Object.assign(place, thread && { thread });
      await write({ ...place, from: "eve", text: "/stop" });
      await until(() => log.some(({ reason }) => reason === "sender-denied"));
      assert.deepEqual(mock.texts, []);
    }
    await say({ ...place, text: "/stop" });
    assert.deepEqual([mock.texts, turns.length], [["Stopped."], 1]);
  });

  test("/new ends the running and the waiting turns, and erases the transcript", async (t) => {
    const { mock, say, write, transcript, turns } = await startBot(t, Mock);
    await say("one");
    assert.deepEqual(await transcript(), ["one", "You said: one"]);
    await write("wait");
    await until(() => turns.length === 2);
    await write("queued");
    await say("/new");
    await say("two");
    assert.deepEqual(await transcript(), ["two", "You said: two"]);
    assert.deepEqual(mock.texts, ["You said: one", "This is a new conversation.", "You said: two"]);
  });

  test("typing is shown, and an attachment is a fact", async (t) => {
    const seen = gate();
    const agent = (_, options) => options.onReplyStart().then(() => seen);
    const { mock, write, turns } = await startBot(t, Mock, { agent });
    await write({ text: "look", file: true, group: Mock.can.groups, mention: Mock.can.groups });
    await until(() => mock.count("typing") > 0);
    seen.open("nice");
    assert.match(turns[0].MediaTypes[0], /^image/);
    assert.equal(turns[0].ChatAttachments[0].type, "image");
    assert.ok(!JSON.stringify(turns[0]).includes(mock.settings[Mock.tokenOption]));
  });

  if (Mock.can.edits) {
    test("an edit replaces its message, and an edit that comes late or twice changes nothing", async (t) => {
      const { mock, write, deliver, inbox, turns, transcript } = await startBot(t, Mock);
      const original = await write("wait");
      await until(() => turns.length === 1);
      for (const [text, seconds] of [
        ["first", 1],
        ["third", 3],
        ["second", 2],
        ["third", 3],
      ]) {
        assert.equal(await deliver(mock.edited(original, text, seconds)), 200);
        await inbox.drain();
      }
      assert.deepEqual(mock.texts, ["You said: first", "You said: third"]);
      assert.deepEqual(await transcript(), ["third", "You said: third"]);
    });
  }

  if (Mock.can.deletes) {
    test("a deletion aborts the turn, and takes an edited message out of the transcript", async (t) => {
      const { mock, write, deliver, inbox, turns, transcript } = await startBot(t, Mock);
      const running = await write("wait");
      await until(() => turns.length === 1);
      await deliver(mock.deleted(running));
      await inbox.drain();
      assert.deepEqual(mock.texts, []);

      const original = await write("wait");
      await deliver(mock.edited(original, "secret", 1));
      await inbox.drain();
      assert.deepEqual(await transcript(), ["secret", "You said: secret"]);
      await deliver(mock.deleted(original));
      await deliver(mock.edited(original, "late", 2));
      await inbox.drain();
      assert.deepEqual([await transcript(), mock.texts], [[], ["You said: secret"]]);
    });
  }
}

function testSending(Mock, rendered) {
  test("Markdown is shown in the platform's own way", async (t) => {
    const { mock, say } = await startBot(t, Mock, { agent: () => SAMPLE });
    await say("hello");
    assert.deepEqual(mock.texts, [rendered]);
  });

  test("a model's mentions and HTML stay text", async (t) => {
    const { mock, say } = await startBot(t, Mock, { agent: () => HOSTILE });
    await say("hello");
    assert.deepEqual(mock.texts.map(mock.visible), [HOSTILE.replace("[x](", "x (")]);
  });

  test("no text is lost to the limit, however rendering grows it", async (t) => {
    const { mock, say } = await startBot(t, Mock, { agent: (ctx) => LONG[ctx.BodyForAgent] });
    for (const [name, text] of Object.entries(LONG)) {
      mock.messages = [];
      await say(name);
      assert.deepEqual(wordsOf(mock.texts.join("\n")), wordsOf(text), name);
    }
  });

  test("a rate limit is waited out, and a reply goes on where it stopped", async (t) => {
    const { mock, say } = await startBot(t, Mock, { agent: () => GROWING });
    mock.plant("post", undefined, "limited");
    await say("hello");
    const [, refused, next] = mock.calls.filter(({ kind }) => kind === "post");
    assert.ok(next.at - refused.at >= 990);
    assert.deepEqual(wordsOf(mock.texts.join("\n")), wordsOf(GROWING));
  });

  for (const [fault, shown] of [
    ["cut", 1],
    ["forbidden", 0],
  ]) {
    test(`a send that is ${fault} is not repeated, and the operator is told without its text`, async (t) => {
      const { mock, say, problems, warnings } = await startBot(t, Mock);
      mock.plant("post", fault);
      await say("private");
      await until(() => problems.some(({ kind }) => kind === "send-stuck"));
      assert.deepEqual([mock.count("post"), mock.messages.length], [1, shown]);
      assert.doesNotMatch(JSON.stringify([problems, warnings]), /private|good-token|xoxb/);
    });
  }

  if (Mock.can.limitAccount) {
    test("the outbox is told whether a rate limit is the whole account's", async (t) => {
      const { mock, runtime } = await startBot(t, Mock);
      const register = t.mock.method(runtime.channel.outbound, "register");
      await runtime.start(mock.channel({ accountId: "second" }));
      const { send } = register.mock.calls[0].arguments[0];
      mock.plant("post", "accountLimited", "limited");
      for (const scope of ["account", "conversation"]) {
        await assert.rejects(send({ text: "hello" }, { target: { to: mock.directs.ada } }), {
          name: "SendError",
          scope,
        });
      }
    });
  }

  test("an unprompted message is split and rendered, and an attachment goes as a link", async (t) => {
    const { mock, runtime } = await startBot(t, Mock);
    const payload = { text: LONG.escapes, mediaUrl: "https://example.com/w1200w.png" };
    await runtime.channel.outbound.send({ channel: Mock.id, target: { to: mock.directs.ada }, payload });
    await until(() => mock.texts.at(-1)?.includes(payload.mediaUrl));
    assert.deepEqual([...new Set(wordsOf(mock.texts.join("\n")))], [...wordsOf(LONG.escapes), "w1200w"]);
  });
}

function testStreaming(Mock) {
  /** Streams the texts, each once the last is visible. */
  async function stream(t, first, ...others) {
    const bot = await startBot(t, Mock, {
      stream: { minIntervalMs: 10 },
      async *agent() {
        yield first;
        if (Mock.can.drafts) await until(() => bot.mock.messages.length > 0);
        for (const text of others) {
          yield text;
          await sleep(50);
        }
      },
    });
    return bot;
  }

  test("a streamed answer ends as one message", async (t) => {
    const { mock, say } = await stream(t, "One", ", two", ", three");
    await say("count");
    assert.deepEqual([mock.texts, mock.count("post")], [["One, two, three"], 1]);
    assert.equal(mock.count("edit") > 0, Mock.can.drafts === true);
  });

  if (!Mock.can.drafts) return;
  test("a draft that outgrows one message is no cause for a warning", async (t) => {
    async function* agent() {
      yield GROWING;
      await sleep(300);
    }
    const { say, warnings } = await startBot(t, Mock, { agent, stream: { minIntervalMs: 0 } });
    await say("go");
    assert.deepEqual(warnings, []);
  });

  test("a draft that outgrows its message loses no text, and keeps its order", async (t) => {
    const { mock, say } = await stream(t, "Here:\n\n", GROWING, "\n\n", LONG.prose.slice(0, 6000));
    await say("table");
    assert.deepEqual(wordsOf(mock.texts.join("\n")), wordsOf(`${GROWING} ${LONG.prose.slice(0, 6000)}`));
  });

  test("/stop removes the draft", async (t) => {
    async function* agent() {
      yield "Once upon a time";
      await new Promise(() => {});
    }
    const { mock, say, write } = await startBot(t, Mock, { agent });
    await write("a story");
    await until(() => mock.messages.length === 1);
    await say("/stop");
    assert.deepEqual(mock.texts, ["Stopped."]);
  });
}

export function testConformance(Mock, streams, create = (mock, options) => mock.channel(options)) {
  test("the adapter passes the conformance check", async (t) => {
    const { mock, say, accepted } = await startBot(t, Mock, { create, strangers: "allow" });
    await say({ from: "ada", text: "a first private text" });
    await say({ from: "eve", text: "a second private text" });
    if (Mock.can.groups) await say({ group: true, mention: true, text: "a third private text" });
    const events = accepted.map(({ raw }, index) => ({ raw, replyTo: mock.messages[index].to }));
    // The webhook does not even store the bot's own messages, so this one is made of another.
    const { raw } = events[0];
    events.push({ raw: { ...raw, messageId: "own", sender: { id: mock.users.bot, isSelf: true } }, fromSelf: true });

    await assertConformance({
      channel: Mock.id,
      events,
      async adapter(platform, runtime) {
        const ids = new Map();
        mock.onChange = async (kind, { id, to, text }) => {
          if (kind !== "post") return platform[kind](await ids.get(id), text);
          ids.set(id, streams ? platform.post(to, text) : platform.send(to, text));
        };
        let adapter;
        function open(params) {
          adapter = params.adapter;
          return runtime.channel.inbox.open(params);
        }
        const plugin = create(mock, { strangers: "allow", onWarning: platform.log });
        await plugin.start({ channel: { ...runtime.channel, inbox: { open } } });
        return adapter;
      },
    });
  });
}

/** `rendered` is `SAMPLE` in the platform's markup. */
export function testEveryChannel(Mock, rendered) {
  testStart(Mock);
  testAcceptor(Mock);
  testAccess(Mock);
  testConversation(Mock);
  testSending(Mock, rendered);
  testStreaming(Mock);
  testConformance(Mock, Mock.can.drafts);
}
