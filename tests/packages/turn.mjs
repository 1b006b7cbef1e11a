// The npm package's main job, run wherever it has been installed: one turn, recorded in SQLite.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";

assert.equal(createRequire(import.meta.url)("turnkit/plugin-sdk/core").createPluginRuntime, createPluginRuntime);

const runtime = createPluginRuntime({ agent: (ctx) => ({ text: `You said: ${ctx.BodyForAgent}` }) });
const { routeSessionKey } = await runtime.channel.turn.run({
  channel: "terminal",
  raw: "hello",
  adapter: {
    ingest: (line) => ({ id: "m1", rawText: line }),
    resolveTurn: () => ({
      facts: { sender: { id: "me" }, conversation: { kind: "direct", id: "me" } },
      delivery: { deliver: (reply) => console.log(reply.text) },
    }),
  },
});
assert.ok(await runtime.channel.session.readSession({ sessionKey: routeSessionKey }));
await runtime.close();
