import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import test from "node:test";
import { TurnkitError } from "turnkit/plugin-sdk/core";
import { directFacts, openRuntime, runTurn, wholeFacts } from "./support.mjs";

function cyclic(fields = {}) {
  const value = { ...fields, method() {}, big: 1n };
  value.self = value;
  return value;
}

test("raw, cfg, extra, untrusted context, payloads and receipts keep their identity", async (t) => {
  const [raw, cfg, custom, payload] = [cyclic(), cyclic(), cyclic(), cyclic({ text: "hi", channelData: cyclic() })];
  const receipt = cyclic({ platformMessageIds: ["p"] });
  const untrustedContext = [{ label: "card", payload: cyclic() }];
  const input = { id: "m1", rawText: "hello", raw };
  const seen = {};
  const agent = (ctx, _, cfg) => Object.assign(seen, { ctx, cfg }) && payload;
  const result = await runTurn(openRuntime(t, { agent, cfg }), {
    call: { raw },
    adapter: {
      ingest: (raw) => Object.assign(seen, { raw }) && input,
      classify: (input) => void Object.assign(seen, { input }),
    },
    facts: cyclic({ ...directFacts, extra: { custom }, supplemental: { untrustedContext } }),
    delivery: { deliver: (payload) => Object.assign(seen, { payload }) && { receipt } },
  });
  const expected = { raw, cfg, input, payload, ctx: result.ctxPayload };
  for (const [name, value] of Object.entries(expected)) assert.equal(seen[name], value, name);
  assert.equal(seen.ctx.custom, custom);
  assert.equal(seen.ctx.UntrustedStructuredContext, untrustedContext);
  assert.equal(result.receipts[0], receipt);
});

test("whatever runDispatch returns is the dispatch result", async (t) => {
  const { turn } = openRuntime(t).channel;
  const prepared = { channel: "irc", ctxPayload: turn.buildContext(wholeFacts()) };
  for (const value of [cyclic(), undefined, null, 0, "text", { counts: "many" }]) {
    assert.equal((await turn.runPrepared({ ...prepared, runDispatch: () => value })).dispatchResult, value);
  }
  const observeOnlyDispatchResult = cyclic();
  const admission = { kind: "observeOnly", reason: "audit" };
  const observed = await turn.runPrepared({
    ...prepared,
    runDispatch: assert.fail,
    admission,
    observeOnlyDispatchResult,
  });
  assert.equal(observed.dispatchResult, observeOnlyDispatchResult);
});

test("the log, onFinalize and the caller all get the very value that was thrown", async (t) => {
  const runtime = openRuntime(t);
  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  const throwing = (value) => () => {
    throw value;
  };
  const faults = [cyclic(), undefined, null, Symbol("s"), Object.create(null), revoked.proxy].map(throwing);
  for (const ingest of [...faults, () => ({ id: 7 })]) {
    const seen = [];
    const onFinalize = (result) => seen.push(result.error);
    const log = (event) => event.event === "error" && seen.push(event.error);
    await runTurn(runtime, { adapter: { ingest, onFinalize }, call: { log } }).catch((error) => void seen.push(error));
    assert.equal(seen.length, 3);
    assert.ok(seen[0] === seen[1] && seen[1] === seen[2]);
  }
});

test("AsyncLocalStorage reaches every hook of turns that run side by side", async (t) => {
  const storage = new AsyncLocalStorage();
  const runtime = openRuntime(t);
  const play = async () => {
    const seen = new Set();
    const note = () => void seen.add(storage.getStore());
    await runTurn(runtime, {
      call: { log: note },
      adapter: { classify: note, preflight: note, onAdmitted: note, onFinalize: note },
      replyResolver: async (_, options) => {
        note();
        await options.onReplyStart();
        await storage.run("the agent's own", () => options.onBlockReply({ text: "b" }));
        return { text: "f" };
      },
      replyPipeline: { typing: { start: note, stop: note } },
      delivery: { deliver: note, onDelivered: note },
    });
    return [...seen];
  };
  assert.deepEqual(await Promise.all([storage.run("a", play), storage.run("b", play)]), [["a"], ["b"]]);
});

test("hooks are methods, may be thenables, and share their last argument", async (t) => {
  class Adapter {
    infos = new Set();
    ingest(raw, info) {
      this.infos.add(info);
      // biome-ignore lint/suspicious/noThenProperty: a thenable is what is tested
      return { then: (resolve) => resolve({ id: "m1", rawText: raw }) };
    }
    preflight(_, __, info) {
      this.infos.add(info);
      return { kind: "observeOnly", reason: "bare" };
    }
    resolveTurn(_, eventClass, preflight, info) {
      this.infos.add(info);
      assert.deepEqual(eventClass, { kind: "message", canStartAgentTurn: true });
      assert.deepEqual(preflight, { admission: { kind: "observeOnly", reason: "bare" } });
      return { facts: directFacts, delivery: { deliver() {} } };
    }
    onFinalize(_, info) {
      this.infos.add(info);
    }
  }
  const adapter = new Adapter();
  const { run } = openRuntime(t).channel.turn;
  assert.equal((await run({ channel: "irc", raw: "hi", adapter })).admission.reason, "bare");
  const [{ abortSignal, ...info }, ...others] = adapter.infos;
  assert.deepEqual([info, others], [{ raw: "hi", input: { id: "m1", rawText: "hi" }, attempt: 1 }, []]);
  assert.equal(abortSignal.aborted, false);
});

test("null, undefined and timestamps that are not finite mean absent", (t) => {
  const { buildContext } = openRuntime(t).channel.turn;
  const plain = buildContext(wholeFacts());
  for (const absent of [null, undefined]) {
    const sparse = { sender: { id: "ada", name: absent }, access: { mentions: absent }, media: absent, extra: absent };
    assert.deepEqual(buildContext(wholeFacts(sparse)), plain);
  }
  for (const timestamp of [Number.NaN, 1 / 0]) assert.deepEqual(buildContext(wholeFacts({ timestamp })), plain);
});

test("lone surrogates, quotes and U+0000 are only text", async (t) => {
  const runtime = openRuntime(t, { agent: (ctx) => ({ text: `\udc00${ctx.BodyForAgent}` }) });
  for (const text of ["a\ud800", '"\\\u0000\n\ud800']) {
    const facts = { sender: { id: text }, conversation: { kind: "direct", id: text } };
    assert.deepEqual((await runTurn(runtime, { text, facts })).texts, [`\udc00${text.toWellFormed()}`]);
  }
});

test("a bad field is named by its path, without its value, and never admits", async (t) => {
  const runtime = openRuntime(t);
  const facts = (fields) => ({ facts: { ...directFacts, ...fields } });
  for (const [path, turn] of [
    ["facts.route.routeSessionKey", facts({ route: { agentId: "main" } })],
    ["facts.sender", facts({ sender: undefined })],
    ["facts.message", facts({ message: "secret" })],
    ["facts.sender.isSelf", facts({ sender: { isSelf: "secret" } })],
    ["facts.sender.roles[1]", facts({ sender: { roles: ["a", null] } })],
    ["facts.access.dm.decision", facts({ access: { dm: { decision: "Deny" } } })],
    ["facts.access.group.senderAllowed", facts({ access: { group: { policy: "open", routeAllowed: true } } })],
    ["admission.kind", { admission: { kind: "allow" } }],
    ["preflight.admission.kind", { adapter: { preflight: () => ({ kind: "allow" }) } }],
    ["eventClass.canStartAgentTurn", { adapter: { classify: () => ({ kind: "message" }) } }],
    ["input.rawText", { adapter: { ingest: () => ({ id: "m1" }) } }],
    ["delivery.deliver", { delivery: { deliver: "secret" } }],
    ["delivery.chunk.limit", { delivery: { chunk: { limit: -1 } } }],
    ["resolveTurn", { adapter: { resolveTurn() {} } }],
    ["reply", { replyResolver: () => [["secret"]] }],
    ["channel", { call: { channel: undefined } }],
    ["channel", { call: { channel: 7 } }],
  ]) {
    let finalized = 0;
    const adapter = { ...turn.adapter, onFinalize: () => finalized++ };
    await assert.rejects(runTurn(runtime, { ...turn, adapter }), (error) => {
      assert.ok(error instanceof TurnkitError && error.code === "invalid-input", error);
      assert.ok(error.message.startsWith(`${path}: `) && !error.message.includes("secret"), error.message);
      return true;
    });
    assert.equal(finalized, 1, path);
  }
});

test("a log that rejects does not end the process", async (t) => {
  assert.ok((await runTurn(openRuntime(t), { call: { log: () => Promise.reject(new Error("log")) } })).dispatched);
});

test("after close, a turn fails as closed and is still finalized", async (t) => {
  const runtime = openRuntime(t);
  await runtime.close();
  const onFinalize = t.mock.fn();
  await assert.rejects(runTurn(runtime, { adapter: { onFinalize } }), { code: "closed" });
  assert.equal(onFinalize.mock.callCount(), 1);
  await assert.rejects(runtime.channel.session.readSession({ sessionKey: "k" }), { code: "closed" });
});

test("a history map that throws fails the assemble stage, and the turn is finalized", async (t) => {
  const [broken, seen] = [new Error("no map"), []];
  const historyMap = Object.assign(new Map(), { get: () => assert.ifError(broken) });
  const turn = runTurn(openRuntime(t), {
    history: { historyKey: "k", historyMap },
    adapter: { onFinalize: ({ error }) => seen.push(error.actual) },
    call: { log: ({ stage, event }) => event === "error" && seen.push(stage) },
  });
  await assert.rejects(turn, /no map/);
  assert.deepEqual(seen, ["assemble", broken]);
});
