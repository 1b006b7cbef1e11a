// A gateway for the tests in this folder, on a database of its own.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { FaultyProxy } from "./proxy.mjs";

const require = createRequire(new URL("../../bindings/node/package.json", import.meta.url));
export const sdk = require("turnkit/plugin-sdk/core");

const server = process.env.TURNKIT_TEST_POSTGRES;
assert.ok(server, "run this under tests/with-postgres.sh");

export async function sql(url, query) {
  return (await promisify(execFile)("psql", [url, "--no-psqlrc", "-qtA", "--command", query])).stdout.trim();
}

/** The URL of a new database. It is not encrypted, so that a proxy can tell what is sent. */
export async function newDatabase(options = "") {
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  await sql(server, `CREATE DATABASE ${name} ${options}`);
  return Object.assign(new URL(server), { pathname: name, search: "sslmode=disable" }).href;
}

/** How many statements the server has run in a database. */
export async function statements(url) {
  await sql(server, "CREATE EXTENSION IF NOT EXISTS pg_stat_statements").catch(() => {});
  const where = `dbid = (SELECT oid FROM pg_database WHERE datname = '${new URL(url).pathname.slice(1)}')`;
  return Number(await sql(server, `SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE ${where}`));
}

export async function startProxy(t, url) {
  const proxy = await FaultyProxy.start(url);
  t.after(() => proxy.close());
  return proxy;
}

/** The time limit is only there to end a test that hangs. */
export async function until(condition) {
  for (const began = Date.now(); !(await condition()); await sleep(20)) {
    assert.ok(Date.now() - began < 60_000, `it never happened: ${condition}`);
  }
}

/** Its agent echoes. It first sends a block if the text has `block`, and waits for `release` if it has `hold`. */
export function openGateway(t, store, { durable, ...options } = {}) {
  const gateway = { ran: [], aborted: [], delivered: [], problems: [] };
  const released = new Promise((release) => Object.assign(gateway, { release }));
  gateway.runtime = sdk.createPluginRuntime({
    store,
    onProblem: ({ kind }) => gateway.problems.push(kind),
    async agent({ BodyForAgent: text }, { onBlockReply, abortSignal }) {
      gateway.ran.push(text);
      abortSignal.addEventListener("abort", () => gateway.aborted.push(text));
      if (text.includes("block")) await onBlockReply({ text: "…" });
      if (text.includes("hold")) await released;
      return text;
    },
  });
  t.after(() => gateway.runtime.close());
  gateway.adapter = {
    ingest: (raw) => ({ id: raw.text, rawText: raw.text }),
    resolveTurn: (_input, _class, _preflight, { raw }) => ({
      facts: { sender: {}, conversation: { kind: "direct", id: raw.lane } },
      delivery: { durable, deliver: ({ text }) => void gateway.delivered.push(text) },
    }),
  };
  gateway.inbox = gateway.runtime.channel.inbox.open({ channel: "chat", adapter: gateway.adapter, ...options });
  gateway.say = (text, lane = text, more) => gateway.inbox.accept({ key: text, lane, raw: { text, lane }, ...more });
  /** As a platform does, it offers the event until that is acknowledged. */
  gateway.insist = (text, lane) => until(() => gateway.say(text, lane).catch(() => false));
  gateway.state = async (key) => (await gateway.inbox.outcome(key))?.state;
  return gateway;
}
