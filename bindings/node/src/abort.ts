import { invalid } from "./error.js";

/** Goes by shape, since a signal may come from another realm or a polyfill. */
export function optionalSignal(path: string, value: AbortSignal | null | undefined): AbortSignal | undefined {
  if (value == null) return undefined;
  if (typeof value.addEventListener === "function" && typeof value.removeEventListener === "function") return value;
  throw invalid(path, "expected an AbortSignal");
}

/** The signal that a turn's hooks see. It is made on first use, since most turns never look. */
export class LazyAbort {
  #controller: AbortController | undefined;
  #unfollow: (() => void)[] | undefined;

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  get isFollowing(): boolean {
    return this.#unfollow !== undefined;
  }

  abort(reason?: unknown): void {
    this.#controller ??= new AbortController();
    this.#controller.abort(reason);
  }

  /** Aborts when `source` does, until `release`. */
  follow(source: AbortSignal, onAbort?: () => void): void {
    const abort = (): void => {
      this.abort(source.reason);
      onAbort?.();
    };
    if (source.aborted) abort();
    else source.addEventListener("abort", abort, { once: true });
    this.#unfollow ??= [];
    this.#unfollow.push(() => source.removeEventListener("abort", abort));
  }

  /** A long-lived source would otherwise keep every turn that followed it. */
  release(): void {
    for (const unfollow of this.#unfollow ?? []) unfollow();
  }
}
