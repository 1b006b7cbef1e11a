// Plays the scenarios on standard input through the TypeScript SDK, and prints what it observed.
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

const sdk = createRequire(new URL("../../../bindings/node/package.json", import.meta.url));
const { createPluginRuntime, RetryLater, SendError } = sdk("turnkit/plugin-sdk/core");
const { editablePlatform } = sdk("turnkit/testing");

async function until(condition) {
  while (!condition()) await sleep(5);
}

class Play {
  platform = editablePlatform();
  seen = { draftFlags: [], delivered: [], errors: [], wasEarly: false, draftAfterBlock: false };
  calls = { post: 0, edit: 0, remove: 0 };
  attempts = 0;
  notBefore = 0;
  hasBlock = false;
  isWaiting = false;
  aborter = new AbortController();

  constructor(scenario) {
    this.scenario = scenario;
  }

  async request(kind, info, make) {
    const script = this.scenario[kind] ?? ["ok"];
    const action = script[this.calls[kind]++] ?? script.at(-1);
    this.seen.draftFlags.push(info.draft === true);
    this.seen.wasEarly ||= performance.now() < this.notBefore;
    this.seen.draftAfterBlock ||= this.hasBlock && kind === "post" && info.draft === true;
    this.hasBlock ||= info.kind === "block";
    if (action.retryAfterMs) {
      // A timer may fire a little early.
      this.notBefore = performance.now() + action.retryAfterMs - 20;
      throw new SendError("slow down", action);
    }
    if (action === "hangs") await new Promise(() => {});
    if (action === "stops") await this.stop().then(() => sleep(300));
    const result = action === "throws" ? undefined : make();
    if (action === "slow") await sleep(200);
    if (action === "throws" || action === "arrivesAndThrows") throw new Error("a bug");
    return result;
  }

  hooks() {
    const { sender } = this.platform;
    const hooks = {
      edit: (id, payload, info) => this.request("edit", info, () => sender.edit(id, payload)),
      remove: (id, info) => this.request("remove", info, () => sender.remove(id)),
    };
    delete hooks[this.scenario.lacks];
    return hooks;
  }

  async step(step, options) {
    if (step.partial) options.onPartialReply({ text: step.partial });
    if (step.block) await options.onBlockReply({ text: step.block });
    if (step.sees) await until(() => isDeepStrictEqual(this.platform.visible, step.sees));
    if (step.calls) await until(() => this.seen.draftFlags.length >= step.calls);
    if (step.sleep) await sleep(step.sleep);
    if (step.throw === "bug") throw new Error("a bug");
    if (step.throw) throw new RetryLater("down", { afterMs: step.throw === "retryLater" ? 10 : 600_000 });
    if (step.abort) await this.stop().then(() => new Promise(() => {}));
  }

  async *stream(steps, options) {
    for (const step of steps) {
      await this.step(step, options);
      if (step.delta) yield step.delta;
      while (step.endless) yield step.endless;
    }
  }

  async agent(options) {
    const steps = this.scenario.attempts[this.attempts++] ?? this.scenario.attempts.at(-1);
    if (steps.some((step) => step.delta ?? step.endless)) return this.stream(steps, options);
    for (const step of steps) await this.step(step, options);
    return steps.at(-1).final;
  }

  async stop() {
    if (this.scenario.retracts) await this.inbox.retract("m1");
    else if (this.inbox) await this.inbox.accept({ key: "stop", lane: "ada", interrupt: "stop", raw: "stop" });
    else this.aborter.abort();
  }

  turn() {
    const { scenario, seen, platform } = this;
    return {
      facts: { sender: {}, conversation: { kind: "direct", id: "ada" } },
      admission: scenario.admission,
      dispatcherOptions: { responsePrefix: scenario.prefix },
      delivery: {
        ...(scenario.durable ? { durable: {} } : this.hooks()),
        stream: scenario.stream,
        chunk: scenario.chunk,
        deliver: (payload, info) => this.request("post", info, () => platform.delivery.deliver(payload, info)),
        preparePayload: (it, { draft }) => (draft ? { ...it, text: it.text + (scenario.draftSuffix ?? "") } : it),
        onDelivered: ({ text }, _, result) => seen.delivered.push(`${text} as ${result.messageIds}`),
        onError: (error, { draft }) => seen.errors.push(`${draft ? "draft" : "reply"}: ${error.message}`),
      },
    };
  }

  async run() {
    const { scenario, seen, platform } = this;
    const runtime = createPluginRuntime({
      store: scenario.store,
      agent: (_, options) => this.agent(options),
      onProblem: ({ kind }) => {
        this.isWaiting ||= kind === "retry-later";
      },
    });
    const { channel } = scenario;
    if (scenario.durable) {
      const send = (payload, info) => this.request("post", info, () => platform.sender.send(payload, info));
      runtime.channel.outbound.register({ channel, retryDelayMs: 5, idempotent: true, send, ...this.hooks() });
    }
    const adapter = { ingest: (id) => ({ id, rawText: id }), resolveTurn: () => this.turn() };
    if (scenario.hasInbox) {
      this.inbox = runtime.channel.inbox.open({ channel, retryDelayMs: 5, ...scenario.inbox, adapter });
      await this.inbox.accept({ key: "m1", lane: "ada", raw: "m1" });
      if (scenario.stopsLater) await until(() => this.isWaiting).then(() => this.stop());
      await this.inbox.drain();
      seen.state = (await this.inbox.outcome("m1")).state;
    } else {
      const turn = runtime.channel.turn.run({ channel, raw: "m1", adapter, abortSignal: this.aborter.signal });
      await turn.catch((error) => Object.assign(seen, { error: error.message }));
    }
    if (scenario.leavesToOutbox) await until(() => isDeepStrictEqual(platform.visible, scenario.expect.visible));
    const observed = structuredClone({ ...seen, visible: platform.visible, requests: platform.requests });
    await runtime.close();
    return observed;
  }
}

const scenarios = await json(process.stdin);
const observe = (scenario) => Promise.race([new Play(scenario).run(), sleep(60_000, "it never ended", { ref: false })]);
process.stdout.write(JSON.stringify(await Promise.all(scenarios.map(observe))), () => process.exit(0));
