// Remembers the facts behind each context that `buildContext` made.

/** The facts as they were when the context was built. */
export interface RememberedFacts {
  readonly json: string;
  /** The addon's name for them, while it still has them. */
  readonly serial: number;
}

class Existing {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this puts a subclass's private fields on `object`
    return object;
  }
}

/** A private field is as invisible as an entry in a `WeakMap`, and costs the collector far less. */
export class BuiltFrom extends Existing {
  readonly #facts: RememberedFacts;

  private constructor(ctx: object, facts: RememberedFacts) {
    super(ctx);
    this.#facts = facts;
  }

  static remember(ctx: object, json: string, serial: number): void {
    new BuiltFrom(ctx, { json, serial });
  }

  /** A copied or hand-made context has none. */
  static recall(ctx: object): RememberedFacts | undefined {
    return #facts in ctx ? ctx.#facts : undefined;
  }
}
