// What a hook's result becomes on its way back to the kernel.

/** What a hook hands back to the kernel: JSON text, or nothing. */
export type Answer = string | undefined;

/** An answer that waits for a hook's promise. Unlike `then`, it costs no promise of its own. */
export class Deferred {
  constructor(
    readonly result: Promise<unknown>,
    readonly toAnswer: (value: never) => Answer,
  ) {}
}

/** An answer, now or later. */
export type Answering = Answer | Promise<Answer> | Deferred;

/** Applies `next` to a hook's result, at once unless that is a promise. */
export function after<T>(result: T | PromiseLike<T>, next: (value: T) => Answer): Answering {
  const isThenable = typeof (result as PromiseLike<T> | undefined)?.then === "function";
  return isThenable ? new Deferred(Promise.resolve(result), next) : next(result as T);
}

export function nothing(): undefined {}

/** Waits for a hook whose result the kernel does not need. */
export function done(result: unknown): Answering {
  return after(result, nothing);
}

/** For a hook that is not waited for. If it is asynchronous and rejects, that must not end the process. */
export function unawaited<T>(result: T): T {
  if (result instanceof Promise) result.catch(nothing);
  return result;
}

/** The JSON of a protocol type. */
export function json<T>(value: T): string {
  return JSON.stringify(value);
}

/** Gives a function that writes a protocol type of booleans, each combination of them once. */
export function flagsWriter<T extends { [K in keyof T]: boolean }>(): (flags: T) => string {
  const written: string[] = [];
  return (flags) => {
    let bits = 0;
    for (const key in flags) bits = bits * 2 + (flags[key] ? 1 : 0);
    written[bits] ??= JSON.stringify(flags);
    return written[bits] as string;
  };
}

/** The JSON of a protocol type, from the JSON of each field. It is for those that hold a plugin's data. */
export function compose<T>(fields: { [K in keyof T]: string }): string {
  let members = "";
  for (const key in fields) {
    if (fields[key] !== undefined) members += `${members && ","}"${key}":${fields[key]}`;
  }
  return `{${members}}`;
}
