// The addon. Its strings are JSON text, unless they are named `text` or `message`.
import { TurnkitError } from "../error.js";
import type { Constants } from "../generated/protocol.js";
import { loadAddon } from "./load.js";

/** A JSON array of an operation's new frames, or none. */
export type Frames = string | null;

/** A kernel runtime. Each `start` method gives the id of an operation. */
export interface Kernel {
  checkPlugin(manifest: string): void;
  buildContext(facts: string, finalize: boolean): string;
  startTurn(params: string, hooks: string, standalone: boolean, abortable: boolean): number;
  startDispatch(setup: string, ctx: string): number;
  startRecord(params: string, ctx: string): number;
  startRead(params: string): number;
  startReadTranscript(params: string): number;
  startReset(params: string): number;
  keepsTranscripts(): boolean;
  checkRemembered(json: string): void;
  startHealth(): number;
  startClose(): number;
  registerSender(options: string, onRequest: (id: number) => void): void;
  startSend(params: string, payload: string): number;
  startCancelSend(params: string): number;
  takeSend(id: number): string | null;
  answerSend(id: number, answer: string): void;
}

/** An open inbox. `key` is text, and `debounceBy` is only compared. */
export interface KernelInbox {
  startReady(): number;
  startNext(): number;
  startTurn(claim: number, hooks: string): number;
  startAccept(params: string, raw: string, debounceBy?: string): number;
  startOutcome(key: string): number;
  startRetract(key: string): number;
  startDrain(): number;
  startClose(options: string): number;
}

interface Addon {
  /** A message is the id of a parked operation that can go on, or a problem. */
  Kernel: new (
    options: string,
    onMessage: (message: number | string) => void,
  ) => Kernel;
  KernelInbox: new (kernel: Kernel, options: string, debounce: string) => KernelInbox;
  step(id: number, call: number, json?: string): Frames;
  stepThrown(id: number, call: number, handle: number, thrown: string): Frames;
  abort(id: number): void;
  discard(id: number): void;
  constants(): string;
  finalizeContext(ctx: string): string;
  checkText(path: string, text: string): void;
  resolveAgentRoute(cfg: string, params: string): string;
  chunkText(text: string, options: string): string[];
  envelopeHeader(channel: string, from: string, timestamp: number, previousTimestamp: number): string;
  judgeConformance(trial: string): string;
  refuseLongStream(): never;
  selectModel(context: string, selection: string): string;
}

export const native: Addon = loadAddon() as Addon;

let knownConstants: Constants | undefined;

/** The kernel's constants. They are read on first use, which keeps the import light. */
export function constants(): Constants {
  knownConstants ??= JSON.parse(native.constants()) as Constants;
  return knownConstants;
}

/** Makes a synchronous call into the addon, whose errors have only a `code` to tell them by. */
export function callNative<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    const { code, message } = error as { code: string; message: string };
    throw new TurnkitError(code, message);
  }
}
