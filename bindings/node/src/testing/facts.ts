// Facts for tests, and an adapter that brings them.
import type { TurnFacts } from "../generated/types.js";
import type { ChannelTurnDeliveryAdapter } from "../reply/types.js";
import type { ChannelTurnAdapter } from "../turn/types.js";

/** The facts of a direct message from `sender`. */
export function directFacts(sender: string): TurnFacts {
  return { sender: { id: sender }, conversation: { kind: "direct", id: sender } };
}

/** The facts of a message in a group that requires a mention. */
export function groupFacts(room: string, sender: string, { mentioned }: { mentioned: boolean }): TurnFacts {
  return {
    sender: { id: sender },
    conversation: { kind: "group", id: room },
    access: { mentions: { canDetectMention: true, wasMentioned: mentioned, requireMention: true } },
  };
}

let nextId = 1;

/** An adapter whose events are bare texts, all with the same facts. Each gets a new id. */
export function textAdapter(facts: TurnFacts, delivery: ChannelTurnDeliveryAdapter): ChannelTurnAdapter<string> {
  return {
    ingest: (text) => ({ id: `m${nextId++}`, rawText: text }),
    resolveTurn: () => ({ facts, delivery }),
  };
}
