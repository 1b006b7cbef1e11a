// Where OpenClaw's host would answer other people than turnkit's kernel does.
import type { FinalizedMsgContext } from "../generated/types.js";
import type { PluginRuntime } from "../runtime-types.js";
import { nonBlank, valueAt } from "./config.js";
import type { CommandTurn } from "./turn-types.js";
import { unsupported, warnOnce } from "./unsupported.js";

type Session = PluginRuntime["channel"]["session"];
type Context = Partial<FinalizedMsgContext>;

const denies = (policy: unknown): boolean => nonBlank(policy)?.toLowerCase() === "deny";

/** Refuses or reports the settings that turnkit does not obey. */
export function checkReplyPolicy(cfg: unknown): void {
  const policy = valueAt(cfg, "session", "sendPolicy");
  const rules = [valueAt(policy, "rules")].flat();
  if (denies(valueAt(policy, "default")) || rules.some((rule) => denies(valueAt(rule, "action")))) {
    throw unsupported("cfg.session.sendPolicy", "refuse those conversations in the agent, and remove the setting");
  }
  if (valueAt(cfg, "broadcast") != null) warnOnce("cfg.broadcast is ignored: turnkit runs one agent for a message");
  for (const key of ["allowFrom", "ownerAllowFrom"]) {
    if (valueAt(cfg, "commands", key) == null) continue;
    warnOnce(`cfg.commands.${key} is ignored: turnkit runs no commands, so an agent that does must check the sender`);
  }
  for (const path of [["visibleReplies"], ["groupChat", "visibleReplies"]]) {
    if (valueAt(cfg, "messages", ...path) !== "message_tool") continue;
    warnOnce(
      `cfg.messages.${path.join(".")} is ignored: turnkit has no message tool, and delivers the agent's replies`,
    );
  }
}

const inMutedSession = new WeakSet<object>();

/** Records a session, and notes whether it was imported with the `sendPolicy` that OpenClaw's `/send off` sets. */
export function recorderOf(session: Session): Session["recordInboundSession"] {
  return async (params) => {
    await session.recordInboundSession(params);
    const sessionKey = nonBlank(params.ctx.SessionKey) ?? params.sessionKey;
    const entry = await session.readSession({ storePath: params.storePath, sessionKey });
    if (denies(valueAt(entry, "sendPolicy"))) inMutedSession.add(params.ctx);
  };
}

function isUnauthorizedGroupCommand(ctx: Context): boolean {
  const command = ctx.CommandTurn as CommandTurn | undefined;
  if (command?.kind !== "text-slash" || command.authorized) return false;
  const isGroup = ctx.ChatType === "group" || ctx.ChatType === "channel";
  return isGroup && (command.commandName !== undefined || nonBlank(command.body)?.startsWith("/") === true);
}

/** Whether OpenClaw would let the agent read this message, and send nothing. */
export function isMuted(ctx: Context, requestedMode: unknown): boolean {
  if (ctx.InboundEventKind === "room_event" || inMutedSession.has(ctx)) return true;
  return requestedMode == null && isUnauthorizedGroupCommand(ctx);
}
