// OpenClaw's routing functions. The kernel makes every key.
import type { GatewayConfig, ResolvedAgentRoute } from "../generated/types.js";
import { resolveAgentRoute } from "../routing.js";
import { nonBlank, valueAt, withAgentList } from "./config.js";
import type { OpenClawChannel } from "./runtime-types.js";
import { unsupported } from "./unsupported.js";

type Routing = OpenClawChannel["routing"];

export const buildAgentSessionKey: Routing["buildAgentSessionKey"] = (params) => {
  const { agentId, channel, accountId, peer, dmScope, groupScope, identityLinks, mainKey } = params;
  const cfg = { agents: { list: [{ id: agentId ?? "" }] }, session: { dmScope, identityLinks } };
  const route = resolveAgentRoute(cfg, { channel: channel ?? "", accountId, peer });
  const isMain = route.sessionKey === route.mainSessionKey || (groupScope === "main" && peer?.kind !== "direct");
  return isMain ? `agent:${route.agentId}:${nonBlank(mainKey)?.toLowerCase() ?? "main"}` : route.sessionKey;
};

/** The kernel's route, under the settings that 2026.9 added. */
export function resolveRoute(
  given: GatewayConfig | undefined,
  params: Parameters<Routing["resolveAgentRoute"]>[0],
): ResolvedAgentRoute {
  let cfg = withAgentList(given);
  if (cfg?.bindings?.some((it) => valueAt(it, "session", "groupScope") != null)) {
    throw unsupported("cfg.bindings[].session.groupScope", "set cfg.session.groupScope");
  }
  if (params?.dmScope) cfg = { ...cfg, session: { ...cfg?.session, dmScope: params.dmScope } };
  let route = resolveAgentRoute(cfg, params);
  if (params.defaultAgentId && route.matchedBy === "default") {
    route = resolveAgentRoute({ ...cfg, agents: { list: [{ id: params.defaultAgentId }] } }, params);
  }
  const isGroup = params.peer != null && params.peer.kind !== "direct";
  if (!isGroup || (params.groupScope ?? valueAt(cfg, "session", "groupScope")) !== "main") return route;
  return { ...route, sessionKey: route.mainSessionKey, lastRoutePolicy: "main" };
}
