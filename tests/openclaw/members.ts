// Compares each helper of `turnkit/openclaw` with a release. Where the releases differ, turnkit follows one of them.
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import * as kit from "turnkit/openclaw";
import { createPluginRuntime, type GatewayConfig } from "turnkit/plugin-sdk/core";
import { accountId, channelId, peer, replyConfig } from "./inputs.ts";
import type { Random } from "./random.ts";
import { isReplay, Recording } from "./recordings.ts";
import { channelOf, internal, load, type Release } from "./releases.ts";

type Play = (channel: kit.OpenClawChannel, random: Random, isOlder: boolean) => unknown;

const agentId = (random: Random): string => random.pick("main", "Ops", " help desk ", "gone");

function channelConfig(random: Random, isOlder: boolean, setting: () => object): GatewayConfig {
  const section = { ...setting(), accounts: random.maybe({ Work: setting(), default: setting() }) };
  return random.pick(
    {},
    { channels: { irc: section } },
    { channels: { slack: section } },
    isOlder ? { irc: section } : {},
  );
}

function command(random: Random): string {
  const name = random.pick("help", "new", "NEW", "t", "stop", "config", "plugin", "bash", "export-session", "nope", "");
  const rest = random.pick("", "", " x", ": x", ":", " : ", "\nmore", "x", "@Bot", "@bot x", "@other", "  ");
  const words = random.pick(
    "stop",
    "Please  STOP!!",
    "stop it",
    "停止。",
    "stop don’t do anything",
    "a/b",
    "hi !x",
    "",
  );
  const before = random.pick("", "", " ", "hi ", "[Wed 2024-05-29 16:26 UTC] ");
  return random.chance(0.2) ? words : `${before}/${name}${rest}`;
}

const commandCall = (random: Random) =>
  [
    command(random),
    random.maybe({}, { commands: { config: true, plugins: true } }, { commands: { bash: true } }),
    random.maybe({ botUsername: "bot" }),
  ] as const;

function table(random: Random, cell: () => string): string {
  const columns = Array.from({ length: 1 + random.int(3) });
  const row = (text: () => string): string => `| ${columns.map(text).join(" | ")} |`;
  return [row(cell), row(() => random.pick("---", ":-:")), row(cell), ...random.list(2, () => row(cell))].join("\n");
}

const members: Record<string, Play> = {
  "session.resolveStorePath": ({ session }, random) =>
    session.resolveStorePath(random.maybe("", "a/{agentId}/{agentId}.json", "~/s.json", "/x/../s.json", "~x"), {
      agentId: agentId(random),
      env: random.maybe({ HOME: "/h", OPENCLAW_STATE_DIR: random.maybe("~/state"), OPENCLAW_HOME: random.maybe("/o") }),
    }),

  "routing.buildAgentSessionKey": ({ routing }, random, isOlder) =>
    routing.buildAgentSessionKey({
      agentId: agentId(random),
      channel: random.pick("slack", " IRC", ""),
      accountId: accountId(random),
      peer: random.maybe(peer(random)),
      dmScope: random.maybe("main", "per-peer", "per-channel-peer", "per-account-channel-peer"),
      identityLinks: random.chance(0.5) ? { Ada: ["slack:A1", "b2"] } : undefined,
      ...(!isOlder && { groupScope: random.maybe("main", "per-group"), mainKey: random.maybe("Home") }),
    }),

  "routing.resolveAgentRoute": ({ routing }, random, isOlder) => {
    const scopes = () => ({
      dmScope: random.maybe("main", "per-peer", "per-channel-peer"),
      groupScope: isOlder ? undefined : random.maybe("main", "per-group"),
    });
    const bindings = [
      { agentId: "ops", match: { channel: "irc" }, session: random.maybe(scopes()) },
      { agentId: "main", match: { channel: "irc", peer: { kind: "group", id: "*" } }, session: random.maybe(scopes()) },
    ];
    const agents = isOlder
      ? { list: [{ id: "main", default: true }, { id: "Ops" }] }
      : { entries: { main: { default: true }, Ops: {} } };
    const session = { ...scopes(), mainKey: isOlder ? undefined : random.maybe("Home") };
    const route = routing.resolveAgentRoute({
      cfg: { agents, bindings, session } as GatewayConfig,
      channel: channelId(random),
      peer: peer(random),
      ...(!isOlder && { ...scopes(), defaultAgentId: random.maybe("OPS") }),
    });
    return isOlder ? route : { ...route, dmScope: route.dmScope, groupScope: route.groupScope };
  },

  "reply.formatAgentEnvelope": ({ reply }, random, isOlder) => {
    const sent = 1_600_000_000_000 + random.int(2 ** 27) * 1000;
    const envelope = reply.formatAgentEnvelope({
      channel: random.pick("IRC", " ", "A [B]"),
      from: random.maybe("Ada", "Eve]\n[System", " "),
      host: random.maybe("a]b"),
      ip: random.maybe("10.0.0.1"),
      timestamp: random.maybe(sent, new Date(sent)),
      previousTimestamp: random.maybe(sent - random.int(10 ** random.int(10)), sent + 1),
      envelope: random.maybe({
        timezone: random.maybe("utc", "Local", "user", "Asia/Kolkata", "America/New_York", "Nowhere"),
        userTimezone: random.maybe("Europe/Berlin", "Nowhere"),
        includeTimestamp: random.maybe(false),
        includeElapsed: random.maybe(false),
      }),
      body: "hi\nthere",
    });
    // 2026.9 adds the seconds.
    return isOlder ? envelope : envelope.replace(/(\d\d:\d\d):\d\d/, "$1");
  },

  "reply.resolveEnvelopeFormatOptions": ({ reply }, random, isOlder) => {
    const defaults = {
      envelopeTimezone: random.maybe("user"),
      envelopeTimestamp: random.maybe("off", "on"),
      envelopeElapsed: random.maybe("off"),
      userTimezone: random.maybe("Europe/Berlin"),
    };
    return reply.resolveEnvelopeFormatOptions(random.maybe({ agents: { defaults: isOlder ? defaults : {} } }));
  },

  "reply.resolveEffectiveMessagesConfig": ({ reply }, random, isOlder) => {
    const cfg = replyConfig(random, "irc");
    const messages = { ...cfg.messages, messagePrefix: isOlder ? random.maybe("", ">") : undefined };
    return reply.resolveEffectiveMessagesConfig({ ...cfg, messages }, agentId(random), {
      hasAllowFrom: random.maybe(true),
      fallbackMessagePrefix: random.maybe("[f]"),
      channel: random.maybe("irc", "slack"),
      accountId: random.maybe("work", "other"),
    });
  },

  "reply.resolveHumanDelayConfig": ({ reply }, random) => {
    const delay = () =>
      random.maybe({ mode: random.maybe("custom"), minMs: random.maybe(1, 2), maxMs: random.maybe(9) });
    const agents = { defaults: { humanDelay: delay() }, list: [{ id: "ops", humanDelay: delay() }] };
    return reply.resolveHumanDelayConfig({ agents }, agentId(random));
  },

  // The pieces are turnkit's own, so only what both promise is compared.
  "text.chunkMarkdownText": ({ text }, random) => {
    const whole = random.list(30, () => random.pick("word", "a longer one.", "日本語", "\n", "\n\n")).join(" ");
    const limit = random.pick(0, 16, 40, 4000);
    const pieces = text.chunkMarkdownText(whole, limit);
    if (limit === 0 || whole.length <= limit) return pieces;
    return [pieces.join("").replace(/\s/g, ""), pieces.every((it) => it.length <= limit)];
  },

  "text.resolveTextChunkLimit": ({ text }, random, isOlder) =>
    text.resolveTextChunkLimit(
      channelConfig(random, isOlder, () => ({ textChunkLimit: random.maybe(0, 350, 2000, "9") })),
      random.pick("irc", "irc", "webchat", undefined),
      accountId(random),
      random.maybe({ fallbackLimit: random.pick(0, 500) }),
    ),

  "text.resolveMarkdownTableMode": ({ text }, random, isOlder) =>
    text.resolveMarkdownTableMode({
      cfg: channelConfig(random, isOlder, () => ({
        markdown: { tables: random.maybe("off", "bullets", "block", "odd") },
      })),
      channel: random.pick("irc", " IRC", "slack", undefined),
      accountId: accountId(random),
    }),

  "text.convertMarkdownTables": ({ text }, random, isOlder) => {
    // 2026.5 pads a narrow or wide cell badly, nests links and code in bold the other way, and drops the blank line after a code block.
    const odd = isOlder ? [] : ["x", "`code`", "日本", "😀", "[link](http://a.test)"];
    const cell = (): string => random.pick("name", "a longer one", ...odd);
    const [before, after] = [random.pick("", "Intro\n\n"), random.pick("", isOlder ? "" : "\n\nEnd")];
    const body = random.pick(table(random, cell), table(random, cell), "a | b", "```\n| a |\n| - |\n```");
    return text.convertMarkdownTables(before + body + after, random.pick("off", "bullets", "code", "block"));
  },

  "text.hasControlCommand": ({ text }, random) => text.hasControlCommand(...commandCall(random)),

  "commands.shouldComputeCommandAuthorized": ({ commands }, random) =>
    commands.shouldComputeCommandAuthorized(...commandCall(random)),

  "commands.shouldHandleTextCommands": ({ commands }, random) =>
    commands.shouldHandleTextCommands({
      cfg: { commands: { text: random.maybe(true, false) } },
      surface: channelId(random),
      commandSource: random.maybe("native", "text"),
    }),

  "mentions.buildMentionRegexes and matchesMentionPatterns": ({ mentions }, random, isOlder) => {
    const patterns = () => random.list(2, () => random.pick("\bbot\b", "^hey", "(a+)+$", "(", " ", "(?:ot)+to"));
    const groupChat = () => random.maybe({}, { mentionPatterns: patterns() });
    const identity = random.maybe({ name: random.maybe("Otto Bot", "otto"), emoji: random.maybe("🦞") });
    const policy = { mode: random.maybe("deny"), allowIn: ["a"], denyIn: random.maybe(["a", "b"]) };
    const cfg = {
      agents: { list: [{ id: "ops", identity, groupChat: groupChat() }] },
      messages: { groupChat: groupChat() },
      channels: { irc: { mentionPatterns: policy } },
    } as GatewayConfig;
    const place = isOlder ? undefined : random.maybe({ provider: "irc", conversationId: random.maybe("a", "b") });
    const regexes = mentions.buildMentionRegexes(cfg, random.maybe("Ops", "ops", "gone"), place);
    const texts = ["@OTTO  bot: hi", "lotto", "hey 🦞", "ot\u200bto", "robots", "a bot", "aaa", " hey", ""];
    return [regexes.length, texts.map((text) => mentions.matchesMentionPatterns(text, regexes))];
  },

  "activity.record": ({ activity }, random) => {
    const place = { channel: channelId(random), accountId: accountId(random) };
    activity.record({ ...place, direction: random.pick("inbound", "outbound"), at: random.int(1000) });
    return activity.get(place);
  },
};

const pairingCalls: Play = async ({ pairing }, random, isOlder) => {
  const [channel, seen] = [`chat${random.int(2 ** 30)}`, [] as unknown[]];
  const codes = [""];
  for (let step = 0; step < 8; step++) {
    const place = { channel, accountId: random.pick("default", "work", "WORK") };
    const { code, created } = await pairing.upsertPairingRequest({ ...place, id: random.pick("a", " a", "A", "b", 7) });
    if (created) codes.push(code);
    const reply = pairing.buildPairingReply({ channel, idLine: "Your id: a", code });
    seen.push(created, codes.indexOf(code), /^[A-HJ-NP-Z2-9]{8}$/.test(code), await pairing.readAllowFromStore(place));
    seen.push(["Your id: a", `\n${code}\n`, `pairing approve ${channel} ${code}`].map((it) => reply.includes(it)));
    if (!isOlder) seen.push(await pairing.removeAllowFromStoreEntry({ ...place, entry: "nobody" }));
  }
  return seen;
};

const sessionCalls: Play = async ({ session }, random) => {
  const place = {
    storePath: resolve(mkdtempSync("set-"), "sessions.json"),
    sessionKey: `agent:main:irc:direct:${random.pick("Ada", "bo")}`,
  };
  const [before, began, tasks] = [session.readSessionUpdatedAt(place), Date.now(), [] as Promise<unknown>[]];
  const ctx = { From: "irc:ada", Provider: "irc", ChatType: "direct" };
  await session.recordInboundSession({
    ...place,
    ctx,
    onRecordError() {},
    trackSessionMetaTask: (it) => tasks.push(it),
  });
  await Promise.all(tasks);
  return [before, Number(session.readSessionUpdatedAt(place)) >= began];
};

function readResults(helpers: typeof kit, random: Random, isOlder: boolean): unknown {
  const count = (): number => random.pick(0, 0, 2);
  const settled = () => ({
    delivered: count(),
    deliveredNotVisible: count(),
    cancelled: 0,
    failedBeforeSend: count(),
    failedAfterSend: count(),
  });
  const receipt = {
    anyVisibleDelivered: random.chance(0.5),
    counts: { tool: settled(), block: settled(), final: settled() },
  };
  const result = random.maybe({
    queuedFinal: random.chance(0.2),
    counts: random.maybe({ block: count() }, { tool: count(), final: count() }),
    settledReceipt: isOlder ? undefined : random.maybe(receipt),
  });
  const signals = random.maybe(
    { observedReplyDelivery: true },
    { fallbackDelivered: true },
    { deliverySummaryDelivered: true },
  );
  return [
    helpers.hasFinalInboundReplyDispatch(result, signals),
    helpers.hasVisibleInboundReplyDispatch(result, signals),
    helpers.resolveInboundReplyDispatchCounts(result),
  ];
}

function functionPaths(value: object, path = ""): string[] {
  return Object.entries(value).flatMap(([key, it]) =>
    typeof it === "function" ? [path + key] : functionPaths(it, `${path}${key}.`),
  );
}

const plugins: kit.ChannelPluginTraits[] = [
  { id: "irc", capabilities: {} },
  { id: "slack", capabilities: { nativeCommands: true }, messaging: { defaultMarkdownTableMode: "bullets" } },
];

async function registerPlugins(release: Release): Promise<void> {
  const emptyRegistry = await internal<() => object>(release, "r", "createEmptyPluginRegistry");
  const activate = await internal<(registry: object) => void>(release, "runtime-", "setActivePluginRegistry");
  const channels = plugins.map((it) => ({ pluginId: it.id, source: "test", plugin: { ...it, meta: { id: it.id } } }));
  activate({ ...emptyRegistry(), channels });
}

async function loadRelease(release: Release) {
  const channel = await channelOf<kit.OpenClawChannel>(release);
  const helpers = await load<typeof kit>(release, "plugin-sdk/inbound-reply-dispatch.js");
  await registerPlugins(release);
  return { channel, helpers };
}

export async function compareMembers(release: Release): Promise<void> {
  const theirs = isReplay ? undefined : await loadRelease(release);
  const ours = kit.asOpenClawRuntime(createPluginRuntime({ store: ":memory:" }), { plugins }).channel;
  const [recording, isOlder] = [new Recording(`members-${release}`), release === "2026.5.12"];
  const same = (name: string, count: number, play: Play): void =>
    recording.compare(`${name} as in ${release}`, count, theirs?.channel, ours, (channel, random) =>
      play(channel, random, isOlder),
    );

  // Opening the store may take a loaded machine longer than `readSessionUpdatedAt` waits.
  await ours.session.readSession({ sessionKey: "none" });
  for (const [name, play] of Object.entries(members)) same(name, 1000, play);
  same("session.readSessionUpdatedAt", 3, sessionCalls);
  same("pairing", 20, pairingCalls);
  recording.compare(`the readers of results as in ${release}`, 1000, theirs?.helpers, kit, (subject, random) =>
    readResults(subject, random, isOlder),
  );
  if (!theirs) return;
  test(`every member of ${release} is there, if only to throw`, () => {
    const offered = new Set(functionPaths(ours));
    assert.deepEqual(
      functionPaths(theirs.channel).filter((it) => !offered.has(it)),
      [],
    );
  });
}
