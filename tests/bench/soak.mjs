// Runs turns that end in every way, and shows memory and the event loop's delay as they go.
//
// usage: node --expose-gc soak.mjs [TURNS]
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setImmediate, setTimeout } from "node:timers/promises";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";

const TURNS = Number(process.argv[2] ?? 1_000_000);
const IN_FLIGHT = 50;
const ROOMS = 1000;
const REPORTS = 10;

const never = () => new Promise(() => {});
const fail = () => Promise.reject(new Error("down"));

/** How a turn goes. `stuck` leaves it waiting for ever, and lets its caller go on. */
const endings = [
  ...Array(4).fill(() => ({})),
  () => ({ mentioned: false }),
  () => ({ agent: fail }),
  () => ({ deliver: fail }),
  ({ abort }) => ({ agent: () => abort() ?? never() }),
  ({ stuck }) => ({ preflight: stuck }),
  ({ stuck }) => ({ agent: stuck }),
];

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-soak-"));
const runtime = createPluginRuntime({ store: path.join(folder, "store.db"), agent: (ctx) => ctx.BodyForAgent });
const counts = { dispatched: 0, refused: 0, failed: 0, abandoned: 0 };

function runTurn(n) {
  return new Promise((end) => {
    const controller = new AbortController();
    const stuck = () => end("abandoned") ?? never();
    const ending = endings[n % endings.length]({ stuck, abort: () => controller.abort() });
    const { mentioned = true, agent, preflight, deliver = () => {} } = ending;
    const facts = {
      sender: { id: "ada" },
      conversation: { kind: "group", id: `room${Math.floor(n / endings.length) % ROOMS}` },
      access: { mentions: { canDetectMention: true, requireMention: true, wasMentioned: mentioned } },
    };
    const adapter = {
      ingest: () => ({ id: `m${n}`, rawText: `message ${n}` }),
      preflight,
      resolveTurn: () => ({ facts, replyResolver: agent, delivery: { deliver } }),
    };
    runtime.channel.turn.run({ channel: "soak", raw: n, adapter, abortSignal: controller.signal }).then(
      ({ dispatched }) => end(dispatched ? "dispatched" : "refused"),
      () => end("failed"),
    );
  });
}

const delay = monitorEventLoopDelay({ resolution: 1 });
const round = (value) => Number(value.toFixed(1));
const rows = {};
for (let n = 0; n < TURNS; ) {
  delay.reset();
  delay.enable();
  for (const last = n + TURNS / REPORTS; n < last; await setImmediate()) {
    for (const ending of await Promise.all(Array.from({ length: IN_FLIGHT }, () => runTurn(n++)))) counts[ending]++;
  }
  delay.disable();
  // Abandoned turns are freed by a finalizer, which runs after one collection and before the next.
  gc();
  await setTimeout(100);
  gc();
  const { rss, heapUsed } = process.memoryUsage();
  rows[n] = {
    "RSS, MiB": round(rss / 2 ** 20),
    "heap, MiB": round(heapUsed / 2 ** 20),
    "delay p99, ms": round(delay.percentile(99) / 1e6),
    "delay max, ms": round(delay.max / 1e6),
  };
}
console.table(rows);
console.log(counts);
assert.equal(counts.dispatched, TURNS / 2);
assert.ok(await runtime.channel.session.readSession({ sessionKey: "agent:main:soak:group:room0" }));

// The longest piece of store work, with nothing else to hold the loop up.
const storePath = path.join(folder, "sessions.json");
const sessions = Array.from({ length: TURNS / 5 }, (_, n) => [`key${n}`, { sessionId: `s${n}` }]);
fs.writeFileSync(storePath, JSON.stringify(Object.fromEntries(sessions.splice(0))));
gc();
const importDelay = monitorEventLoopDelay({ resolution: 1 });
importDelay.enable();
const start = performance.now();
assert.ok(await runtime.channel.session.readSession({ storePath, sessionKey: "key0" }));
const [took, longest] = [performance.now() - start, importDelay.max / 1e6].map(round);
console.log(`Importing ${TURNS / 5} sessions took ${took} ms. The longest delay meanwhile was ${longest} ms.`);
await runtime.close();
fs.rmSync(folder, { recursive: true });
