// What a program could write against 0.1.0, where it makes or reads a value in turnkit's place.
import {
  type Agent,
  type AgentContext,
  type AgentOptions,
  type ChannelTurnAdapter,
  type ChannelTurnResolved,
  createPluginRuntime,
  type DispatchReplyParams,
  type Inbox,
  type Plugin,
  type PluginRuntime,
  type PluginRuntimeOptions,
  type ReplyPayload,
  type RunningPlugin,
} from "turnkit/plugin-sdk/core";
import { type ConformancePlatform, checkConformance, scriptedAgent } from "turnkit/testing";

declare const ctx: AgentContext;
declare const adapter: ChannelTurnAdapter<string>;

const options: AgentOptions = {
  async onBlockReply(payload: ReplyPayload) {
    payload.ownKey;
  },
  async onToolResult() {},
  async onReplyStart() {},
  onModelSelected() {},
  abortSignal: new AbortController().signal,
  sourceReplyDeliveryMode: "automatic",
};
const echo: Agent = ({ BodyForAgent }) => ({ text: BodyForAgent });
await echo(ctx, options, {});
await scriptedAgent("Hello", echo)(ctx, options, {});

export const dispatch = (params: DispatchReplyParams) => params.replyResolver?.(ctx, options);

type Replies = string | ReplyPayload | readonly (string | ReplyPayload)[];
export const replies: Replies | null = (await echo(ctx, options, {})) ?? null;

const shouting = (settings: PluginRuntimeOptions): Agent => {
  return async (...args) => {
    const reply = await settings.agent?.(...args);
    if (!reply || typeof reply === "string") return reply;
    return "length" in reply ? reply : { text: reply.text?.toUpperCase() ?? "" };
  };
};
const runtime = createPluginRuntime({ agent: shouting({ agent: echo }) });

class CountingInbox<T> implements Inbox<T> {
  constructor(readonly inner: Inbox<T>) {}
  accept: Inbox<T>["accept"] = (event) => this.inner.accept(event);
  outcome = (key: string) => this.inner.outcome(key);
  drain = () => this.inner.drain();
  close = () => this.inner.close();
}
export const inbox: Inbox<string> = new CountingInbox(runtime.channel.inbox.open({ channel: "irc", adapter }));

declare function adapterOn(platform: ConformancePlatform): ChannelTurnAdapter<string>;
adapterOn({ async send() {}, log() {} });
await checkConformance({ channel: "irc", adapter: adapterOn, events: [] });

export async function start(plugin: Plugin, given: PluginRuntime): Promise<RunningPlugin> {
  await plugin.start({ channel: { ...given.channel, outbound: { ...given.channel.outbound, register() {} } } });
  return { async stop() {} };
}

declare const hookArguments: Parameters<typeof adapter.resolveTurn>;
export const turn: ChannelTurnResolved = await adapter.resolveTurn(...hookArguments);

/** A host's resolver, whose own options have some of the names that turnkit's have gained. */
declare function resolver(
  ctx: object,
  opts?: { onPartialReply?: (it: { text?: string }) => void | Promise<void> },
): string;
export const hosted: DispatchReplyParams["replyResolver"] = resolver;
