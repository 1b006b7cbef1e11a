import type { Inbox, Plugin } from "turnkit/plugin-sdk/core";
import { createAdapter, type Message } from "./adapter.js";
import type { Terminal } from "./terminal.js";

const channel = "my-plugin";

export function createPlugin(client: Terminal): Plugin {
  let inbox: Inbox<Message>;
  return {
    id: channel,
    contractVersion: 1,
    features: ["inbox", "problems"],
    start(runtime) {
      inbox = runtime.channel.inbox.open({
        channel,
        adapter: createAdapter(client),
        maxPendingPerLane: 100,
        failureReply: "Sorry, something went wrong.",
        log({ event, reason }) {
          if (event === "drop") console.log(`(no reply: ${reason})`);
        },
      });
      client.listen(async (raw) => {
        // The messages of one lane are answered one at a time, in order.
        const answer = await inbox.accept({ key: raw.id, lane: raw.room ?? raw.from, raw });
        if (answer === "full") console.log("(too many messages wait; send that again later)");
      });
    },
    async stop() {
      await client.close();
      // A terminal's last lines deserve their answers. With a real platform, `close` alone will do.
      await inbox.drain();
      await inbox.close();
    },
  };
}
