// Drives one kernel future on this thread: Rust names the next hook, and this loop calls it.
import { TurnkitError } from "../error.js";
import { callNative, native } from "./native.js";

/** What a hook hands back to the kernel: JSON text, or nothing. */
export type Answer = string | undefined;

/** Does what a kernel message asks for. A message that is no call ignores the answer. */
export type Handler = (name: string, argument: never) => Answer | Promise<Answer>;

/** An error as the kernel sends it: the handle of a thrown value, or one of its own. */
export type WireError = { thrown: number } | { code: string; message: string };

type Message = [call: number, name: string, argument: never];
type Step = () => string | null;

/** What resumes each operation that waits for the store, a timer or an abort. */
const parked = new Map<number, () => void>();

/** Stands for the kernel's background work in the event loop. */
let keepAlive: import("node:worker_threads").MessagePort | undefined;

/** An operation whose hooks can never settle is unreachable, and its Rust half must go too. */
const abandoned = new FinalizationRegistry<number>((id) => native.discard(id));

native.onWake((id) => parked.get(id)?.());

/** What a store keeps of a thrown value. */
export function describe(thrown: unknown): string {
  try {
    return String(thrown instanceof Error ? thrown.message : thrown).slice(0, 1000);
  } catch {
    return "a value that cannot be shown";
  }
}

/** Applies `next` to a hook's result, at once unless that is a promise. */
export function after<T>(result: T | PromiseLike<T>, next: (value: T) => Answer): Answer | Promise<Answer> {
  const isThenable = typeof (result as PromiseLike<T> | undefined)?.then === "function";
  return isThenable ? Promise.resolve(result).then(next) : next(result as T);
}

/** Waits for a hook whose result the kernel does not need. */
export function done(result: unknown): Answer | Promise<Answer> {
  return after(result, () => undefined);
}

/** For a hook that is not waited for. If it is asynchronous and rejects, that must not end the process. */
export function unawaited<T>(result: T): T {
  if (result instanceof Promise) result.catch(() => {});
  return result;
}

export class Operation<T = unknown> {
  #id = 0;
  #handle: Handler;
  #resolve!: (value: T) => void;
  #reject!: (error: unknown) => void;
  #steps: Step[] = [];
  #isStepping = false;
  #hasEnded = false;
  #isWatched = false;
  #thrown: unknown[] = [];
  #kernelErrors: Map<string, TurnkitError> | undefined;
  #timers: Map<number, NodeJS.Timeout> | undefined;

  constructor(handle: Handler = () => undefined) {
    this.#handle = handle;
  }

  /** Runs the operation that `start` registers in the addon, and settles as it does. */
  run(start: () => number, beforeFirstStep?: () => void): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
      this.#id = callNative(start);
      beforeFirstStep?.();
      this.#step(() => native.step(this.#id, 0));
    });
  }

  abort(): void {
    if (!this.#hasEnded) native.abort(this.#id);
  }

  /** The value behind an error. It is the same object each time that the kernel names the error. */
  error(wire: WireError): unknown {
    if ("thrown" in wire) return this.#thrown[wire.thrown];
    this.#kernelErrors ??= new Map();
    const error = this.#kernelErrors.get(wire.message) ?? new TurnkitError(wire.code, wire.message);
    this.#kernelErrors.set(wire.message, error);
    return error;
  }

  /** Steps are queued, so that hooks which answer at once do not deepen the stack. */
  #step(step: Step): void {
    this.#steps.push(step);
    if (this.#isStepping) return;
    this.#isStepping = true;
    for (let next = this.#steps.shift(); next && !this.#hasEnded; next = this.#steps.shift()) {
      const json = this.#attempt(next);
      let parks = false;
      if (json !== null) {
        for (const message of JSON.parse(json) as Message[]) {
          if (message[1] === "park") parks = true;
          else this.#receive(message);
        }
      }
      this.#setParked(parks);
    }
    this.#isStepping = false;
  }

  /** A step fails only if V8 cannot make its answer. Nobody is there to catch that but the caller. */
  #attempt(step: Step): string | null {
    try {
      return step();
    } catch (error) {
      native.discard(this.#id);
      this.#end(this.#reject, error);
      return null;
    }
  }

  #receive([call, name, argument]: Message): void {
    if (name === "return") this.#end(this.#resolve, argument);
    else if (name === "throw") this.#end(this.#reject, this.error(argument));
    else if (name === "sleep") this.#sleep(call, argument);
    else if (name === "cancel") this.#clearTimer(argument);
    else this.#callHook(call, name, argument);
  }

  #callHook(call: number, name: string, argument: never): void {
    try {
      const answer = this.#handle(name, argument);
      if (typeof answer === "object") {
        this.#watch();
        answer.then(
          (json) => this.#answer(call, json),
          (error) => this.#fail(call, error),
        );
      } else this.#answer(call, answer);
    } catch (error) {
      this.#fail(call, error);
    }
  }

  #answer(call: number, json: Answer): void {
    if (call !== 0) this.#step(() => native.step(this.#id, call, json));
  }

  #fail(call: number, error: unknown): void {
    if (call === 0) return;
    const handle = this.#thrown.push(error) - 1;
    this.#step(() => native.stepThrown(this.#id, call, handle, describe(error)));
  }

  #sleep(call: number, millis: number): void {
    const wake = (): void => {
      this.#clearTimer(call);
      this.#answer(call, undefined);
    };
    this.#timers ??= new Map();
    this.#timers.set(call, setTimeout(wake, millis));
  }

  #clearTimer(call: number): void {
    clearTimeout(this.#timers?.get(call));
    this.#timers?.delete(call);
  }

  #setParked(parks: boolean): void {
    if (!parks) {
      if (parked.delete(this.#id) && parked.size === 0) keepAlive?.unref();
      return;
    }
    if (parked.has(this.#id)) return;
    keepAlive ??= new MessageChannel().port1;
    keepAlive.ref();
    // Going on from a promise made here keeps the caller's AsyncLocalStorage context.
    void new Promise<void>((resume) => parked.set(this.#id, resume)).then(() => {
      this.#setParked(false);
      this.#step(() => native.step(this.#id, 0));
    });
  }

  #watch(): void {
    if (!this.#isWatched) abandoned.register(this, this.#id, this);
    this.#isWatched = true;
  }

  #end<V>(settle: (value: V) => void, value: V): void {
    this.#hasEnded = true;
    if (this.#isWatched) abandoned.unregister(this);
    settle(value);
  }
}
