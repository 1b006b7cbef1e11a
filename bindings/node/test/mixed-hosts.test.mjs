import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import test from "node:test";
import { runInboundReplyTurn } from "turnkit/plugin-sdk/core";
import { directFacts, echo, openRuntime, runTurn } from "./support.mjs";

/** A host's dispatcher that sends `texts` as finals and counts the failures, as OpenClaw's does. */
function hostDispatcher(...texts) {
  return async ({ dispatcherOptions: options }) => {
    const result = { failed: 0, prefix: options.responsePrefix };
    await options.typingCallbacks.onReplyStart();
    for (const text of texts) {
      await options.deliver({ text }, { kind: "final" }).catch((error) => {
        result.failed++;
        options.onError(error, { kind: "final" });
      });
    }
    return result;
  };
}

test("with a host's own recorder and dispatcher, no store is opened", async (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const runtime = openRuntime(t, { store: path.join(folder, "store.db"), cfg: { messages: { responsePrefix: ">" } } });
  const recordInboundSession = t.mock.fn();
  const result = await runTurn(runtime, {
    storePath: "/host/sessions.json",
    recordInboundSession,
    dispatchReplyWithBufferedBlockDispatcher: hostDispatcher("NO_REPLY is the host's to judge", "aa bb"),
    replyPipeline: {},
    delivery: { chunk: { limit: 31 } },
  });
  assert.deepEqual(result.texts, ["NO_REPLY is the host's to judge", "aa bb"]);
  assert.deepEqual(result.sent[0].info, { kind: "final", target: { to: "ada" } });
  assert.deepEqual(result.dispatchResult, { failed: 0, prefix: ">" });
  const [{ ctx, storePath, sessionKey, updateLastRoute }] = recordInboundSession.mock.calls[0].arguments;
  assert.equal(ctx, result.ctxPayload);
  assert.deepEqual([storePath, updateLastRoute], ["/host/sessions.json", { sessionKey, channel: "irc", to: "ada" }]);
  assert.deepEqual(fs.readdirSync(folder), []);
});

test("a host's dispatcher learns of a failed delivery, and onError hears of it once", async (t) => {
  const [error, onError] = [new Error("down"), t.mock.fn()];
  const { dispatchResult } = await runTurn(openRuntime(t), {
    dispatchReplyWithBufferedBlockDispatcher: hostDispatcher("bad", "good"),
    delivery: { deliver: ({ text }) => text === "bad" && Promise.reject(error), onError },
  });
  assert.equal(dispatchResult.failed, 1);
  assert.deepEqual([onError.mock.callCount(), onError.mock.calls[0].arguments[0]], [1, error]);
});

test("a host's dispatcher gets the plugin's result, with the ids of every piece", async (t) => {
  const [given, got] = [[], []];
  await runTurn(openRuntime(t), {
    async dispatchReplyWithBufferedBlockDispatcher({ dispatcherOptions }) {
      for (const text of ["a", "b c"]) got.push(await dispatcherOptions.deliver({ text }, { kind: "final" }));
    },
    delivery: {
      chunk: { limit: 1 },
      deliver({ text }) {
        given.push({ messageIds: [text], threadId: text });
        return given.at(-1);
      },
    },
  });
  assert.equal(got[0], given[0]);
  assert.deepEqual(got[1], { messageIds: ["b", "c"], threadId: "c" });
});

test("observeOnly shows nothing through a host's dispatcher either", async (t) => {
  const typed = t.mock.fn();
  const { texts } = await runTurn(openRuntime(t), {
    admission: { kind: "observeOnly", reason: "audit" },
    dispatchReplyWithBufferedBlockDispatcher: hostDispatcher("hidden"),
    dispatcherOptions: { onReplyStart: typed, typingCallbacks: { onIdle: typed } },
  });
  assert.deepEqual([texts, typed.mock.callCount()], [[], 0]);
});

test("runInboundReplyTurn uses the functions that it is handed, and needs a recorder", async (t) => {
  const { session, reply } = openRuntime(t).channel;
  const deliver = t.mock.fn();
  const run = (turn) =>
    runInboundReplyTurn({
      channel: "irc",
      raw: null,
      adapter: {
        ingest: () => ({ id: "m1", rawText: "hi" }),
        resolveTurn: () => ({ facts: directFacts, delivery: { deliver }, ...turn }),
      },
    });
  const { routeSessionKey } = await run({ ...session, ...reply });
  assert.deepEqual(deliver.mock.calls[0].arguments[0], { text: "You said: hi" });
  assert.equal((await session.readSession({ sessionKey: routeSessionKey })).lastTo, "ada");
  await assert.rejects(run({ replyResolver: echo }), { message: "recordInboundSession: is missing" });
});
