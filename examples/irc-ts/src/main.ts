// An IRC bot: `node dist/irc-ts/src/main.js`. examples/irc-rs/README.md lists its settings.
import { once } from "node:events";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";
import { agentFromEnv } from "../../agent-ts/src/agent.js";
import { ircPlugin } from "./plugin.js";

const list = (text: string): string[] => text.split(/[,\s]+/).filter(Boolean);

async function serve({ IRC_HOST, IRC_PORT, IRC_NICK, IRC_CHANNELS, IRC_DENY }: NodeJS.ProcessEnv): Promise<void> {
  const port = Number(IRC_PORT || 6667);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) throw new Error("IRC_PORT is not a port number");
  const channels = list(IRC_CHANNELS || "#turnkit");
  const server = { host: IRC_HOST || "127.0.0.1", port, nick: IRC_NICK || "turnkit", channels };
  const runtime = createPluginRuntime({ agent: agentFromEnv() });
  try {
    const irc = await runtime.start(ircPlugin(server, list(IRC_DENY ?? "")));
    await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    await irc.stop();
  } finally {
    await runtime.close();
  }
}

serve(process.env).catch((error: Error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});
