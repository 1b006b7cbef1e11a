import assert from "node:assert/strict";
import { test } from "node:test";
import { chunkText } from "turnkit/plugin-sdk/core";
import { openRuntime, runTurn } from "./support.mjs";

test("chunkText counts in the channel's unit, and cuts no character", () => {
  assert.deepEqual(chunkText("abc😀", { limit: 4 }), ["abc", "😀"]);
  assert.deepEqual(chunkText("abc😀", { limit: 4, unit: "chars" }), ["abc😀"]);
  assert.deepEqual(chunkText("éééé", { limit: 4, unit: "bytes" }), ["éé", "éé"]);
  assert.deepEqual(chunkText("a😀\ud83d", { limit: 1 }), ["a", "😀", "\ufffd"]);
});

test("chunkText refuses a limit or unit that means nothing", () => {
  for (const options of [{ limit: 0 }, { limit: -1 }, { limit: 1.5 }, { limit: Number.NaN }, {}, undefined]) {
    assert.throws(() => chunkText("text", options), { code: "invalid-input", message: /limit/ });
  }
  assert.throws(() => chunkText("text", { limit: 9, unit: "words" }), { code: "invalid-input", message: /unit/ });
});

test("a long fenced reply is delivered as whole fences that fit with their prefix", async (t) => {
  const code = "let x = 1;\n".repeat(820).trimEnd();
  const runtime = openRuntime(t, { agent: () => ({ text: `Here:\n\`\`\`js\n${code}\n\`\`\`` }) });
  const turn = { delivery: { chunk: { limit: 4096 } }, dispatcherOptions: { responsePrefix: "[bot]" } };
  const [intro, ...fences] = (await runTurn(runtime, turn)).texts;
  assert.equal(intro, "[bot] Here:");
  assert.ok(fences.every((text) => text.length <= 4096));
  assert.equal(fences.map((text) => /^```js\n(.*)\n```$/s.exec(text)[1]).join("\n"), code);
});
