// Any entry point may refuse an odd value. A crash, a hang, an unhandled rejection or a fault in turnkit is not fine.
// HOSTILE_ROUNDS=5000 runs the random part for longer.
import assert from "node:assert/strict";
import test from "node:test";
import { chunkText } from "turnkit/plugin-sdk/core";
import { entryPoints } from "./entry-points.mjs";
import { BOOM, ODD, onEveryRead, places, replace, seeded } from "./odd-values.mjs";
import { deferred, never, openRuntime, runTurn, wholeFacts } from "./support.mjs";

const ROUNDS = Number(process.env.HOSTILE_ROUNDS ?? 40);

async function survive(name, { valid, call }, changes) {
  const argument = changes.reduce((value, [path, odd]) => replace(value, path, ODD[odd]), valid());
  const place = `${name} with ${changes.map(([path, odd]) => `odd value ${odd} at ${path.join(".")}`).join(", ")}`;
  await call(argument).catch((error) => {
    assert.ok(!(error instanceof assert.AssertionError) && error?.code !== "internal", `${place}: ${error?.message}`);
  });
}

test("each entry point survives each odd value in each place", async (t) => {
  for (const [name, entry] of Object.entries(entryPoints(openRuntime(t)))) {
    await entry.call(entry.valid());
    if (entry.isSlow) continue;
    for (const path of places(entry.valid())) {
      for (const odd of ODD.keys()) await survive(name, entry, [[path, odd]]);
    }
  }
});

test("each entry point survives random odd values in several places", async (t) => {
  const below = seeded(1);
  for (const [name, entry] of Object.entries(entryPoints(openRuntime(t)))) {
    const paths = [...places(entry.valid())];
    for (let round = 0; round < ROUNDS; round++) {
      const chosen = new Set(Array.from({ length: 1 + below(3) }, () => below(paths.length)));
      const changes = [...chosen].sort((a, b) => a - b).map((index) => [paths[index], below(ODD.length)]);
      await survive(name, entry, changes);
    }
  }
});

test("getters that call turnkit change neither their own call nor the one that reads them", async (t) => {
  const runtime = openRuntime(t);
  const { turn, routing, session } = runtime.channel;
  for (const [name, { valid, call }] of Object.entries(entryPoints(runtime))) {
    const inner = [];
    const reenter = () => {
      const text = `inner ${inner.length}`;
      const answers = [
        turn.buildContext(wholeFacts({ message: { rawBody: text } })).BodyForAgent,
        chunkText(text, { limit: 5 }).join(" "),
        routing.resolveAgentRoute({ channel: text }).channel,
        session.readSession({ sessionKey: text }).then((entry) => entry ?? text),
        runTurn(runtime, { text }).then(({ texts }) => texts[0].replace("You said: ", "")),
      ];
      inner.push(Promise.all(answers).then((all) => assert.deepEqual(new Set(all), new Set([text]), name)));
    };
    let isReading = true;
    const seen = await call(onEveryRead(valid(), () => isReading && reenter()));
    isReading = false;
    assert.deepEqual(seen, await call(valid()), name);
    assert.ok((await Promise.all(inner)).length > 0, name);
  }
});

test("an abort ends a turn, finalized once, whichever hook never settles", async (t) => {
  const runtime = openRuntime(t);
  const adapter = (name) => (stuck) => ({ adapter: { [name]: stuck } });
  const delivery = (name) => (stuck) => ({ delivery: { [name]: stuck } });
  for (const turnWith of [
    ...["ingest", "classify", "preflight", "resolveTurn", "onAdmitted"].map(adapter),
    ...["preparePayload", "deliver", "onDelivered"].map(delivery),
    (stuck) => ({ delivery: { deliver: () => Promise.reject(BOOM), onError: stuck } }),
    (stuck) => ({ recordInboundSession: stuck }),
    (stuck) => ({ replyResolver: stuck }),
    (stuck) => ({ dispatchReplyWithBufferedBlockDispatcher: stuck }),
    (stuck) => ({ dispatcherOptions: { beforeDeliver: stuck } }),
    (stuck) => ({ delivery: undefined, ctxPayload: { SessionKey: "k" }, runDispatch: stuck }),
  ]) {
    const [reached, abort, onFinalize] = [deferred(), new AbortController(), t.mock.fn()];
    const turn = turnWith(() => reached.resolve() ?? never());
    const call = { abortSignal: abort.signal };
    const running = runTurn(runtime, { ...turn, call, adapter: { ...turn.adapter, onFinalize } });
    await reached.promise;
    abort.abort();
    await assert.rejects(running, { code: "aborted" });
    assert.equal(onFinalize.mock.callCount(), 1);
  }
});
