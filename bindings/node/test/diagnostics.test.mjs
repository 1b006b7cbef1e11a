import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import test from "node:test";
import { inspect } from "node:util";
import { directFacts, openRuntime, runTurn, wholeFacts } from "./support.mjs";

const STAGES = "ingest classify preflight resolve authorize assemble record dispatch finalize".split(" ");
const passed = (stages) => stages.flatMap((stage) => [`${stage} start`, `${stage} done`]);
const named = (messages) => messages.map(({ event }) => `${event.stage} ${event.event}`);

function listen(t, onMessage = () => {}) {
  const messages = [];
  const subscriber = (message) => onMessage(message, messages.push(message));
  subscribe("turnkit:stage", subscriber);
  t.after(() => unsubscribe("turnkit:stage", subscriber));
  return messages;
}

test("a subscriber gets what `log` gets, with or without a `log`, and no message text", async (t) => {
  const [runtime, messages, logged] = [openRuntime(t), listen(t), []];
  await runTurn(runtime, { text: "a secret", call: { log: (event) => logged.push(event) } });
  await runTurn(runtime, { text: "a secret" });
  assert.deepEqual(named(messages), passed([...STAGES, ...STAGES]));
  assert.deepEqual(
    messages.map(({ event }) => event),
    [...logged, ...logged],
  );
  assert.doesNotMatch(inspect(messages, { depth: null, showHidden: true, getters: true }), /secret/);
});

test("turns that overlap are told apart by `turn`, and publish in their callers' contexts", async (t) => {
  const [runtime, caller, callersOf] = [openRuntime(t), new AsyncLocalStorage(), new Map()];
  listen(t, ({ turn }) => callersOf.set(turn, [...(callersOf.get(turn) ?? []), caller.getStore()]));
  await Promise.all(["a", "b"].map((name) => caller.run(name, () => runTurn(runtime))));
  assert.deepEqual([...callersOf.values()], [Array(18).fill("a"), Array(18).fill("b")]);
});

test("a stage's start is published before its hook runs, so that a span covers the hook", async (t) => {
  const [messages, latest] = [listen(t), []];
  const note = () => void latest.push(named(messages).at(-1));
  await runTurn(openRuntime(t, { agent: note }), { adapter: { preflight: note, onAdmitted: note, onFinalize: note } });
  assert.deepEqual(latest, ["preflight start", "authorize start", "dispatch start", "finalize start"]);
});

test("every way for a turn to end closes its stage, and then finalize", async (t) => {
  const [runtime, messages, error] = [openRuntime(t), listen(t), new Error("no")];
  const fail = () => Promise.reject(error);
  const abort = new AbortController();
  const prepared = { channel: "irc", ctxPayload: runtime.channel.turn.buildContext(wholeFacts()), runDispatch: fail };
  for (const [ending, run] of [
    ["authorize drop", () => runTurn(runtime, { facts: { ...directFacts, sender: { isSelf: true } } })],
    ["resolve handled", () => runTurn(runtime, { admission: { kind: "handled", reason: "mine" } })],
    ["dispatch error", () => runTurn(runtime, { replyResolver: fail })],
    ["dispatch error", () => runtime.channel.turn.runPrepared(prepared)],
    [
      "dispatch error",
      () =>
        runTurn(runtime, {
          replyResolver: () => new Promise(() => abort.abort()),
          call: { abortSignal: abort.signal },
        }),
    ],
  ]) {
    const thrown = await run().then(
      () => undefined,
      (it) => it,
    );
    const last = messages.splice(0).slice(-3);
    assert.deepEqual(named(last), [ending, "finalize start", "finalize done"]);
    assert.equal(last[0].event.error, thrown);
  }
});

test("under an inbox, `turn` has the event's key and attempt", async (t) => {
  const [runtime, messages] = [openRuntime(t), listen(t)];
  const ingest = (_raw, { attempt }) => (attempt === 1 ? Promise.reject(new Error("not yet")) : null);
  const inbox = runtime.channel.inbox.open({ channel: "irc", retryDelayMs: 1, adapter: { ingest, resolveTurn() {} } });
  await inbox.accept({ key: "k1", lane: "ada", raw: "a secret" });
  await inbox.drain();
  assert.deepEqual(
    [...new Set(messages.map(({ turn }) => turn))],
    [
      { key: "k1", attempt: 1 },
      { key: "k1", attempt: 2 },
    ],
  );
});
