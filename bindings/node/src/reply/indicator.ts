// Presents the several ways to give a typing indicator to the kernel as one.
import { encoder } from "../bridge/encode.js";
import type { ChannelTyping, TypingCallbacks } from "./types.js";

const encodeOptions = encoder("TypingOptions");

/** A plugin's own callbacks keep themselves alive, so the kernel starts them once. */
const ONCE = '{"keepaliveIntervalMs":0,"maxDurationMs":0}';

export class Indicator {
  readonly #typing: ChannelTyping | undefined;
  readonly #callbacks: readonly (TypingCallbacks | undefined)[];
  #hasStarted = false;
  #hasStopped = false;

  /** Of `callbacks`, the first that has a hook supplies it. */
  constructor(typing: ChannelTyping | undefined, callbacks: readonly (TypingCallbacks | undefined)[]) {
    this.#typing = typing;
    this.#callbacks = callbacks;
  }

  /** The kernel's `TypingOptions`, if there is an indicator. */
  encode(): string | undefined {
    if (this.#typing) return encodeOptions(this.#typing, "replyPipeline.typing");
    return this.#callbacks.some((it) => it?.onReplyStart ?? it?.onIdle ?? it?.onCleanup) ? ONCE : undefined;
  }

  async start(): Promise<undefined> {
    const isFirst = !this.#hasStarted;
    this.#hasStarted = true;
    await Promise.all([isFirst && this.#call("onReplyStart"), this.#typing && this.#switchOn(this.#typing)]);
  }

  async stop(): Promise<undefined> {
    this.#hasStopped = true;
    await Promise.all([this.#switchOff(), this.#call("onIdle").finally(() => this.#call("onCleanup"))]);
  }

  async #switchOn(typing: ChannelTyping): Promise<void> {
    try {
      await attempt(
        () => typing.start(),
        (error) => typing.onStartError?.(error),
      );
    } finally {
      // The kernel gave up waiting for this call, which may have switched the indicator back on.
      if (this.#hasStopped) await this.#switchOff();
    }
  }

  #switchOff(): Promise<void> {
    const typing = this.#typing;
    const report = (error: unknown): unknown => (typing?.onStopError ?? typing?.onStartError)?.call(typing, error);
    return attempt(() => typing?.stop?.(), report);
  }

  async #call(hook: keyof TypingCallbacks): Promise<void> {
    await this.#callbacks.find((it) => it?.[hook])?.[hook]?.();
  }
}

async function attempt(hook: () => unknown, report: (error: unknown) => unknown): Promise<void> {
  try {
    await hook();
  } catch (error) {
    await report(error);
    throw error;
  }
}
