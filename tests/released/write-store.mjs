// Fills a store with every kind of row, and dies with work in flight, as a gateway may before an upgrade.
//
// usage: node write-store.mjs STORE CONTENTS_JSON, in an empty folder
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createPluginRuntime, SendError } from "turnkit/plugin-sdk/core";
import { writeConversations } from "./write-conversations.mjs";

const [store, contents] = process.argv.slice(2);
const forever = () => sleep(2 ** 30);
let hanging = 0;
const hang = () => ++hanging && forever();

const { channel } = createPluginRuntime({
  store,
  transcript: {},
  async agent({ BodyForAgent: text }, { onBlockReply }) {
    if (text === "half") await onBlockReply({ text: "so far" });
    if (text === "half" || text === "broken") throw new Error("the model is down");
    if (text === "slow") await hang();
    return text === "sending" ? [text, "behind it"] : text;
  },
});

channel.outbound.register({
  channel: "pager",
  accountId: "ops",
  send({ text }) {
    if (text === "rejected") throw new SendError("blocked", { permanent: true });
    if (text === "unsure") throw new Error("the connection broke");
    return text === "sending" ? hang() : { platformMessageIds: ["p1"] };
  },
});

const inbox = channel.inbox.open({
  channel: "pager",
  accountId: "ops",
  maxAttempts: 3,
  maxPending: 5,
  retryDelayMs: 1,
  debounce: { ms: 1, by: ({ from }) => (from === "chatty" ? from : null), merge: ([first]) => first },
  adapter: {
    ingest: ({ id, text }) => ({ id, rawText: text }),
    resolveTurn: (_input, _class, _preflight, { raw: { from, room } }) => ({
      facts: {
        sender: { id: from },
        conversation: { kind: room ? "group" : "direct", id: room ?? from },
        access: { mentions: { canDetectMention: true, wasMentioned: room === "#dev", requireMention: true } },
      },
      delivery: { durable: {}, deliver() {} },
    }),
  },
});

const raws = [];
async function receive(id, from, text = id, room = null) {
  const raw = { id, from, room, text };
  if ((await inbox.accept({ key: id, lane: room ?? from, raw })) === "accepted") raws.push(raw);
}

for (const page of [
  ["answered", "ada"],
  ["mentioned", "ada", "@bot", "#dev"],
  ["chatter", "bob", "déploy \u0001 🚀", "#ops"],
  ["broken", "cy"],
  ["half", "di"],
  ["rejected", "ed"],
  ["unsure", "flo"],
]) {
  await receive(...page);
  await inbox.drain();
}
await receive("sending", "gil");
await receive("slow", "hal", "slow", "#dev");
while (hanging < 2) await sleep(10);
await receive("waiting", "ida", "@bot a\u0000b", "#dev");
await receive("first", "chatty", "@bot one", "#dev");
await receive("second", "chatty", "two", "#dev");
await receive("turned-away", "jo");

const { sessionKeys, ...conversations } = await writeConversations(channel);

fs.writeFileSync("sessions.json", JSON.stringify({ "agent:main:old": { sessionId: "s1", own: { nul: "\u0000" } } }));
const sessions = [];
for (const params of [
  ...["ada", "cy", "di", "ed", "flo", "gil"].map((id) => ({ sessionKey: `agent:main:pager:ops:direct:${id}` })),
  ...["agent:main:pager:ops:group:#dev", ...sessionKeys].map((sessionKey) => ({ sessionKey })),
  { sessionKey: "agent:main:old", storePath: "sessions.json" },
]) {
  sessions.push({ ...params, entry: await channel.session.readSession(params) });
}
const events = await Promise.all(raws.map(async (raw) => ({ raw, outcome: await inbox.outcome(raw.id) })));
fs.writeFileSync(contents, `${JSON.stringify({ sessions, events, conversations }, null, 2)}\n`);
process.kill(process.pid, "SIGKILL");
