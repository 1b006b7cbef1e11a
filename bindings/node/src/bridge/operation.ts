// Drives one kernel future on this thread: Rust names the next hook, and this loop calls it.
import { encodeSendError } from "../durable/outbound.js";
import { encodeRetryLater } from "../durable/retry-later.js";
import { TurnkitError } from "../error.js";
import { Watch } from "./abandoned.js";
import { type Answer, type Answering, Deferred, describe } from "./answer.js";
import { constants, type Messages, native } from "./native.js";
import { park, unpark } from "./parking.js";

/** Does what a kernel message asks for. A message that is no call ignores the answer. */
export interface Handler {
  handle(name: string, argument: never): Answering;
}

/** An error as the kernel sends it: the handle of a thrown value, or one of its own. */
export type WireError = { thrown: number } | { code: string; message: string };

type Message = number | [call: number, name: string, argument: never];

/** Answers `call`, unless that is 0. With `thrown`, the handle of what the hook threw, `text` is its message. */
interface Step {
  readonly call: number;
  readonly text: Answer;
  readonly thrown: number | undefined;
}

const POLL: Step = { call: 0, text: undefined, thrown: undefined };

/** Read back as keys, which V8 interns, so that a `switch` compares them by address. */
const briefNames = Object.keys(Object.fromEntries(constants.briefMessages.map((name) => [name, true])));

export class Operation<T = unknown> {
  /** What `run` resolves to. */
  value: T | undefined;
  #id = 0;
  readonly #handler: Handler | undefined;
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

  constructor(handler?: Handler) {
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
  error(wire: WireError): unknown {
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
      const messages = this.#attempt(next);
      if (typeof messages === "number") this.#unpack(messages);
      else if (messages !== null) for (const message of JSON.parse(messages)) this.#unpack(message);
      this.#setParked(this.#parks);
    }
    this.#isStepping = false;
  }

  /** A step fails only if V8 cannot make its answer. Nobody is there to catch that but the caller. */
  #attempt({ call, text, thrown }: Step): Messages {
    try {
      if (thrown === undefined) return native.step(this.#id, call, text);
      const error = this.#thrown?.[thrown];
      return native.stepThrown(this.#id, call, thrown, text ?? "", encodeRetryLater(error), encodeSendError(error));
    } catch (error) {
      native.discard(this.#id);
      this.#end(this.#reject, error);
      return null;
    }
  }

  #unpack(message: Message): void {
    if (typeof message === "number") {
      const call = (message / briefNames.length) | 0;
      this.#receive(call, briefNames[message % briefNames.length] as string, undefined as never);
    } else this.#receive(message[0], message[1], message[2]);
  }

  #receive(call: number, name: string, argument: never): void {
    if (name === "return") this.#end(this.#resolve, this.value as T);
    else if (name === "park") this.#parks = true;
    else if (name === "value") this.value = argument;
    else if (name === "throw") this.#end(this.#reject, this.error(argument));
    else if (name === "sleep") this.#sleep(call, argument);
    else if (name === "cancel") this.#clearTimer(argument);
    else this.#callHook(call, name, argument);
  }

  #callHook(call: number, name: string, argument: never): void {
    try {
      const answering = this.#handler?.handle(name, argument);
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
    if (call !== 0 && !this.#hasEnded) this.#step({ call, text, thrown: undefined });
  }

  #fail(call: number, error: unknown): void {
    if (call === 0 || this.#hasEnded) return;
    this.#thrown ??= [];
    this.#step({ call, text: describe(error), thrown: this.#thrown.push(error) - 1 });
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
