// Runs the Telegram assistants of the README and of the tutorial, on a mock of Telegram and a scripted model.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";
import { says, sendDelta, startModelServer } from "../../ai/test/support.mjs";
import { TelegramMock } from "./mocks/telegram.mjs";
import { startMock, until } from "./support.mjs";

for (const page of ["README.md", "docs/tutorial-channel.md"]) {
  test(`the assistant in ${page} pairs, streams, remembers, and outlasts an outage and a kill`, async (t) => {
    const [, program] = fs
      .readFileSync(new URL(`../../../${page}`, import.meta.url), "utf8")
      .match(/^```mjs\n(.*?)^```/ms);
    const scripts = [];
    let child;
    const telegram = await startMock(t, TelegramMock, () => child.kill("SIGKILL"));
    const model = await startModelServer(t, scripts);
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-manual-"));
    process.on("exit", () => fs.rmSync(folder, { recursive: true }));
    const env = {
      TURNKIT_ADDON: process.env.TURNKIT_ADDON,
      TURNKIT_STORE: path.join(folder, "store.db"),
      TELEGRAM_BOT_TOKEN: telegram.settings.botToken,
      TELEGRAM_API_BASE_URL: telegram.url,
      OPENAI_BASE_URL: model.url,
      OPENAI_MODEL: "small",
    };
    const options = { env, cwd: new URL(".", import.meta.url), stdio: ["ignore", "ignore", "inherit"] };
    const start = () => spawn(process.execPath, ["--input-type=module", "--eval", program], options);
    const shows = (text) => until(() => telegram.texts.at(-1)?.startsWith(text), `"${text}"`);
    function write(text, answer) {
      telegram.updates.push(telegram.message({ text }));
      return shows(answer);
    }

    child = start();
    await write("hello", "This bot does not know you yet");
    const [, code] = telegram.texts[0].match(/approve telegram (\w+)/);
    const operator = createPluginRuntime({ store: env.TURNKIT_STORE });
    await operator.channel.pairing.approve({ channel: "telegram", code });
    await operator.close();

    scripts.push((response) => response.writeHead(503).end(), says("Hello, Ada."));
    await write("I am Ada", "Hello, Ada.");

    // The draft's second text shows that its id is stored.
    let stream;
    scripts.push((response) => {
      stream = response;
      sendDelta(response, { content: "You" });
    }, says("You are Ada."));
    await write("Who am I?", "You");
    sendDelta(stream, { content: " must be" });
    await shows("You must be");
    child.kill("SIGKILL");
    await once(child, "exit");
    child = start();
    await shows("You are Ada.");

    const prompt = model.requests.at(-1).messages.map(({ content }) => content);
    assert.deepEqual(prompt.slice(1), ["I am Ada", "Hello, Ada.", "Who am I?"]);
    assert.deepEqual(telegram.texts.slice(1), ["Hello, Ada.", "You are Ada."]);
  });
}
