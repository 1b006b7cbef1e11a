// Says so when a plugin or its configuration needs something that turnkit lacks.
import { invalid, type TurnkitError } from "../error.js";

/** The members of either generation's `runtime.channel` that turnkit lacks. */
const LACKING = {
  text: ["chunkByNewline", "chunkMarkdownTextWithMode", "chunkText", "chunkTextWithMode", "resolveChunkMode"],
  reply: [
    "createReplyDispatcherWithTyping",
    "dispatchReplyFromConfig",
    "formatInboundEnvelope",
    "settleReplyDispatcher",
    "withReplyDispatcher",
  ],
  session: ["recordSessionMetaFromInbound", "resolveEntryResetFreshness", "updateLastRoute"],
  mentions: ["implicitMentionKindWhen", "matchesMentionWithExplicit", "resolveInboundMentionDecision"],
  commands: ["isControlCommandMessage", "resolveCommandAuthorizedFromAuthorizers"],
  debounce: ["createInboundDebouncer", "resolveInboundDebounceMs"],
  groups: ["resolveGroupPolicy", "resolveRequireMention"],
  media: ["fetchRemoteMedia", "readRemoteMediaBuffer", "saveMediaBuffer", "saveRemoteMedia", "saveResponseMedia"],
  outbound: ["loadAdapter"],
  reactions: [
    "createAckReactionHandle",
    "removeAckReactionAfterReply",
    "removeAckReactionHandleAfterReply",
    "shouldAckReaction",
  ],
  runtimeContexts: ["get", "register", "watch"],
  threadBindings: [
    "setIdleTimeoutBySessionKey",
    "setIdleTimeoutBySessionKeyAsync",
    "setMaxAgeBySessionKey",
    "setMaxAgeBySessionKeyAsync",
  ],
};
const INGRESS = ["createResolver", "resolve", "resolveStable"];

export function unsupported(path: string, remedy = ""): TurnkitError {
  return invalid(path, `turnkit does not have this part of OpenClaw${remedy && `; ${remedy}`}`);
}

const standIns = new WeakSet<object>();

/** Whether a plugin is handing back one of the functions that only throw. */
export function isStandIn(value: unknown): boolean {
  return typeof value === "function" && standIns.has(value);
}

function throwing(group: string, names: readonly string[]): object {
  const member = (name: string): object => {
    const standIn = (): never => {
      throw unsupported(`runtime.channel.${group}.${name}`);
    };
    standIns.add(standIn);
    return standIn;
  };
  return Object.fromEntries(names.map((name) => [name, member(name)]));
}

/** `channel`, with a function that throws in the place of each member that it lacks. */
export function withLackingMembers<T extends { turn: object; inbound: object }>(channel: T): T {
  const whole: Record<string, object> = { ...channel };
  for (const [group, names] of Object.entries(LACKING)) whole[group] = { ...throwing(group, names), ...whole[group] };
  for (const group of ["turn", "inbound"]) {
    whole[group] = { ...whole[group], ingress: throwing(`${group}.ingress`, INGRESS) };
  }
  return whole as T;
}

const warned = new Set<string>();

export function warnOnce(message: string): void {
  if (warned.has(message)) return;
  warned.add(message);
  process.emitWarning(message, { type: "TurnkitWarning", code: "openclaw-unsupported" });
}
