// Builds and finalizes contexts, keeping the plugin's own values in them.
import { type Encoder, encoder, isRecord, quote, skip, type Writer } from "./bridge/encode.js";
import { callNative, constants, type Kernel, native } from "./bridge/native.js";
import { BuiltFrom } from "./built-from.js";
import { invalid } from "./error.js";
import { encodeBuildContextParams } from "./facts.js";
import type { ContextChanges } from "./generated/protocol.js";
import { shapes } from "./generated/shapes.js";
import type {
  BuildContextParams,
  ConversationKind,
  FinalizedMsgContext,
  HistoryEntry,
  TurnFacts,
} from "./generated/types.js";

/** A context whose texts are sanitised and complete, as the agent gets it. */
export interface AgentContext extends FinalizedMsgContext {
  /** The text in the channel's envelope. */
  Body: string;
  /** The text to prompt the agent with. */
  BodyForAgent: string;
  /** The text in which to look for commands. */
  BodyForCommands: string;
}

/** What `buildContext` returns: a plain object that the plugin may go on editing. */
export interface BuiltChannelTurnContext extends AgentContext {
  /** The conversation's shape. */
  ChatType: ConversationKind;
  /** The text in which to look for commands. */
  CommandBody: string;
  /** The text as the sender wrote it. */
  RawBody: string;
  /** The address of the message's source. */
  From: string;
  /** The address of the conversation. */
  To: string;
  /** The session that takes the message. */
  SessionKey: string;
}

/** Only the bodies, since finalizing changes nothing else in an entry. */
const historyBodies: Writer = (entries) => {
  if (!Array.isArray(entries)) return undefined;
  const bodies = entries.map((it) => (typeof it?.body === "string" ? quote(it.body) : '""'));
  return `[${Array.from(bodies, (body) => `{"sender":"","body":${body ?? '""'}}`)}]`;
};

const encodeContext = encoder("FinalizedMsgContext", {
  lenient: true,
  misfitsAsNull: true,
  fields: {
    "FinalizedMsgContext.InboundHistory": historyBodies,
    "FinalizedMsgContext.UntrustedStructuredContext": skip,
    "FinalizedMsgContext.MediaTranscribedIndexes": skip,
  },
});

/** The type also requires `CommandAuthorized`. */
function compileContextEncoder(keys: readonly string[]): Encoder {
  const others = Object.keys(shapes.FinalizedMsgContext.fields).filter((key) => !keys.includes(key));
  const fields = Object.fromEntries(others.map((key) => [`FinalizedMsgContext.${key}`, skip]));
  fields["FinalizedMsgContext.CommandAuthorized"] = () => "false";
  return encoder("FinalizedMsgContext", { lenient: true, fields });
}

/** Encodes only some keys of a context. It asks for them on first use. */
export function contextEncoder(keys: () => readonly string[]): Encoder {
  let encode: Encoder | undefined;
  return (ctx, root) => {
    encode ??= compileContextEncoder(keys());
    return encode(ctx, root);
  };
}

/** Encodes as much of a context as recording reads. */
export const encodeContextAddresses = contextEncoder(() => constants().recordedKeys);

/** Sanitises and completes a context in place. Keys that need no change are not touched. */
export function finalizeInboundContext<T extends object>(context: T): T & AgentContext {
  if (!isRecord(context)) throw invalid("ctx", "expected object");
  const ctx: Record<string, unknown> = context;
  const json = encodeContext(ctx, "ctx");
  const { set, remove }: ContextChanges = JSON.parse(callNative(() => native.finalizeContext(json)));
  for (const key of remove) delete ctx[key];
  const cleaned = set.InboundHistory as HistoryEntry[] | undefined;
  if (cleaned) {
    // Copies, since the entries may also be in the plugin's history map.
    const entries = ctx.InboundHistory as HistoryEntry[];
    set.InboundHistory = entries.map((entry, index) => ({ ...entry, body: cleaned[index]?.body }));
  }
  return Object.assign(ctx, set) as T & AgentContext;
}

/** Gives a context from the kernel the plugin's own values, which never crossed over. */
export function adoptContext(
  flat: FinalizedMsgContext,
  facts: Pick<TurnFacts, "extra">,
  untrusted: unknown,
): FinalizedMsgContext {
  if (Array.isArray(untrusted)) flat.UntrustedStructuredContext = untrusted;
  if (facts.extra == null) return flat;
  if (!isRecord(facts.extra)) throw invalid("extra", "expected object");
  const ctx: FinalizedMsgContext = { ...flat, ...facts.extra };
  for (const key of Object.keys(facts.extra)) {
    const value = ctx[key];
    if (value == null) delete ctx[key];
    // A UTF-16 unit is at most three bytes, so a shorter text need not cross to be measured.
    if (typeof value === "string" && value.length * 3 > constants().maxTextBytes) {
      callNative(() => native.checkText(`extra.${key}`, value));
    }
  }
  return ctx;
}

export function buildContext(kernel: Kernel, facts: BuildContextParams): BuiltChannelTurnContext {
  const json = encodeBuildContextParams(facts);
  const hasExtra = facts?.extra != null;
  const [flat, serial] = JSON.parse(callNative(() => kernel.buildContext(json, !hasExtra)));
  const ctx = adoptContext(flat, facts, facts.supplemental?.untrustedContext);
  if (hasExtra) finalizeInboundContext(ctx);
  BuiltFrom.remember(ctx, json, serial);
  return ctx as BuiltChannelTurnContext;
}
