// The demo's TypeScript plugin: `node plugin.mjs CONVERSATION STORE` prints what became of each message.
import { readFileSync } from "node:fs";
import { createPluginRuntime, type PluginRuntime } from "turnkit/plugin-sdk/core";

interface Message {
  from: string;
  room?: string;
  text: string;
}

async function play(runtime: PluginRuntime, id: string, message: Message): Promise<object> {
  const { from, room, text } = message;
  const stages: string[] = [];
  const replies: string[] = [];
  const { admission } = await runtime.channel.turn.run({
    channel: "demo",
    raw: message,
    log: ({ stage, event }) => {
      if (event !== "start") stages.push(event === "done" ? stage : `[${stage}]`);
    },
    adapter: {
      ingest: () => ({ id, rawText: text }),
      resolveTurn: () => ({
        facts: {
          sender: { id: from },
          conversation: { kind: room ? "group" : "direct", id: room ?? from },
          access: {
            group: { policy: "open", routeAllowed: true, senderAllowed: from !== "spammer", requireMention: true },
            mentions: { canDetectMention: true, wasMentioned: text.includes("@bot") },
          },
        },
        delivery: { deliver: (reply) => void replies.push(reply.text ?? "") },
      }),
    },
  });
  return { stages, admission, replies };
}

const [conversation, store] = process.argv.slice(2);
const runtime = createPluginRuntime({
  store,
  agent: (ctx) => {
    const missed = ctx.InboundHistory?.map(({ sender, body }) => `${sender} said: ${body}`).join("; ");
    return { text: missed || `You said: ${ctx.BodyForAgent}` };
  },
});
const messages: Message[] = JSON.parse(readFileSync(conversation, "utf8"));
const played: object[] = [];
for (const [index, message] of messages.entries()) played.push(await play(runtime, `m${index}`, message));
await runtime.close();
console.log(JSON.stringify(played));
