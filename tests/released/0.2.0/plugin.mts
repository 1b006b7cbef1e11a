// A plugin and its tests, written against turnkit 0.2.0. Never edit this file.
import assert from "node:assert/strict";
import { test } from "node:test";
import { asOpenClawRuntime, hasFinalChannelTurnDispatch } from "turnkit/openclaw";
import {
  type ChannelTurnAdapter,
  createPluginRuntime,
  type Inbox,
  type Pairing,
  type Plugin,
  type PluginRuntime,
  type Problem,
  RetryLater,
  type RuntimeAgent,
  SendError,
} from "turnkit/plugin-sdk/core";
import { createTestRuntime, editablePlatform } from "turnkit/testing";

interface Message {
  id: string;
  from: string;
  text: string;
}

const channel = "chat";

/** Answers everybody but `eve`, who must pair first. */
function adapterFor(pairing: Pairing): ChannelTurnAdapter<Message> {
  async function decide(id: string): Promise<"allow" | "pairing"> {
    if (id !== "eve" || (await pairing.readAllowFromStore({ channel })).includes(id)) return "allow";
    await pairing.upsertPairingRequest({ channel, id, aliases: ["eve2"], meta: { name: "Eve" } });
    return "pairing";
  }
  return {
    ingest: ({ id, text }) => ({ id, rawText: text }),
    resolveTurn: async (_input, _class, _preflight, { raw: { from } }) => ({
      facts: {
        sender: { id: from },
        conversation: { kind: "direct", id: from, caseSensitive: true },
        access: { dm: { decision: await decide(from) } },
      },
      delivery: { chunk: { limit: 60, captionLimit: 20 }, durable: {}, stream: { minIntervalMs: 0 }, deliver() {} },
    }),
  };
}

class Chat implements Plugin {
  readonly id = channel;
  readonly contractVersion = 2;
  readonly features = ["problems", "streaming", "transcript", "send", "retract", "state", "pairing"];
  readonly lines: string[] = [];
  inbox!: Required<Inbox<Message>>;

  start({ channel: { inbox, outbound, pairing } }: PluginRuntime): void {
    outbound.register({
      channel,
      idempotent: true,
      maxAgeMs: 3_600_000,
      chunk: { limit: 60 },
      send: ({ text = "" }, { id, target }) => {
        if (text === "busy" && !this.lines.includes("429")) {
          this.lines.push("429");
          throw new SendError("429", { retryAfterMs: 1, scope: "account" });
        }
        this.lines.push(`to ${target.to}: ${text}`);
        return { platformMessageIds: [id] };
      },
      edit: (id, { text }) => void this.lines.push(`edit ${id}: ${text}`),
      remove: (id) => void this.lines.push(`remove ${id}`),
    });
    this.inbox = inbox.open({
      channel,
      maxAttempts: 1,
      maxOutageMs: 3_600_000,
      maxPendingPerLane: 10,
      failureReply: "sorry",
      adapter: adapterFor(pairing),
    });
  }

  async receive(id: string, from: string, text: string): Promise<string[]> {
    await this.inbox.accept({ key: id, lane: from, raw: { id, from, text }, interrupt: text === "/clear" && "clear" });
    await this.inbox.drain();
    return this.lines.splice(0);
  }

  stop(): Promise<void> {
    return this.inbox.close();
  }
}

let outages = 0;

/** Repeats the questions of the transcript, then the message. */
const agent: RuntimeAgent = async ({ BodyForAgent: text }, { key, attempt, readTranscript, remember }) => {
  if (text === "broken") throw new Error("a fault");
  if (text === "outage" && outages++ === 0) throw new RetryLater("down", { afterMs: 1 });
  remember([key, attempt]);
  const asked = (await readTranscript({ limit: 1 })).filter(({ role }) => role === "user");
  return [...asked.map((entry) => entry.text), text].join(" | ");
};

test("it holds a conversation", async () => {
  const problems: Problem[] = [];
  const onProblem = (problem: Problem): unknown => problems.push(problem);
  const runtime = createPluginRuntime({ store: ":memory:", agent, transcript: { maxTurns: 10 }, onProblem });
  const { outbound, pairing, session, state } = runtime.channel;
  const chat = new Chat();
  const running = await runtime.start(chat);
  assert.deepEqual(await chat.receive("1", "ada", "one"), ["to ada: one"]);
  assert.deepEqual(await chat.receive("2", "ada", "two"), ["to ada: one | two"]);
  assert.deepEqual(await chat.receive("3", "bob", "busy"), ["429", "to bob: busy"]);
  assert.deepEqual(await chat.receive("4", "cy", "broken"), ["to cy: sorry"]);
  assert.deepEqual(await chat.receive("5", "di", "outage"), ["to di: outage"]);
  assert.deepEqual(await chat.receive("6", "eve", "hello"), []);
  const told = problems.map(({ kind, key }) => `${kind} ${key}`);
  assert.deepEqual(told, ["dead-letter 4", "retry-later 5"]);
  const { store, inboxes } = await runtime.health();
  assert.deepEqual([store, inboxes[0]?.deadLetters], ["up", 1]);

  const sessionKey = "agent:main:chat:direct:ada";
  assert.equal(await chat.inbox.retract("1"), "done");
  const [question, answer] = await session.readTranscript({ sessionKey });
  assert.deepEqual([question?.text, answer?.data], ["two", ["2", 1]]);
  await session.reset({ sessionKey });
  assert.deepEqual(await session.readTranscript({ sessionKey }), []);

  const code = (await pairing.listRequests({ channel }))[0]?.code ?? "";
  assert.ok(pairing.buildPairingReply({ channel, idLine: "id", code }).includes(code));
  assert.equal(await pairing.approve({ channel, code }), "eve");
  assert.deepEqual(await chat.receive("7", "eve", "hello"), ["to eve: hello"]);
  const revoked = await pairing.removeAllowFromStoreEntry({ channel, entry: "eve2" });
  assert.deepEqual([revoked.changed, revoked.allowFrom], [true, []]);

  const alert = { channel, target: { to: "ada" }, payload: "Tea" };
  assert.equal(await outbound.send({ ...alert, key: "now", sessionKey }), "accepted");
  await outbound.send({ ...alert, key: "later", at: Date.now() + 3_600_000 });
  assert.equal(await outbound.cancel({ channel, key: "later" }), true);
  await chat.inbox.drain();
  assert.deepEqual(chat.lines, ["to ada: Tea"]);

  const values = state.open({ channel });
  await values.set("a", "one");
  await values.set("b", 2, { ttlMs: 3_600_000 });
  await values.delete("a");
  assert.deepEqual([await values.get("a"), await values.get("b")], [undefined, 2]);
  await running.stop();
  await runtime.close();
});

test("it streams", async () => {
  const platform = editablePlatform();
  const runtime = createTestRuntime({
    async *agent(_ctx, { onPartialReply }) {
      onPartialReply({ text: "He" });
      yield* ["Hel", "lo"];
    },
  });
  const ctxPayload = { SessionKey: "agent:main:main", CommandAuthorized: false };
  await runtime.channel.turn.runAssembled({ channel, ctxPayload, delivery: platform.delivery });
  assert.deepEqual(platform.visible, ["Hello"]);
  assert.match(platform.requests[0] ?? "", /^post 1: He/);
  await runtime.close();
});

test("it was written for OpenClaw", async () => {
  const runtime = createTestRuntime();
  const { inbound, routing, text } = asOpenClawRuntime(runtime).channel;
  const route = routing.resolveAgentRoute({ cfg: {}, channel, peer: { kind: "direct", id: "ada" } });
  const ctxPayload = inbound.buildContext({
    channel,
    from: "chat:ada",
    sender: { id: "ada" },
    conversation: { kind: "direct", id: "ada" },
    route: { agentId: route.agentId, routeSessionKey: route.sessionKey },
    reply: { to: "ada" },
    message: { rawBody: "hi" },
  });
  const sent: unknown[] = [];
  const result = await inbound.dispatch({
    cfg: {},
    channel,
    route,
    ctxPayload,
    delivery: { deliver: (payload) => void sent.push(payload.text) },
  });
  assert.ok(result.dispatched && hasFinalChannelTurnDispatch(result.dispatchResult));
  assert.deepEqual([sent, text.chunkMarkdownText("one two", 4)], [["You said: hi"], ["one", "two"]]);
  await runtime.close();
});
