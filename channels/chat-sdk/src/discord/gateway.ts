// Discord's Gateway, the WebSocket that brings messages. The adapter's own listener ends after three minutes.
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Events, GatewayIntentBits, Options } from "discord.js";
import { failureOf, withDeadline } from "../failure.js";
import type { Connection, Receive, Warn } from "../platform.js";
import { Queues } from "../queues.js";
import type { Adapter } from "./adapter.js";

const { Guilds, GuildMessages, DirectMessages, MessageContent } = GatewayIntentBits;
const EVENTS = ["MESSAGE_CREATE", "MESSAGE_UPDATE", "MESSAGE_DELETE", "MESSAGE_DELETE_BULK"];
/** Discord sends no event twice, so one that cannot be stored is kept and tried again after each of these. */
const PAUSES_MS = [500, 1000, 2000, 4000, 8000, 15_000, 30_000];
const MOST_HELD_EVENTS = 10_000;

interface Packet {
  t: string | null;
  d: { channel_id?: string };
}

export async function openGateway(
  settings: { botToken: string; apiUrl: string | undefined },
  adapter: Adapter,
  receive: Receive,
  warn: Warn,
): Promise<Connection> {
  const channels = new Queues();
  const held = new Set<Promise<void>>();
  const closing = new AbortController();

  async function store(type: string, data: unknown, deadline: number): Promise<void> {
    for (let failures = 0; ; failures++) {
      try {
        return void (await receive(() => adapter.dispatch(type, data)));
      } catch (error) {
        const pauseMs = PAUSES_MS[failures];
        if (pauseMs === undefined || closing.signal.aborted || Date.now() > deadline) {
          return warn(`a message is lost: ${(error as Error).message}`);
        }
        await sleep(pauseMs, undefined, { signal: closing.signal }).catch(() => {});
      }
    }
  }

  const client = new Client({
    intents: [Guilds, GuildMessages, DirectMessages, MessageContent],
    makeCache: Options.cacheWithLimits({ MessageManager: 0 }),
    rest: settings.apiUrl ? { api: settings.apiUrl.replace(/\/v\d+$/, "") } : {},
  });
  client.on(Events.Raw, ({ t: type, d: data }: Packet) => {
    if (!type || !EVENTS.includes(type)) return;
    if (held.size >= MOST_HELD_EVENTS) return warn("a message is lost: too many wait for the inbox");
    const deadline = Date.now() + 60_000;
    const task = channels.run(`${data.channel_id}`, () => store(type, data, deadline));
    held.add(task);
    void task.finally(() => held.delete(task));
  });
  client.on(Events.Error, (error) => warn(`the Gateway failed: ${failureOf(error).reason}`));
  client.on(Events.ShardDisconnect, ({ code }) => {
    if (!closing.signal.aborted) warn(`Discord closed the Gateway for good (${code}): check the token and the intents`);
  });

  async function close(): Promise<void> {
    closing.abort();
    await withDeadline(client.destroy());
    await Promise.all(held);
  }

  try {
    await withDeadline(client.login(settings.botToken));
  } catch (error) {
    await close();
    throw new Error(
      /intent/i.test((error as Error).message)
        ? "switch on the Message Content Intent, on the application's page Bot"
        : `cannot connect to the Gateway (${failureOf(error).reason}): check the network, and start again`,
    );
  }
  return { close };
}
