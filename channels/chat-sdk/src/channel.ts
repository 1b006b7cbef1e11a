// The plugin: it starts and stops one bot, and answers its webhook.
import { type PluginRuntime, TurnkitError } from "turnkit/plugin-sdk/core";
import { Acceptor } from "./acceptor.js";
import { AdapterState } from "./adapter-state.js";
import { failureOf, withDeadline } from "./failure.js";
import { chunkOptionsOf } from "./fit.js";
import { Host } from "./host.js";
import { buffered, serve } from "./http.js";
import type { Platform, Warn } from "./platform.js";
import { Sender } from "./sender.js";
import { type Bot, createTurnAdapter, laneFor } from "./turn.js";
import type { ChatChannel, ChatChannelOptions } from "./types.js";

const WEBHOOK_TIMEOUT_MS = 20_000;
const INBOX_DEFAULTS = { maxPendingPerLane: 100, failureReply: "Sorry, something went wrong. Please try again." };

function checkOptions({ allowFrom = [], strangers = "pair" }: ChatChannelOptions): void {
  if (!Array.isArray(allowFrom) || allowFrom.some((id) => typeof id !== "string" || id === "*")) {
    throw new Error(
      '`allowFrom` must be a list of user ids, as strings. To answer everybody, set `strangers: "allow"`',
    );
  }
  if (!["pair", "ignore", "allow"].includes(strangers)) {
    throw new Error('`strangers` must be "pair", "ignore" or "allow"');
  }
}

async function verify(platform: Platform): Promise<void> {
  try {
    await withDeadline(platform.verify());
  } catch (error) {
    const { reason, credentials, permanent } = failureOf(error);
    throw new Error(
      credentials || permanent
        ? `the credentials are refused (${reason}): ${platform.credentialsHint}`
        : `the credentials cannot be checked (${reason}): check the network and the API's address, and start again`,
    );
  }
}

async function openQueues(bot: Bot, onStop: OnStop): Promise<Acceptor> {
  const { account, runtime, platform, sender, options } = bot;
  runtime.outbound.register({
    ...account,
    chunk: chunkOptionsOf(platform.format),
    send: async (payload, info) => ({ platformMessageIds: await sender.send(payload, info.target, info) }),
    edit: platform.drafts && ((messageId, payload, { target }) => sender.edit(messageId, payload, target)),
    remove: platform.drafts && ((messageId, { target }) => sender.remove(messageId, target)),
  });
  const adapter = createTurnAdapter(bot);
  const inbox = runtime.inbox.open({ ...INBOX_DEFAULTS, ...options.inbox, ...account, adapter, log: options.log });
  onStop(() => inbox.close({ graceMs: options.graceMs }));
  // `open` does not wait for the store. This does, so that a bad store fails the start.
  await inbox.outcome("start");
  return new Acceptor(inbox, bot.state, (message) => laneFor(bot, message));
}

type OnStop = (step: () => Promise<unknown> | undefined) => void;

async function connect(bot: Bot, onStop: OnStop): Promise<Host> {
  const { platform } = bot;
  await verify(platform);
  // An adapter that polls hands messages over from within `initialize`, and resumed turns need it initialized.
  let open = (_: Promise<Acceptor>): void => {};
  const acceptor = new Promise<Acceptor>((resolve) => {
    open = resolve;
  });
  const host = new Host(platform, acceptor, bot.warn);
  await withDeadline(platform.adapter.initialize(host.asChat(new AdapterState(bot.state))));
  open(openQueues(bot, onStop));
  onStop(() => withDeadline(Promise.resolve(platform.adapter.disconnect?.())));
  await acceptor;
  const connection = await platform.connect?.((handOver) => host.receive(handOver));
  onStop(() => connection?.close());
  return host;
}

async function answer(request: Request, { platform, warn }: Bot, host: Host): Promise<Response> {
  const whole = await buffered(request);
  if (!whole) return new Response("the request is too large", { status: 413 });
  const waitUntil = (task: Promise<unknown>): void => void host.waitUntil(task);
  const response = await host.receive(() =>
    platform.adapter.handleWebhook(whole, { waitUntil }).catch((error) => {
      // An adapter's own error may quote the request.
      throw new Error(`the adapter failed: ${failureOf(error).reason}`);
    }),
  );
  if (response.status === 401) warn("a request was refused for its signature: check the webhook's secret");
  return response;
}

/** `createPlatform` is called by `start`, so that a missing setting fails there. */
export function createChannel(
  id: string,
  options: ChatChannelOptions,
  createPlatform: (warn: Warn) => Platform,
): ChatChannel {
  const report = options.onWarning ?? ((message: string) => process.emitWarning(message, "TurnkitWarning"));
  const warn: Warn = (message) => report(`${id}: ${message}`);
  const stopSteps: Parameters<OnStop>[0][] = [];
  const onStop: OnStop = (step) => void stopSteps.push(step);
  let started = false;
  let running: { bot: Bot; host: Host; port?: number } | undefined;

  async function webhook(request: Request): Promise<Response> {
    if (!running) return new Response("the channel is not running", { status: 503 });
    try {
      return await withDeadline(answer(request, running.bot, running.host), WEBHOOK_TIMEOUT_MS);
    } catch (error) {
      warn(`a request got 503, for the platform to send it again: ${(error as Error).message}`);
      return new Response("try again later", { status: 503 });
    }
  }

  async function start({ channel: runtime }: PluginRuntime): Promise<void> {
    checkOptions(options);
    const account = { channel: id, accountId: options.accountId ?? "default" };
    const [platform, state] = [createPlatform(warn), runtime.state.open(account)];
    const bot: Bot = { account, runtime, platform, state, options, warn, sender: new Sender(id, platform, state) };
    const host = await connect(bot, onStop);
    const server = options.listen && (await serve(webhook, options.listen.port, options.listen.host ?? "127.0.0.1"));
    onStop(() => server?.close());
    running = { bot, host, port: server?.port };
  }

  async function stop(): Promise<void> {
    running = undefined;
    for (const step of stopSteps.splice(0).reverse()) {
      await step()?.catch((error) => warn(`a part did not stop: ${failureOf(error).reason}`));
    }
    started = false;
  }

  return {
    id,
    contractVersion: 2,
    features: ["problems", "streaming", "transcript", "send", "retract", "state", "pairing"],
    async start(runtime) {
      if (started) throw new Error(`${id}: the channel has been started already`);
      started = true;
      try {
        await start(runtime);
      } catch (error) {
        await stop();
        // The kernel's errors keep their class and their code.
        throw error instanceof TurnkitError ? error : new Error(`${id}: ${(error as Error).message}`);
      }
    },
    stop,
    webhook,
    async download(attachment) {
      if (!running) throw new Error(`${id}: the channel is not running`);
      const file = running.bot.platform.adapter.rehydrateAttachment?.(attachment);
      if (!file?.fetchData) throw new Error(`${id}: the adapter cannot download this attachment`);
      const data = await withDeadline(file.fetchData()).catch((error) => {
        throw new Error(`${id}: the download failed: ${failureOf(error).reason}`);
      });
      return data instanceof Uint8Array ? data : new Uint8Array(data);
    },
    get port() {
      return running?.port;
    },
  };
}
