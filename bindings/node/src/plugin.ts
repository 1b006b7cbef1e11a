// Starts and stops a plugin.
import { encoder } from "./bridge/encode.js";
import { callNative, type Kernel } from "./bridge/native.js";
import { invalid, requireFunction } from "./error.js";
import type { Plugin, PluginRuntime, RunningPlugin } from "./runtime-types.js";

const encodeManifest = encoder("PluginManifest");

export async function startPlugin(kernel: Kernel, { channel }: PluginRuntime, plugin: Plugin): Promise<RunningPlugin> {
  if (plugin == null) throw invalid("plugin", "is missing");
  // First, since a plugin for a newer contract may have another shape.
  const manifest = encodeManifest(plugin);
  callNative(() => kernel.checkPlugin(manifest));
  requireFunction("start", plugin.start);
  if (plugin.stop != null) requireFunction("stop", plugin.stop);
  await plugin.start({ channel });
  let stopped: Promise<void> | undefined;
  const stop = async (): Promise<void> => void (await plugin.stop?.());
  return { stop: () => (stopped ??= stop()) };
}
