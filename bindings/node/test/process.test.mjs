import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import test from "node:test";
import { storeFile } from "./support.mjs";

const PRELUDE = `
  const { createPluginRuntime } = require("turnkit/plugin-sdk/core");
  const { directFacts, echo, never, nextTick, runTurn } = await import("./support.mjs");
  const runtime = createPluginRuntime({ store: ":memory:", agent: echo });`;

const script = (body) => `(async () => { ${PRELUDE} ${body} })()`;

function node(body, env = {}) {
  const options = { cwd: new URL(".", import.meta.url), encoding: "utf8", timeout: 120_000 };
  return spawnSync(process.execPath, ["--expose-gc", "-e", script(body)], {
    ...options,
    env: { ...process.env, ...env },
  });
}

function output(body, env) {
  const { status, stdout, stderr } = node(body, env);
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
  return stdout.trim();
}

test("a running turn keeps the process alive, and an idle runtime does not", () => {
  assert.equal(output("runTurn(runtime).then(({ texts }) => console.log(...texts));"), "You said: hello");
});

test("the process can exit in the middle of turns", () => {
  assert.equal(output("for (let n = 0; n < 200; n++) runTurn(runtime); await nextTick(); process.exit();"), "");
});

test("a turn whose hook can never settle is freed, even if it could have been aborted", () => {
  const freed = output(`
    let freed = 0;
    const registry = new FinalizationRegistry(() => freed++);
    for (let n = 0; n < 50; n++) {
      const raw = {};
      registry.register(raw);
      const abortSignal = n % 2 ? new AbortController().signal : undefined;
      runTurn(runtime, { call: { raw, abortSignal }, adapter: { ingest: () => ({ id: "m", rawText: "" }) }, replyResolver: never });
    }
    await runTurn(runtime);
    for (let tries = 0; tries < 100 && freed < 49; tries++) await nextTick().then(gc);
    console.log(freed >= 49);`);
  assert.equal(freed, "true");
});

test("an aborted turn is finalized in its own AsyncLocalStorage context", () => {
  const said = output(`
    const [storage, controller] = [new (require("node:async_hooks").AsyncLocalStorage)(), new AbortController()];
    const adapter = { preflight: never, onFinalize: () => console.log(storage.getStore()) };
    const turn = storage.run("own", () => runTurn(runtime, { call: { abortSignal: controller.signal }, adapter }));
    storage.run("other", () => controller.abort());
    await turn.catch(({ code }) => console.log(code));`);
  assert.equal(said, "own\naborted");
});

test("worker threads run turns of their own, and may be ended in the middle of one", () => {
  const worker = script(`
    require("node:worker_threads").parentPort.postMessage((await runTurn(runtime)).texts[0]);
    for (;;) await Promise.all([runTurn(runtime), runTurn(runtime)]);`);
  const said = output(`
    const { Worker } = require("node:worker_threads");
    for (let n = 0; n < 3; n++) {
      const worker = new Worker(${JSON.stringify(worker)}, { eval: true });
      console.log(...(await require("node:events").once(worker, "message")));
      await worker.terminate();
    }
    console.log(...(await runTurn(runtime)).texts);`);
  assert.deepEqual(said.split("\n"), Array(4).fill("You said: hello"));
});

/** Opens an inbox on the store in STORE. Its replies are durable. */
const GATEWAY = `
  const gateway = (agent, send) => {
    const runtime = createPluginRuntime({ store: process.env.STORE, agent });
    runtime.channel.outbound.register({ channel: "irc", retryDelayMs: 1, send, reconcile: () => null });
    const adapter = {
      ingest: (text) => ({ id: text, rawText: text }),
      resolveTurn: () => ({ facts: directFacts, delivery: { durable: {}, deliver() {} } }),
    };
    return { runtime, inbox: runtime.channel.inbox.open({ channel: "irc", retryDelayMs: 1, adapter }) };
  };`;

const RESUME = `${GATEWAY}
  const { runtime: next, inbox } = gateway(echo, ({ text }) => console.log(text));
  await inbox.drain();
  await next.close();`;

/** A gateway that calls `stuck` in the middle of an event, and never gets further. */
const stuckGateways = (stuck) =>
  [`() => never(${stuck}), never`, `echo, () => never(${stuck})`].map(
    (hooks) => `${GATEWAY} await gateway(${hooks}).inbox.accept({ key: "k", lane: "a", raw: "hello" });`,
  );

test("an event is answered once after its process exits in the agent or in the sender", (t) => {
  for (const first of stuckGateways("process.exit()")) {
    const env = { STORE: storeFile(t) };
    assert.deepEqual([output(first, env), output(RESUME, env)], ["", "You said: hello"]);
  }
});

test("an inbox passes from a worker thread that is ended to the thread that opens it next", (t) => {
  for (const first of stuckGateways('require("node:worker_threads").parentPort.postMessage(0)')) {
    const main = `
      const worker = new (require("node:worker_threads").Worker)(${JSON.stringify(script(first))}, { eval: true });
      await require("node:events").once(worker, "message");
      await worker.terminate();
      ${RESUME}`;
    assert.equal(output(main, { STORE: storeFile(t) }), "You said: hello");
  }
});

test("a missing addon is an error that says how to build one", () => {
  assert.match(node("", { TURNKIT_ADDON: "nowhere.node" }).stderr, /has no addon for .*npm run build/);
});
