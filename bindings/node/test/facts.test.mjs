// Each fact field has a row: what a turn shows with the field set, and does not show without it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { openRuntime, runTurn } from "./support.mjs";

/** Where each fact type sits in a turn's setting. */
const PLACES = {
  NormalizedTurnInput: "input",
  ChannelEventClass: "eventClass",
  SenderFacts: "sender",
  ConversationFacts: "conversation",
  RouteFacts: "route",
  PartialReplyPlanFacts: "reply",
  AccessFacts: "access",
  PartialMessageFacts: "message",
  SupplementalContextFacts: "supplemental",
  InboundMediaFacts: "media",
};

const direct = { conversation: { kind: "direct" } };
const routed = { route: { agentId: "main", routeSessionKey: "routed" } };
const unmentioned = { canDetectMention: true, wasMentioned: false, requireMention: true };
const dropped = { access: { mentions: unmentioned } };
const image = { media: { path: "a.png" } };
const bound = (match) => ({ cfg: { bindings: [{ agentId: "ops", match: { channel: "irc", ...match } }] } });
const strict = { contextVisibility: "allowlist" };

/** The field, its value, where the effect shows, what shows there, and the rest of the setting. */
const ROWS = [
  ["input.id", "m2", "ctx.MessageSid", "m2"],
  ["input.timestamp", 1.5, "ctx.Timestamp", 1.5],
  ["input.rawText", "raw", "ctx.RawBody", "raw"],
  ["input.textForAgent", "agent", "ctx.BodyForAgent", "agent"],
  ["input.textForCommands", "/go", "ctx.CommandBody", "/go"],
  ["input.raw", "own", "handedOn.input.raw", "own"],

  ["eventClass.kind", "reaction", "reason", "event:reaction", { eventClass: { canStartAgentTurn: false } }],
  ["eventClass.canStartAgentTurn", false, "reason", "event:message"],
  ["eventClass.requiresImmediateAck", true, "handedOn.eventClass.requiresImmediateAck", true],

  ["sender.id", "u1", "ctx.SenderId", "u1"],
  ["sender.name", "Ada", "ctx.SenderName", "Ada"],
  ["sender.username", "ada", "ctx.SenderUsername", "ada"],
  ["sender.tag", "ada#1", "ctx.SenderTag", "ada#1"],
  ["sender.roles", ["dev"], "ctx.MemberRoleIds", ["dev"]],
  ["sender.roles", ["dev"], "ctx.SessionKey", "agent:ops:irc:group:g", bound({ roles: ["dev"] })],
  ["sender.isBot", true, "reason", "bot"],
  ["sender.isSelf", true, "reason", "self"],
  ["sender.displayLabel", "Ada", "ctx.SenderName", "Ada"],
  ["sender.displayLabel", "Ada", "pending.sender", "Ada", dropped],

  ["conversation.kind", "channel", "ctx.ChatType", "channel"],
  ["conversation.id", "h", "target.to", "h"],
  ["conversation.label", "Club", "session.subject", "Club"],
  ["conversation.spaceId", "s", "ctx.GroupSpace", "s"],
  ["conversation.spaceId", "s", "ctx.SessionKey", "agent:ops:irc:group:g", bound({ teamId: "s" })],
  ["conversation.parentId", "p", "ctx.ThreadParentId", "p"],
  ["conversation.threadId", 7, "target.threadId", 7],
  ["conversation.threadId", 7, "ctx.SessionKey", "agent:main:irc:group:g:thread:7"],
  ["conversation.nativeChannelId", "n", "session.origin.nativeChannelId", "n"],
  ["conversation.routePeer", { kind: "direct", id: "u" }, "ctx.SessionKey", "agent:main:irc:direct:u"],
  ["conversation.caseSensitive", true, "ctx.SessionKey", "agent:main:irc:group:%47", { conversation: { id: "G" } }],

  ["route.agentId", "ops", "text", "[Otto] ok", { ...routed, prefixed: true }],
  ["route.accountId", "work", "session.lastAccountId", "work", routed],
  ["route.routeSessionKey", "other", "ctx.SessionKey", "other", routed],
  ["route.dispatchSessionKey", "other", "ctx.SessionKey", "other", routed],
  ["route.persistedSessionKey", "other", "other.origin.from", "irc:group:g", routed],
  ["route.parentSessionKey", "p", "ctx.ParentSessionKey", "p", routed],
  ["route.modelParentSessionKey", "p", "ctx.ModelParentSessionKey", "p", routed],
  ["route.mainSessionKey", "other", "other.lastTo", "g", { ...routed, ...direct }],
  ["route.createIfMissing", false, "session", undefined, routed],

  ["reply.to", "t", "target.to", "t"],
  ["reply.originatingTo", "o", "session.origin.to", "o"],
  ["reply.nativeChannelId", "r", "ctx.NativeChannelId", "r", { conversation: { nativeChannelId: "n" } }],
  ["reply.replyTarget", "r", "target.to", "r", { reply: { to: "t" } }],
  ["reply.deliveryTarget", "d", "target.to", "d", { reply: { replyTarget: "r" } }],
  ["reply.replyToId", "m0", "target.replyToId", "m0"],
  ["reply.replyToIdFull", "g/m0", "ctx.ReplyToIdFull", "g/m0"],
  ["reply.messageThreadId", "t", "target.threadId", "t", { conversation: { threadId: 7 } }],
  ["reply.threadParentId", "r", "ctx.ThreadParentId", "r", { conversation: { parentId: "p" } }],
  ["reply.sourceReplyDeliveryMode", "thread", "target.mode", "thread"],
  ["reply.sourceReplyDeliveryMode", "none", "text", undefined],

  ["access.dm", { decision: "pairing" }, "reason", "dm-pairing", direct],
  ["access.group", { policy: "open", routeAllowed: true, senderAllowed: false }, "reason", "sender-denied"],
  ["access.commands", { authorized: true }, "ctx.CommandAuthorized", true],
  ["access.event", { authorized: false }, "reason", "event-unauthorized"],
  ["access.mentions", unmentioned, "reason", "mention-required"],

  ["message.body", "[irc] hi", "ctx.Body", "[irc] hi"],
  ["message.rawBody", "raw", "pending.body", "raw", dropped],
  ["message.bodyForAgent", "agent", "ctx.BodyForAgent", "agent"],
  ["message.commandBody", "/go", "ctx.BodyForCommands", "/go"],
  ["message.envelopeFrom", "From", "pending.sender", "From", { ...dropped, sender: { name: "Ada" } }],
  ["message.senderLabel", "Label", "pending.sender", "Label", { ...dropped, message: { envelopeFrom: "From" } }],
  ["message.preview", "safe", "lastLog.preview", "safe"],
  ["message.inboundHistory", [{ sender: "Bo", body: "old" }], "ctx.InboundHistory.0.body", "old"],

  ["supplemental.quote", { body: "q", senderAllowed: true }, "ctx.ReplyToBody", "q", strict],
  ["supplemental.forwarded", { from: "Bo", senderAllowed: true }, "ctx.ForwardedFrom", "Bo", strict],
  ["supplemental.thread", { label: "T", senderAllowed: true }, "ctx.ThreadLabel", "T", strict],
  ["supplemental.quote", { body: "q" }, "ctx.ReplyToBody", undefined, hiding("quote", { body: "q" })],
  ["supplemental.forwarded", { from: "Bo" }, "ctx.ForwardedFrom", undefined, hiding("forwarded", { from: "Bo" })],
  ["supplemental.thread", { label: "T" }, "ctx.ThreadLabel", undefined, hiding("thread", { label: "T" })],
  ["supplemental.untrustedContext", [{ label: "l", payload: 1 }], "ctx.UntrustedStructuredContext.0.payload", 1],
  ["supplemental.groupSystemPrompt", "Be brief", "ctx.GroupSystemPrompt", "Be brief"],

  ["media.path", "b.png", "ctx.MediaPaths", ["b.png"], image],
  ["media.url", "https://example.com/a", "ctx.MediaUrl", "https://example.com/a", image],
  ["media.contentType", "image/png", "ctx.MediaType", "image/png", image],
  ["media.kind", "image", "ctx.MediaType", "image", image],
  ["media.transcribed", true, "ctx.MediaTranscribedIndexes", [0], image],
];

/** A setting in which this part shows only because its sender is allowed. */
function hiding(part, value) {
  return { ...strict, supplemental: { [part]: { ...value, senderAllowed: true } } };
}

/** Runs one group turn, and gives all that can be seen of it. */
async function observe(t, { input, eventClass, conversation, media, cfg, prefixed, ...facts }) {
  const named = { messages: { responsePrefix: "auto" }, agents: { list: [{ id: "ops", identity: { name: "Otto" } }] } };
  const runtime = openRuntime(t, { agent: () => ({ text: "ok" }), cfg: prefixed ? named : cfg });
  const [seen, historyMap] = [{}, new Map()];
  const result = await runTurn(runtime, {
    facts: { sender: {}, ...facts, conversation: { kind: "group", id: "g", ...conversation }, media: media && [media] },
    history: { historyKey: "room", historyMap },
    replyPipeline: {},
    call: { log: (event) => Object.assign(seen, { lastLog: event }) },
    adapter: {
      ingest: () => ({ id: "m1", rawText: "hi", ...input }),
      classify: () => ({ kind: "message", canStartAgentTurn: true, ...eventClass }),
      preflight: (input, eventClass) => void Object.assign(seen, { handedOn: { input, eventClass } }),
    },
  });
  const read = (sessionKey) => runtime.channel.session.readSession({ sessionKey });
  return {
    ...seen,
    reason: result.admission.reason,
    ctx: result.ctxPayload,
    text: result.texts[0],
    target: result.sent[0]?.info.target,
    pending: historyMap.get("room")?.[0],
    session: await read(result.routeSessionKey ?? "none"),
    other: await read("other"),
  };
}

for (const [path, value, effect, expected, setting = {}] of ROWS) {
  test(`${path} shows in ${effect}`, async (t) => {
    const [place, field] = path.split(".");
    const look = async (it) => effect.split(".").reduce((found, key) => found?.[key], await observe(t, it));
    assert.deepEqual(await look({ ...setting, [place]: { ...setting[place], [field]: value } }), expected);
    assert.ok(!isDeepStrictEqual(await look(setting), expected), "the effect shows without the field too");
  });
}

test("every field of the schema's fact types has a row", () => {
  const read = (name) => JSON.parse(fs.readFileSync(new URL(`../../../schema/${name}.json`, import.meta.url))).$defs;
  const types = Object.assign(...["event", "facts", "access", "supplemental"].map(read));
  const fields = Object.entries(PLACES).flatMap(([type, place]) =>
    Object.keys(types[type].properties).map((field) => `${place}.${field}`),
  );
  assert.deepEqual(new Set(ROWS.map(([path]) => path)), new Set(fields));
});
