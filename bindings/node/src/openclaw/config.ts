// Reads OpenClaw's configuration, of which the kernel knows only routing and the response prefix.
import { isRecord } from "../bridge/encode.js";
import { invalid } from "../error.js";
import type { GatewayConfig } from "../generated/types.js";
import { resolveAgentRoute } from "../routing.js";
import { responsePrefix } from "./native.js";
import type { ChannelPluginTraits, OpenClawChannel } from "./runtime-types.js";

/** What lies at a path of keys, if anything does. */
export function valueAt(root: unknown, ...path: string[]): unknown {
  return path.reduce((value, key) => (isRecord(value) ? value[key] : undefined), root);
}

/** The value trimmed, unless it is blank or no string. */
export function nonBlank(value: unknown): string | undefined {
  return (typeof value === "string" && value.trim()) || undefined;
}

export function positive(value: unknown): number | undefined {
  return typeof value === "number" && value > 0 ? value : undefined;
}

export function canonicalAgentId(id: unknown): string {
  return resolveAgentRoute({ agents: { list: [{ id: nonBlank(id) ?? "" }] } }, { channel: "" }).agentId;
}

export function canonicalAccountId(id: unknown): string {
  return resolveAgentRoute({}, { channel: "", accountId: nonBlank(id) }).accountId;
}

/** The configuration with 2026.9's map of agents as the list that the kernel reads. */
export function withAgentList(cfg: GatewayConfig | undefined): GatewayConfig | undefined {
  const entries = valueAt(cfg, "agents", "entries");
  if (!isRecord(entries)) return cfg;
  const list = Object.entries(entries).map(([id, agent]) => ({ ...(agent as object), id }));
  return { ...cfg, agents: { ...cfg?.agents, list } };
}

export function agentConfig(cfg: GatewayConfig | undefined, agentId: unknown): unknown {
  const [list, id] = [withAgentList(cfg)?.agents?.list, canonicalAgentId(agentId)];
  return Array.isArray(list) ? list.find((agent) => canonicalAgentId(agent?.id) === id) : undefined;
}

/** The sections that may hold a channel's setting: the account's, then the channel's. */
export function channelSections(cfg: unknown, channel: string, accountId: unknown): unknown[] {
  const section = valueAt(cfg, "channels", channel) ?? valueAt(cfg, channel);
  const [accounts, id] = [valueAt(section, "accounts"), canonicalAccountId(accountId)];
  if (!isRecord(accounts)) return [section];
  const key = Object.hasOwn(accounts, id) ? id : Object.keys(accounts).find((it) => it.trim().toLowerCase() === id);
  return [key && accounts[key], section];
}

export type FindPlugin = (channel: unknown) => ChannelPluginTraits | undefined;

export function pluginFinder(plugins: readonly ChannelPluginTraits[]): FindPlugin {
  if (!Array.isArray(plugins) || !plugins.every((it) => nonBlank(it?.id))) {
    throw invalid("plugins", "expected an array of plugins, each with an `id`");
  }
  return (channel) => plugins.find((it) => it.id.toLowerCase() === nonBlank(channel)?.toLowerCase());
}

export const resolveEffectiveMessagesConfig: OpenClawChannel["reply"]["resolveEffectiveMessagesConfig"] = (
  cfg,
  agentId,
  options,
) => {
  const name = nonBlank(valueAt(agentConfig(cfg, agentId), "identity", "name"));
  const configured = valueAt(cfg, "messages", "messagePrefix") as string | undefined;
  const fallback = name ? `[${name}]` : (options?.fallbackMessagePrefix ?? "[openclaw]");
  return {
    messagePrefix: configured ?? (options?.hasAllowFrom === true ? "" : fallback),
    responsePrefix: responsePrefix(withAgentList(cfg), agentId ?? "", options?.channel ?? "", options?.accountId),
  };
};

export const resolveHumanDelayConfig: OpenClawChannel["reply"]["resolveHumanDelayConfig"] = (cfg, agentId) => {
  const own = valueAt(agentConfig(cfg, agentId), "humanDelay");
  const shared = valueAt(cfg, "agents", "defaults", "humanDelay");
  if (!own && !shared) return undefined;
  return Object.fromEntries(["mode", "minMs", "maxMs"].map((key) => [key, valueAt(own, key) ?? valueAt(shared, key)]));
};
