// What a stream costs as it gets longer, and how many requests its draft makes.
//
// usage: node streaming.mjs TURNKIT_PACKAGE
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import path from "node:path";

const sdk = createRequire(path.resolve(process.argv[2], "package.json"));
const { createTestRuntime, directFacts, editablePlatform, textAdapter } = sdk("turnkit/testing");

const [DELTA, INTERVAL_MS, ROUNDS] = ["some *more* text. ", 5, 7];

async function stream(deltas) {
  const runtime = createTestRuntime({
    async *agent() {
      for (let sent = 0; sent < deltas; sent++) yield DELTA;
    },
  });
  const { delivery } = editablePlatform();
  let requests = 0;
  const counted =
    (hook) =>
    (...args) => {
      if (args.at(-1).draft) requests++;
      return hook(...args);
    };
  const adapter = textAdapter(directFacts("ada"), {
    deliver: counted(delivery.deliver),
    edit: counted(delivery.edit),
    stream: { minIntervalMs: INTERVAL_MS },
    chunk: { limit: 4000 },
  });
  const began = performance.now();
  await runtime.channel.turn.run({ channel: "bench", raw: "go", adapter });
  const ms = performance.now() - began;
  await runtime.close();
  assert.ok(requests <= 1 + ms / INTERVAL_MS, `${requests} requests in ${ms} ms`);
  return { ms, requests };
}

const results = [];
for (const deltas of [10_000, 100_000, 200_000]) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await stream(deltas));
  const { ms, requests } = rounds.sort((a, b) => a.ms - b.ms)[ROUNDS >> 1];
  results.push({ deltas, ms: Math.round(ms), "µs a delta": +((1000 * ms) / deltas).toFixed(2), requests });
}
console.table(results);
console.log(
  `a delta among 100,000 / among 10,000: ${(results[1]["µs a delta"] / results[0]["µs a delta"]).toFixed(2)}`,
);
