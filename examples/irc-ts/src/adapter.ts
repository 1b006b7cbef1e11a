// What an IRC message means to the kernel.
import type { ChannelTurnAdapter } from "turnkit/plugin-sdk/core";
import type { Connection } from "./connection.js";

/** A line holds 512 bytes, with the target and the sender's address that the server puts in front. */
const MAX_TEXT_BYTES = 350;

/** A `PRIVMSG`, as the inbox stores it. */
export interface Line {
  /** IRC gives a message no id, and never sends one twice. */
  id: string;
  from: string;
  to: string;
  text: string;
  ownNick: string;
}

const isSameNick = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();

const isDirect = (line: Line): boolean => isSameNick(line.to, line.ownNick);

const mentionsUs = (line: Line): boolean =>
  line.text.split(/[^\w[\]\\`^{}|-]/).some((word) => isSameNick(word, line.ownNick));

/** The nick or channel that a reply goes to. */
export const conversationOf = (line: Line): string => (isDirect(line) ? line.from : line.to);

export function ircAdapter(connection: Connection, deniedNicks: string[]): ChannelTurnAdapter<Line> {
  return {
    ingest: (line) => ({ id: line.id, rawText: line.text }),

    // Only reports what is so. The kernel's gates decide.
    resolveTurn(_input, _eventClass, _preflight, { raw: line }) {
      const allowed = !deniedNicks.some((nick) => isSameNick(nick, line.from));
      return {
        facts: {
          sender: { id: line.from.toLowerCase(), name: line.from, isSelf: isSameNick(line.from, line.ownNick) },
          conversation: { kind: isDirect(line) ? "direct" : "group", id: conversationOf(line) },
          access: {
            dm: { decision: allowed ? "allow" : "deny" },
            group: { policy: "open", routeAllowed: true, senderAllowed: allowed },
            mentions: { canDetectMention: true, wasMentioned: mentionsUs(line), requireMention: true },
          },
        },
        delivery: {
          deliver: (reply) => connection.say(conversationOf(line), reply),
          chunk: { limit: MAX_TEXT_BYTES, unit: "bytes" },
          durable: {},
        },
      };
    },

    onFinalize(result, { raw: line }) {
      console.log(line.id, "error" in result ? `failed: ${result.error}` : (result.admission.reason ?? "answered"));
    },
  };
}
