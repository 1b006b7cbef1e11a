import { nonBlank } from "./config.js";
import type { OpenClawChannel } from "./runtime-types.js";

type Activity = OpenClawChannel["activity"];

export function createActivity(): Activity {
  const latest = new Map<string, ReturnType<Activity["get"]>>();
  const keyOf = ({ channel, accountId }: Parameters<Activity["get"]>[0]): string =>
    JSON.stringify([channel, nonBlank(accountId) ?? "default"]);
  const get: Activity["get"] = (params) => ({ inboundAt: null, outboundAt: null, ...latest.get(keyOf(params)) });
  return {
    get,
    record(params) {
      latest.set(keyOf(params), { ...get(params), [`${params.direction}At`]: params.at ?? Date.now() });
    },
  };
}
