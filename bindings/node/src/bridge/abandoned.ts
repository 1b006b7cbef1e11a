// Frees the Rust half of an operation whose hooks can never settle, once that operation is unreachable.
import { setImmediate } from "node:timers";
import { native } from "./native.js";

const registry = new FinalizationRegistry<number>((id) => native.discard(id));

/** Registering is slow, and many operations end within one turn of the event loop. These wait for the next. */
let young: Watch[] = [];
let isScheduled = false;

function registerYoung(): void {
  const watches = young;
  [young, isScheduled] = [[], false];
  for (const watch of watches) watch.register();
}

export class Watch {
  #operation: object | undefined;
  readonly #id: number;
  /** Its index in `young`, until it is registered. */
  #place: number;

  constructor(operation: object, id: number) {
    this.#operation = operation;
    this.#id = id;
    this.#place = young.push(this) - 1;
    if (!isScheduled) setImmediate(registerYoung).unref();
    isScheduled = true;
  }

  register(): void {
    if (this.#operation) registry.register(this.#operation, this.#id, this);
    this.#operation = undefined;
  }

  end(): void {
    if (!this.#operation) return void registry.unregister(this);
    const last = young.pop();
    if (!last || last === this) return;
    last.#place = this.#place;
    young[this.#place] = last;
  }
}
