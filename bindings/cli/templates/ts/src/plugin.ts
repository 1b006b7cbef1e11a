import type { Plugin } from "turnkit/plugin-sdk/core";
import { createAdapter } from "./adapter.js";
import type { Terminal } from "./terminal.js";

const channel = "my-plugin";

export function createPlugin(client: Terminal): Plugin {
  const adapter = createAdapter(client);
  return {
    id: channel,
    contractVersion: 1,
    start(runtime) {
      client.listen(async (raw) => {
        const result = await runtime.channel.turn.run({ channel, raw, adapter });
        if (!result.dispatched) console.log(`(no reply: ${result.admission.reason})`);
      });
    },
    stop: () => client.close(),
  };
}
