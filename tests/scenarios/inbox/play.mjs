// Plays the scenarios on standard input through the TypeScript SDK, and prints what it observed.
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const sdk = createRequire(new URL("../../../bindings/node/package.json", import.meta.url));
const { createPluginRuntime, RetryLater, SendError } = sdk("turnkit/plugin-sdk/core");

function contains(actual, expected) {
  if (typeof expected !== "object" || expected === null) return (actual ?? null) === expected;
  return Object.entries(expected).every(([key, it]) => contains(actual?.[key], it));
}

async function until(what, condition) {
  for (const began = Date.now(); !(await condition()); await sleep(10)) {
    if (Date.now() - began > 60_000) throw new Error(`it never happened: ${JSON.stringify(what)}`);
  }
}

class Play {
  seen = {
    ran: [],
    delivered: [],
    tried: [],
    sent: [],
    infos: [],
    early: [],
    finalized: [],
    problems: [],
    steps: [],
    outcomes: {},
    read: [],
  };
  ids = new Set();
  calls = new Map();
  dueAt = new Map();
  released = new Promise((release) => {
    this.release = release;
  });

  constructor(scenario) {
    this.scenario = scenario;
  }

  async act(key, hook) {
    const script = this.scenario.events?.[key]?.[hook] ?? ["answers"];
    const call = this.calls.get(`${key} ${hook}`) ?? 0;
    this.calls.set(`${key} ${hook}`, call + 1);
    const action = script[call] ?? script.at(-1);
    const outage = new RetryLater("the model is down", { afterMs: action.retryLater });
    if (action === "hold") await this.released;
    if (action === "throws") throw new Error("a bug");
    if (action === "retryLater" || action.retryLater) throw outage;
    if (action === "retryLaterAsCause") throw new Error("the model is down", { cause: outage });
    if (action.retryAfterMs) throw new SendError("refused", action);
  }

  async agent({ BodyForAgent: text }, { key, attempt, onBlockReply, onToolResult, readTranscript, remember }) {
    this.seen.read.push((await readTranscript()).map((entry) => entry.text).join(" "));
    remember({ attempt });
    this.seen.ran.push(`${key} ${attempt}`);
    if (this.scenario.events?.[key]?.tool) await onToolResult({ text: "tool" });
    if (this.scenario.events?.[key]?.block) await onBlockReply({ text: "block" });
    await this.act(key, "agent");
    return text;
  }

  adapter() {
    const { seen, scenario } = this;
    return {
      ingest: (raw, { key }) => this.act(key, "ingest").then(() => ({ id: key, rawText: raw.text })),
      resolveTurn: (_input, _class, _preflight, { key, raw }) => ({
        facts: { sender: {}, conversation: { kind: "direct", id: raw.lane } },
        admission: scenario.events?.[key]?.admission,
        delivery: {
          durable: scenario.events?.[key]?.durable && {},
          preparePayload: (payload) => this.act(key, "preparePayload").then(() => payload),
          deliver: ({ text }) => this.act(key, "deliver").then(() => void seen.delivered.push(text)),
        },
      }),
      onAdmitted: (_, { key }) => this.act(key, "onAdmitted"),
      onFinalize: (_, { key }) => seen.finalized.push(key) && this.act(key, "onFinalize"),
    };
  }

  async send({ text }, info) {
    this.seen.tried.push(text);
    this.seen.infos.push(info);
    if (this.dueAt.get(text) > Date.now()) this.seen.early.push(text);
    this.ids.add(info.id);
    await this.act(text, "send");
    this.seen.sent.push(text);
  }

  sendUnprompted(runtime, { send: payload, lane, threadId, key, inMs, joins }) {
    const [at, sessionKey] = [inMs && Date.now() + inMs, joins && `agent:main:chat:direct:${lane}`];
    this.dueAt.set(payload, at);
    return runtime.channel.outbound.send({
      channel: "chat",
      target: { to: lane, threadId },
      payload,
      key,
      at,
      sessionKey,
    });
  }

  async step(runtime, inbox, step) {
    if (step.send) return this.sendUnprompted(runtime, step);
    if (step.cancel) return runtime.channel.outbound.cancel({ channel: "chat", key: step.cancel });
    const { accept: key, lane, interrupt, has } = step;
    if (key) return inbox.accept({ key, lane, interrupt, raw: { text: key, lane } });
    if (step.retract) return inbox.retract(step.retract);
    const [{ session }, sessionKey] = [runtime.channel, `agent:main:chat:direct:${step.transcript ?? step.reset}`];
    if (step.transcript) return session.readTranscript({ sessionKey });
    if (step.reset) await session.reset({ sessionKey });
    if (step.health) return runtime.health();
    if (step.until) await until(step, () => this.seen[step.until].includes(has));
    if (step.untilOutcome) await until(step, async () => contains(await inbox.outcome(step.untilOutcome), has));
    if (step.sleep) await sleep(step.sleep);
    if (step.release) this.release();
    if (step.drain) await inbox.drain();
    return null;
  }

  async run() {
    const { seen, scenario } = this;
    const runtime = createPluginRuntime({
      store: scenario.store,
      transcript: scenario.transcript,
      agent: (ctx, options) => this.agent(ctx, options),
      onProblem: (problem) => seen.problems.push(problem),
    });
    if (scenario.sender) {
      const reconcile = scenario.reconcile && (() => (scenario.reconcile === "unknown" ? "unknown" : null));
      const send = (payload, info) => this.send(payload, info);
      runtime.channel.outbound.register({ channel: "chat", retryDelayMs: 5, ...scenario.sender, send, reconcile });
    }
    const merge = (all) => ({ ...all[0], text: all.map(({ text }) => text).join("+") });
    const debounce = scenario.debounce && { ...scenario.debounce, by: () => "ada", merge };
    const options = { channel: "chat", retryDelayMs: 5, ...scenario.inbox };
    const inbox = runtime.channel.inbox.open({ ...options, debounce, adapter: this.adapter() });
    for (const step of scenario.steps) seen.steps.push(await this.step(runtime, inbox, step));
    if (scenario.drains !== false) await inbox.drain();
    for (const key of Object.keys(scenario.expect.outcomes ?? {})) seen.outcomes[key] = await inbox.outcome(key);
    const observed = structuredClone({ ...seen, distinctIds: this.ids.size });
    await inbox.close({ graceMs: 0 });
    await runtime.close();
    return observed;
  }
}

setTimeout(() => process.exit(2), 120_000).unref();
const scenarios = await json(process.stdin);
console.log(JSON.stringify(await Promise.all(scenarios.map((scenario) => new Play(scenario).run()))));
