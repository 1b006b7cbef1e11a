// Plays the scenarios on standard input through the TypeScript SDK, and prints what it observed.
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const sdk = createRequire(new URL("../../bindings/node/package.json", import.meta.url));
const { createPluginRuntime, SendError } = sdk("turnkit/plugin-sdk/core");

function act(script, fallback) {
  if (script?.sendError) throw new SendError(script.throws, script.sendError);
  if (script?.throws) throw new Error(script.throws);
  return script && "returns" in script ? script.returns : fallback;
}

class Play {
  seen = { calls: [], events: [], payloads: [], infos: [], sends: [], finalized: [], deliveryErrors: [], skipped: [] };
  controller = new AbortController();

  constructor(stage, script) {
    this.stage = stage;
    this.script = script;
  }

  hook(name, fallback) {
    this.seen.calls.push(name);
    return act(this.script[name], fallback);
  }

  async agent(ctx, options) {
    this.seen.calls.push("agent");
    this.seen.context = ctx;
    for (const step of this.script.agent?.steps ?? []) {
      if (step.block) await options.onBlockReply(step.block);
      if (step.tool) await options.onToolResult(step.tool);
      if (step.start) await options.onReplyStart();
      if (step.model) options.onModelSelected(step.model);
      if (step.meanwhile) await new Play(this.stage, step.meanwhile).run();
      if (step.abort) await new Promise(() => this.controller.abort());
    }
    return act(this.script.agent, { text: `You said: ${ctx.BodyForAgent}` });
  }

  delivered() {
    const { seen } = this;
    const script = this.script.delivery ?? {};
    const typing = { start: () => seen.calls.push("typing.start"), stop: () => seen.calls.push("typing.stop") };
    return {
      replyResolver: this.stage.hasAgent ? (ctx, options) => this.agent(ctx, options) : undefined,
      replyPipeline: script.typing ? { typing } : script.configuredPrefix && {},
      replyOptions: script.replyOptions,
      dispatcherOptions: { ...script.dispatcherOptions, onSkip: (_, { reason }) => seen.skipped.push(reason) },
      delivery: {
        chunk: script.chunk,
        durable: script.durable,
        preparePayload: script.prepareSuffix && ((it) => ({ ...it, text: it.text + script.prepareSuffix })),
        deliver(payload, info) {
          seen.calls.push("deliver");
          seen.infos.push(info);
          seen.payloads.push(payload);
          return act(script.results?.[seen.payloads.length - 1]);
        },
        onDelivered() {
          seen.calls.push("onDelivered");
          act(script.onDelivered);
        },
        onError(error) {
          seen.deliveryErrors.push(error.message);
          act(script.onError);
        },
      },
    };
  }

  turn() {
    const { script } = this;
    const nothing = { queuedFinal: false, counts: { tool: 0, block: 0, final: 0 } };
    return {
      ...this.withMap(script.turn),
      ...(script.form === "prepared" && { runDispatch: () => this.hook("runDispatch", nothing) }),
      ...(!["prepared", "refused"].includes(script.form) && this.delivered()),
      ctxPayload: structuredClone(script.ctxPayload),
      recordInboundSession: script.record && (() => this.hook("record")),
      onPreDispatchFailure: script.onPreDispatchFailure && (() => this.hook("onPreDispatchFailure")),
    };
  }

  withMap(value) {
    return value?.history ? { ...value, history: { ...value.history, historyMap: this.stage.historyMap } } : value;
  }

  send({ text }, { piece }) {
    return { platformMessageIds: [`s${this.seen.sends.push({ text, piece: piece ?? null })}`] };
  }

  async accept(adapter) {
    const inbox = this.stage.runtime.channel.inbox.open({ channel: "irc", adapter });
    const key = this.script.id ?? "m1";
    await inbox.accept({ key, lane: "a", raw: null });
    await inbox.drain();
    this.seen.outcome = await inbox.outcome(key);
    await inbox.close();
  }

  call() {
    const { script, seen } = this;
    const input = { id: script.id ?? "m1", rawText: script.text ?? "hello" };
    const log = (event) => {
      seen.events.push({ ...event, error: event.error?.message });
      act(script.log);
    };
    const common = { channel: "irc", accountId: script.accountId, log, abortSignal: this.controller.signal };
    const resolveTurn = () => this.hook("resolveTurn") ?? this.turn();
    const adapter = {
      ingest: () => this.hook("ingest", input),
      classify: script.classify && (() => this.hook("classify")),
      preflight: script.preflight && (() => this.withMap(this.hook("preflight"))),
      resolveTurn,
      onAdmitted: () => this.hook("onAdmitted"),
      onFinalize: ({ admission, dispatched, error }) => {
        seen.finalized.push({ admission, dispatched, error: error?.message });
        this.hook("onFinalize");
      },
    };
    const { outbound, turn } = this.stage.runtime.channel;
    if (script.delivery?.durable) outbound.register({ channel: "irc", send: (...sent) => this.send(...sent) });
    if (script.entry === "inbox") return this.accept(adapter);
    if (script.entry === undefined) return turn.run({ ...common, raw: null, adapter });
    if (script.entry === "runResolved") return turn.runResolved({ ...common, raw: null, input, resolveTurn });
    return turn[script.entry]({ ...common, ...this.turn() });
  }

  async run() {
    try {
      const returned = await this.call();
      const { ctxPayload, messageIds = [], receipts = [], ...result } = returned ?? {};
      if (returned) Object.assign(this.seen, result, { messageIds, receipts });
    } catch (error) {
      Object.assign(this.seen, { error: error.message, code: error.code ?? "hook-failed" });
    }
    this.seen.sessions = {};
    for (const sessionKey of Object.keys(this.script.expect?.sessions ?? {})) {
      this.seen.sessions[sessionKey] = (await this.stage.runtime.channel.session.readSession({ sessionKey })) ?? null;
    }
    return this.seen;
  }
}

async function play(scenario) {
  const { agent, ...options } = scenario.runtime ?? {};
  const runtime = createPluginRuntime({ store: ":memory:", ...options });
  const stage = { runtime, hasAgent: agent !== false, historyMap: scenario.historyMap && new Map() };
  const observed = [];
  for (const script of scenario.turns) {
    for (let again = 1; again < script.repeat; again++) await new Play(stage, script).run();
    observed.push(await new Play(stage, script).run());
  }
  await runtime.close();
  return observed;
}

const observed = [];
for (const scenario of await json(process.stdin)) observed.push(await play(scenario));
console.log(JSON.stringify(observed));
