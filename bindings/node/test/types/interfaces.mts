// A program's own interfaces are taken wherever any key is allowed.
import {
  type Agent,
  type ChannelTurnAdapter,
  type ChannelTurnResolved,
  createPluginRuntime,
  type FactsChannelTurn,
  type Input,
  type TurnFacts,
} from "turnkit/plugin-sdk/core";

interface Scope {
  dmScope: "per-peer";
}
interface Helper {
  id: string;
  model: string;
}
interface Channels {
  irc: { nick: string };
}
interface Config {
  session: Scope;
  agents: { list: Helper[] };
  channels: Channels;
}
interface Unrelated {
  token: string;
}
interface Card {
  text: string;
  colour: string;
  channelData: Unrelated;
}
interface Context {
  Body: string;
  CommandAuthorized: boolean;
  Tenant: string;
}
declare const cfg: Config;
declare const extra: Unrelated;
declare const card: Card;
declare const ctxPayload: Context;

const agent: Agent = async (_ctx, options) => {
  await options.onBlockReply(card);
  return [card, { text: "", colour: "red" }];
};
const { channel } = createPluginRuntime({ cfg, agent });
createPluginRuntime({ cfg: extra, agent: () => card });

const facts = { sender: { id: "ann" }, conversation: { kind: "direct", id: "ann" } } as const;
const delivery = { deliver() {}, preparePayload: () => card };
const adapter: ChannelTurnAdapter<string> = {
  ingest: (rawText) => ({ id: "1", rawText }),
  resolveTurn: () => ({ cfg, facts: { ...facts, extra }, delivery, replyOptions: extra }),
};
await channel.turn.run({ channel: "irc", raw: "", adapter });
await channel.turn.runAssembled({ channel: "irc", cfg, ctxPayload, delivery });
const prepared = await channel.turn.runPrepared({ channel: "irc", cfg, ctxPayload, runDispatch: () => 7 });
prepared.dispatchResult satisfies number;
await channel.reply.dispatchReplyWithBufferedBlockDispatcher({ ctx: ctxPayload, cfg, dispatcherOptions: delivery });
channel.routing.resolveAgentRoute({ channel: "irc", cfg });
channel.turn.buildContext({
  ...facts,
  channel: "irc",
  from: "ann",
  route: { agentId: "main", routeSessionKey: "k" },
  reply: { to: "ann", originatingTo: "ann" },
  message: { rawBody: "", envelopeFrom: "ann" },
  extra,
});

// What was taken is still a turn, and the named types still have every key.
declare const taken: Input<FactsChannelTurn>;
taken satisfies ChannelTurnResolved;
declare const own: TurnFacts;
own.extra?.Tenant;
createPluginRuntime({ cfg: { token: "" }, agent: (_ctx, _options, { token }) => ({ text: String(token) }) });

declare const scope: { dmScope: "everyone" };
// @ts-expect-error A named field keeps its type.
createPluginRuntime({ cfg: { session: scope } });
// @ts-expect-error The promise was not awaited.
createPluginRuntime({ cfg: Promise.resolve(cfg) });
// @ts-expect-error A string is no object.
createPluginRuntime({ cfg: "gateway.json" });
// @ts-expect-error It shares no field with a reply.
createPluginRuntime({ agent: () => extra });
// @ts-expect-error A number is no reply.
createPluginRuntime({ agent: async () => 5 });
// @ts-expect-error A typo is still caught.
createPluginRuntime({ cfgg: cfg });
