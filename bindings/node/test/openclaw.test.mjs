// What `turnkit/openclaw` promises beyond OpenClaw's behaviour. tests/openclaw compares the rest with the real packages.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { asOpenClawRuntime, hasFinalInboundReplyDispatch, recordOutboundMessageIdentity } from "turnkit/openclaw";
import { deferred, openRuntime, storeFile, wholeFacts } from "./support.mjs";

const route = { agentId: "main", sessionKey: "agent:main:irc:direct:ada" };

function open(t, options, settings) {
  const { channel } = asOpenClawRuntime(openRuntime(t, options), settings);
  const sent = [];
  const turn = (facts, more) => ({
    channel: "irc",
    route,
    ctxPayload: channel.inbound.buildContext(wholeFacts(facts)),
    delivery: { deliver: ({ text }) => void sent.push(text) },
    ...more,
  });
  const run = (resolved, more) => {
    const adapter = { ingest: () => ({ id: "m1", rawText: "hello" }), resolveTurn: () => resolved };
    return channel.inbound.run({ channel: "irc", raw: 1, adapter, ...more });
  };
  return { ...channel, sent, routed: turn, run };
}

test("a routed turn is recorded, adopted and answered, in that order", async (t) => {
  const calls = [];
  const agent = (ctx, { toolsAllow }) => calls.push(["agent", ctx.MediaPath, toolsAllow]) && "hi";
  const { inbound, session, routed, sent } = open(t, { agent });
  const place = { storePath: session.resolveStorePath(undefined, route), sessionKey: route.sessionKey };
  const turn = routed(
    { media: [{ path: "/a.png", kind: "sticker" }] },
    {
      toolsAllow: ["read"],
      afterRecord: () => calls.push(typeof session.readSessionUpdatedAt(place)),
      replyOptions: { turnAdoptionLifecycle: { onAdopted: () => calls.push("adopted") } },
    },
  );
  assert.equal(turn.ctxPayload.MediaPath, undefined);
  const { dispatchResult } = await inbound.dispatch(turn);
  assert.deepEqual([calls, sent], [["number", "adopted", ["agent", "/a.png", ["read"]]], ["hi"]]);
  assert.ok(hasFinalInboundReplyDispatch(dispatchResult));
});

test("a turn that cannot be adopted never reaches the agent", async (t) => {
  const { inbound, routed, sent } = open(t);
  const error = new Error("claim lost");
  for (const turnAdoptionLifecycle of [
    { onAdopted: () => Promise.reject(error) },
    { onAdopted() {}, abortSignal: AbortSignal.abort(error) },
  ]) {
    await assert.rejects(inbound.dispatch(routed({}, { turnAdoptionLifecycle })), error);
  }
  assert.deepEqual(sent, []);
});

test("the gates apply, even to the copy that a route's dmScope makes, and the plugin's queue is told", async (t) => {
  const { routed, run, sent } = open(t);
  let adopted = 0;
  const turn = routed({ access: { dm: { decision: "deny" } } }, { route: { ...route, dmScope: "per-peer" } });
  const { admission } = await run(turn, { turnAdoptionLifecycle: { onAdopted: () => adopted++ } });
  assert.deepEqual([admission.kind, adopted, sent], ["drop", 1, []]);
});

test("an echo is dropped at every entry point, and logged", async (t) => {
  const { inbound, turn, routed, run, sent } = open(t);
  recordOutboundMessageIdentity({ channel: "irc", conversationId: "ada", sourceId: "s1" });
  for (const enter of [inbound.dispatch, turn.runAssembled, (it) => run(it, { log: it.log })]) {
    const drops = [];
    const log = ({ stage, event, reason }) => event === "drop" && drops.push([stage, reason]);
    await enter(routed({}, { outboundEchoSourceId: "s1", log }));
    assert.deepEqual(drops, [["authorize", "outbound-echo"]]);
  }
  await inbound.dispatch(routed({}, { outboundEchoSourceId: "s2" }));
  assert.equal(sent.length, 1);
});

test("the kernel knows the echo of a reply that the plugin did not register", async (t) => {
  const { routed, run } = open(t);
  const delivery = { deliver: () => ({ messageIds: ["p1"] }) };
  await run(routed({}, { delivery }));
  const back = (id) => {
    const turn = routed({ messageId: id, message: { rawBody: "You said: hello" } });
    return run(turn, { adapter: { ingest: () => ({ id, rawText: "You said: hello" }), resolveTurn: () => turn } });
  };
  assert.deepEqual((await back("p1")).admission, { kind: "drop", reason: "outbound-echo" });
  assert.equal((await back("m2")).dispatched, true);
});

test("an observed turn runs the agent, and its result shows no reply", async (t) => {
  const agent = t.mock.fn(() => "hi");
  const { inbound, routed, sent } = open(t, { agent });
  const { dispatchResult } = await inbound.dispatch(routed({}, { admission: { kind: "observeOnly", reason: "x" } }));
  assert.deepEqual([agent.mock.callCount(), sent, hasFinalInboundReplyDispatch(dispatchResult)], [1, [], false]);
});

test("a room event is read but not answered", async (t) => {
  const { inbound, routed, sent } = open(t);
  const events = [];
  const facts = { message: { rawBody: "hello", inboundEventKind: "room_event" } };
  const { dispatched } = await inbound.dispatch(routed(facts, { log: ({ event }) => events.push(event) }));
  assert.deepEqual([dispatched, sent, events.includes("warning")], [true, [], true]);
});

test("a session that was imported with `/send off` is read but not answered", async (t) => {
  const storePath = `${storeFile(t)}.json`;
  const entry = { sessionId: "s", updatedAt: Date.now(), sendPolicy: "deny" };
  fs.writeFileSync(storePath, JSON.stringify({ [route.sessionKey]: entry }));
  let runs = 0;
  const { inbound, reply, routed, sent } = open(t, { agent: () => `answer ${++runs}` });
  const cfg = { session: { store: storePath } };
  await inbound.dispatch(routed({}, { cfg }));

  const { ctxPayload: ctx, delivery: dispatcherOptions, ...prepared } = routed({}, { cfg });
  const runDispatch = () => reply.dispatchReplyWithBufferedBlockDispatcher({ ctx, cfg, dispatcherOptions });
  await inbound.runPreparedReply({ ...prepared, ctxPayload: ctx, runDispatch });

  await inbound.dispatch(routed({}, { cfg: { session: { store: `${storePath}.other` } } }));
  assert.deepEqual(sent, ["answer 3"]);
});

test("a setting that turnkit does not obey is reported once, by name", async (t) => {
  const emitWarning = t.mock.method(process, "emitWarning", () => {});
  const { inbound, routed } = open(t);
  const messages = { visibleReplies: "message_tool" };
  const cfg = { broadcast: {}, commands: { allowFrom: {}, ownerAllowFrom: [] }, messages };
  for (let turns = 0; turns < 2; turns++) await inbound.dispatch(routed({}, { cfg }));
  assert.deepEqual(
    emitWarning.mock.calls.map((call) => call.arguments[0].split(" ")[0]),
    ["cfg.broadcast", "cfg.commands.allowFrom", "cfg.commands.ownerAllowFrom", "cfg.messages.visibleReplies"],
  );
});

test("a plugin of 2026.9 may say `turn`, and hand back the runtime's dispatchReplyFromConfig", async (t) => {
  const { turn, reply, routed, sent } = open(t);
  const ctx = turn.buildContext(wholeFacts({ message: { rawBody: "hello", inboundEventKind: "room_event" } }));
  assert.equal(ctx.InboundEventKind, "room_event");
  assert.ok(turn.buildContext(wholeFacts({ access: { toolPolicy: { deny: ["*"] } } })).ConversationToolPolicy);
  await turn.dispatch(routed({}, { dispatchReplyFromConfig: reply.dispatchReplyFromConfig }));
  assert.deepEqual(sent, ["You said: hello"]);
});

test("the receipt tells a send that never left from one in doubt", async (t) => {
  const { inbound, routed } = open(t, { agent: () => ["OPENCLAW_PLATFORM_MESSAGE_NOT_DISPATCHED", "other"] });
  const deliver = ({ text }) => Promise.reject(Object.assign(new Error("failed"), { code: text }));
  const { dispatchResult } = await inbound.dispatch(routed({}, { delivery: { deliver } }));
  const { failedBeforeSend, failedAfterSend, delivered } = dispatchResult.settledReceipt.counts.final;
  assert.deepEqual([failedBeforeSend, failedAfterSend, delivered], [1, 1, 0]);
});

test("what turnkit lacks is refused by name", async (t) => {
  const { inbound, media, reply, routed, sent } = open(t);
  assert.throws(() => media.saveMediaBuffer(), /runtime\.channel\.media\.saveMediaBuffer: turnkit does not have/);
  assert.throws(() => inbound.ingress.resolveStable(), /runtime\.channel\.inbound\.ingress\.resolveStable/);
  const cfg = { session: { sendPolicy: { rules: [{ action: "deny" }] } } };
  const dispatcherOptions = { deliver: () => sent.push(1) };
  await assert.rejects(
    reply.dispatchReplyWithBufferedBlockDispatcher({ ctx: {}, cfg, dispatcherOptions }),
    /sendPolicy/,
  );
  for (const [fields, problem] of [
    [{ cfg }, /cfg\.session\.sendPolicy/],
    [{ dispatchReplyFromConfig() {} }, /dispatchReplyFromConfig/],
    [{ record: { sessionKey: " k" } }, /record\.sessionKey/],
    [{ route: undefined }, /route: is missing/],
    [{ delivery: { deliverPrepared() {} } }, /delivery\.deliver: is missing/],
  ]) {
    await assert.rejects(inbound.dispatch(routed({}, fields)), problem);
  }
  assert.deepEqual(sent, []);
  assert.throws(() => asOpenClawRuntime({}), { code: "invalid-input" });
});

test("a plugin's traits decide its table mode, text commands and spelling of ids", async (t) => {
  const plugin = {
    id: "acme",
    capabilities: { nativeCommands: true },
    messaging: { defaultMarkdownTableMode: "bullets" },
    pairing: { normalizeAllowEntry: (id) => id.replace(/^acme:/, "") },
  };
  const { text, commands, pairing } = open(t, {}, { plugins: [plugin] });
  assert.equal(text.resolveMarkdownTableMode({ channel: "acme" }), "bullets");
  assert.equal(commands.shouldHandleTextCommands({ cfg: { commands: { text: false } }, surface: "acme" }), false);
  const { code } = await pairing.upsertPairingRequest({ channel: "acme", id: "acme:7" });
  assert.equal(await pairing.approve({ channel: "acme", code }), "7");
  assert.ok((await pairing.removeAllowFromStoreEntry({ channel: "acme", entry: "acme:7" })).changed);
});

test("a table stays in its quote, and the text around it stays as it was saved", (t) => {
  const { convertMarkdownTables } = open(t).text;
  const saved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const [given, wanted] = ["> | a | b |\n> |---|---|\n> | 1 | 2 |\n\n# _x_\n", "> **1**\n> • b: 2\n\n# _x_\n"];
  assert.equal(convertMarkdownTables(given, "bullets"), wanted);
  assert.equal(convertMarkdownTables(saved(given), "bullets"), saved(wanted));
  assert.throws(() => convertMarkdownTables("|".repeat(2 ** 18 + 1), "code"), { code: "limit-exceeded" });
});

test("a name that is not ASCII is a mention", (t) => {
  const { buildMentionRegexes, matchesMentionPatterns } = open(t).mentions;
  const patterns = buildMentionRegexes({ agents: { entries: { main: { identity: { name: "Zoë" } } } } }, "main");
  assert.deepEqual(
    ["hi ZOË!", "zoëlogy"].map((it) => matchesMentionPatterns(it, patterns)),
    [true, false],
  );
});

test("a session's time is read from the store, whoever recorded it", async (t) => {
  const [store, place] = [storeFile(t), { storePath: "set", sessionKey: "k" }];
  const [writer, reader] = [open(t, { store }).session, open(t, { store }).session];
  await reader.readSession(place);
  assert.equal(reader.readSessionUpdatedAt(place), undefined);
  await writer.recordInboundSession({ ...place, ctx: { From: "irc:ada", Provider: "irc" } });
  assert.equal(reader.readSessionUpdatedAt(place), (await writer.readSession(place)).updatedAt);
});

test("a delivery that is an instance of a class streams", async (t) => {
  class Chat {
    #shown = deferred();
    requests = [];
    stream = { minIntervalMs: 0 };
    deliver({ text }) {
      this.#shown.resolve(this.requests.push(`post ${text}`));
      return { messageIds: ["1"] };
    }
    edit(id, { text }) {
      this.requests.push(`edit ${id} ${text}`);
    }
    async answer({ onPartialReply }) {
      onPartialReply({ text: "Hel" });
      await Promise.race([this.#shown.promise, sleep(5000, undefined, { ref: false })]);
      return "Hello";
    }
  }
  const delivery = new Chat();
  const { inbound, routed } = open(t, { agent: (_, options) => delivery.answer(options) });
  await inbound.dispatch(routed({}, { delivery }));
  assert.deepEqual(delivery.requests, ["post Hel", "edit 1 Hello"]);
});

test("plugins that are no list are refused at once", (t) => {
  assert.throws(() => open(t, {}, { plugins: { id: "irc" } }), { code: "invalid-input", message: /^plugins: / });
});
