import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";

export const echo = (ctx) => ({ text: `You said: ${ctx.BodyForAgent}` });

/** A runtime on a store in memory, closed when the test `t` ends. */
export function openRuntime(t, options = {}) {
  const runtime = createPluginRuntime({ store: ":memory:", agent: echo, onProblem() {}, ...options });
  t.after(() => runtime.close());
  return runtime;
}

/** The path of a store, in a folder that is removed when the test `t` ends. */
export function storeFile(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  return path.join(folder, "store.db");
}

export const directFacts = { sender: { id: "ada" }, conversation: { kind: "direct", id: "ada" } };

/** The least that `buildContext` takes. */
export function wholeFacts(overrides = {}) {
  return {
    ...directFacts,
    channel: "irc",
    from: "irc:ada",
    route: { agentId: "main", routeSessionKey: "agent:main:irc:direct:ada" },
    reply: { to: "ada" },
    message: { rawBody: "hello" },
    ...overrides,
  };
}

/** Runs a `{ facts, delivery }` turn, and adds what was delivered to its result. */
export async function runTurn(runtime, { text = "hello", adapter, call, delivery, ...turn } = {}) {
  const sent = [];
  const result = await runtime.channel.turn.run({
    channel: "irc",
    raw: text,
    adapter: {
      ingest: (raw) => ({ id: "m1", rawText: raw }),
      resolveTurn: () => ({
        facts: directFacts,
        delivery: { deliver: (payload, info) => void sent.push({ payload, info }), ...delivery },
        ...turn,
      }),
      ...adapter,
    },
    ...call,
  });
  return { ...result, sent, texts: sent.map(({ payload }) => payload.text) };
}

export const never = () => new Promise(() => {});

export const nextTick = () => new Promise((resolve) => setImmediate(resolve));

export function deferred() {
  const it = {};
  it.promise = new Promise((resolve, reject) => Object.assign(it, { resolve, reject }));
  return it;
}
