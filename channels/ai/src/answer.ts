// Reads a model's stream: its text, how it ended, and whether it has stalled.
import type { TextStreamPart, ToolSet } from "ai";
import { RetryLater } from "turnkit/plugin-sdk/core";
import { toAgentError } from "./errors.js";

/** What the user is told below an answer that is not whole. */
export interface Notices {
  /** The model reached its limit of tokens, or this agent's of 256 Ki characters. */
  length: string;
  /** The model refused, or a filter stopped it. */
  refused: string;
  /** The model failed midway. */
  error: string;
  /** The model still wanted a tool when its steps ran out. */
  steps: string;
  /** The model ended with no text. To say nothing on purpose, it writes `NO_REPLY`. */
  empty: string;
}

export const DEFAULT_NOTICES: Notices = {
  length: "(The answer was cut off at its length limit.)",
  refused: "(The model refused to answer, or a filter cut the answer off.)",
  error: "(The answer was cut off by an error of the model.)",
  steps: "(The model stopped before it had finished with its tools.)",
  empty: "(The model gave no answer.)",
};

/** Ends a model that never stops. */
const MAX_LENGTH = 256 * 1024;

const FAILED_ENDINGS = ["error", "abort", "insufficient_system_resource"];

type Part = TextStreamPart<ToolSet>;

function endingOf({ finishReason, rawFinishReason }: Extract<Part, { type: "finish" }>): keyof Notices | undefined {
  if (finishReason === "content-filter" || rawFinishReason === "refusal") return "refused";
  if (finishReason === "length") return "length";
  if (finishReason === "tool-calls") return "steps";
  // `other` with any further reason is a provider's own word for a normal end. Without one, the stream just broke off.
  const brokeOff = finishReason === "other" && FAILED_ENDINGS.includes(rawFinishReason ?? "error");
  return finishReason === "error" || brokeOff ? "error" : undefined;
}

/** What closes the code block that `text` ends in, so that a notice is not taken for code. */
function closingFence(text: string): string {
  let open: string | undefined;
  for (const [, fence = "", rest = ""] of text.matchAll(/^ *(`{3,}|~{3,})(.*)$/gm)) {
    if (!open) open = rest.includes("`") ? undefined : fence;
    else if (fence.startsWith(open) && !rest.trim()) open = undefined;
  }
  return open ? `\n${open}` : "";
}

export class Answer {
  /** Hangs up on the model: after an abort, a stall, or when the reading ends early. */
  readonly signal: AbortSignal;
  readonly #hangUp = new AbortController();
  readonly #runningTools = new Set<string>();
  #text = "";

  constructor(
    private readonly turnSignal: AbortSignal,
    private readonly idleMs: number,
    private readonly notices: Notices,
  ) {
    this.signal = AbortSignal.any([turnSignal, this.#hangUp.signal]);
  }

  /** Yields the text and any notice. It returns whether the model finished, so that its steps can be asked for. */
  async *read(parts: AsyncIterable<Part>): AsyncGenerator<string, boolean> {
    let ending: keyof Notices | undefined = "error";
    let finished = false;
    let startsStep = false;
    try {
      for await (const part of this.#watched(parts)) {
        if (part.type === "start-step") startsStep = true;
        if (part.type === "error") throw part.error;
        if (part.type === "tool-error" && part.error instanceof RetryLater) throw part.error;
        if (part.type === "finish") [ending, finished] = [endingOf(part), true];
        if (part.type !== "text-delta" || !part.text) continue;
        const delta = `${startsStep && this.#text ? "\n\n" : ""}${part.text}`.slice(0, MAX_LENGTH - this.#text.length);
        startsStep = false;
        this.#text += delta;
        yield delta;
        if (this.#text.length < MAX_LENGTH) continue;
        ending = "length";
        break;
      }
    } catch (thrown) {
      this.turnSignal.throwIfAborted();
      const error = toAgentError(thrown);
      // After an outage the whole turn runs again. After any other error, what was said so far is kept.
      if (error instanceof RetryLater || !this.#text.trim()) throw error;
    } finally {
      this.#hangUp.abort();
    }
    if (!this.#text.trim()) ending ??= "empty";
    if (ending) yield `${this.#text ? `${closingFence(this.#text)}\n\n` : ""}${this.notices[ending]}`;
    return finished;
  }

  /** Ends at an abort or a stall, even if the provider ignores its signal. Time in a tool is no stall. */
  async *#watched(parts: AsyncIterable<Part>): AsyncGenerator<Part> {
    const iterator = parts[Symbol.asyncIterator]();
    for (let next = await this.#next(iterator); !next.done; next = await this.#next(iterator)) {
      const part = next.value;
      if (part.type === "tool-call") this.#runningTools.add(part.toolCallId);
      if (part.type === "tool-error" || (part.type === "tool-result" && !part.preliminary)) {
        this.#runningTools.delete(part.toolCallId);
      }
      yield part;
    }
    this.turnSignal.throwIfAborted();
  }

  #next(iterator: AsyncIterator<Part>): Promise<IteratorResult<Part>> {
    this.turnSignal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const stall = (): void => reject(new RetryLater(`the model said nothing for ${this.idleMs} ms`));
      const timer = this.#runningTools.size === 0 ? setTimeout(stall, this.idleMs) : undefined;
      const abort = (): void => {
        clearTimeout(timer);
        reject(this.turnSignal.reason);
      };
      this.turnSignal.addEventListener("abort", abort, { once: true });
      iterator
        .next()
        .then(resolve, reject)
        .finally(() => {
          clearTimeout(timer);
          this.turnSignal.removeEventListener("abort", abort);
        });
    });
  }
}
