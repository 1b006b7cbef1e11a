import { encoder } from "./bridge/encode.js";
import { callNative, native } from "./bridge/native.js";
import { encodeConfig } from "./config.js";
import type { GatewayConfig, ResolveAgentRouteParams, ResolvedAgentRoute } from "./generated/types.js";

const encodeParams = encoder("ResolveAgentRouteParams");

export function resolveAgentRoute(cfg: GatewayConfig | undefined, params: ResolveAgentRouteParams): ResolvedAgentRoute {
  const [config, json] = [encodeConfig(cfg, "cfg"), encodeParams(params)];
  return JSON.parse(callNative(() => native.resolveAgentRoute(config, json)));
}
