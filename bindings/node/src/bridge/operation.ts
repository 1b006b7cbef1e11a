// Drives one kernel future on this thread: Rust names the next hook, and this loop calls it.
import { TurnkitError } from "../error.js";
import type { ErrorRef, LoopMessage } from "../generated/protocol.js";
import { Watch } from "./abandoned.js";
import { type Answer, type Answering, Deferred } from "./answer.js";
import { type Frames, native } from "./native.js";
import { park, unpark } from "./parking.js";
import { encodeThrown } from "./thrown.js";

/** Does what the kernel's messages of type `M` ask for. A message that is no call ignores the answer. */
export interface Handler<M> {
  handle(message: M): Answering;
}

/** The call id of a message that wants no answer. */
const NO_CALL = 0;

/** Any other message is the handler's. Only `resolve` has a value. */
type Frame = [call: number, message: LoopMessage, value?: unknown];

/** Answers `call`. With `thrown`, the handle of what the hook threw, `text` is a `ThrownValue`. */
interface Step {
  readonly call: number;
  readonly text: Answer;
  readonly thrown: number | undefined;
}

const POLL: Step = { call: NO_CALL, text: undefined, thrown: undefined };

/** Frames this short hold little more than a name, and the same ones come in every turn. */
const SHORT_FRAMES = 40;
const MOST_REMEMBERED = 256;
const remembered = new Map<string, readonly Frame[]>();

function parseFrames(json: string): readonly Frame[] {
  if (json.length > SHORT_FRAMES) return JSON.parse(json);
  const known = remembered.get(json);
  if (known) return known;
  const frames: Frame[] = JSON.parse(json);
  // An object may reach a plugin, which may change it.
  const isFlat = (message: object): boolean => Object.values(message).every((it) => typeof it !== "object");
  const canShare = frames.every(([, message, value]) => value == null && isFlat(message));
  if (canShare && remembered.size < MOST_REMEMBERED) remembered.set(json, frames);
  return frames;
}

export class Operation<T = unknown> {
  /** What `run` resolves to, in place of the kernel's value. */
  value: T | undefined;
  #id = 0;
  readonly #handler: Handler<never> | undefined;
  #resolve!: (value: T) => void;
  #reject!: (error: unknown) => void;
  #next: Step | undefined;
  #later: Step[] | undefined;
  #isStepping = false;
  #hasEnded = false;
  #parks = false;
  #isParked = false;
  #watch: Watch | undefined;
  #thrown: unknown[] | undefined;
  #kernelErrors: Map<string, TurnkitError> | undefined;
  #timers: Map<number, NodeJS.Timeout> | undefined;

  constructor(handler?: Handler<never>) {
    this.#handler = handler;
  }

  /** Runs the operation that `start` registers in the addon, and settles as it does. */
  run(start: () => number, beforeFirstStep?: () => void): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
      this.#id = start();
      beforeFirstStep?.();
      this.#step(POLL);
    });
  }

  /** Gives a function that aborts the operation, which then goes on in this `AsyncLocalStorage` context. */
  aborter(): () => void {
    let resume: () => void;
    void new Promise<void>((resolve) => {
      resume = resolve;
    }).then(() => this.#step(POLL));
    return () => {
      if (!this.#hasEnded) native.abort(this.#id);
      resume();
    };
  }

  /** The value behind an error. It is the same object each time that the kernel names the error. */
  error(wire: ErrorRef): unknown {
    if ("thrown" in wire) return this.#thrown?.[wire.thrown];
    this.#kernelErrors ??= new Map();
    const error = this.#kernelErrors.get(wire.message) ?? new TurnkitError(wire.code, wire.message);
    this.#kernelErrors.set(wire.message, error);
    return error;
  }

  /** Steps are queued, so that hooks which answer at once do not deepen the stack. */
  #step(step: Step): void {
    if (this.#next) {
      this.#later ??= [];
      this.#later.push(step);
    } else this.#next = step;
    if (this.#isStepping) return;
    this.#isStepping = true;
    for (let next: Step | undefined = this.#next; next && !this.#hasEnded; next = this.#next) {
      this.#next = this.#later?.shift();
      this.#parks = false;
      const frames = this.#attempt(next);
      if (frames !== null) for (const frame of parseFrames(frames)) this.#receive(frame);
      this.#setParked(this.#parks);
    }
    this.#isStepping = false;
  }

  /** A step fails only if V8 cannot make its answer. Nobody is there to catch that but the caller. */
  #attempt({ call, text, thrown }: Step): Frames {
    try {
      if (thrown === undefined) return native.step(this.#id, call, text);
      return native.stepThrown(this.#id, call, thrown, text ?? "");
    } catch (error) {
      native.discard(this.#id);
      this.#end(this.#reject, error);
      return null;
    }
  }

  #receive([call, message, value]: Frame): void {
    if (message.name === "resolve") this.#end(this.#resolve, this.value ?? (value as T));
    else if (message.name === "reject") this.#end(this.#reject, this.error(message.error));
    else if (message.name === "park") this.#parks = true;
    else if (message.name === "sleep") this.#sleep(call, message.ms);
    else if (message.name === "cancel") this.#clearTimer(message.call);
    else this.#callHook(call, message);
  }

  #callHook(call: number, message: never): void {
    try {
      const answering = this.#handler?.handle(message);
      if (typeof answering !== "object") this.#answer(call, answering);
      else if (answering instanceof Deferred) this.#await(call, answering.result, answering.toAnswer);
      else this.#await(call, answering, asItIs);
    } catch (error) {
      this.#fail(call, error);
    }
  }

  #await(call: number, result: Promise<unknown>, toAnswer: (value: never) => Answer): void {
    if (!this.#hasEnded) this.#watch ??= new Watch(this, this.#id);
    const fail = (error: unknown): void => this.#fail(call, error);
    result.then((value) => {
      try {
        this.#answer(call, toAnswer(value as never));
      } catch (error) {
        fail(error);
      }
    }, fail);
  }

  #answer(call: number, text: Answer): void {
    if (call !== NO_CALL && !this.#hasEnded) this.#step({ call, text, thrown: undefined });
  }

  #fail(call: number, error: unknown): void {
    if (call === NO_CALL || this.#hasEnded) return;
    this.#thrown ??= [];
    this.#step({ call, text: encodeThrown(error), thrown: this.#thrown.push(error) - 1 });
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
    if (parks === this.#isParked) return;
    this.#isParked = parks;
    if (!parks) unpark(this.#id);
    else {
      void park(this.#id).then(() => {
        this.#setParked(false);
        this.#step(POLL);
      });
    }
  }

  #end<V>(settle: (value: V) => void, value: V): void {
    this.#hasEnded = true;
    this.#watch?.end();
    settle(value);
  }
}

function asItIs(answer: Answer): Answer {
  return answer;
}
