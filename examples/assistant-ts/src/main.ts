// A Slack assistant. It streams, remembers, handles /stop and /new, and pairs strangers. README.md has its settings.
import { once } from "node:events";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";
import { aiAgent } from "turnkit-ai";
import { slack } from "turnkit-chat-sdk/slack";

const { OPENAI_BASE_URL: baseURL, OPENAI_MODEL: modelName, OPENAI_API_KEY: apiKey, PORT } = process.env;
if (!baseURL || !modelName) {
  console.error("error: set OPENAI_BASE_URL, such as http://127.0.0.1:8080/v1, and OPENAI_MODEL");
  process.exit(1);
}

const model = createOpenAICompatible({ name: "model", baseURL, apiKey })(modelName);
const runtime = createPluginRuntime({ agent: aiAgent({ model }), transcript: {} });
const channel = slack({ listen: { port: Number(PORT ?? 3000) } });

try {
  const running = await runtime.start(channel);
  console.log(`listening on port ${channel.port}`);
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  await running.stop();
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
} finally {
  await runtime.close();
}
