// An agent that does what a test wrote down.
import type { AgentContext } from "../context.js";
import type { ReplyInput } from "../input.js";
import type { Agent, RuntimeAgent } from "../reply/types.js";

/** What the agent does in one turn: return final replies, throw an error, or act as another agent. */
export type ScriptStep = string | ReplyInput | readonly (string | ReplyInput)[] | Error | RuntimeAgent;

/** An agent that remembers its calls. */
export type ScriptedAgent = Agent & {
  /** The context of each call so far. */
  readonly calls: readonly AgentContext[];
};

/**
 * An agent that takes one step for each turn, and fails when there is none left.
 *
 * ```ts
 * const agent = scriptedAgent("Hello", new Error("overloaded"), (ctx, options) => options.onBlockReply({ text: "…" }));
 * ```
 */
export function scriptedAgent(...steps: ScriptStep[]): ScriptedAgent {
  const calls: AgentContext[] = [];
  const agent: RuntimeAgent = async (ctx, options, cfg) => {
    const step = steps[calls.push(ctx) - 1];
    if (step === undefined) throw new Error(`the scripted agent has no step for call ${calls.length}`);
    await options.onReplyStart();
    if (step instanceof Error) throw step;
    return typeof step === "function" ? step(ctx, options, cfg) : step;
  };
  return Object.assign(agent, { calls });
}
