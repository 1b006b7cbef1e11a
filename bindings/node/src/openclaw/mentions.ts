// The patterns by which a message names the bot.
import { isRecord } from "../bridge/encode.js";
import { agentConfig, nonBlank, valueAt } from "./config.js";
import type { OpenClawChannel } from "./runtime-types.js";
import { warnOnce } from "./unsupported.js";

type Mentions = OpenClawChannel["mentions"];

/** Zero-width and direction marks. */
const INVISIBLE = /[\u200b-\u200f\u202a-\u202e\u2060-\u206f]/g;

const literal = (text: string): string => text.replace(INVISIBLE, "").replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");

function fromIdentity(identity: unknown): RegExp[] {
  const [name, emoji] = ["name", "emoji"].map((key) => nonBlank(literal(nonBlank(valueAt(identity, key)) ?? "")));
  const found = emoji ? [new RegExp(emoji, "i")] : [];
  if (!name) return found;
  const spaced = name.replace(/\s+/g, "\\s+");
  // `\b` knows only ASCII, so it would never find a name such as "Zoë".
  if (/^\w(.*\w)?$/s.test(name)) return [new RegExp(`\\b@?${spaced}\\b`, "i"), ...found];
  return [new RegExp(`(?<![\\p{L}\\p{N}_])${spaced}(?![\\p{L}\\p{N}_])`, "iu"), ...found];
}

/** Whether a repeated group holds a repetition, as `(a+)+` does. A stranger's text could make it run for hours. */
function nestsRepetition(pattern: string): boolean {
  const open = [false];
  let closedRepeats = false;
  for (const [token] of pattern.matchAll(/\\.|\[(?:\\.|[^\\\]])*\]|\{\d+,\d*\}|./gs)) {
    const repeats = /^([*+]|\{.+\})$/.test(token);
    if (repeats && closedRepeats) return true;
    closedRepeats = token === ")" && open.pop() === true;
    if (token === "(") open.push(false);
    else if (repeats || closedRepeats) open[open.length - 1] = true;
  }
  return false;
}

function compile(given: unknown): RegExp[] {
  // In JSON, "\b" is a backspace.
  const pattern = nonBlank(given)?.replaceAll("\b", "\\b");
  if (!pattern) return [];
  let problem = "repeats a repetition, which can take very long";
  try {
    const regex = new RegExp(pattern, "i");
    if (!nestsRepetition(pattern)) return [regex];
  } catch {
    problem = "is no regular expression";
  }
  warnOnce(`the mention pattern ${JSON.stringify(pattern)} is left out: it ${problem}`);
  return [];
}

function areAllowedIn(conversationId: string | undefined, policy: unknown): boolean {
  const lists = (key: string): boolean => {
    const ids = valueAt(policy, key);
    return conversationId !== undefined && Array.isArray(ids) && ids.some((id) => nonBlank(id) === conversationId);
  };
  return !lists("denyIn") && (valueAt(policy, "mode") !== "deny" || lists("allowIn"));
}

export const buildMentionRegexes: Mentions["buildMentionRegexes"] = (cfg, agentId, options) => {
  const policy = options?.providerPolicy ?? valueAt(cfg, "channels", options?.provider ?? "", "mentionPatterns");
  if (!areAllowedIn(nonBlank(options?.conversationId), policy)) return [];
  const agent = agentId ? agentConfig(cfg, agentId) : undefined;
  const sections = [valueAt(agent, "groupChat"), valueAt(cfg, "messages", "groupChat")];
  const section = sections.find((it) => isRecord(it) && "mentionPatterns" in it);
  if (!section) return fromIdentity(valueAt(agent, "identity"));
  return [valueAt(section, "mentionPatterns")].flat().flatMap(compile);
};

export const matchesMentionPatterns: Mentions["matchesMentionPatterns"] = (text, patterns) => {
  const visible = (text ?? "").replace(INVISIBLE, "").trim().toLowerCase();
  return visible !== "" && patterns.some((pattern) => visible.search(pattern) >= 0);
};
