// A gateway with one Telegram bot. See ../README.md.
import { once } from "node:events";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";
import { agentFromEnv } from "../../agent-ts/src/agent.js";
import { telegramPlugin } from "./plugin.js";
import { settingsFromEnv } from "./settings.js";

function complain(error: unknown, where = "telegram"): void {
  console.error(`${where}: ${error instanceof Error ? error.message : error}`);
}

async function main(): Promise<void> {
  const plugin = telegramPlugin({
    ...settingsFromEnv(process.env),
    onError: complain,
    log({ stage, event, messageId, reason, error }) {
      if (event === "error") complain(error, `${messageId} failed in ${stage}`);
      if (event === "drop") console.error(`${messageId} dropped: ${reason}`);
    },
  });
  const runtime = createPluginRuntime({ agent: agentFromEnv() });
  try {
    const running = await runtime.start(plugin);
    console.error("telegram: polling");
    await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    await running.stop();
  } finally {
    await runtime.close();
  }
}

await main().catch((error) => {
  complain(error);
  process.exitCode = 1;
});
