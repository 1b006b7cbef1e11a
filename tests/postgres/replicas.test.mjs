// What replicas ask of PostgreSQL, and how they share its work.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { newDatabase, openGateway, sdk, sql, statements, until } from "./gateway.mjs";

const keys = (count, prefix) => Array.from({ length: count }, (_, n) => `${prefix} ${n}`);

describe("replicas on PostgreSQL", { concurrency: 3 }, () => {
  test("one whose event loop is blocked claims neither events nor sends", async (t) => {
    const [url, gate] = [await newDatabase(), new Int32Array(new SharedArrayBuffer(4))];
    const blocked = new Worker(new URL("blocked-replica.mjs", import.meta.url), { workerData: { url, gate } });
    t.after(() => Atomics.store(gate, 0, 1) && Atomics.notify(gate, 0) && once(blocked, "exit"));
    await once(blocked, "message");
    const [gateway, sent] = [openGateway(t, url, { durable: {} }), []];
    gateway.runtime.channel.outbound.register({ channel: "chat", send: ({ text }) => void sent.push(text) });
    for (const key of keys(30, "m")) await gateway.say(key);
    await until(() => sent.length === 30);
    await gateway.inbox.drain();
    for (const key of keys(30, "m")) assert.equal((await gateway.inbox.outcome(key)).attempts, 1);
  });

  test("a limit of the account holds on every replica", async (t) => {
    const [url, tried] = [await newDatabase(), []];
    const [first, second] = [0, 1].map(() => openGateway(t, url, { durable: {} }));
    const send = ({ text }) => {
      if (tried.push({ text, at: Date.now() }) === 1) throw new sdk.SendError({ retryAfterMs: 4000, scope: "account" });
    };
    first.runtime.channel.outbound.register({ channel: "chat", send });
    second.runtime.channel.outbound.register({ channel: "chat", send });
    await first.say("limited");
    await until(async () => (await sql(url, "SELECT max(paused_until) FROM turnkit_queues")) !== "0");
    await Promise.all(keys(10, "m").map((key) => second.say(key)));
    await second.inbox.drain();
    assert.equal(tried.length, 12);
    assert.ok(tried[1].at - tried[0].at >= 3990, JSON.stringify(tried));
  });

  test("an unprompted message goes out once, whichever replicas store, send and cancel it", async (t) => {
    const [url, sent] = [await newDatabase(), []];
    const replicas = [0, 1, 2].map(() => openGateway(t, url));
    const [writer, ...senders] = replicas.map(({ runtime }) => runtime.channel.outbound);
    const send = ({ text }) => void sent.push({ text, at: Date.now() });
    for (const outbound of senders) outbound.register({ channel: "chat", send });
    const [at, all] = [Date.now() + 1500, keys(200, "r")];
    const message = (key) => ({ channel: "chat", target: { to: "ada" }, payload: key, key, at });
    const offer = (outbound) => Promise.all(all.map((key) => outbound.send(message(key))));
    const results = (await Promise.all([writer, ...senders].map(offer))).flat();
    assert.equal(results.filter((it) => it === "accepted").length, 200);
    await sleep(at - Date.now());
    // These race with the move into the outbox, and with the sends.
    const cancelled = await Promise.all(all.map((key, n) => n % 2 === 1 && writer.cancel({ channel: "chat", key })));
    await replicas[1].inbox.drain();
    assert.ok(sent.every((it) => it.at >= at));
    assert.deepEqual(
      sent.map(({ text }) => text),
      all.filter((_, n) => !cancelled[n]),
    );
  });

  test("interrupts in one lane cost a few statements each, and two run at most", async (t) => {
    const url = await newDatabase();
    const gateway = openGateway(t, url);
    let [running, most] = [0, 0];
    const { ingest } = gateway.adapter;
    gateway.adapter.ingest = (raw) => {
      most = Math.max(most, ++running);
      return ingest(raw);
    };
    gateway.adapter.onFinalize = () => running--;
    await Promise.all([...keys(150, "hold"), "last"].map((key) => gateway.say(key, "a", { interrupt: true })));
    await until(() => gateway.delivered.length > 0);
    assert.deepEqual([gateway.delivered, most], [["last"], 2]);
    const each = (await statements(url)) / 150;
    assert.ok(each < 60, `${each} statements for each`);
  });

  test("fifty idle inboxes cost under 20 statements a second", async (t) => {
    const url = await newDatabase();
    const { runtime, adapter } = openGateway(t, url);
    for (const channel of keys(50, "channel")) {
      runtime.channel.outbound.register({ channel, send() {} });
      runtime.channel.inbox.open({ channel, adapter });
    }
    await until(async () => (await sql(url, "SELECT count(*) FROM turnkit_workers").catch(() => "")) === "51");
    await sleep(3000);
    const [began, before] = [Date.now(), await statements(url)];
    await sleep(3000);
    const rate = ((await statements(url)) - before) / ((Date.now() - began) / 1000);
    assert.ok(rate > 0 && rate < 20, `${rate} a second`);
  });

  test("an existing store in a LATIN1 database opens with a warning, and what it cannot hold is a dead letter", async (t) => {
    const [modern, legacy] = [await newDatabase(), await newDatabase("ENCODING LATIN1 TEMPLATE template0")];
    await openGateway(t, modern).runtime.channel.session.recordInboundSession({ sessionKey: "s", ctx: {} });
    execFileSync("psql", [legacy, "--no-psqlrc"], { input: execFileSync("pg_dump", [modern]) });
    const gateway = openGateway(t, legacy, { durable: {} });
    gateway.runtime.channel.outbound.register({ channel: "chat", send() {} });
    gateway.adapter.ingest = (raw) => ({ id: raw.text, rawText: "🚀" });
    await gateway.say("plain");
    await gateway.inbox.drain();
    assert.deepEqual([await gateway.state("plain"), gateway.problems], ["failed", ["store-warning", "dead-letter"]]);
  });

  test("a lock that another session keeps fails every waiting accept, and work resumes after it", async (t) => {
    const url = await newDatabase();
    const gateway = openGateway(t, url);
    await gateway.say("first");
    const holder = spawn("psql", [url, "--no-psqlrc", "-qtA"]);
    t.after(() => holder.stdin.end());
    holder.stdin.write("BEGIN; SELECT 1 FROM turnkit_queues FOR UPDATE;\n");
    await once(holder.stdout, "data");
    await Promise.all(keys(600, "m").map((key) => assert.rejects(gateway.say(key), { code: "store-failed" })));
    holder.stdin.end();
    await gateway.insist("last");
    await until(() => gateway.delivered.includes("last"));
  });

  test("replicas that record the same sessions lose none of each other's fields", async (t) => {
    const url = await newDatabase();
    const [first, second] = [0, 1].map(() => openGateway(t, url).runtime.channel.session);
    for (const sessionKey of keys(20, "s")) {
      await first.recordInboundSession({ sessionKey, ctx: { From: "old" } });
      await Promise.all([
        second.recordInboundSession({ sessionKey, ctx: { Provider: "irc" } }),
        first.recordInboundSession({ sessionKey, ctx: { From: "new" } }),
      ]);
      const { provider, from } = (await first.readSession({ sessionKey })).origin;
      assert.deepEqual([provider, from], ["irc", "new"]);
    }
  });
});
