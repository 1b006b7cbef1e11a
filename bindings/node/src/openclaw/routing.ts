// OpenClaw's routing functions. The kernel matches the bindings and makes the keys.
import { invalid } from "../error.js";
import type { DmScope, GatewayConfig } from "../generated/types.js";
import { resolveAgentRoute } from "../routing.js";
import { canonicalAgentId, nonBlank, valueAt, withAgentList } from "./config.js";
import type { GroupScope, OpenClawChannel, OpenClawRoute } from "./runtime-types.js";

type Routing = OpenClawChannel["routing"];
type RouteParams = Parameters<Routing["resolveAgentRoute"]>[0];

export const buildAgentSessionKey: Routing["buildAgentSessionKey"] = (params) => {
  if (params == null) throw invalid("argument", "is missing");
  const { agentId, channel, accountId, peer, dmScope, groupScope, identityLinks, mainKey } = params;
  const cfg = { agents: { list: [{ id: agentId ?? "" }] }, session: { dmScope, identityLinks } };
  const { sessionKey, mainSessionKey } = resolveAgentRoute(cfg, { channel: channel ?? "", accountId, peer });
  const isGroup = peer?.kind === "group" || peer?.kind === "channel";
  if (sessionKey !== mainSessionKey && !(isGroup && groupScope === "main")) return sessionKey;
  return mainSessionKey.replace(/main$/, (usual) => nonBlank(mainKey)?.toLowerCase() ?? usual);
};

/** The `session` of the binding that matches. The kernel tells which it is when each has an agent of its own. */
function sessionOfBinding(cfg: GatewayConfig | undefined, params: RouteParams): unknown {
  if (!cfg?.bindings?.some((it) => it?.session)) return undefined;
  const bindings = cfg.bindings.map((it, index) => it && { ...it, agentId: String(index) });
  return cfg.bindings[Number(resolveAgentRoute({ bindings }, params).agentId)]?.session;
}

/** The kernel's route, under the settings that 2026.9 added. */
export function resolveRoute(given: GatewayConfig | undefined, params: RouteParams): OpenClawRoute {
  const cfg = withAgentList(given);
  const route = resolveAgentRoute(cfg, params);
  const defaultAgentId = route.matchedBy === "default" ? nonBlank(params.defaultAgentId) : undefined;
  const agentId = defaultAgentId ? canonicalAgentId(defaultAgentId) : route.agentId;

  const sources = [sessionOfBinding(cfg, params), params, cfg?.session];
  const setting = (key: string): unknown => sources.map((it) => valueAt(it, key)).find((it) => it != null);
  const dmScope = (setting("dmScope") ?? "main") as DmScope;
  const groupScope = (setting("groupScope") ?? "per-group") as GroupScope;
  const main = { agentId, channel: params.channel, mainKey: nonBlank(valueAt(cfg, "session", "mainKey")) };
  const identityLinks = cfg?.session?.identityLinks;
  const mainSessionKey = buildAgentSessionKey(main);
  const sessionKey = buildAgentSessionKey({ ...params, ...main, dmScope, groupScope, identityLinks });
  const lastRoutePolicy = sessionKey === mainSessionKey ? "main" : "session";
  // Not enumerable, so that a route still equals 2026.5's.
  const scopes = { dmScope: { value: dmScope, writable: true }, groupScope: { value: groupScope, writable: true } };
  const whole = { ...route, agentId, sessionKey, mainSessionKey, lastRoutePolicy };
  return Object.defineProperties(whole, scopes) as OpenClawRoute;
}
