import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import type { Message, MessageEntity, Update } from "grammy/types";
import { type Agent, type AgentContext, createPluginRuntime } from "turnkit/plugin-sdk/core";
import { echoAgent } from "../../agent-ts/src/agent.js";
import { type TelegramOptions, telegramPlugin } from "../src/plugin.js";
import { MockBotApi, TOKEN } from "./mock-bot-api.js";

export const ADA = { id: 1, is_bot: false, first_name: "Ada", last_name: "L", username: "ada" };
export const BOB = { id: 2, is_bot: false, first_name: "Bob" };
/** Not on the list of allowed senders. */
export const EVE = { id: 3, is_bot: false, first_name: "Eve" };
export const GROUP = { id: -1001, type: "supergroup", title: "Crew" } as const;

type Incoming = NonNullable<Update["message"]>;
let lastMessageId = 0;

/** A message from Ada in her private chat, with the entities that Telegram would find in it. */
export function message(
  text: string | undefined,
  fields: Partial<Message> = {},
): Incoming & { reply_to_message: never } {
  const entities = [...(text ?? "").matchAll(/(?<!\S)(\/\w+)?(@\w+)?/g)]
    .filter(([found]) => found)
    .map((it): MessageEntity => ({ type: it[1] ? "bot_command" : "mention", offset: it.index, length: it[0].length }));
  const from = fields.from ?? ADA;
  const chat = { id: from.id, type: "private", first_name: from.first_name };
  const made = { message_id: ++lastMessageId, date: 1_700_000_000, from, chat, text, ...fields };
  return { ...(entities.length > 0 && { entities }), ...made } as never;
}

/** The fields of a message in a topic of a forum. */
export function inTopic(id: number, creator: Message["from"]): Partial<Message> {
  const chat = { ...GROUP, is_forum: true } as const;
  const forum_topic_created = { name: `Topic ${id}`, icon_color: 0 };
  const reply_to_message = message(undefined, { chat, from: creator, message_id: id, forum_topic_created });
  return { chat, is_topic_message: true, message_thread_id: id, reply_to_message };
}

export async function until(condition: () => unknown): Promise<void> {
  for (const started = Date.now(); !condition(); await sleep(5)) {
    assert.ok(Date.now() - started < 30_000, `never true: ${condition}`);
  }
}

/** A mock Bot API and a store, which outlive the gateways that a test starts on them. */
export async function setUp(t: TestContext) {
  const telegram = new MockBotApi();
  const apiRoot = await telegram.listen();
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-test-"));
  const store = path.join(folder, "store.db");
  const seen: AgentContext[] = [];
  const errors: Error[] = [];
  /** The reason of each finished turn, or its admission, by message. */
  const endings = new Map<string | undefined, string | undefined>();
  const stops: (() => Promise<void>)[] = [];
  t.after(async () => {
    for (const stop of stops) await stop();
    telegram.close();
    fs.rmSync(folder, { recursive: true });
    assert.doesNotMatch(inspect([errors, seen], { depth: null }), /secret-token/);
    assert.doesNotMatch(inspect(errors, { depth: null }), /You said/);
  });

  async function start(agent: Agent = echoAgent, options: Partial<TelegramOptions> = {}) {
    const recording: Agent = (ctx, ...rest) => {
      seen.push(ctx);
      return agent(ctx, ...rest);
    };
    const runtime = createPluginRuntime({ store, agent: recording });
    stops.push(() => runtime.close());
    const plugin = telegramPlugin({
      token: TOKEN,
      apiRoot,
      allowFrom: ["1", "2", "-1001"],
      graceMs: 0,
      onError: (error) => errors.push(error),
      log({ stage, event, messageId, admission, reason }) {
        if (stage === "finalize" && event !== "start") endings.set(messageId, reason ?? admission);
      },
      ...options,
    });
    const running = await runtime.start(plugin);
    const stop = () => running.stop().then(() => runtime.close());
    stops.unshift(stop);
    return { stop };
  }

  /** Sends a message to the bot, and gives how its turn ended. */
  async function say(text: string | undefined, fields?: Partial<Message>): Promise<string | undefined> {
    const sent = message(text, fields);
    const key = `${sent.chat.id}:${sent.message_id}`;
    telegram.push({ message: sent });
    await until(() => endings.has(key));
    return endings.get(key);
  }

  return { telegram, apiRoot, store, seen, errors, start, say };
}

/** Echoes, but a message that holds "wait" is answered only on `release`. */
export function slowAgent(): { agent: Agent; release(): void; signals: AbortSignal[] } {
  const signals: AbortSignal[] = [];
  let release = (): void => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const agent: Agent = async (ctx, options, cfg) => {
    if (ctx.BodyForAgent.includes("wait")) {
      signals.push(options.abortSignal);
      await options.onReplyStart();
      await released;
    }
    return echoAgent(ctx, options, cfg);
  };
  return { agent, release, signals };
}
