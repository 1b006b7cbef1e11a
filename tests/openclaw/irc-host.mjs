// Hosts one of OpenClaw's IRC plugins, unmodified, with all of `runtime.channel` from turnkit.
//
// usage: node irc-host.mjs RELEASE PORT FOLDER
import { join } from "node:path";
import { asOpenClawRuntime } from "turnkit/openclaw";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";
import { internal, load } from "./releases.ts";

const [release, port, folder] = process.argv.slice(2);
const isOlder = release === "2026.5.12";
const { ircPlugin, setIrcRuntime } = await (isOlder
  ? load(release, "extensions/irc/api.js")
  : import("./node_modules/@openclaw/irc/dist/api.js"));

/** 2026.9's plugin queues its lines in `runtime.state`, which is no part of `runtime.channel`. */
async function openClawState() {
  const create = await internal(release, "ingress-queue-", "createChannelIngressQueue");
  return { openChannelIngressQueue: (options) => create({ ...options, channelId: "irc" }) };
}

const irc = {
  host: "127.0.0.1",
  port: Number(port),
  tls: false,
  nick: "bot",
  channels: ["#room"],
  groupPolicy: "open",
};
const cfg = {
  channels: { irc: { ...irc, groups: { "#room": { requireMention: true } } } },
  messages: { responsePrefix: "[kit]" },
  session: { dmScope: "per-channel-peer", store: join(folder, "{agentId}.json") },
};
const runtime = createPluginRuntime({ store: join(folder, "store.db"), agent: (ctx) => `You said: ${ctx.RawBody}` });
const log = { debug() {}, info: console.log, warn: console.log, error: console.log };

setIrcRuntime({
  ...asOpenClawRuntime(runtime, { plugins: [ircPlugin] }),
  config: { current: () => cfg },
  logging: { getChildLogger: () => log, shouldLogVerbose: () => false },
  state: isOlder ? undefined : await openClawState(),
});
await ircPlugin.gateway.startAccount({
  cfg,
  log,
  accountId: "default",
  account: ircPlugin.config.resolveAccount(cfg, "default"),
  runtime: { log: console.log, error: console.log },
  abortSignal: new AbortController().signal,
  getStatus: () => ({}),
  setStatus() {},
});
