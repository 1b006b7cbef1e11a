import assert from "node:assert/strict";
import test from "node:test";
import { entryPoints } from "./entry-points.mjs";
import { deferred, directFacts, openRuntime, runTurn } from "./support.mjs";

const adapter = {
  ingest: () => ({ id: "m1", rawText: "hi" }),
  resolveTurn: () => ({ facts: directFacts, delivery: { deliver() {} } }),
};

test("after close, what needs the runtime fails as closed, and the rest still works", async (t) => {
  const runtime = openRuntime(t);
  await Promise.all([runtime.close(), runtime.close()]);
  const refused = [];
  for (const [name, { valid, call }] of Object.entries(entryPoints(runtime))) {
    await call(valid()).catch((error) => {
      assert.equal(error.code, "closed", `${name}: ${error.message}`);
      refused.push(name);
    });
  }
  assert.deepEqual(refused, [
    ...[
      "run",
      "durably",
      "streaming",
      "openclaw.removeAllowFromStoreEntry",
      "openclaw.run",
      "openclaw.drop",
      "openclaw.dispatch",
      "openclaw.dispatchReply",
      "openclaw.runPreparedReply",
      "openclaw.upsertPairingRequest",
      "runAssembled",
      "runPrepared",
      "observed",
      "runResolved",
      "recordInboundSession",
    ],
    ...[
      "readSession",
      "transcript",
      "open",
      "register",
      "send",
      "state",
      "pairing",
      "start",
      "dispatchWithBase",
      "dispatchDirectDm",
      "testKit",
    ],
  ]);
});

test("a closed inbox takes nothing, and tells outcomes until its runtime closes", async (t) => {
  const runtime = openRuntime(t);
  const inbox = runtime.channel.inbox.open({ channel: "irc", adapter });
  await inbox.accept({ key: "a", lane: "a", raw: 1 });
  await inbox.drain();
  await Promise.all([inbox.close(), inbox.close()]);
  await assert.rejects(inbox.accept({ key: "b", lane: "a", raw: 1 }), { code: "closed" });
  assert.equal((await inbox.outcome("a")).state, "done");
  await inbox.drain();

  await runtime.close();
  for (const call of [inbox.accept({ key: "b", lane: "a", raw: 1 }), inbox.outcome("a"), inbox.drain()]) {
    await assert.rejects(call, { code: "closed" });
  }
  await inbox.close();
});

test("a turn is finalized once, whichever of its hooks closes the runtime", async (t) => {
  for (const hook of ["classify", "preflight", "onAdmitted"]) {
    const [runtime, onFinalize] = [openRuntime(t), t.mock.fn()];
    await assert.rejects(runTurn(runtime, { adapter: { [hook]: runtime.close, onFinalize } }), { code: "closed" });
    assert.equal(onFinalize.mock.callCount(), 1);
  }
});

test("a reply that is on its way when the runtime closes is delivered, and its turn succeeds", async (t) => {
  const runtime = openRuntime(t);
  const replyResolver = () => runtime.close().then(() => ({ text: "bye" }));
  assert.deepEqual((await runTurn(runtime, { replyResolver })).texts, ["bye"]);
});

test("a second close waits as the first does, and cuts no turn of an inbox short", async (t) => {
  const [started, release] = [deferred(), deferred()];
  const runtime = openRuntime(t, { agent: () => started.resolve() ?? release.promise });
  const delivered = [];
  const resolveTurn = () => ({ facts: directFacts, delivery: { deliver: ({ text }) => void delivered.push(text) } });
  const inbox = runtime.channel.inbox.open({ channel: "irc", adapter: { ...adapter, resolveTurn } });
  await inbox.accept({ key: "a", lane: "a", raw: 1 });
  await started.promise;
  const closing = [runtime.close(), runtime.close()];
  await runtime.channel.session.readSession({ sessionKey: "k" });
  release.resolve({ text: "bye" });
  await Promise.race(closing);
  assert.deepEqual(delivered, ["bye"]);
});
