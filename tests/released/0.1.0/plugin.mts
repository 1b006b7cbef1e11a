// A plugin and its tests, written against turnkit 0.1.0. Never edit this file.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import {
  type Agent,
  type ChannelTurnAdapter,
  type ChannelTurnAdmission,
  type ChannelTurnDeliveryAdapter,
  chunkText,
  createNoopChannelTurnDeliveryAdapter,
  createPluginRuntime,
  type Inbox,
  type Plugin,
  type PluginRuntime,
  runInboundReplyTurn,
  SendError,
  type TurnFacts,
  TurnkitError,
} from "turnkit/plugin-sdk/core";
import { assertConformance, createTestRuntime, recordingDelivery, scriptedAgent } from "turnkit/testing";

interface Page {
  id: string;
  from: string;
  room?: string;
  text: string;
}

type Note = (to: string, text: string) => unknown;

function factsOf({ from, room, text }: Page): TurnFacts {
  return {
    sender: { id: from, isSelf: from === "bot" },
    conversation: { kind: room ? "group" : "direct", id: room ?? from },
    access: {
      group: { policy: "allowlist", routeAllowed: true, senderAllowed: from !== "spammer", requireMention: true },
      mentions: { canDetectMention: true, wasMentioned: text.includes("@bot") },
    },
  };
}

/** No default: admissions are a closed set. */
function describe(admission: ChannelTurnAdmission): string {
  switch (admission.kind) {
    case "dispatch":
      return "dispatch";
    case "observeOnly":
    case "handled":
    case "drop":
      return `${admission.kind} ${admission.reason}`;
  }
}

function adapterFor(send: Note, note: Note): ChannelTurnAdapter<Page> {
  const delivery: ChannelTurnDeliveryAdapter = {
    chunk: { limit: 60 },
    durable: {},
    preparePayload: (payload) => payload,
    deliver: (payload, { target }) => send(target?.to ?? "", payload.text ?? ""),
    onError: (error) => note("error", String(error)),
  };
  return {
    ingest: (page) => ({ id: page.id, rawText: page.text }),
    classify: ({ rawText }) => ({
      kind: rawText === "+1" ? "reaction" : "message",
      canStartAgentTurn: rawText !== "+1",
    }),
    preflight: (_input, _class, { raw }) => (raw.from === "auditor" ? { kind: "observeOnly", reason: "audit" } : {}),
    resolveTurn: (_input, _class, _preflight, { raw }) => ({
      facts: factsOf(raw),
      delivery,
      replyPipeline: { typing: { start: () => note(raw.from, "typing") } },
    }),
    onAdmitted: (_admission, { abortSignal }) => abortSignal.throwIfAborted(),
    onFinalize: ({ admission }, { key, attempt }) => note(`${key}#${attempt}`, describe(admission)),
  };
}

class Pager implements Plugin {
  readonly id = "pager";
  readonly contractVersion = 1;
  readonly features = ["inbox", "outbox"];
  readonly lines: string[] = [];
  inbox!: Inbox<Page>;

  start({ channel }: PluginRuntime): void {
    const note: Note = (to, text) => void this.lines.push(`${to}: ${text}`);
    channel.outbound.register({
      channel: "pager",
      send: ({ text = "" }, { id, target }) => {
        if (text === "busy" && !this.lines.includes("pager: 429")) {
          note("pager", "429");
          throw new SendError("429", { retryAfterMs: 1 });
        }
        note(`stored ${target.to}`, text ?? "");
        return { platformMessageIds: [id] };
      },
      reconcile: () => null,
    });
    this.inbox = channel.inbox.open({ channel: "pager", maxAttempts: 2, adapter: adapterFor(note, note) });
  }

  stop(): Promise<void> {
    return this.inbox.close({ graceMs: 1000 });
  }
}

const agent: Agent = async (ctx, { onBlockReply, onReplyStart }) => {
  if (ctx.BodyForAgent === "think") {
    await onReplyStart();
    await onBlockReply({ text: "hm" });
  }
  return { text: [...(ctx.InboundHistory ?? []).map(({ body }) => body), ctx.BodyForAgent].join(" | ") };
};

test("it answers through the inbox and the outbox", async () => {
  const runtime = createPluginRuntime({ store: ":memory:", agent });
  const pager = new Pager();
  const running = await runtime.start(pager);
  const pages: [Page, string[]][] = [
    [{ id: "1", from: "ada", text: "think" }, ["ada: typing", "ada: hm", "stored ada: think", "1#1: dispatch"]],
    [{ id: "2", from: "ada", text: "busy" }, ["pager: 429", "stored ada: busy", "2#1: dispatch"]],
    [{ id: "3", from: "ada", text: "+1" }, ["3#1: handled event:reaction"]],
    [{ id: "4", from: "auditor", text: "hello" }, ["4#1: observeOnly audit"]],
    [{ id: "5", from: "spammer", room: "#ops", text: "buy" }, ["5#1: drop sender-denied"]],
    [{ id: "6", from: "bob", room: "#ops", text: "deploy" }, ["6#1: drop mention-required"]],
    [{ id: "7", from: "ada", room: "#ops", text: "@bot" }, ["stored #ops: deploy | @bot", "7#1: dispatch"]],
  ];
  for (const [raw, expected] of pages) {
    const event = { key: raw.id, lane: raw.room ?? raw.from, raw };
    assert.equal(await pager.inbox.accept(event), "accepted");
    assert.equal(await pager.inbox.accept(event), "duplicate");
    await pager.inbox.drain();
    assert.deepEqual(pager.lines.splice(0), expected);
  }
  const outcome = await pager.inbox.outcome("7");
  assert.deepEqual([outcome?.state, outcome?.delivered], ["done", 1]);
  const session = await runtime.channel.session.readSession({ sessionKey: "agent:main:pager:group:#ops" });
  assert.equal(session?.lastTo, "#ops");
  await running.stop();
  await runtime.close();
  await assert.rejects(
    runtime.channel.session.readSession({ sessionKey: "agent:main:main" }),
    (error) => error instanceof TurnkitError && error.code === "closed",
  );
});

test("it brings its own context", async () => {
  const replies = recordingDelivery();
  const runtime = createTestRuntime({ agent: scriptedAgent("a", "b", "c") });
  const { turn, routing, session, reply } = runtime.channel;
  const route = routing.resolveAgentRoute({ channel: "pager", peer: { kind: "direct", id: "ada" } });
  const ctxPayload = turn.buildContext({
    channel: "pager",
    from: "pager:ada",
    sender: { id: "ada" },
    conversation: { kind: "direct", id: "ada" },
    route: { agentId: route.agentId, routeSessionKey: route.sessionKey },
    reply: { to: "ada" },
    message: { rawBody: "one\r\ntwo" },
  });
  assert.equal(reply.finalizeInboundContext(ctxPayload).BodyForAgent, "one\ntwo");

  const assembled = { channel: "pager", ctxPayload, delivery: replies };
  assert.equal((await turn.runAssembled(assembled)).routeSessionKey, "agent:main:main");
  await turn.dispatchAssembled(assembled);
  await turn.runResolved({ channel: "pager", raw: 1, input: { id: "1", rawText: "" }, resolveTurn: () => assembled });
  assert.deepEqual(replies.texts, ["a", "b", "c"]);

  const prepared = { channel: "pager", ctxPayload, runDispatch: () => ({ own: 3 }) };
  assert.equal((await turn.runPrepared(prepared)).dispatchResult.own, 3);
  const result = await runInboundReplyTurn({
    channel: "pager",
    raw: "hello",
    adapter: {
      ingest: (rawText) => ({ id: "2", rawText }),
      resolveTurn: () => ({
        ctxPayload,
        recordInboundSession: session.recordInboundSession,
        replyResolver: () => "d",
        delivery: createNoopChannelTurnDeliveryAdapter(),
      }),
    },
  });
  assert.equal(result.dispatched && result.dispatchResult.queuedFinal, true);
  assert.deepEqual(chunkText("one two", { limit: 4 }), ["one", "two"]);
  await runtime.close();
});

test("it conforms", () =>
  assertConformance<Page>({
    channel: "pager",
    adapter: (platform) => adapterFor(platform.send, () => {}),
    events: [
      { raw: { id: "1", from: "ada", text: "Good morning" }, replyTo: "ada" },
      { raw: { id: "2", from: "ada", room: "#ops", text: "@bot when do we deploy?" }, replyTo: "#ops" },
      { raw: { id: "3", from: "bot", room: "#ops", text: "Write @bot to ask me" }, fromSelf: true },
    ],
  }));

test("it can be required too", () => {
  assert.equal(createRequire(import.meta.url)("turnkit/plugin-sdk/core").SendError, SendError);
});
