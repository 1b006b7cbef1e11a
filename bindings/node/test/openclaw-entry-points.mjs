// The entry points of `turnkit/openclaw`, in the form of those in entry-points.mjs.
import * as openclaw from "turnkit/openclaw";
import { wholeFacts } from "./support.mjs";
import { adapter, built, ctx, facts, hook, of, payload, signal, summary } from "./valid-arguments.mjs";

/** `turnkit/openclaw` spreads a turn, so it does not see inherited fields. */
const merged = (base, fields) => Object.defineProperties({ ...base }, Object.getOwnPropertyDescriptors(fields));
const same = (it) => it;
const pairingAdapter = () => ({ normalizeAllowEntry: same, resolveApprovalStoreEntry: ({ id }) => id });
const plugin = () => ({
  id: "irc",
  capabilities: { nativeCommands: true },
  messaging: { defaultMarkdownTableMode: "off" },
  pairing: pairingAdapter(),
});
const agents = (settings) => ({ agents: { entries: { a: settings }, defaults: {} } });
const channels = () => ({ channels: { irc: { textChunkLimit: 5, accounts: { a: { markdown: { tables: "off" } } } } } });
const peer = () => ({ kind: "group", id: "1" });
const image = () => ({ path: "/a", contentType: "image/png", kind: "image", width: 1 });
const lifecycle = () => ({ onAdopted: hook, abortSignal: signal() });
const routed = () => ({ channel: "irc", ctxPayload: ctx(), route: { agentId: "a", sessionKey: "k", dmScope: "main" } });

/** The functions that need no turn. Each is given a list of arguments. */
function helpers(channel) {
  const { session, routing, reply, text, commands, mentions, activity, pairing } = channel;
  const dispatched = () => [
    { counts: { final: 1 }, settledReceipt: { counts: { final: { delivered: 1, failedAfterSend: 0 } } } },
    { fallbackDelivered: true },
  ];
  const command = () => ["/bash@bot ls", { commands: { bash: true } }, { botUsername: "bot" }];
  const account = () => ({ channel: "irc", accountId: "a" });
  const table = {
    hasFinalChannelTurnDispatch: [openclaw, dispatched],
    hasVisibleChannelTurnDispatch: [openclaw, dispatched],
    resolveChannelTurnDispatchCounts: [openclaw, dispatched],
    recordOutboundMessageIdentity: [openclaw, () => [{ ...account(), conversationId: "c", messageId: "sent" }]],
    resolveStorePath: [session, () => ["~/{agentId}", { agentId: "a", env: { HOME: "/h" } }]],
    readSessionUpdatedAt: [session, () => [{ sessionKey: "unknown", storePath: "set" }]],
    resolveAgentRoute: [
      routing,
      () => {
        const bindings = [{ agentId: "a", match: { channel: "irc" }, session: { dmScope: "main" } }];
        const cfg = { ...agents({}), bindings, session: { mainKey: "m" } };
        return [{ cfg, channel: "irc", peer: peer(), defaultAgentId: "a", groupScope: "main" }];
      },
    ],
    buildAgentSessionKey: [
      routing,
      () => [{ ...account(), agentId: "a", peer: peer(), mainKey: "m", dmScope: "main", groupScope: "main" }],
    ],
    formatAgentEnvelope: [
      reply,
      () => {
        const envelope = { timezone: "user", userTimezone: "Asia/Tokyo", includeElapsed: true };
        return [{ channel: "irc", body: "b", from: "a", host: "h", timestamp: 9e9, previousTimestamp: 1, envelope }];
      },
    ],
    resolveEnvelopeFormatOptions: [reply, () => [{ agents: { defaults: { envelopeTimezone: "utc" } } }]],
    resolveEffectiveMessagesConfig: [
      reply,
      () => [{ ...agents({ identity: { name: "A" } }), messages: { responsePrefix: "auto" } }, "a", account()],
    ],
    resolveHumanDelayConfig: [reply, () => [agents({ humanDelay: { minMs: 1 } }), "a"]],
    chunkMarkdownText: [text, () => ["a b", 1]],
    resolveTextChunkLimit: [text, () => [channels(), "irc", "a", { fallbackLimit: 9 }]],
    resolveMarkdownTableMode: [text, () => [{ ...account(), cfg: channels(), supportsBlockTables: true }]],
    convertMarkdownTables: [text, () => ["| a |\n| - |\n| b |", "bullets"]],
    hasControlCommand: [text, command],
    shouldComputeCommandAuthorized: [commands, command],
    shouldHandleTextCommands: [commands, () => [{ cfg: { commands: {} }, surface: "irc", commandSource: "text" }]],
    buildMentionRegexes: [
      mentions,
      () => [
        agents({ groupChat: { mentionPatterns: ["a"] } }),
        "a",
        { provider: "irc", conversationId: "c", providerPolicy: { mode: "deny", allowIn: ["c"] } },
      ],
    ],
    matchesMentionPatterns: [mentions, () => ["a", [/a/]]],
    record: [activity, () => [{ ...account(), direction: "inbound", at: 1 }]],
    get: [activity, () => [{ channel: "unheard", accountId: "a" }]],
    removeAllowFromStoreEntry: [pairing, () => [{ channel: "claw", entry: "a", pairingAdapter: pairingAdapter() }]],
  };
  const entry = (name, [owner, args]) =>
    of(
      (it) => owner[name](...it.args),
      () => ({ args: args() }),
    );
  return Object.fromEntries(Object.entries(table).map(([name, row]) => [name, entry(name, row)]));
}

function turns({ inbound, reply }) {
  const history = () => ({ key: "k", limit: 5, historyMap: new Map(), mediaLimit: 1, shouldRecord: () => true });
  return {
    buildContext: of(
      inbound.buildContext,
      () =>
        wholeFacts({
          ...facts(),
          access: { commands: { authorized: true }, mentions: { wasMentioned: true } },
          media: [image()],
          supplemental: {
            quote: { body: "q", isSelf: false, media: () => [image()] },
            channelStructuredContext: [{ label: "l", payload: 1 }],
            untrustedGroupSystemPrompt: "p",
          },
          command: { kind: "text-slash", name: "new", body: "/new", authorized: true },
          sessionTranscript: { historyLimit: 1 },
          resolveSupplementalMedia: true,
          extra: { ChannelStructuredContext: [] },
          finalize: hook,
        }),
      Object.keys,
    ),
    run: of(
      ({ call, hooks, preflight }) => {
        const resolveTurn = () => ({ ...routed(), delivery: { deliver: hook } });
        const own = merged({ preflight: () => preflight, resolveTurn }, hooks);
        return inbound.run(merged({ adapter: own }, call));
      },
      () => ({
        call: { channel: "irc", log: hook, turnAdoptionLifecycle: lifecycle(), abortSignal: signal() },
        hooks: { ingest: adapter().ingest, classify: hook, onAdmitted: hook, onFinalize: hook },
        preflight: { media: [image()], message: { preview: "p" } },
      }),
      summary,
    ),
    drop: of(
      (it) => inbound.run({ channel: "irc", adapter: { ...adapter(), preflight: () => it } }),
      () => ({
        admission: { kind: "drop", reason: "r", recordHistory: true },
        message: { rawBody: "hi", senderLabel: "a" },
        history: history(),
        media: () => [image()],
      }),
      summary,
    ),
    dispatch: of(
      ({ turn, delivery, result }) =>
        inbound.dispatch(merged({ delivery: merged({ deliver: () => result }, delivery) }, turn)),
      () => ({
        turn: {
          ...routed(),
          cfg: { ...agents({}), session: { store: "set" } },
          log: hook,
          afterRecord: hook,
          recordInboundSession: hook,
          record: { sessionKey: "k" },
          history: { isGroup: true, historyKey: "k", historyMap: new Map(), limit: 5 },
          dispatcherOptions: { beforeDeliver: same, onSettled: hook },
          replyOptions: { abortSignal: signal() },
          turnAdoptionLifecycle: lifecycle(),
          toolsAllow: ["t"],
          botLoopProtection: {
            ...{ scopeId: "s", conversationId: "c", senderId: "a", receiverId: "b", defaultEnabled: true },
            ...{ eventId: "e", nowMs: 1, config: { maxEventsPerWindow: 1e6 } },
          },
        },
        delivery: { preparePayload: same, onDelivered: hook, onError: hook },
        result: { messageIds: ["p"], suppression: { reason: "r" }, finalization: { content: "c" } },
      }),
      summary,
    ),
    dispatchReply: of(
      inbound.dispatchReply,
      () => ({ ...built(), delivery: { deliverWithProviderMessageSending: hook }, replyResolver: payload }),
      summary,
    ),
    runPreparedReply: of(
      inbound.runPreparedReply,
      () => ({
        ...built(),
        admission: { kind: "observeOnly", reason: "r" },
        runDispatch: hook,
        onPreDispatchFailure: hook,
        runDispatchLifecycle: { onDispatchSkipped: hook },
      }),
      summary,
    ),
    dispatcher: of(reply.dispatchReplyWithBufferedBlockDispatcher, () => ({
      ctx: ctx(),
      dispatcherOptions: { deliver: hook },
      replyOptions: { abortSignal: signal(), turnAdoptionLifecycle: lifecycle() },
    })),
  };
}

export function openClawEntryPoints(runtime) {
  const { channel } = openclaw.asOpenClawRuntime(runtime, { plugins: [plugin()] });
  const all = {
    ...helpers(channel),
    ...turns(channel),
    asOpenClawRuntime: of(
      (it) =>
        openclaw.asOpenClawRuntime(it.runtime, it.options).channel.text.resolveMarkdownTableMode({ channel: "irc" }),
      () => ({ runtime: Object.create(runtime, { constructor: {} }), options: { plugins: [plugin()] } }),
    ),
    upsertPairingRequest: of(
      channel.pairing.upsertPairingRequest,
      () => ({ channel: "claw", id: "a", meta: { name: "A" }, pairingAdapter: pairingAdapter() }),
      Object.keys,
    ),
  };
  return Object.fromEntries(Object.entries(all).map(([name, entry]) => [`openclaw.${name}`, entry]));
}
