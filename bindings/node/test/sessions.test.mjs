import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { openRuntime, runTurn } from "./support.mjs";

function temporaryFile(t, name) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-"));
  t.after(() => fs.rmSync(folder, { recursive: true, force: true }));
  return path.join(folder, name);
}

test("a session outlives its runtime, in the set that storePath names", async (t) => {
  const store = temporaryFile(t, "store.db");
  const first = openRuntime(t, { store });
  const { recordInboundSession } = first.channel.session;
  await recordInboundSession({
    storePath: "set",
    sessionKey: " Key ",
    ctx: { Provider: "irc", From: "irc:group:#A", GroupSubject: "cut \ud83d", SenderId: 5 },
    updateLastRoute: { sessionKey: "key", channel: "irc", to: "#A", threadId: 7 },
  });
  await first.close();

  const { readSession } = openRuntime(t, { store }).channel.session;
  const { groupId, subject, deliveryContext } = await readSession({ storePath: "set", sessionKey: "KEY" });
  assert.deepEqual(
    [groupId, subject, deliveryContext],
    ["#a", "cut \ufffd", { channel: "irc", to: "#A", threadId: 7 }],
  );
  assert.equal(await readSession({ sessionKey: "key" }), undefined);
});

test("concurrent records of one session keep each other's fields", async (t) => {
  const { recordInboundSession, readSession } = openRuntime(t).channel.session;
  const contexts = [{ From: "a" }, { To: "b" }, { AccountId: "c" }, { NativeChannelId: "d" }];
  await Promise.all(contexts.map((ctx) => recordInboundSession({ sessionKey: "k", ctx })));
  const { from, to, accountId, nativeChannelId } = (await readSession({ sessionKey: "k" })).origin;
  assert.deepEqual([from, to, accountId, nativeChannelId], ["a", "b", "c", "d"]);
});

test("the owner pin reports the update that it skips", async (t) => {
  const { recordInboundSession, readSession } = openRuntime(t).channel.session;
  const skipped = [];
  for (const to of ["ada", "Eve "]) {
    const mainDmOwnerPin = { ownerRecipient: "Ada", senderRecipient: to, onSkip: (pin) => skipped.push(pin) };
    await recordInboundSession({ sessionKey: "k", ctx: {}, updateLastRoute: { sessionKey: "k", to, mainDmOwnerPin } });
  }
  assert.deepEqual(skipped, [{ ownerRecipient: "Ada", senderRecipient: "Eve " }]);
  assert.equal((await readSession({ sessionKey: "k" })).lastTo, "ada");
});

test("a turn takes over a sessions.json whole, and leaves the file alone", async (t) => {
  const [storePath, sessionKey] = [temporaryFile(t, "sessions.json"), "agent:main:irc:direct:ada"];
  const old = { sessionId: "s1", updatedAt: 5, label: null, subject: 5, usage: { cost: 0.1 + 0.2 } };
  const content = JSON.stringify({ [sessionKey]: old, idle: old });
  fs.writeFileSync(storePath, content);
  const runtime = openRuntime(t);
  await Promise.all([runTurn(runtime, { storePath }), runTurn(runtime, { storePath })]);

  const { readSession } = runtime.channel.session;
  const entry = await readSession({ storePath, sessionKey });
  assert.deepEqual(entry, { ...entry, ...old, lastTo: "ada" });
  assert.deepEqual(await readSession({ storePath, sessionKey: "idle" }), old);
  assert.equal(fs.readFileSync(storePath, "utf8"), content);
});

test("a sessions.json that does not parse fails the turn by name, before the agent", async (t) => {
  const storePath = temporaryFile(t, "sessions.json");
  fs.writeFileSync(storePath, '{"cut": ');
  const [agent, onRecordError, trackSessionMetaTask] = [t.mock.fn(), t.mock.fn(), t.mock.fn()];
  const turn = runTurn(openRuntime(t, { agent }), { storePath, record: { onRecordError, trackSessionMetaTask } });
  const error = await turn.catch((thrown) => thrown);
  assert.equal(error.code, "import-failed");
  assert.ok(error.message.includes(storePath));
  assert.deepEqual(
    onRecordError.mock.calls.map((call) => call.arguments),
    [[error]],
  );
  await assert.doesNotReject(trackSessionMetaTask.mock.calls[0].arguments[0]);
  assert.equal(agent.mock.callCount(), 0);
});

test("a last route has the account of its own turn", async (t) => {
  const runtime = openRuntime(t, { cfg: { session: { dmScope: "main" } } });
  for (const accountId of ["work", undefined, "仕事", undefined]) {
    await runTurn(runtime, { call: { accountId } });
    const { lastAccountId } = await runtime.channel.session.readSession({ sessionKey: "agent:main:main" });
    assert.equal(lastAccountId, accountId);
  }
});

test("a store that does not open fails the record stage, though history is read before it", async (t) => {
  const [store, calls] = [temporaryFile(t, "store.db"), []];
  fs.writeFileSync(store, "not a database, but long enough to be read as one");
  const turn = runTurn(openRuntime(t, { store }), {
    record: { onRecordError: () => calls.push("onRecordError") },
    onPreDispatchFailure: () => calls.push("onPreDispatchFailure"),
    call: { log: ({ stage, event }) => event === "error" && calls.push(stage) },
  });
  await assert.rejects(turn, /store\.db/);
  assert.deepEqual(calls, ["onRecordError", "record", "onPreDispatchFailure"]);
});
