// Keeps a turn's tool calls in the transcript, and makes the model's messages of earlier turns.
import { type ModelMessage, modelMessageSchema } from "ai";
import type { AgentContext, RuntimeAgentOptions, TranscriptEntry } from "turnkit/plugin-sdk/core";
import { earlierPrompt } from "./prompt.js";

/** Half of what `remember` takes. A larger turn is remembered by its text. */
const MAX_DATA_BYTES = 512 * 1024;

/** Providers refuse a call that has no result, and so would refuse every later turn of the session. */
function hasAnsweredCalls(messages: readonly ModelMessage[]): boolean {
  const parts = messages.flatMap(({ content }): readonly { type: string; toolCallId?: string }[] =>
    typeof content === "string" ? [] : content,
  );
  const results = new Set(parts.filter(({ type }) => type === "tool-result").map(({ toolCallId }) => toolCallId));
  const calls = parts.filter(({ type }) => type === "tool-call");
  return calls.length > 0 && calls.every(({ toolCallId }) => results.has(toolCallId));
}

export function rememberTools(options: RuntimeAgentOptions, messages: readonly ModelMessage[]): void {
  const usable = [messages, messages.slice(0, -1)].find(hasAnsweredCalls);
  if (!usable) return;
  const json = JSON.stringify({ modelMessages: usable }, (_, value) =>
    typeof value === "bigint" ? `${value}` : value,
  );
  if (Buffer.byteLength(json) <= MAX_DATA_BYTES) options.remember(JSON.parse(json));
}

/** Another agent may have written `data`, or another release of the SDK. */
function toolMessagesOf({ data }: TranscriptEntry): ModelMessage[] | undefined {
  const parsed = modelMessageSchema.array().safeParse((data as { modelMessages?: unknown } | undefined)?.modelMessages);
  return parsed.success && parsed.data.length > 0 ? parsed.data : undefined;
}

function messagesOf(entry: TranscriptEntry, ctx: AgentContext, withTools: boolean): ModelMessage[] {
  const said = entry.role === "user" ? earlierPrompt(entry, ctx) : entry.text;
  const plain: ModelMessage[] = said.trim()
    ? [{ role: entry.role === "user" ? "user" : "assistant", content: said }]
    : [];
  const steps = withTools ? toolMessagesOf(entry) : undefined;
  // Steps that end in a result lack the words that the user then got.
  return steps ? [...steps, ...(steps.at(-1)?.role === "tool" ? plain : [])] : plain;
}

/** The newest whole turns that fit `budget` characters. One that fits only without its tool calls loses those. */
export function recall(entries: readonly TranscriptEntry[], ctx: AgentContext, budget: number): ModelMessage[] {
  const turns: TranscriptEntry[][] = [];
  for (const entry of entries) {
    if (entry.role === "user" || entry.unprompted || turns.length === 0) turns.push([entry]);
    else turns.at(-1)?.push(entry);
  }
  const messages: ModelMessage[] = [];
  let left = budget;
  for (const turn of turns.reverse()) {
    const forms = [true, false].map((withTools) => turn.flatMap((entry) => messagesOf(entry, ctx, withTools)));
    const form = forms.find((it) => JSON.stringify(it).length <= left);
    if (!form) break;
    messages.unshift(...form);
    left -= JSON.stringify(form).length;
  }
  // Some providers insist that the user speaks first.
  return messages[0]?.role === "assistant"
    ? [{ role: "user", content: "(The conversation begins.)" }, ...messages]
    : messages;
}
