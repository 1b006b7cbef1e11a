// The plugin: it keeps a connection up, and puts each message into the inbox.
import { randomUUID } from "node:crypto";
import type { Inbox, Plugin, PluginRuntime } from "turnkit/plugin-sdk/core";
import { conversationOf, ircAdapter, type Line } from "./adapter.js";
import { Connection, type Server } from "./connection.js";

const ID = "irc";

export function ircPlugin(server: Server, deniedNicks: string[]): Plugin {
  let inbox: Promise<Inbox<Line>>;

  const connection = new Connection(server, ({ from_server, nick, target, message }, ownNick) => {
    // CTCP requests start with `\x01`.
    if (from_server || message.startsWith("\x01")) return;
    // IRC has no acknowledgement to withhold, so a message that is not taken is lost.
    take({ id: randomUUID(), from: nick, to: target, text: message, ownNick }).catch((error: Error) =>
      console.error(`lost a message: ${error.message}`),
    );
  });

  async function take(line: Line): Promise<void> {
    const event = { key: line.id, lane: conversationOf(line).toLowerCase(), raw: line };
    if ((await (await inbox).accept(event)) === "full") throw new Error("the inbox is full");
  }

  async function open({ channel }: PluginRuntime): Promise<Inbox<Line>> {
    // The connection comes first: the outbox and the inbox resume their stored work at once.
    await connection.open();
    channel.outbound.register({
      channel: ID,
      maxAttempts: 10,
      send: (reply, { target }) => connection.say(target.to, reply),
    });
    return channel.inbox.open({ channel: ID, adapter: ircAdapter(connection, deniedNicks) });
  }

  return {
    id: ID,
    contractVersion: 1,
    features: ["inbox", "outbox"],
    async start(runtime) {
      inbox = open(runtime);
      try {
        // `open` does not wait for the store. This does, so that a bad store fails the start.
        await (await inbox).outcome("none");
      } catch (error) {
        await connection.close();
        throw error;
      }
    },
    async stop() {
      // The running turns need the connection for their replies.
      await (await inbox).close();
      await connection.close();
    },
  };
}
