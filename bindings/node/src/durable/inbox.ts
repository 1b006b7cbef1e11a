// Opens an inbox, and drives the turn of each event that the kernel claims.
import { nothing, unawaited } from "../bridge/answer.js";
import { encoder } from "../bridge/encode.js";
import { callNative, type Kernel, type KernelInbox, native } from "../bridge/native.js";
import { type Handler, Operation } from "../bridge/operation.js";
import { invalid, requireFunction } from "../error.js";
import type { AcceptMessage, Claim } from "../generated/protocol.js";
import type { AcceptResult, EventOutcome, EventState } from "../generated/types.js";
import { toJson, toJsonLater } from "../json.js";
import { TurnHooks } from "../turn/hooks.js";
import type { TurnDefaults } from "../turn/resolved.js";
import type { ChannelTurnAdapter } from "../turn/types.js";
import { formerStoredKey, fromStoredKey, toStoredKey, writeKey } from "./keys.js";
import type { Inbox, InboxDebounce, OpenInboxParams } from "./types.js";

const encodeOptions = encoder("InboxOptions");
const encodeDebounce = encoder("DebounceOptions");
const encodeEvent = encoder("AcceptParams", { fields: { "AcceptParams.key": writeKey } });
const encodeClose = encoder("InboxCloseOptions");

function perform<T>(start: () => number): Promise<T> {
  return new Operation<T>().run(start);
}

export function openInbox<TRaw, TResult>(
  kernel: Kernel,
  defaults: TurnDefaults,
  params: OpenInboxParams<TRaw, TResult>,
): Required<Inbox<TRaw>> {
  if (params == null) throw invalid("argument", "is missing");
  const { adapter, debounce } = params;
  requireFunction("adapter.ingest", adapter?.ingest);
  requireFunction("adapter.resolveTurn", adapter.resolveTurn);
  if (debounce != null) {
    requireFunction("debounce.by", debounce.by);
    requireFunction("debounce.merge", debounce.merge);
  }
  const options = encodeOptions(params);
  const debounceOptions = debounce == null ? "null" : encodeDebounce(debounce, "debounce");
  const inbox = callNative(() => new native.KernelInbox(kernel, options, debounceOptions));

  const runTurn = async ({ id, key, attempt, body, isJoined }: Claim): Promise<void> => {
    let raw: unknown;
    let badCall: TurnHooks["badCall"];
    try {
      raw = JSON.parse(body);
      if (isJoined) raw = await debounce?.merge(raw as TRaw[]);
    } catch (error) {
      badCall = { error };
    }
    const call = { adapter: adapter as ChannelTurnAdapter<unknown, unknown>, raw, listener: params };
    const hooks = new TurnHooks(call, defaults);
    hooks.badCall = badCall;
    Object.assign(hooks.info, { key: fromStoredKey(key), attempt });
    await hooks.operation.run(() => inbox.startTurn(id, hooks.present()));
  };
  // The loop starts here, so every turn has the AsyncLocalStorage context of `open`.
  serve(inbox, runTurn).catch(warn);
  perform(() => inbox.startReady()).catch(warn);

  const outcomeOf = async (storedKey: string | undefined): Promise<EventOutcome | undefined> => {
    if (storedKey === undefined) return undefined;
    return (await perform<EventOutcome | null>(() => inbox.startOutcome(storedKey))) ?? undefined;
  };

  /** Is set while a former key is looked up. Later events wait for it, and so keep their order. */
  let heldBack: Promise<void> | undefined;
  const acceptInTurn = (formerKey: string | undefined, accept: () => Promise<AcceptResult>): Promise<AcceptResult> => {
    const started = Promise.resolve(heldBack)
      .then(() => outcomeOf(formerKey))
      .then((known) => ({ result: known ? ("duplicate" as const) : accept() }));
    const passed: Promise<void> = started.then(nothing, nothing).then(() => {
      if (heldBack === passed) heldBack = undefined;
    });
    heldBack = passed;
    return started.then(({ result }) => result);
  };

  return {
    accept: async (event) => {
      if (event == null) throw invalid("argument", "is missing");
      const [json, raw] = [encodeEvent(event), event.raw];
      const formerKey = typeof event.key === "string" ? formerStoredKey(event.key) : undefined;
      const accept = (value: unknown, body: string, by: string | undefined): Promise<AcceptResult> =>
        new Operation<AcceptResult>(rawKeeper(value)).run(() => inbox.startAccept(json, body, by));
      const [body, by] = [toJson("raw", raw), debounce == null ? undefined : senderOf(debounce, raw)];
      if (formerKey === undefined && !heldBack) return accept(raw, body, by);
      return acceptInTurn(formerKey, () => accept(JSON.parse(body), body, by));
    },
    outcome: async (key) => {
      if (typeof key !== "string") throw invalid("key", "expected a string");
      return (await outcomeOf(toStoredKey(key))) ?? outcomeOf(formerStoredKey(key));
    },
    retract: async (key) => {
      if (typeof key !== "string") throw invalid("key", "expected a string");
      if (heldBack) await heldBack;
      const [stored, former] = [toStoredKey(key), formerStoredKey(key)];
      const isFormer = former !== undefined && !(await outcomeOf(stored)) && (await outcomeOf(former));
      return (await perform<EventState | null>(() => inbox.startRetract(isFormer ? former : stored))) ?? undefined;
    },
    drain: async () => {
      if (heldBack) await heldBack;
      await perform(() => inbox.startDrain());
    },
    close: async (options) => {
      const json = encodeClose(options);
      if (heldBack) await heldBack;
      await perform(() => inbox.startClose(json));
    },
  };
}

async function serve(inbox: KernelInbox, runTurn: (claim: Claim) => Promise<void>): Promise<void> {
  for (;;) {
    const claims = await perform<Claim[]>(() => inbox.startNext());
    if (claims.length === 0) return;
    for (const claim of claims) runTurn(claim).catch(warn);
  }
}

/** A large event that has to wait for room gives up its JSON, and the kernel asks for that again. */
function rawKeeper(raw: unknown): Handler<AcceptMessage> {
  let write: (() => string) | undefined;
  return {
    handle({ name }) {
      write ??= toJsonLater("raw", raw);
      return name === "writeRaw" ? write() : undefined;
    },
  };
}

function senderOf<TRaw>(debounce: InboxDebounce<TRaw>, raw: TRaw): string | undefined {
  const by = unawaited(debounce.by(raw));
  if (by == null) return undefined;
  // Objects and promises would all look alike, and join the words of different senders.
  if (typeof by === "object") throw invalid("debounce.by", "must return a string, a number or nothing");
  return JSON.stringify(String(by));
}

/** For a failure that no caller awaits. */
function warn(error: unknown): void {
  const { code, message } = error as { code?: string; message?: string };
  // An outage is told as a problem.
  if (code !== "closed" && code !== "store-failed")
    process.emitWarning(String(message), { type: "TurnkitWarning", code: String(code) });
}
