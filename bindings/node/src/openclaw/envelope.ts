// OpenClaw's envelope: the kernel's header, with the time in a configured zone.
import { native } from "../bridge/native.js";
import { nonBlank, valueAt } from "./config.js";
import type { EnvelopeFormatOptions, OpenClawChannel } from "./runtime-types.js";

type Reply = OpenClawChannel["reply"];

/** How the kernel's header ends if it has a time. */
const KERNEL_TIME = / \w{3} [+-]?\d+-\d\d-\d\d \d\d:\d\d UTC$/;

/** Making a format takes far longer than using it. `undefined` stands for a zone that does not exist. */
const formats = new Map<string | undefined, Intl.DateTimeFormat | undefined>();

function formatOf(timeZone: string | undefined): Intl.DateTimeFormat | undefined {
  if (!formats.has(timeZone)) {
    const day = { weekday: "short", year: "numeric", month: "2-digit", day: "2-digit" } as const;
    const time = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" } as const;
    try {
      formats.set(timeZone, new Intl.DateTimeFormat("en-US", { ...day, ...time, timeZone }));
    } catch {
      formats.set(timeZone, undefined);
    }
  }
  return formats.get(timeZone);
}

/** The format of the configured zone, or none for UTC. */
function zoneFormat(options: EnvelopeFormatOptions | undefined): Intl.DateTimeFormat | undefined {
  const zone = nonBlank(options?.timezone)?.toLowerCase() ?? "local";
  if (zone === "user") return formatOf(nonBlank(options?.userTimezone)) ?? formatOf(undefined);
  if (zone === "local" || zone === "host") return formatOf(undefined);
  return zone === "utc" || zone === "gmt" ? undefined : formatOf(zone);
}

function formatTime(date: Date, options: EnvelopeFormatOptions | undefined): string {
  const parts = zoneFormat(options)?.formatToParts(date);
  if (!parts) return `${date.toUTCString().slice(0, 3)} ${date.toISOString().replace(/:[^:]+$/, "Z")}`;
  const it = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  return `${it.weekday} ${it.year}-${it.month}-${it.day} ${it.hour}:${it.minute} ${it.timeZoneName}`;
}

export const formatAgentEnvelope: Reply["formatAgentEnvelope"] = (params) => {
  const { channel, from, host, ip, envelope } = params;
  const header = (first: string, second: unknown, sent = 0, previous = 0): string =>
    native.envelopeHeader(first, nonBlank(second) ?? "", sent, previous).slice(1, -1);
  const sent = new Date(params.timestamp || Number.NaN);
  const isDated = !Number.isNaN(sent.getTime());
  const previous = envelope?.includeElapsed === false ? 0 : Number(params.previousTimestamp);
  const start = header(nonBlank(channel) ?? "", from, sent.getTime(), previous);
  const parts = [isDated ? start.replace(KERNEL_TIME, "") : start];
  for (const name of [nonBlank(host), nonBlank(ip)]) if (name) parts.push(header(name, ""));
  if (isDated && envelope?.includeTimestamp !== false) parts.push(formatTime(sent, envelope));
  return `[${parts.join(" ")}] ${params.body}`;
};

export const resolveEnvelopeFormatOptions: Reply["resolveEnvelopeFormatOptions"] = (cfg) => {
  const setting = (key: string): string | undefined => valueAt(cfg, "agents", "defaults", key) as string | undefined;
  return {
    timezone: setting("envelopeTimezone"),
    includeTimestamp: setting("envelopeTimestamp") !== "off",
    includeElapsed: setting("envelopeElapsed") !== "off",
    userTimezone: setting("userTimezone"),
  };
};
