// Tells which texts OpenClaw's users mean as commands. turnkit runs none: they reach the agent.
import { type FindPlugin, nonBlank, valueAt } from "./config.js";
import type { OpenClawChannel } from "./runtime-types.js";

type Detector = OpenClawChannel["text"]["hasControlCommand"];

const words = (list: string, separator = /\s+/): Set<string> => new Set(list.split(separator));

// Each set joins those of both generations: a command that is missed would skip the plugin's check of its sender.
const WITH_ARGUMENTS = words(
  `acp activation allowlist approve bash btw compact config context crestodian dashboard debug diagnostics elev
   elevated exec export export-session export-trajectory fast focus goal kill learn login loop mcp model models name
   new openclaw plugin plugins queue reason reasoning reset send session side skill status steer subagents t tell
   think thinking tools trace trajectory tts usage v verbose`,
);
const WITHOUT_ARGUMENTS = words("agents commands help id restart stop tasks unfocus update whoami");
const STOP_WORDS = words(
  `abort, anhalten, arrete, arrête, aufhören, deten, detente, detén, do not do that, esc, exit, halt, hoer auf,
   interrupt, openclaw stop, pare, please stop, stop, stop action, stop agent, stop current action, stop current run,
   stop do not do anything, stop doing anything, stop don't do anything, stop dont do anything, stop openclaw,
   stop please, stop run, stop the agent, stopp, wait, останови, остановись, остановить, прекрати, стоп, توقف, रुको,
   やめて, 停下来, 停止, 暂停, 止めて`,
  /,\s+/,
);
const CLOSING_MARKS = new Set(`.,:;!?…'")]}’”，。；：！？`);

/** The commands that are off unless `cfg.commands` has this switch on. */
const SWITCHES = new Map(
  Object.entries({ bash: "bash", config: "config", debug: "debug", mcp: "mcp", plugin: "plugins", plugins: "plugins" }),
);

/** The header that a gateway may have put before the text, such as `[Wed 2024-05-29 16:26 UTC]`. */
const TIME_HEADER = /^\[[a-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]]*\] */;

function lowerCased(text: unknown): string {
  return (nonBlank(text) ?? "").toLowerCase().replace(TIME_HEADER, "");
}

export const hasControlCommand: Detector = (text, cfg, options) => {
  const [line = ""] = lowerCased(text).split("\n", 1);
  const [, name = "", bot, rest] = line.trim().match(/^\/([^\s:@]+)(?:@([^\s:]+))?(?:\s*:)?(.*)$/s) ?? [];
  if (bot !== undefined && bot !== nonBlank(options?.botUsername)?.toLowerCase()) return false;
  const needed = SWITCHES.get(name);
  if (cfg && needed && valueAt(cfg, "commands", needed) !== true) return false;
  return WITH_ARGUMENTS.has(name) || (WITHOUT_ARGUMENTS.has(name) && !rest);
};

function asksToStop(text: unknown): boolean {
  const phrase = lowerCased(text).replace(/[’`]/g, "'").replace(/\s+/g, " ");
  let end = phrase.length;
  while (CLOSING_MARKS.has(phrase.charAt(end - 1))) end--;
  return STOP_WORDS.has(phrase.slice(0, end).trim());
}

export const shouldComputeCommandAuthorized: Detector = (text, cfg, options) =>
  /(^|\s)[!/][a-z]/i.test(text ?? "") || hasControlCommand(text, cfg, options) || asksToStop(text);

export function textCommandsCheck(findPlugin: FindPlugin): OpenClawChannel["commands"]["shouldHandleTextCommands"] {
  return ({ cfg, surface, commandSource }) => {
    const hasNativeCommands = findPlugin(surface)?.capabilities?.nativeCommands === true;
    return commandSource === "native" || !hasNativeCommands || valueAt(cfg, "commands", "text") !== false;
  };
}
