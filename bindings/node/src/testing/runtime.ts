import type { Input } from "../input.js";
import type { RuntimeAgent } from "../reply/types.js";
import { createPluginRuntime } from "../runtime.js";
import type { PluginRuntimeOptions, Runtime } from "../runtime-types.js";

/** A throw-away runtime. Unless `options` say otherwise, its store is in memory and its agent answers `You said: …`. */
export function createTestRuntime(options?: Input<PluginRuntimeOptions<RuntimeAgent>>): Runtime {
  return createPluginRuntime({
    ...options,
    store: options?.store || ":memory:",
    agent: options?.agent ?? ((ctx) => ({ text: `You said: ${ctx.BodyForAgent}` })),
  });
}
