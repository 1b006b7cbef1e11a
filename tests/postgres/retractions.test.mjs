// Transcripts and retractions among replicas, where only PostgreSQL's locks keep them apart.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { newDatabase, openGateway, sdk, sql, statements, until } from "./gateway.mjs";

function openReplica(t, store, problems) {
  const agent = (ctx) => sleep(10).then(() => `re: ${ctx.BodyForAgent.length}`);
  const runtime = sdk.createPluginRuntime({ store, agent, transcript: {}, onProblem: (it) => problems.push(it) });
  t.after(() => runtime.close());
  runtime.channel.outbound.register({ channel: "chat", send() {} });
  const adapter = {
    ingest: ({ text }, { key }) => ({ id: key, rawText: text }),
    resolveTurn: (_input, _class, _preflight, { raw }) => ({
      facts: { sender: {}, conversation: { kind: "direct", id: raw.lane } },
      admission: raw.isUnmentioned ? { kind: "drop", reason: "quiet", recordHistory: true } : undefined,
      delivery: { durable: {}, deliver() {} },
    }),
  };
  return { session: runtime.channel.session, inbox: runtime.channel.inbox.open({ channel: "chat", adapter }) };
}

test("a retraction aborts a turn on another replica", async (t) => {
  const url = await newDatabase();
  const first = openGateway(t, url);
  await first.say("hold");
  await until(() => first.ran.length > 0);
  assert.equal(await openGateway(t, url).inbox.retract("hold"), "running");
  await first.inbox.drain();
  assert.deepEqual([first.aborted, (await first.inbox.outcome("hold")).admission.reason], [["hold"], "retracted"]);
});

test("retractions that race with turns leave none of their text, and every other turn once", async (t) => {
  const [url, problems] = [await newDatabase(), []];
  const replicas = [0, 1, 2].map(() => openReplica(t, url, problems));
  const lanes = Array.from({ length: 12 }, async (_, lane) => {
    const [kept, retractions] = [[], []];
    for (let n = 0; n < 20; n++) {
      const [key, isDeleted] = [`${lane}.${n}`, (lane + n) % 3 === 0];
      const raw = { lane: `${lane}`, text: isDeleted ? "a secret" : key, isUnmentioned: n % 2 === 0 };
      if (!isDeleted) kept.push(key);
      else retractions.push(sleep((n * 37 + lane * 11) % 200).then(() => replicas[(n + 1) % 3].inbox.retract(key)));
      await replicas[n % 3].inbox.accept({ key, lane: raw.lane, raw });
      await sleep(20);
    }
    await Promise.all(retractions);
    return kept;
  });
  const keptInLanes = await Promise.all(lanes);
  await replicas[0].inbox.drain();

  const tables = await sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema");
  for (const table of tables.split("\n")) {
    assert.equal(await sql(url, `SELECT whole FROM ${table} whole WHERE whole::text LIKE '%secret%'`), "", table);
  }
  for (const [lane, kept] of keptInLanes.entries()) {
    const entries = await replicas[1].session.readTranscript({ sessionKey: `agent:main:chat:direct:${lane}` });
    const questions = entries.filter(({ role }) => role === "user").map(({ text }) => text);
    const answered = kept.filter((key) => key.split(".")[1] % 2 === 1);
    assert.deepEqual([questions, entries.length], [answered, 2 * answered.length]);
  }
  const deadlocks = "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()";
  assert.deepEqual([problems, await sql(url, deadlocks)], [[], "0"]);
});

test("with transcripts off, no turn touches their tables", async (t) => {
  const url = await newDatabase();
  const gateway = openGateway(t, url, { durable: {} });
  gateway.runtime.channel.outbound.register({ channel: "chat", send() {} });
  for (let n = 0; n < 10; n++) await gateway.say(`m${n}`);
  await gateway.inbox.drain();
  assert.ok((await statements(url)) > 0);
  // The monitor's look for expired rows, once a second, is the only other statement that names them.
  const touching = `SELECT query FROM pg_stat_statements WHERE query ~ 'turnkit_turn(s|_history)'
                    AND query !~ 'CREATE|turnkit_pairing_requests'
                    AND dbid = (SELECT oid FROM pg_database WHERE datname = '${new URL(url).pathname.slice(1)}')`;
  assert.equal(await sql(process.env.TURNKIT_TEST_POSTGRES, touching), "");
});
