// The agent on a real provider of the AI SDK, and a local server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { aiAgent } from "turnkit-ai";
import { says, sendDelta, startChat, startModelServer } from "./support.mjs";

async function start(t, scripts, { idleTimeoutMs, ...chatOptions } = {}) {
  const server = await startModelServer(t, scripts);
  const model = createOpenAICompatible({ name: "local", baseURL: server.url })("small");
  return { ...server, ...startChat(t, aiAgent({ model, idleTimeoutMs }), chatOptions) };
}

const fails = (status, headers) => (response) =>
  response.writeHead(status, headers).end(JSON.stringify({ error: { message: "it quotes the private prompt" } }));

const breaksWith = (end) => (response) => {
  sendDelta(response, { content: "Half" });
  response.write("", () => end(response));
};
const sendsError = (error) => breaksWith((response) => response.end(`data: ${JSON.stringify({ error })}\n\n`));

test("the answer is shown while the model still writes", async (t) => {
  let finish;
  const shown = [];
  const script = (response) => {
    sendDelta(response, { content: "One" });
    finish = () => says(", two")(response);
  };
  const delivery = {
    stream: { minIntervalMs: 10 },
    edit: (_id, { text }) => void shown.push(text),
    deliver({ text }) {
      shown.push(text);
      finish();
      return { messageIds: ["1"] };
    },
  };
  await (await start(t, [script], { delivery })).say("count");
  assert.deepEqual(shown, ["One", "One, two"]);
});

test("an abort hangs up on the server, and the next turn knows of it", async (t) => {
  let script;
  const asked = new Promise((resolve) => {
    script = resolve;
  });
  const { write, say, replies, requests } = await start(t, [script]);
  await write("a story");
  const response = await asked;
  sendDelta(response, { content: "Once" });
  await Promise.all([once(response, "close"), say("/stop", "stop")]);
  await say("hello");
  assert.deepEqual(replies, ["ok"]);
  assert.match(JSON.stringify(requests[1].messages), /stoppedBeforeTheAnswer.*a story/);
});

for (const [name, script, reply] of [
  ["no text", says("", "stop"), /^\(The model gave no answer/],
  ["abort", says("Half", "abort"), /^Half\n\n\(The answer was cut off by an error/],
  ["length", says("Half", "length"), /^Half\n\n\(The answer was cut off at its length limit/],
  ["length, within code", says("```js\nlet a", "length"), /^```js\nlet a\n```\n\n\(The answer was cut off/],
  ["content_filter", says("Half", "content_filter"), /^Half\n\n\(The model refused/],
  ["content_filter, before any text", says({}, "content_filter"), /^\(The model refused/],
  ["a refusal", says({ refusal: "I cannot." }), /^I cannot\.\n\n\(The model refused/],
  ["error", says("Half", "error"), /^Half\n\n\(The answer was cut off by an error/],
  ["an error in its stream", sendsError({ message: "bad" }), /^Half\n\n\(The answer was cut off by an error/],
  ["no reason", breaksWith((response) => response.end()), /^Half\n\n\(The answer was cut off by an error/],
  ["a word of its own", says("Whole", "eos"), /^Whole$/],
]) {
  test(`the user is told how it is when the model stops with ${name}`, async (t) => {
    const { say, replies } = await start(t, [script]);
    await say("hello");
    assert.match(replies.join("|"), reply);
  });
}

for (const [name, script, error, options] of [
  ["a 503", fails(503), /answered 503/],
  ["a cut connection", breaksWith((response) => response.destroy()), /connection to the model failed/],
  ["an overload within the stream", sendsError({ message: "private", type: "overloaded_error" }), /down or busy/],
  ["a stall", breaksWith(() => {}), /said nothing for 2000 ms/, { idleTimeoutMs: 2000 }],
]) {
  test(`${name} is an outage, which spends no attempt`, async (t) => {
    const { say, replies, problems } = await start(t, [script], options);
    assert.deepEqual([(await say("private")).attempts, replies], [1, ["ok"]]);
    assert.deepEqual(
      problems.map(({ kind }) => kind),
      ["retry-later"],
    );
    assert.match(problems[0].error, error);
    assert.doesNotMatch(problems[0].error, /private/);
  });
}

test("a 429 is waited out for as long as it asks", async (t) => {
  const times = [];
  const timed = (script) => (response) => times.push(performance.now()) && script(response);
  const { say, replies } = await start(t, [timed(fails(429, { "retry-after": "1" })), timed(says("ok"))]);
  await say("hello");
  assert.deepEqual(replies, ["ok"]);
  assert.ok(times[1] - times[0] >= 990);
});

test("a server that is not running is an outage", async (t) => {
  const { say, server, problems } = await start(t, [], { maxOutageMs: 50 });
  await once(server.close(), "close");
  assert.equal((await say("hello")).state, "failed");
  assert.match(`${problems[0].kind} ${problems[0].error}`, /^retry-later .*ECONNREFUSED/);
});

test("a bad key is an ordinary error, which quotes nothing and prints nothing", async (t) => {
  const printed = t.mock.method(console, "error");
  const { say } = await start(t, [fails(401)]);
  const { state, error } = await say("private");
  assert.deepEqual([state, printed.mock.callCount()], ["failed", 0]);
  assert.match(error, /answered 401: check the API key$/);
});
