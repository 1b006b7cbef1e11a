import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { fileURLToPath } from "node:url";
import { mockModel, says } from "../../agent-ts/test/mock-model.js";
import { settingsFromEnv } from "../src/settings.js";
import { TOKEN } from "./mock-bot-api.js";
import { message, setUp, until } from "./support.js";

async function setUpGateway(t: TestContext) {
  const { telegram, apiRoot, store } = await setUp(t);
  const settings = { TELEGRAM_BOT_TOKEN: TOKEN, TELEGRAM_API_ROOT: apiRoot, TELEGRAM_ALLOW_FROM: "1" };
  function launch(more: NodeJS.ProcessEnv) {
    const env = { ...process.env, OPENAI_BASE_URL: "", OPENAI_API_KEY: "", TURNKIT_STORE: store, ...settings, ...more };
    const child = spawn(process.execPath, [fileURLToPath(new URL("../src/main.js", import.meta.url))], { env });
    t.after(() => child.kill("SIGKILL"));
    return { child, ended: Promise.all([once(child, "exit").then(([code]) => code), text(child.stderr)]) };
  }
  return { telegram, launch };
}

test("a confirmed message is answered once, though the gateway is killed while the model thinks", async (t) => {
  const { telegram, launch } = await setUpGateway(t);
  const model = await mockModel(t, [() => {}, says("Hel", "lo")]);
  const env = { OPENAI_BASE_URL: model.baseUrl, OPENAI_MODEL: "small" };
  const first = launch(env);
  telegram.push({ message: message("hi") });
  await until(() => model.requests.length === 1 && telegram.unconfirmed.length === 0);
  first.child.kill("SIGKILL");
  await first.ended;

  const second = launch(env);
  await until(() => telegram.sent.length === 1);
  second.child.kill("SIGTERM");
  assert.deepEqual(await second.ended, [0, "telegram: polling\n"]);
  assert.deepEqual(telegram.texts(), ["Hello"]);
});

test("a wrong token ends the gateway with one line that does not hold it", async (t) => {
  const { launch } = await setUpGateway(t);
  const { ended } = launch({ TELEGRAM_BOT_TOKEN: "42:wrong" });
  assert.deepEqual(await ended, [1, "telegram: Call to 'getMe' failed! (401: Unauthorized)\n"]);
});

test("settings are tidied, and a missing or malformed one is named", () => {
  const env = {
    TELEGRAM_BOT_TOKEN: `${TOKEN}\r`,
    TELEGRAM_API_ROOT: "http://127.0.0.1:1/",
    TELEGRAM_ALLOW_FROM: "1, -2,",
  };
  assert.deepEqual(settingsFromEnv(env), { token: TOKEN, apiRoot: "http://127.0.0.1:1", allowFrom: ["1", "-2"] });
  for (const name of Object.keys(env)) {
    for (const value of [undefined, "@ada"]) {
      assert.throws(() => settingsFromEnv({ ...env, [name]: value }), new RegExp(`${name} must be`));
    }
  }
});
