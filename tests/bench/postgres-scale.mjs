// turnkit alone on PostgreSQL: with durable replies, with replicas, and among a million finished events.
//
// usage: tests/with-postgres.sh node postgres-scale.mjs TURNKIT_PACKAGE
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { FaultyProxy } from "../postgres/proxy.mjs";

const [LANES, PRODUCERS, MOST_WAITING, RUN_MS] = [1000, 64, 512, 4000];
const direct = process.env.TURNKIT_TEST_POSTGRES;

const sql = (query) => execFileSync("psql", [direct, "--no-psqlrc", "-qtAc", query], { encoding: "utf8" }).trim();

/** The statements so far, their time on the server, and the bytes of write-ahead log. */
function counters() {
  const query = "SELECT sum(calls), sum(total_exec_time), sum(wal_bytes) FROM pg_stat_statements";
  return sql(query).split("|").map(Number);
}

let serial = 0;

async function measure(sdk, store, { replicas = 1, agentMs = 0, durable = false }) {
  let [added, answered] = [0, 0];
  const waiters = [];
  const answer = () => {
    answered++;
    waiters.shift()?.();
  };
  const adapter = {
    ingest: (raw) => ({ id: raw.key, rawText: raw.text }),
    resolveTurn: (_input, _class, _preflight, { raw }) => ({
      facts: { sender: { id: raw.lane }, conversation: { kind: "group", id: raw.lane } },
      delivery: { durable: durable && {}, deliver() {} },
    }),
  };
  const agent = async () => {
    if (agentMs) await sleep(agentMs);
    return durable ? "a reply" : answer();
  };
  const runtimes = Array.from({ length: replicas }, () => sdk.createPluginRuntime({ store, agent }));
  const inboxes = runtimes.map(({ channel }) => {
    channel.outbound.register({ channel: "bench", send: answer });
    return channel.inbox.open({ channel: "bench", adapter });
  });
  const produce = async (ms) => {
    const began = performance.now();
    const producer = async () => {
      while (performance.now() - began < ms) {
        if (added - answered >= MOST_WAITING) await new Promise((resume) => waiters.push(resume));
        const raw = { key: `m${++serial}`, lane: `lane${serial % LANES}`, text: "hello" };
        await inboxes[added++ % replicas].accept({ ...raw, raw });
      }
    };
    await Promise.all(Array.from({ length: PRODUCERS }, producer));
    await inboxes[0].drain();
    return (performance.now() - began) / 1000;
  };

  await produce(200); // Opens the connections, and prepares their statements.
  const [before, first] = [counters(), added];
  const seconds = await produce(RUN_MS);
  const [statements, serverMs, walBytes] = counters().map((count, at) => (count - before[at]) / (added - first));
  await Promise.all(runtimes.map((runtime) => runtime.close()));
  if (answered !== added) throw new Error(`${answered} of ${added} events were answered`);
  return { rate: (added - first) / seconds, statements, serverMs, walBytes };
}

function addFinishedEvents(count) {
  sql(`INSERT INTO turnkit_items (queue, key, lane, state, place, stops, attempts, created_at, ended_at, expires_at, result)
       SELECT queue.id, 'old' || n, 'lane' || n % ${LANES}, 'done', 1, 0, 1, 1, 1, 9e12, '{"admission":{"kind":"dispatch"}}'
       FROM turnkit_queues queue, generate_series(1, ${count}) n WHERE kind = 'inbox'`);
  sql("VACUUM ANALYZE");
  sql("CHECKPOINT");
}

async function main(folder) {
  const sdk = createRequire(path.resolve(folder, "package.json"))("turnkit/plugin-sdk/core");
  const delayed = await new Promise((resolve) => new Worker(new URL(import.meta.url)).once("message", resolve));
  sql("CREATE EXTENSION IF NOT EXISTS pg_stat_statements");
  const print = (name, ...cells) => console.log(name.padEnd(44) + cells.map((cell) => cell.padStart(15)).join(""));
  print("", "events/s", "stmts/event", "server ms/event", "WAL KB/event");
  const row = async (name, store, options = {}) => {
    const { rate, statements, serverMs, walBytes } = await measure(sdk, store, options);
    print(name, rate.toFixed(0), statements.toFixed(2), serverMs.toFixed(2), (walBytes / 1000).toFixed(1));
    return rate;
  };
  await row("direct", direct);
  const few = await row("delayed", delayed);
  await row("direct, durable reply", direct, { durable: true });
  await row("delayed, durable reply", delayed, { durable: true });
  const one = await row("delayed, 200 ms agent, one replica", delayed, { agentMs: 200 });
  const three = await row("delayed, 200 ms agent, three replicas", delayed, { agentMs: 200, replicas: 3 });
  addFinishedEvents(1_000_000);
  const many = await row("delayed, among a million finished events", delayed);
  console.log(
    `\nthree replicas / one: ${(three / one).toFixed(2)}; a million finished / few: ${(many / few).toFixed(2)}`,
  );
  process.exit(0);
}

// The proxy has a thread of its own, so that a busy event loop adds nothing to its delay.
if (isMainThread) await main(process.argv[2]);
else parentPort.postMessage((await FaultyProxy.start(direct, { delayMs: 1 })).url);
