// Hears what an adapter writes to the console during a check.
import { AsyncLocalStorage } from "node:async_hooks";

type Listener = (...values: unknown[]) => void;

const METHODS = ["debug", "dir", "error", "info", "log", "trace", "warn"] as const;

const listeners = new AsyncLocalStorage<Listener>();

/** Checks may overlap, so the first one wraps the console and the last one restores it. */
let running = 0;
let restores: (() => void)[] = [];

function wrap(method: (typeof METHODS)[number]): () => void {
  const original = console[method] as Listener;
  console[method] = (...values: unknown[]): void => {
    listeners.getStore()?.(...values);
    original.apply(console, values);
  };
  return () => {
    console[method] = original;
  };
}

/** Runs `work`, and tells `listener` what that alone writes. It is still printed. */
export async function hearingConsole<T>(listener: Listener, work: () => Promise<T>): Promise<T> {
  if (running++ === 0) restores = METHODS.map(wrap);
  try {
    return await listeners.run(listener, work);
  } finally {
    if (--running === 0) for (const restore of restores) restore();
  }
}
