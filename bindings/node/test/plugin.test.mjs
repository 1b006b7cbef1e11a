import assert from "node:assert/strict";
import { test } from "node:test";
import { openRuntime, runTurn } from "./support.mjs";

test("a plugin runs turns on a runtime that it cannot close, and stops once", async (t) => {
  const plugin = {
    id: "irc",
    contractVersion: 1,
    stops: 0,
    async start(runtime) {
      assert.deepEqual(Object.keys(runtime), ["channel"]);
      this.texts = (await runTurn(runtime)).texts;
    },
    stop() {
      this.stops += 1;
    },
  };
  const running = await openRuntime(t).start(plugin);
  assert.deepEqual(plugin.texts, ["You said: hello"]);
  await Promise.all([running.stop(), running.stop()]);
  assert.equal(plugin.stops, 1);
});

test("a plugin that needs a newer contract is refused before it starts", async (t) => {
  const plugin = { id: "irc", contractVersion: 7, features: ["inbox", "polls"], start: t.mock.fn() };
  await assert.rejects(openRuntime(t).start(plugin), {
    code: "contract-too-new",
    message: /"irc" needs contract version 7, .* has version 2, without the features \["polls"\]/,
  });
  assert.equal(plugin.start.mock.callCount(), 0);
});

test("what is wrong with a plugin's shape is named", async (t) => {
  const { start } = openRuntime(t);
  const good = { id: "irc", contractVersion: 1, start() {} };
  for (const change of [{ id: undefined }, { contractVersion: "1" }, { start: null }, { stop: 1 }]) {
    const message = new RegExp(`^${Object.keys(change)[0]}: `);
    await assert.rejects(start({ ...good, ...change }), { code: "invalid-input", message });
  }
});

test("the error of a plugin's start reaches the host as it is", async (t) => {
  const failure = new Error("no route to the platform");
  const plugin = { id: "irc", contractVersion: 1, start: () => Promise.reject(failure) };
  await assert.rejects(openRuntime(t).start(plugin), (error) => error === failure);
});
