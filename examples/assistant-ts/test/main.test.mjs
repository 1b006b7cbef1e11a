// Runs the program, on the Slack emulator and a scripted model. ASSISTANT names another copy of it.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { says, sendDelta, startModelServer } from "../../../channels/ai/test/support.mjs";
import { SlackMock } from "../../../channels/chat-sdk/test/mocks/slack.mjs";
import { startMock, until } from "../../../channels/chat-sdk/test/support.mjs";

const main = process.env.ASSISTANT ?? fileURLToPath(new URL("../dist/main.js", import.meta.url));

async function launch(t, env) {
  const child = spawn(process.execPath, [main], { env, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill("SIGKILL"));
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(child.stdout, "data"), exited]);
  assert.match(`${line}`, /^listening on port \d+/);
  return { child, exited, url: `http://127.0.0.1:${`${line}`.match(/\d+/)}` };
}

/** As `turnkit pairing approve` does, from another process. */
function approve(env, code) {
  const input = `import { createPluginRuntime } from "turnkit/plugin-sdk/core";
    const runtime = createPluginRuntime();
    console.log(await runtime.channel.pairing.approve({ channel: "slack", code: "${code}" }));
    await runtime.close();`;
  return `${spawnSync(process.execPath, ["--input-type=module"], { input, env, cwd: path.dirname(main) }).stdout}`.trim();
}

test("it pairs a stranger, streams, remembers across a kill, and handles /stop and /new", async (t) => {
  const scripts = [];
  const [slack, model] = [await startMock(t, SlackMock), await startModelServer(t, scripts)];
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-assistant-"));
  process.on("exit", () => fs.rmSync(folder, { recursive: true }));
  const env = {
    TURNKIT_ADDON: process.env.TURNKIT_ADDON,
    TURNKIT_STORE: path.join(folder, "store.db"),
    SLACK_BOT_TOKEN: slack.settings.botToken,
    SLACK_SIGNING_SECRET: slack.settings.signingSecret,
    SLACK_API_URL: slack.settings.apiUrl,
    OPENAI_BASE_URL: model.url,
    OPENAI_MODEL: "small",
    PORT: "0",
  };
  let assistant = await launch(t, env);
  const shows = (text) => until(() => slack.texts.at(-1)?.startsWith(text), `"${text}"`);
  async function write(text, answer) {
    const request = slack.request(slack.message({ text }));
    const response = await fetch(assistant.url, {
      method: "POST",
      headers: request.headers,
      body: await request.text(),
    });
    assert.equal(response.status, 200);
    await shows(answer);
  }
  const lastPrompt = () =>
    model.requests
      .at(-1)
      .messages.slice(1)
      .map(({ content }) => content);

  await write("hello", "This bot does not know you yet");
  assert.equal(approve(env, slack.texts[0].match(/approve slack (\w+)/)[1]), slack.users.ada);

  scripts.push(says("Hello, **Ada**."));
  await write("I am Ada", "Hello, *Ada*.");

  // The draft's second text shows that its id is stored. After the kill, the turn runs again and edits that message.
  let stream;
  scripts.push((response) => {
    stream = response;
    sendDelta(response, { content: "You" });
  }, says("You are Ada."));
  await write("Who am I?", "You");
  sendDelta(stream, { content: " must be" });
  await shows("You must be");
  assistant.child.kill("SIGKILL");
  await assistant.exited;
  assistant = await launch(t, env);
  await shows("You are Ada.");
  assert.deepEqual(lastPrompt(), ["I am Ada", "Hello, **Ada**.", "Who am I?"]);

  scripts.push((response) => sendDelta(response, { content: "Once upon a time" }));
  await write("A story", "Once upon a time");
  await write("/stop", "Stopped.");
  await write("/new", "This is a new conversation.");
  await write("Who am I?", "ok");
  assert.deepEqual(lastPrompt(), ["Who am I?"]);

  assistant.child.kill("SIGTERM");
  assert.deepEqual(await assistant.exited, [0, null]);
  assert.deepEqual(slack.texts.slice(1), [
    "Hello, *Ada*.",
    "You are Ada.",
    "Stopped.",
    "This is a new conversation.",
    "ok",
  ]);
});

test("without its settings it says which to set", () => {
  const env = { TURNKIT_ADDON: process.env.TURNKIT_ADDON, TURNKIT_STORE: ":memory:" };
  const run = (more) => spawnSync(process.execPath, [main], { env: { ...env, ...more }, encoding: "utf8" });
  assert.match(run().stderr, /^error: set OPENAI_BASE_URL/);
  const { status, stderr } = run({ OPENAI_BASE_URL: "http://127.0.0.1/v1", OPENAI_MODEL: "small" });
  assert.match(`${status} ${stderr}`, /^1 error: slack: set SLACK_BOT_TOKEN/);
});
