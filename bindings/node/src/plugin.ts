// A plugin as a value that a host starts and stops.
import { encoder } from "./bridge/encode.js";
import { callNative, type Kernel } from "./bridge/native.js";
import { invalid, requireFunction } from "./error.js";
import type { PluginManifest } from "./generated/types.js";
import type { PluginRuntime } from "./runtime-types.js";

/**
 * Connects one chat platform. A host starts it with `runtime.start(plugin)`.
 *
 * ```ts
 * const pager: Plugin = {
 *   id: "pager",
 *   contractVersion: 1,
 *   start: (runtime) => client.listen((raw) => runtime.channel.turn.run({ channel: "pager", raw, adapter })),
 *   stop: () => client.close(),
 * };
 * ```
 */
export interface Plugin extends PluginManifest {
  /** Connects, and returns or resolves once messages are being taken. */
  start(runtime: PluginRuntime): unknown;
  /** Takes no more messages, and disconnects. It is awaited, and not called after a `start` that failed. */
  stop?(): unknown;
}

/** A plugin that has started. */
export interface RunningPlugin {
  /** Stops the plugin, once however often it is called. Do this before closing the runtime. */
  stop(): Promise<void>;
}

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
