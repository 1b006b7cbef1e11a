// The rows that store format 2 added, on the channel `chat`. Some of the work is left in flight.
import { setTimeout as sleep } from "node:timers/promises";
import { RetryLater } from "turnkit/plugin-sdk/core";

const channel = "chat";
const forever = () => sleep(2 ** 30);

async function* halfAnAnswer() {
  yield "so far";
  await forever();
}

function replyResolver({ BodyForAgent: text }, { remember }) {
  if (text === "streaming") return halfAnAnswer();
  if (text === "outage") throw new RetryLater("the model is down", { afterMs: 3000 });
  remember({ tool: "a\u0000b" });
  return text;
}

/** Gives what the release reads back. The process must end within two seconds. */
export async function writeConversations({ inbox: inboxes, outbound, pairing, session, state }) {
  let drafts = 0;
  outbound.register({
    channel,
    idempotent: true,
    send: ({ text }) => ({ platformMessageIds: [text === "so far" ? `draft${++drafts}` : "m1"] }),
    edit() {},
    remove() {},
  });
  const inbox = inboxes.open({
    channel,
    adapter: {
      ingest: ({ id, text }) => ({ id, rawText: text }),
      resolveTurn: (_input, _class, _preflight, { raw: { from, room, text } }) => ({
        facts: {
          sender: { id: from },
          conversation: { kind: room ? "group" : "direct", id: room ?? from },
          access: { mentions: { canDetectMention: true, wasMentioned: text.includes("@bot"), requireMention: true } },
        },
        replyResolver,
        delivery: { durable: {}, stream: { minIntervalMs: 0 }, deliver() {} },
      }),
    },
  });
  const receive = (id, from, text = id, room = null) =>
    inbox.accept({ key: id, lane: room ?? from, raw: { id, from, room, text } });

  const sessionKey = "agent:main:chat:group:#tea";
  await receive("aside", "bob", "déploy \u0001 🚀", "#tea");
  await receive("question", "ada", "@bot when?", "#tea");
  await receive("regretted", "ada", "@bot my password", "#tea");
  await inbox.drain();
  await inbox.retract("regretted");
  await inbox.retract("never-seen");
  await outbound.send({ channel, target: { to: "#tea" }, payload: "Tea in 5", key: "sent", sessionKey });
  await inbox.drain();

  const values = state.open({ channel });
  await values.set("cursor", { next: "s\u00001" });
  await values.set("followed", [1], { ttlMs: 86_400_000 });
  const { code } = await pairing.upsertPairingRequest({ channel, id: "ada", aliases: ["ada2"] });
  await pairing.approve({ channel, code });
  await pairing.upsertPairingRequest({ channel, id: "eve", meta: { name: "Eve" } });

  await receive("streaming", "cy");
  await receive("outage", "di");
  while (drafts === 0 || !(await inbox.outcome("outage")).error) await sleep(10);
  // Nothing says when the draft's id has been stored.
  await sleep(200);
  const target = { to: "ed" };
  await outbound.send({ channel, target, payload: "due", at: Date.now() + 3000 });
  await outbound.send({ channel, target, payload: "far off", key: "far-off", at: Date.UTC(2200, 0) });

  return {
    sessionKeys: [sessionKey, ...["cy", "di"].map((id) => `agent:main:chat:direct:${id}`)],
    transcript: await session.readTranscript({ sessionKey }),
    requests: await pairing.listRequests({ channel }),
  };
}
