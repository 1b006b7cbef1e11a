// An agent for any OpenAI-compatible server.
import OpenAI from "openai";
import type { Agent } from "turnkit/plugin-sdk/core";
import { Blocks } from "./blocks.js";
import { Conversations } from "./conversations.js";
import { systemPrompt, userPrompt } from "./prompt.js";

/** Ends a model that never stops. */
const MAX_ANSWER_LENGTH = 256 * 1024;

/** Where the model is. */
export interface ModelSettings {
  /** Such as `http://127.0.0.1:8080/v1`. There is no default: messages go only where you say. */
  baseUrl: string;
  /** The model's name on that server. */
  model: string;
  /** Local servers seldom need one. */
  apiKey?: string | undefined;
}

/** Says each message back. */
export const echoAgent: Agent = (ctx) => ({ text: `You said: ${ctx.BodyForAgent}` });

/** The model that `OPENAI_BASE_URL`, `OPENAI_MODEL` and `OPENAI_API_KEY` name, or without a base URL the echo agent. */
export function agentFromEnv(env: NodeJS.ProcessEnv = process.env): Agent {
  const [baseUrl, model, apiKey] = [env.OPENAI_BASE_URL?.trim(), env.OPENAI_MODEL?.trim(), env.OPENAI_API_KEY?.trim()];
  if (!baseUrl) return echoAgent;
  if (!model) throw new Error("OPENAI_BASE_URL is set, so OPENAI_MODEL must name a model of that server");
  return modelAgent({ baseUrl, model, apiKey });
}

/** Streams a model's answer in blocks, and keeps a conversation for each session key. */
export function modelAgent({ baseUrl, model, apiKey }: ModelSettings): Agent {
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw new Error("the model's base URL must look like http://127.0.0.1:8080/v1");
  }
  // The client insists on a key, and its log can quote a response.
  const client = new OpenAI({ baseURL: baseUrl, apiKey: apiKey || "none", logLevel: "off" });
  const conversations = new Conversations();

  return async (ctx, options) => {
    options.onModelSelected({ provider: "openai", model });
    await options.onReplyStart();
    const question = userPrompt(ctx);
    const messages: OpenAI.ChatCompletionMessageParam[] = [
      { role: "system", content: systemPrompt(ctx) },
      ...conversations
        .recall(ctx.SessionKey)
        .flatMap(({ question, answer }) => [
          { role: "user", content: question } as const,
          { role: "assistant", content: answer } as const,
        ]),
      { role: "user", content: question },
    ];

    const blocks = new Blocks();
    let answer = "";
    for await (const delta of complete(client, { model, messages, stream: true }, options.abortSignal)) {
      answer += delta;
      if (answer.length > MAX_ANSWER_LENGTH) throw new Error("the model's answer passed 256 KiB");
      for (const text of blocks.push(delta)) await options.onBlockReply({ text });
    }
    conversations.remember(ctx.SessionKey, { question, answer });
    const text = blocks.rest();
    return text ? { text } : undefined;
  };
}

/** The pieces of one whole answer. It throws if the answer is aborted or breaks off. */
async function* complete(
  client: OpenAI,
  request: OpenAI.ChatCompletionCreateParamsStreaming,
  signal: AbortSignal,
): AsyncGenerator<string> {
  let finished = false;
  try {
    for await (const chunk of await client.chat.completions.create(request, { signal })) {
      const choice = chunk.choices?.[0];
      finished ||= choice?.finish_reason != null;
      if (choice?.delta?.content) yield choice.delta.content;
    }
  } catch (error) {
    signal.throwIfAborted();
    throw new Error(describe(error));
  }
  signal.throwIfAborted();
  if (!finished) throw new Error(BROKE_OFF);
}

const BROKE_OFF = "the model's answer broke off, or was not a stream of chat completions";

/** Leaves out the server's own words, which can quote the prompt or the key. */
function describe(error: unknown): string {
  if (error instanceof OpenAI.APIConnectionError) return "the model's server cannot be reached";
  if (error instanceof OpenAI.APIError && error.status) return `the model's server answered ${error.status}`;
  return BROKE_OFF;
}
