import assert from "node:assert/strict";
import { test } from "node:test";
import { assertConformance, createTestRuntime, scriptedAgent } from "turnkit/testing";
import { createAdapter, type Message } from "./adapter.js";

const direct: Message = { id: "1", from: "ada", text: "Good morning" };
const chatter: Message = { id: "2", from: "bob", room: "#ops", text: "We deploy today" };
const mention: Message = { id: "3", from: "ada", room: "#ops", text: "@bot when?" };
const own: Message = { id: "4", from: "bot", room: "#ops", text: "Write @bot to ask me" };

test("the adapter conforms", () =>
  assertConformance({
    channel: "my-plugin",
    adapter: (platform) => createAdapter(platform),
    events: [
      { raw: direct, replyTo: "ada" },
      { raw: chatter },
      { raw: mention, replyTo: "#ops" },
      { raw: own, fromSelf: true },
    ],
  }));

test("a mention brings the room's earlier messages", async () => {
  const sent: string[] = [];
  const adapter = createAdapter({ send: async (to, text) => void sent.push(`${to} ${text}`) });
  const agent = scriptedAgent("At noon.");
  const runtime = createTestRuntime({ agent });

  for (const raw of [chatter, mention]) await runtime.channel.turn.run({ channel: "my-plugin", raw, adapter });

  assert.deepEqual(sent, ["#ops At noon."]);
  assert.equal(agent.calls[0].InboundHistory?.[0].body, "We deploy today");
});
