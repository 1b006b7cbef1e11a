// Plays a platform's events through an adapter, and records what it does. The kernel judges the record.
import { AssertionError } from "node:assert";
import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { formatWithOptions } from "node:util";
import { encoder, wellFormed } from "../bridge/encode.js";
import { callNative, native } from "../bridge/native.js";
import { invalid, requireFunction } from "../error.js";
import type { ConformanceExpectation, ConformanceFinding, StageLog } from "../generated/types.js";
import type { MaybePromise } from "../reply/types.js";
import type { PluginRuntime } from "../runtime-types.js";
import type { ChannelTurnAdapter } from "../turn/types.js";
import { hearingConsole } from "./console.js";
import { createTestRuntime } from "./runtime.js";

/**
 * Stands in for the platform's client during a check. Its functions work unbound.
 * A check gives a `Required<ConformancePlatform>`: only a program's own stand-in may lack some.
 */
export interface ConformancePlatform {
  /** Call this where the plugin would send `text` to the conversation `to`. */
  send(to: string | number, text: string): Promise<void>;
  /** As `send`, for a plugin that streams. Resolves to the message's id, which `deliver` returns. */
  post?(to: string | number, text: string): Promise<string>;
  /** Call this where the plugin would make the message with `id` show `text`. */
  edit?(id: string, text: string): Promise<void>;
  /** Call this where the plugin would delete the message with `id`. */
  remove?(id: string): Promise<void>;
  /** Call this from the plugin's logger, unless it is `console`, which the check hears itself. */
  log(...values: unknown[]): void;
}

/** One of the platform's events, and what should become of it. */
export interface ConformanceEvent<TRaw> extends ConformanceExpectation {
  /** The event, as the adapter's `ingest` takes it. */
  raw: TRaw;
}

/** What to check. */
export interface ConformanceOptions<TRaw> {
  /** The channel's id. */
  channel: string;
  /** Makes a new adapter that sends to `platform`. Its turns run on `runtime`. */
  adapter(
    platform: Required<ConformancePlatform>,
    runtime: PluginRuntime,
  ): MaybePromise<ChannelTurnAdapter<TRaw, unknown>>;
  /** Give replies to two conversations at least, and one event with `fromSelf`. */
  events: readonly ConformanceEvent<TRaw>[];
  /** Lets message text appear in `preview`, for a plugin that logs it on purpose. */
  allowPreview?: boolean | undefined;
  /** Lets a draft stay after silence, on a platform where a bot cannot delete its messages. */
  cannotRemove?: boolean | undefined;
}

interface Pass {
  turns: StageLog[][];
  sends: [to: string, text: string][];
  messages: { id: string; to: string; text: string | null }[];
  lines: string[];
}

/** What the agent does in one pass. */
type Script = "answer" | "answerAfterRestart" | "draftThenAnswer" | "draftThenSilence";

/** How long the agent waits for the other turns, in case the adapter runs them one at a time. */
const LONGEST_WAIT_MS = 1000;

const encodeExpectation = encoder("ConformanceExpectation");

const currentEvent = new AsyncLocalStorage<number>();

const replyFor = (index: number): string => `turnkit${index}reply`;

const draftFor = (index: number): string => `turnkit${index}draft`;

const spell = (...values: unknown[]): string => formatWithOptions({ depth: 16, breakLength: Infinity }, ...values);

function platformOf(pass: Pass): Required<ConformancePlatform> {
  const change = (id: string, text: string | null): void => {
    const message = pass.messages.find((it) => it.id === id && it.text !== null);
    if (message) message.text = text;
  };
  return {
    send: async (to, text) => void pass.sends.push([String(to), String(text)]),
    async post(to, text) {
      const message = { id: `turnkit${pass.messages.length}message`, to: String(to), text: String(text) };
      pass.sends.push([message.to, message.text]);
      pass.messages.push(message);
      return message.id;
    },
    edit: async (id, text) => change(id, String(text)),
    remove: async (id) => change(id, null),
    log: (...values) => void pass.lines.push(spell(...values)),
  };
}

async function hasBeenSent(pass: Pass, word: string): Promise<void> {
  const deadline = performance.now() + LONGEST_WAIT_MS;
  while (!pass.sends.some(([, text]) => text.includes(word)) && performance.now() < deadline) await sleep(5);
}

/** Each event's text, by the adapter's own `ingest`. */
async function texts<TRaw>(options: ConformanceOptions<TRaw>): Promise<unknown[]> {
  const runtime = createTestRuntime();
  try {
    const adapter = await options.adapter(platformOf({ turns: [], sends: [], messages: [], lines: [] }), runtime);
    const abortSignal = new AbortController().signal;
    const ingest = async (raw: TRaw): Promise<unknown> =>
      (await adapter.ingest(raw, { raw, attempt: 1, abortSignal }))?.rawText;
    // A failure here shows again in the event's turn, and is reported there.
    return await Promise.all(options.events.map(({ raw }) => ingest(raw).catch(() => undefined)));
  } finally {
    await runtime.close();
  }
}

/** No reply leaves before every turn is resolved, so that state which they share shows. */
async function play<TRaw>(options: ConformanceOptions<TRaw>, script: Script): Promise<Pass> {
  const pass: Pass = { turns: options.events.map(() => []), sends: [], messages: [], lines: [] };
  const restarted = script === "answerAfterRestart";
  const underway = new Set(options.events.keys());
  let release = (): void => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const arrive = (index: number): void => {
    if (underway.delete(index) && underway.size === 0) release();
  };
  const runtime = createTestRuntime({
    allowBots: restarted,
    // The check registers no sender, so a durable adapter would be warned of that for no fault of its own.
    onProblem() {},
    async agent(_, { onPartialReply }) {
      const index = currentEvent.getStore() ?? -1;
      arrive(index);
      await released;
      if (script === "draftThenAnswer" || script === "draftThenSilence") {
        onPartialReply({ text: draftFor(index) });
        await hasBeenSent(pass, draftFor(index));
      }
      return script === "draftThenSilence" ? [] : { text: replyFor(index) };
    },
  });
  const timer = setTimeout(release, LONGEST_WAIT_MS);
  const platform = platformOf(pass);
  try {
    const adapter = await options.adapter(platform, runtime);
    const turn = ([index, { raw }]: [number, ConformanceEvent<TRaw>]): Promise<void> => {
      const run = currentEvent.run(index, () =>
        runtime.channel.turn.run({
          channel: options.channel,
          raw,
          adapter,
          log: ({ error, ...event }) =>
            pass.turns[index]?.push(event.event === "error" ? { ...event, error: spell(error) } : event),
        }),
      );
      // Its log has the error, if it failed.
      return Promise.allSettled([run]).then(() => arrive(index));
    };
    const events = [...options.events.entries()];
    await hearingConsole(platform.log, () => Promise.all((restarted ? events.reverse() : events).map(turn)));
    return pass;
  } finally {
    clearTimeout(timer);
    await runtime.close();
  }
}

/**
 * Checks an adapter for the usual mistakes, with a few of its platform's events, and gives the findings.
 *
 * It finds unstable and reused ids, a bot that answers itself, replies that are missing or go to the wrong
 * conversation, and message text in logs. The events run at the same time on a throw-away runtime, and then
 * again with a new adapter, as after a restart. If the adapter uses `platform.post`, its drafts are checked too.
 */
export async function checkConformance<TRaw>(options: ConformanceOptions<TRaw>): Promise<ConformanceFinding[]> {
  requireFunction("adapter", options?.adapter);
  if (!Array.isArray(options.events)) throw invalid("events", "expected array");
  const expected = options.events.map((event, index) => JSON.parse(encodeExpectation(event, `events[${index}]`)));
  const cases = (await texts(options)).map((text, index) => ({
    expected: expected[index],
    text: typeof text === "string" ? text : null,
    reply: replyFor(index),
    draft: draftFor(index),
  }));
  const first = await play(options, "answer");
  // An id that is read from a clock must get the chance to change.
  await sleep(2);
  const second = await play(options, "answerAfterRestart");
  const drafts: { answered?: Pass; silent?: Pass } = {};
  if (first.messages.length > 0) drafts.answered = await play(options, "draftThenAnswer");
  if (first.messages.length > 0 && options.cannotRemove !== true)
    drafts.silent = await play(options, "draftThenSilence");
  const trial = { cases, first, second, drafts, allowPreview: options.allowPreview === true };
  const json = JSON.stringify(trial, (_, value) => (typeof value === "string" ? wellFormed(value) : value));
  return JSON.parse(callNative(() => native.judgeConformance(json)));
}

/**
 * Runs {@link checkConformance}, and rejects with a list of the findings if there are any.
 *
 * ```ts
 * await assertConformance({
 *   channel: "pager",
 *   adapter: (platform) => createAdapter(platform.send),
 *   events: [{ raw: direct, replyTo: "ada" }, { raw: mention, replyTo: "#ops" }, { raw: echo, fromSelf: true }],
 * });
 * ```
 */
export async function assertConformance<TRaw>(options: ConformanceOptions<TRaw>): Promise<void> {
  const lines = (await checkConformance(options)).map(
    ({ rule, event, message }) => `\n  ${rule}${event == null ? "" : ` at event ${event}`}: ${message}`,
  );
  if (lines.length > 0) throw new AssertionError({ message: `the adapter does not conform:${lines.join("")}` });
}
