// An agent from a model and tools of Vercel's AI SDK.
import { type CallSettings, type LanguageModel, type ModelMessage, stepCountIs, streamText, type ToolSet } from "ai";
import type { AgentContext, RuntimeAgent, RuntimeAgentOptions } from "turnkit/plugin-sdk/core";
import { Answer, DEFAULT_NOTICES, type Notices } from "./answer.js";
import { recall, rememberTools } from "./memory.js";
import { systemPrompt, userPrompt } from "./prompt.js";

export type { Notices };

/** A value, or a function that gives it for each turn. */
export type PerTurn<T> = T | ((ctx: AgentContext, options: RuntimeAgentOptions) => T | PromiseLike<T>);

type StreamTextOptions = Parameters<typeof streamText>[0];

/** The agent's settings. Those of the AI SDK, such as `temperature`, are passed on to `streamText`. */
export interface AiAgentOptions
  extends Omit<CallSettings, "abortSignal" | "timeout">,
    Pick<StreamTextOptions, "providerOptions" | "experimental_telemetry" | "onStepFinish"> {
  /** The model, from any provider. */
  model: PerTurn<LanguageModel>;
  /** Its instructions. The agent adds how to treat untrusted context, and how to stay silent. */
  system?: PerTurn<string> | undefined;
  /** Its tools. A turn may run again, so make their effects idempotent with `options.key`. */
  tools?: PerTurn<ToolSet> | undefined;
  /** The most calls of the model in one turn. Default: 10. */
  maxSteps?: number | undefined;
  /** How many earlier turns the model sees at most. Default: 20. */
  historyTurns?: number | undefined;
  /** How many characters those may have together. The oldest are left out. Default: 48,000. */
  historyLength?: number | undefined;
  /** How long the model may say nothing before that counts as an outage. Default: 2 minutes. */
  idleTimeoutMs?: number | undefined;
  /** What the user is told below an answer that is not whole. */
  notices?: Partial<Notices> | undefined;
}

/** The longest delay of a timer. */
const LARGEST = 2 ** 31 - 1;

function wholeNumber(name: string, value: number, least: number): number {
  if (Number.isInteger(value) && value >= least && value <= LARGEST) return value;
  throw new TypeError(`\`${name}\` must be a whole number from ${least} to ${LARGEST}`);
}

/**
 * Makes an agent that streams its answer and remembers through the runtime's transcript.
 *
 * ```ts
 * const runtime = createPluginRuntime({ agent: aiAgent({ model, system: "Be brief." }), transcript: {} });
 * ```
 */
export function aiAgent(settings: AiAgentOptions): RuntimeAgent {
  if (!settings?.model) throw new TypeError("`model` is missing: give a language model of the AI SDK");
  if (typeof settings.model === "object" && !settings.model.modelId) {
    throw new TypeError("`model` has no id: check the name that its provider was given");
  }
  const { model, system, tools, maxSteps, historyTurns, historyLength, idleTimeoutMs, notices, ...call } = settings;
  const stopWhen = stepCountIs(wholeNumber("maxSteps", maxSteps ?? 10, 1));
  const limit = wholeNumber("historyTurns", historyTurns ?? 20, 0);
  const budget = wholeNumber("historyLength", historyLength ?? 48_000, 0);
  const idleMs = wholeNumber("idleTimeoutMs", idleTimeoutMs ?? 120_000, 1);

  return async function* (ctx, options) {
    const forTurn = async <T>(value: PerTurn<T>): Promise<T> =>
      typeof value === "function" ? (value as (...args: unknown[]) => T)(ctx, options) : value;
    await options.onReplyStart();
    const chosen = await forTurn(model);
    options.onModelSelected(
      typeof chosen === "string"
        ? { provider: "gateway", model: chosen }
        : { provider: chosen.provider, model: chosen.modelId },
    );
    const earlier = limit > 0 ? recall(await options.readTranscript({ limit }), ctx, budget) : [];
    const messages: ModelMessage[] = [...earlier, { role: "user", content: userPrompt(ctx) }];
    const request = {
      model: chosen,
      messages,
      system: systemPrompt(await forTurn(system), ctx),
      tools: await forTurn(tools),
    };

    const answer = new Answer(options.abortSignal, idleMs, { ...DEFAULT_NOTICES, ...notices });
    // The inbox does the waiting, and the SDK's own `onError` would print the prompt.
    const result = streamText({
      maxRetries: 0,
      ...call,
      ...request,
      stopWhen,
      abortSignal: answer.signal,
      onError() {},
    });
    const stepsAreWhole = yield* answer.read(result.fullStream);
    if (stepsAreWhole) rememberTools(options, (await result.response).messages);
  };
}
