// Compares `channel.inbound` with OpenClaw 2026.9.6's.
import * as kit from "turnkit/openclaw";
import { createPluginRuntime, type HistoryEntry, type ReplyPayload } from "turnkit/plugin-sdk/core";
import { facts } from "./inputs.ts";
import type { Random } from "./random.ts";
import { isReplay, Recording } from "./recordings.ts";
import { channelOf, load, type Play, snapshot } from "./releases.ts";

type Side = kit.OpenClawChannel;

const theirs = isReplay ? undefined : await channelOf<Side>("2026.9.6");
const ours = kit.asOpenClawRuntime(createPluginRuntime({ store: ":memory:" })).channel;
const recording = new Recording("inbound-2026.9.6");
const same = (name: string, count: number, play: Play<Side>): void =>
  recording.compare(name, count, theirs, ours, play);

/** Each side must find the sends that a plugin registers with either package's function. */
const openClawEcho = isReplay ? kit : await load<typeof kit>("2026.9.6", "plugin-sdk/outbound-echo-runtime.js");

const PARTIAL = { code: "CHANNEL_PARTIAL_DELIVERY", deliveryResult: { visibleReplySent: true } };

let messages = 0;

const attachment = (random: Random): kit.InboundMedia => ({
  path: random.maybe("/a.png", "/b", "media://c"),
  url: random.pick("http://a.test/a", undefined, undefined),
  contentType: random.maybe("image/png", "audio/ogg; codecs=opus", "application/pdf", "application/octet-stream"),
  kind: random.maybe("sticker", "image"),
  ...random.maybe({ fileName: "a.png", sizeBytes: 9, width: 2, height: 0, transcribed: true }),
});
const attachments = (random: Random) => random.list(3, () => attachment(random)).filter((it) => it.path ?? it.url);

function contextParams(random: Random): kit.InboundContextParams {
  const base = facts(random, "m1");
  const [quoted, isLazy] = [attachments(random), random.chance(0.3)];
  const command = { kind: random.pick("native", "text-slash", "normal"), name: random.maybe("new") } as const;
  const entries = [{ label: "Card", payload: { a: 1 } }];
  return {
    ...base,
    route: { ...base.route, dmScope: random.maybe("per-peer") },
    conversation: { ...base.conversation, avatar: random.maybe("/me.png") },
    sender: { ...base.sender, isBot: random.maybe(true, false), isSelf: random.maybe(true, false) },
    reply: { ...base.reply, originatingTo: random.maybe("elsewhere") },
    message: {
      rawBody: random.pick("hi\r\nthere", "/new@bot chat", ""),
      commandBody: random.maybe("/stop"),
      bodyForAgent: random.maybe("for the agent"),
      inboundEventKind: random.maybe("room_event"),
      sourceModality: random.maybe("voice"),
    },
    access: random.maybe({
      commands: random.maybe({ authorized: true }, { authorizers: [{ configured: true, allowed: true }] }),
      toolPolicy: random.maybe({ allow: ["read"] }),
      mentions: random.maybe({
        canDetectMention: true,
        wasMentioned: random.chance(0.5),
        ...random.maybe({ requireMention: true, mentionedUserIds: ["u"], mentionSource: "explicit_bot" }),
      }),
    }),
    command: random.maybe({ ...command, authorized: random.maybe(true, false), body: random.maybe("/x y") }),
    commandTurn: random.chance(0.1) ? { kind: "native", source: "native", authorized: true } : undefined,
    media: random.maybe(attachments(random)),
    contextVisibility: random.maybe("allowlist", "allowlist_quote"),
    resolveSupplementalMedia: isLazy,
    supplemental: random.maybe({
      quote: {
        id: "q",
        body: "quoted",
        isSelf: random.maybe(true),
        senderAllowed: random.maybe(true, false),
        media: isLazy ? async () => quoted : quoted,
      },
      ...random.maybe(
        { untrustedContext: entries },
        { channelStructuredContext: entries },
        { untrustedGroupSystemPrompt: "Be kind" },
      ),
    }),
    channelContext: random.maybe({ sender: { id: "u" } }),
    sessionTranscript: random.maybe({ historyLimit: random.int(2) }),
    extra: { ...base.extra, ...random.maybe({ CommandInterpretationSuppressed: true }, { CommandSource: "text" }) },
  };
}

same("buildContext gives the same context", 2000, ({ inbound }, random) => inbound.buildContext(contextParams(random)));

/** One random plugin's turn, with the calls that are made to it. */
function plugin(side: Side, random: Random) {
  const calls: unknown[] = [];
  const note = (...call: unknown[]): void => void calls.push(snapshot(call));
  const id = `unique-${messages++}`;
  const route = { agentId: "main", sessionKey: `agent:main:irc:direct:${id}`, dmScope: random.maybe("per-peer") };
  const ctxPayload = side.inbound.buildContext({
    channel: "irc",
    from: "irc:ada",
    messageId: id,
    sender: { id: "ada" },
    conversation: { kind: "direct", id: "ada" },
    route: { agentId: "main", routeSessionKey: route.sessionKey },
    reply: { to: "ada" },
    message: { rawBody: "hi" },
  });
  const sent = { channel: "IRC", conversationId: "ada", sourceId: `sent-${id}` };
  const { recordOutboundMessageIdentity } = random.pick(kit, openClawEcho);
  recordOutboundMessageIdentity({ ...sent, messageId: random.chance(0.1) ? id : undefined });
  const historyMap = new Map<string, HistoryEntry[]>([["room", [{ sender: "Bo", body: "earlier" }]]]);
  // Without a history of its own, turnkit's turn would get the pending entries.
  ctxPayload.InboundHistory = [];
  const [recordFails, lifecycle] = [random.chance(0.1), { onAdopted: () => note("onAdopted") }];
  const base = {
    cfg: { plugins: { enabled: false } },
    channel: "irc",
    ctxPayload,
    admission: random.chance(0.15) ? ({ kind: "observeOnly", reason: "quiet" } as const) : undefined,
    history: { isGroup: true, historyKey: "room", historyMap, limit: 5 },
    outboundEchoSourceId: random.chance(0.1) ? sent.sourceId : "other",
    afterRecord: () => (recordFails ? Promise.reject(new Error("afterRecord failed")) : note("afterRecord")),
  };
  const unrouted = {
    agentId: "main",
    routeSessionKey: route.sessionKey,
    storePath: "sessions.json",
    record: { sessionKey: random.maybe("agent:main:other") },
    recordInboundSession: ({ sessionKey }: { sessionKey: string }) => note("record", sessionKey),
  };
  const outcomes = [
    ...["sent", "hidden", "thrown", "cancelled", "suppressed", "finalized", "unfinished"],
    ...["ambiguous", "unconfirmed", "partial"],
  ];
  // After a final that shows nothing, OpenClaw sends an apology of its own.
  const [block, final] = [random.pick(...outcomes), random.pick("sent", "thrown", "finalized")];
  const deliver = async ({ text }: ReplyPayload, { kind }: { kind: string }): Promise<kit.InboundDeliveryResult> => {
    note("deliver", text, kind);
    if (text === "thrown") throw new Error("send failed");
    if (text === "partial") throw Object.assign(new Error("half sent"), PARTIAL);
    if (text === "ambiguous") return { ambiguous: true };
    if (text === "unconfirmed") return { suppression: { reason: "adapter_returned_no_identity" } };
    if (text === "finalized") return { messageIds: ["1"], finalization: Promise.resolve({ content: "edited" }) };
    if (text === "unfinished") return { finalization: Promise.reject(new Error("edit failed")) };
    return { visibleReplySent: text === "sent" };
  };
  const outcomeOf = (it: ReplyPayload): ReplyPayload => ({ text: it.text?.split(" ")[1] });
  const delivered = (asProvider: boolean) => ({
    turnAdoptionLifecycle: lifecycle,
    replyResolver: (async (_ctx, options) => {
      note("agent", typeof (options.turnAdoptionLifecycle as typeof lifecycle).onAdopted);
      await options.onBlockReply({ text: `block ${block}` });
      return { text: `final ${final}` };
    }) satisfies kit.InboundTurn["replyResolver"],
    dispatcherOptions: { beforeDeliver: (it: ReplyPayload) => (it.text === "block cancelled" ? null : it) },
    delivery: {
      ...(asProvider ? { deliverWithProviderMessageSending: deliver } : { deliver }),
      preparePayload: (it: ReplyPayload) => (it.text === "block suppressed" ? null : outcomeOf(it)),
      onDelivered: ({ text }: ReplyPayload, { kind }: { kind: string }, result: unknown) =>
        note("onDelivered", text, kind, result),
      onError: (error: unknown, { kind }: { kind: string }) => note("onError", error, kind),
    },
  });
  const prepared = {
    runDispatch: async () => {
      note("runDispatch");
      return { own: true };
    },
    onPreDispatchFailure: (error: unknown) => note("onPreDispatchFailure", error),
    runDispatchLifecycle: {
      turnAdoptionLifecycle: lifecycle,
      onDispatchSkipped: (why: string) => note("skipped", why),
    },
  };
  const dispatcher = { dispatchReplyWithBufferedBlockDispatcher: side.reply.dispatchReplyWithBufferedBlockDispatcher };
  const summary = (result: kit.InboundTurnResult<unknown>): object => {
    const { queuedFinal, counts, settledReceipt, own } = (
      result.dispatched ? result.dispatchResult : {}
    ) as kit.InboundDispatchResult & { own?: true };
    const { admission, dispatched, ctxPayload, routeSessionKey } = result;
    const receipt = [settledReceipt?.counts, settledReceipt?.anyVisibleDelivered];
    return { admission, dispatched, ctxPayload, routeSessionKey, queuedFinal, counts, own, receipt };
  };
  return {
    id,
    note,
    summary,
    lifecycle,
    routed: { ...base, route, ...delivered(random.chance(0.5)) },
    assembled: { ...base, ...unrouted, ...dispatcher, ...delivered(false) },
    prepared: { ...base, ...unrouted, ...prepared },
    routedPrepared: { ...base, route, ...prepared },
    async outcome(running: Promise<kit.InboundTurnResult<unknown>>): Promise<object> {
      const result = await running.then(summary, (error: unknown) => ({ error }));
      return { result, calls, history: historyMap.get("room") };
    },
  };
}

same("dispatch makes the same calls and gives the same result", 60, (side, random) => {
  const it = plugin(side, random);
  return it.outcome(side.inbound.dispatch(it.routed));
});

same("dispatchReply makes the same calls and gives the same result", 60, (side, random) => {
  const it = plugin(side, random);
  return it.outcome(side.inbound.dispatchReply(it.assembled));
});

same("runPreparedReply makes the same calls and gives the same result", 100, (side, random) => {
  const it = plugin(side, random);
  return it.outcome(side.inbound.runPreparedReply(it.prepared));
});

same("run makes the same calls and gives the same result", 80, (side, random) => {
  const it = plugin(side, random);
  const turn: kit.InboundTurn = random.pick(it.routed, it.assembled, it.prepared, it.routedPrepared);
  const adapter = {
    ingest: (rawText: string) => ({ id: it.id, rawText }),
    resolveTurn: () => turn,
    onFinalize: (result: kit.InboundTurnResult<unknown>) => it.note("onFinalize", it.summary(result)),
  };
  return it.outcome(side.inbound.run({ channel: "irc", raw: "hi", turnAdoptionLifecycle: it.lifecycle, adapter }));
});

same("dispatch answers the same messages", 60, async ({ inbound }, random) => {
  const [id, kind, sent] = [`unique-${messages++}`, random.pick("direct", "group", "channel"), [] as unknown[]];
  const route = { agentId: "main", sessionKey: `agent:main:irc:${kind}:${id}` };
  const ctxPayload = inbound.buildContext({
    channel: "irc",
    from: "irc:ada",
    messageId: id,
    sender: { id: "ada" },
    conversation: { kind, id },
    route: { agentId: "main", routeSessionKey: route.sessionKey },
    reply: { to: id },
    message: { rawBody: random.pick("hi", "/deploy"), inboundEventKind: random.chance(0.2) ? "room_event" : undefined },
    command: random.maybe({ kind: random.pick("text-slash", "text-slash", "native"), authorized: random.chance(0.3) }),
  });
  await inbound.dispatch({
    cfg: { plugins: { enabled: false } },
    channel: "irc",
    route,
    ctxPayload,
    replyOptions: random.chance(0.2) ? { sourceReplyDeliveryMode: "automatic" } : undefined,
    replyResolver: () => ({ text: "answer" }),
    delivery: { deliver: async ({ text }) => void sent.push(text) },
  });
  return sent;
});

same("a drop in preflight leaves the same history", 500, async ({ inbound }, random) => {
  const historyMap = new Map([["room", [{ sender: "Bo", body: "earlier" }]]]);
  const [media, keeps] = [attachments(random), random.chance(0.9)];
  const limits = { limit: random.int(3), mediaLimit: random.maybe(0, 1), shouldRecord: () => keeps };
  const preflight: kit.InboundPreflight = {
    admission: { kind: "drop", reason: "quiet", recordHistory: random.maybe(true) },
    message: random.maybe({ bodyForAgent: random.maybe("for the agent", " "), senderLabel: random.maybe("Ada") }),
    media: random.maybe(media, async () => media),
    history: random.chance(0.9) ? { key: "room", historyMap, recordOnDrop: random.maybe(true), ...limits } : undefined,
  };
  const ingest = (rawText: string) => ({ id: "m1", rawText, timestamp: 5 });
  const resolveTurn = () => Promise.reject(new Error("not reached"));
  const adapter = { ingest, preflight: () => preflight, resolveTurn };
  return [await inbound.run({ channel: "irc", raw: "hi", adapter }), [...historyMap]];
});

same("botLoopProtection drops the same turns", 20, async ({ inbound }, random) => {
  const [scopeId, reasons] = [`unique-${messages++}`, [] as unknown[]];
  const config = {
    maxEventsPerWindow: random.maybe(1, 3),
    windowSeconds: random.maybe(5),
    enabled: random.maybe(true),
  };
  const defaultsConfig = random.maybe({ maxEventsPerWindow: 2, cooldownSeconds: 9, enabled: random.chance(0.8) });
  for (let nowMs = 1; reasons.length < 60; nowMs += random.int(1500)) {
    const pair = { senderId: random.pick("a", "b"), receiverId: random.pick("a", "b", "b"), conversationId: "room" };
    const event = { nowMs, eventId: random.maybe("e1", "e2"), defaultEnabled: random.chance(0.95) };
    const { admission } = await inbound.runPreparedReply({
      channel: "irc",
      routeSessionKey: "agent:main:main",
      storePath: "sessions.json",
      ctxPayload: { CommandAuthorized: false },
      recordInboundSession() {},
      runDispatch() {},
      botLoopProtection: { scopeId, ...pair, ...event, config, defaultsConfig },
    });
    reasons.push(admission);
  }
  return reasons;
});
