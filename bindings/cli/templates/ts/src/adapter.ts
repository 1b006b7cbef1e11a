import type { ChannelTurnAdapter } from "turnkit/plugin-sdk/core";

/** A message, as the platform gives it. Without a room it is direct. */
export interface Message {
  id: string;
  from: string;
  room?: string;
  text: string;
}

/** The part of the platform's client that replies need. */
export interface Client {
  send(to: string, text: string): Promise<void>;
}

/** Says what a message means. The kernel decides from these facts whether the agent runs. */
export function createAdapter(client: Client): ChannelTurnAdapter<Message> {
  return {
    ingest: (message) => ({ id: message.id, rawText: message.text }),
    resolveTurn: (_input, _eventClass, _preflight, { raw: { from, room, text } }) => ({
      facts: {
        sender: { id: from, isSelf: from === "bot" },
        conversation: { kind: room ? "group" : "direct", id: room ?? from },
        access: {
          mentions: { requireMention: true, canDetectMention: true, wasMentioned: text.split(" ").includes("@bot") },
        },
      },
      delivery: { deliver: (reply) => client.send(room ?? from, reply.text ?? "") },
    }),
  };
}
