// What turnkit supplies has every member, also those that a program's own stand-in may lack.
import {
  type Agent,
  type ChannelTurnAdapter,
  createPluginRuntime,
  type RuntimeAgent,
  type TranscriptEntry,
} from "turnkit/plugin-sdk/core";
import { checkConformance, createTestRuntime, scriptedAgent } from "turnkit/testing";

declare const adapter: ChannelTurnAdapter<string>;
declare const deltas: ReadableStream<string> & AsyncIterable<string>;

const { channel } = createPluginRuntime({
  async agent(_ctx, options) {
    (await options.readTranscript()) satisfies TranscriptEntry[];
    options.attempt satisfies number;
    options.onPartialReply({ text: "" });
    return deltas;
  },
});
createTestRuntime({ agent: (_ctx, { remember }) => remember(1) });
scriptedAgent((_ctx, { remember }) => remember(1));

const streaming: RuntimeAgent = async function* (_ctx, { remember }) {
  remember(1);
  yield "Hello";
};
streaming satisfies Agent;
await channel.turn.runAssembled({
  channel: "irc",
  ctxPayload: { CommandAuthorized: false },
  delivery: { deliver() {} },
  replyResolver: streaming,
});

await channel.inbox.open({ channel: "irc", adapter }).retract("key");
await checkConformance({
  channel: "irc",
  events: [],
  adapter: (platform) => platform.remove("1").then(() => adapter),
});

// @ts-expect-error A stream gives texts.
export const counting: Agent = async function* () {
  yield 1;
};
