import type { LazyAbort } from "../abort.js";
import type { NormalizedTurnInput } from "../generated/types.js";
import type { ChannelTurnInfo } from "./types.js";

/** The last argument of a turn's hooks. */
export class TurnInfo implements ChannelTurnInfo {
  /** An own property survives a spread. One getter for all turns lets V8 give them one shape. */
  static readonly #abortSignal: PropertyDescriptor = {
    enumerable: true,
    get(this: TurnInfo): AbortSignal {
      return this.#abort.signal;
    },
  };

  readonly raw: unknown;
  attempt = 1;
  declare input?: NormalizedTurnInput;
  declare key?: string;
  declare readonly abortSignal: AbortSignal;
  readonly #abort: LazyAbort;

  constructor(raw: unknown, abort: LazyAbort) {
    this.raw = raw;
    this.#abort = abort;
    Object.defineProperty(this, "abortSignal", TurnInfo.#abortSignal);
  }
}
