// Every import path of the channels' packages loads where they have been installed, and its types fit their users.
import assert from "node:assert/strict";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createDiscordAdapter } from "@chat-adapter/discord";
import { createSlackAdapter } from "@chat-adapter/slack";
import { createTelegramAdapter } from "@chat-adapter/telegram";
import { createWhatsAppAdapter } from "@chat-adapter/whatsapp";
import { jsonSchema, tool } from "ai";
import { createTestRuntime } from "turnkit/testing";
import { aiAgent } from "turnkit-ai";
import { chatChannel } from "turnkit-chat-sdk";
import { discord } from "turnkit-chat-sdk/discord";
import { slack } from "turnkit-chat-sdk/slack";
import { telegram } from "turnkit-chat-sdk/telegram";
import { whatsapp } from "turnkit-chat-sdk/whatsapp";

const inputSchema = jsonSchema<{ city: string }>({ type: "object" });
const runtime = createTestRuntime({
  agent: aiAgent({
    model: createOpenAICompatible({ name: "unused", baseURL: "http://127.0.0.1/v1" })("small"),
    tools: (ctx, { key }) => ({ book: tool({ inputSchema, execute: ({ city }) => `${ctx.SenderId} ${city} ${key}` }) }),
    maxOutputTokens: 1000,
  }),
});

for (const channel of [slack(), telegram(), discord(), whatsapp()]) {
  await assert.rejects(runtime.start(channel), new RegExp(`${channel.id}: set ${channel.id.toUpperCase()}_`));
}
// These pin three releases of `chat`, and each fits the type.
for (const create of [createSlackAdapter, createTelegramAdapter, createDiscordAdapter, createWhatsAppAdapter]) {
  assert.throws(() => chatChannel({ adapter: create(), maxLength: 2000 }), /is required/);
}
await runtime.close();
console.log("the channels load");
