// The operations that wait for the store, a timer or an inbox. Only these keep the process alive.
import type { MessagePort } from "node:worker_threads";

const parked = new Map<number, () => void>();

/** Stands for the kernel's background work in the event loop. */
let keepAlive: MessagePort | undefined;

/** Resolves when the addon wakes the operation. A promise keeps the caller's `AsyncLocalStorage` context. */
export function park(id: number): Promise<void> {
  keepAlive ??= new MessageChannel().port1;
  if (parked.size === 0) keepAlive.ref();
  return new Promise((resume) => parked.set(id, resume));
}

export function unpark(id: number): void {
  if (parked.delete(id) && parked.size === 0) keepAlive?.unref();
}

export function wake(id: number): void {
  parked.get(id)?.();
}
