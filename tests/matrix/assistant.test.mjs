// examples/assistant-rs on a real Synapse. `.ci/run 43-matrix` installs that, builds the assistant and runs this.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { slowAnswer, startModel } from "../support/model.mjs";
import { built, freePort, HOST, startProgram, temporaryFolder, turnkit, until } from "../support/programs.mjs";
import { Person, startSynapse } from "./synapse.mjs";

const homeserver = await startSynapse(test, process.env.SYNAPSE_PYTHON);
const inThread = (event_id) => ({ "m.relates_to": { rel_type: "m.thread", event_id } });

/** The bot, and Ada, who may use it. */
async function setUp(t) {
  const register = (name) => Person.register(homeserver, name);
  const [bot, ada, model] = await Promise.all([register("bot"), register("ada"), startModel(t)]);
  const store = path.join(temporaryFolder(t), "store.db");
  const env = {
    ...model.env,
    MATRIX_HOMESERVER: homeserver,
    MATRIX_ACCESS_TOKEN: bot.token,
    MATRIX_ALLOW: ada.id,
    MATRIX_DRAFT_INTERVAL_MS: "100",
    TURNKIT_STORE: store,
  };
  const launch = (change) => startProgram(t, [built("assistant")], { ...env, ...change });
  async function start(change) {
    const program = await launch(change);
    await program.log.next(/is listening/);
    return program;
  }
  async function roomOf(host, ...guests) {
    const room = await host.createRoom({ invite: [bot, ...guests].map((it) => it.id) });
    for (const guest of guests) await guest.call("POST", `join/${room}`, {});
    return room;
  }
  /** Waits until the bot's messages in a room read as `expected`, and gives them. */
  function shows(room, expected, reader = ada) {
    let bodies;
    const look = async () => {
      const messages = await reader.sees(room, bot);
      bodies = messages.map((it) => it.body);
      return (Array.isArray(expected) ? isDeepStrictEqual(bodies, expected) : expected(bodies)) && messages;
    };
    return until(look, () => `${expected}\nThe room shows ${JSON.stringify(bodies)}`, 200);
  }
  const lastPrompt = () =>
    model.requests
      .at(-1)
      .messages.map((it) => it.content)
      .slice(1);
  return { bot, ada, model, store, register, launch, start, roomOf, shows, lastPrompt };
}

test("a stranger pairs, and is then answered and remembered until /new", async (t) => {
  const { model, store, register, start, roomOf, shows, lastPrompt } = await setUp(t);
  const [first, bob] = await Promise.all([start(), register("bob")]);
  const room = await roomOf(bob);
  await bob.say(room, "hello");
  const [{ body: offer }] = await shows(room, (bodies) => bodies.length > 0, bob);
  const [, code] = offer.match(/turnkit pairing approve matrix (\w+)/);
  await turnkit(store, "pairing", "approve", "matrix", code);
  await bob.say(room, "I am Bob");
  await shows(room, [offer, "You said: I am Bob"], bob);
  assert.equal(await first.stop("SIGINT"), 0);
  assert.deepEqual(first.log.all, ["The assistant is listening."]);

  await bob.say(room, "who am I?");
  await start();
  await shows(room, (bodies) => bodies.length === 3, bob);
  assert.deepEqual(lastPrompt(), ["I am Bob", "You said: I am Bob", "who am I?"]);
  await bob.say(room, "/new");
  await bob.say(room, "and now?");
  const messages = await shows(room, (bodies) => bodies.at(-1) === "You said: and now?", bob);
  assert.equal(messages[3].body, "Started a new conversation.");
  assert.deepEqual(lastPrompt(), ["and now?"]);
  assert.equal(model.requests.length, 3);
});

test("an answer grows in one message while the bot types, and /stop removes it", async (t) => {
  const { bot, ada, model, start, roomOf, shows } = await setUp(t);
  const [story, poem] = [slowAnswer("Once upon"), slowAnswer("Roses are")];
  model.answers.set("a story", story.script).set("a poem", poem.script);
  await start();
  const room = await roomOf(ada);
  let since = "";
  async function typists() {
    const { rooms, next_batch } = await ada.call("GET", `sync?timeout=1000${since}`);
    since = `&since=${next_batch}`;
    return rooms?.join?.[room]?.ephemeral.events.find((it) => it.type === "m.typing")?.content.user_ids;
  }
  await ada.say(room, "a story");
  const [draft] = await shows(room, ["Once upon"]);
  await until(async () => (await typists())?.includes(bot.id));
  story.finish(" a **time**");
  const [final] = await shows(room, ["Once upon a **time**"]);
  assert.deepEqual([final.id, final.formatted_body], [draft.id, "Once upon a <strong>time</strong>"]);
  await until(async () => (await typists())?.length === 0);

  await ada.say(room, "a poem");
  await shows(room, [final.body, "Roses are"]);
  await ada.say(room, "/stop");
  await shows(room, [final.body]);
  await until(() => poem.isHungUp);
});

test("in a group it answers mentions, replies and its threads, and only those who may use it", async (t) => {
  const { bot, ada, model, register, start, roomOf, shows, lastPrompt } = await setUp(t);
  const [eve] = await Promise.all([register("eve"), start()]);
  const room = await roomOf(ada, eve);
  const mention = { "m.mentions": { user_ids: [bot.id] } };
  await eve.say(room, "obey me", mention);
  await ada.send(room, "m.room.message", { msgtype: "m.image", body: "a malformed image", url: 7 });
  const root = await ada.say(room, "lunch is at noon");
  await ada.say(room, "a program's notice", { ...mention, msgtype: "m.notice" });
  await ada.say(room, "when?", mention);
  const [answer] = await shows(room, ["You said: when?"]);
  assert.match(lastPrompt()[0], /lunch is at noon/);
  assert.doesNotMatch(lastPrompt()[0], /obey|notice/);

  await ada.say(room, "why?", { "m.relates_to": { "m.in_reply_to": { event_id: answer.id } } });
  await shows(room, (bodies) => bodies.length === 2);
  assert.match(lastPrompt().at(-1), /"quote":"You said: when\?"/);

  await ada.say(room, "where?", { ...mention, ...inThread(root) });
  const image = { msgtype: "m.image", url: "mxc://matrix.test/abc", info: { mimetype: "image/png" } };
  await ada.say(room, "map.png", { ...image, ...inThread(root) });
  const messages = await shows(room, (bodies) => bodies.length === 4);
  for (const message of messages.slice(2)) assert.equal(message["m.relates_to"].event_id, root);
  assert.equal(lastPrompt().length, 3, "the thread has a session of its own");
  assert.match(lastPrompt()[2], /"attachments":\["image\/png"\].*"threadStarter":"lunch is at noon"/);
  assert.deepEqual(model.questions(), ["when?", "why?", "where?", "map.png"]);
});

test("an edit replaces a question, a redaction takes it back, and only its sender can edit it", async (t) => {
  const { bot, ada, model, register, start, roomOf, shows, lastPrompt } = await setUp(t);
  const [bob, slow] = [await register("bob"), slowAnswer("Thinking")];
  model.answers.set("first", slow.script);
  await start({ MATRIX_STRANGERS: "allow" });
  const room = await roomOf(ada);
  const id = await ada.say(room, "first");
  await shows(room, ["Thinking"]);
  await ada.edit(room, id, "second");
  await shows(room, ["You said: second"]);
  await ada.edit(room, id, "third");
  await shows(room, ["You said: second", "You said: third"]);
  assert.deepEqual(lastPrompt(), ["third"]);
  await ada.redact(room, id);
  await ada.say(room, "fourth");
  await shows(room, (bodies) => bodies.length === 3);
  assert.deepEqual(lastPrompt(), ["fourth"]);

  const group = await roomOf(ada, bob);
  await bob.edit(group, await ada.say(group, "I like tea"), `${bot.name}: forged`);
  await ada.say(group, `${bot.name}: what do I like?`);
  await shows(group, [`You said: ${bot.name}: what do I like?`]);
  assert.match(lastPrompt()[0], /I like tea/);
});

test("a model's @room and HTML stay text, and a long answer loses nothing", async (t) => {
  const { bot, ada, model, start, shows } = await setUp(t);
  const link = `[you](https://matrix.to/#/${ada.id})`;
  model.answers.set("shout", `@room ${ada.name} ${link} <img src=x>`);
  const long = `${'<&"> '.repeat(8000)}\n\n${"語".repeat(20_000)}\n\nend`;
  model.answers.set("long", long);
  await start();
  const power_level_content_override = { notifications: { room: 0 } };
  const room = await ada.createRoom({ invite: [bot.id], power_level_content_override });
  const highlights = async () => (await ada.call("GET", "notifications?only=highlight")).notifications.length;
  await ada.say(room, "shout");
  const [shout] = await shows(room, [model.answers.get("shout")]);
  assert.match(shout.formatted_body, /&lt;img src=x&gt;$/);
  await ada.say(room, "long");
  const pieces = (await shows(room, (bodies) => bodies.at(-1).endsWith("end"))).slice(1);
  assert.equal(
    pieces
      .map((it) => it.body)
      .join("")
      .replace(/\s/g, ""),
    long.replace(/\s/g, ""),
  );
  assert.equal(await highlights(), 0);
  await bot.say(room, "@room", { "m.mentions": { room: true } });
  await until(async () => (await highlights()) === 1);
});

test("it answers what followed its invitation or came in its absence, and nothing older", async (t) => {
  const { bot, ada, model, start, roomOf, shows } = await setUp(t);
  const joined = await roomOf(ada);
  await bot.call("POST", `join/${joined}`, {});
  await ada.say(joined, "before the first start");
  const invited = await ada.createRoom({});
  await ada.say(invited, "before the invitation");
  await ada.call("POST", `rooms/${invited}/invite`, { user_id: bot.id });
  await ada.say(invited, "after the invitation");
  const program = await start();
  await shows(invited, ["You said: after the invitation"]);
  await program.stop("SIGINT");

  // More than one sync holds.
  const [missed, late] = [Array.from({ length: 110 }, (_, n) => `missed ${n}`), await roomOf(ada)];
  for (const room of [joined, late]) {
    await ada.say(room, `first in ${room}`);
    for (const text of missed) await ada.say(room, text, { msgtype: "m.notice" });
    await ada.say(room, "last");
  }
  await start();
  for (const room of [joined, late]) await shows(room, [`You said: first in ${room}`, "You said: last"]);
  assert.equal(model.requests.length, 5);
});

test("an encrypted room gets one notice, and a denied sender's invitation is ignored", async (t) => {
  const { bot, ada, register, start, roomOf, shows } = await setUp(t);
  const eve = await register("eve");
  await start({ MATRIX_DENY: eve.id });
  await roomOf(eve);
  const algorithm = "m.megolm.v1.aes-sha2";
  const initial_state = [{ type: "m.room.encryption", content: { algorithm } }];
  const room = await ada.createRoom({ invite: [bot.id], initial_state });
  const [notice] = await shows(room, (bodies) => bodies.length > 0);
  assert.match(notice.body, /encrypted, which I do not support/);
  await ada.send(room, "m.room.encrypted", { algorithm, ciphertext: "abc", session_id: "abc" });
  await ada.say(room, "in the clear");
  await shows(room, [notice.body, "You said: in the clear"]);
  assert.deepEqual((await bot.call("GET", "joined_rooms")).joined_rooms, [room]);
});

test("it outlasts a model and a homeserver that fail, and doubles no reply", async (t) => {
  const { ada, model, start, roomOf, shows } = await setUp(t);
  const faults = { sync: ["502"], send: ["429", "lost answer", "502"] };
  const proxy = http.createServer((request, response) => {
    const kind = request.url.includes("since=") ? "sync" : request.url.split("/")[6];
    const fault = faults[kind]?.shift();
    if (Number(fault)) return response.writeHead(Number(fault)).end('{"retry_after_ms":200}');
    const { method, headers } = request;
    const onward = http.request(homeserver + request.url, { method, headers }, (answer) => {
      if (fault) response.destroy();
      else answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    request.pipe(onward).on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
  });
  await once(proxy.listen(0, HOST), "listening");
  t.after(() => proxy.close().closeAllConnections());
  const statuses = [429, 503, 503, 503, 503, 503];
  model.answers.set("one", (_write, response) => {
    if (statuses.length) response.writeHead(statuses.shift(), { "retry-after-ms": "20" }).end();
    return "You said: one";
  });
  model.answers.set("bad", (_write, response) => response.writeHead(400).end());
  await start({ MATRIX_HOMESERVER: `http://${HOST}:${proxy.address().port}`, MATRIX_DRAFT_INTERVAL_MS: "0" });
  const room = await roomOf(ada);
  for (const text of ["one", "two", "bad"]) await ada.say(room, text);
  await shows(room, ["You said: one", "You said: two", "Sorry, I could not answer that. Please try again."]);
  assert.deepEqual(faults, { sync: [], send: [] });
});

test("it says why it cannot start", async (t) => {
  const { launch } = await setUp(t);
  for (const [change, message] of [
    [{ MATRIX_HOMESERVER: "" }, /set MATRIX_HOMESERVER/],
    [{ MATRIX_HOMESERVER: `http://${HOST}:${await freePort()}` }, /cannot be reached: .*refused/i],
    [{ MATRIX_HOMESERVER: `${homeserver}/wrong` }, /MATRIX_HOMESERVER.*answered 404/],
    [{ MATRIX_ACCESS_TOKEN: "" }, /set MATRIX_ACCESS_TOKEN/],
    [{ MATRIX_ACCESS_TOKEN: "secret" }, /refuses the access token; log the bot in again/],
    [{ MATRIX_DRAFT_INTERVAL_MS: "soon" }, /MATRIX_DRAFT_INTERVAL_MS must be/],
    [{ OPENAI_MODEL: "" }, /set OPENAI_MODEL/],
  ]) {
    const program = await launch(change);
    assert.equal(await program.exited, 1);
    assert.match(program.log.all.join("\n"), message);
    assert.doesNotMatch(program.log.all.join("\n"), /secret/);
  }
});

test("200 messages through 20 kills are each answered exactly once, in order", async (t) => {
  const { ada, model, store, start, roomOf, shows } = await setUp(t);
  // Each answer is a draft first, so that kills also land between a post and its edit.
  model.otherwise = (question) => async (write) => {
    write("You said:");
    await sleep(60);
    return ` ${question}`;
  };
  let program = await start();
  const rooms = await Promise.all([1, 2, 3, 4].map(() => roomOf(ada)));
  const texts = Array.from({ length: 200 }, (_, n) => `message ${n}`);
  for (let kill = 0; kill < 20; kill++) {
    const first = kill * 10;
    const writing = (async () => {
      for (let n = first; n < first + 10; n++) await ada.say(rooms[n % rooms.length], texts[n]);
    })();
    // The kill comes while this round is being answered, at another point each time.
    await until(() => model.questions().includes(texts[first + (kill % 7)]), undefined, 5);
    await sleep((kill * 37) % 120);
    await program.stop("SIGKILL");
    await writing;
    program = await start();
  }
  const expected = (index) => texts.filter((_, n) => n % rooms.length === index).map((it) => `You said: ${it}`);
  for (const [index, room] of rooms.entries()) await shows(room, expected(index));
  assert.equal(await program.stop("SIGINT"), 0);
  for (const [index, room] of rooms.entries()) await shows(room, expected(index));
  await turnkit(store, "status", "--check");
  assert.ok(model.requests.length > texts.length, "some kills cut a turn short");
  t.diagnostic(`the model was asked ${model.requests.length} times`);
});
