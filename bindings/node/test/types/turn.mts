import {
  type ChannelTurnAdmission,
  createPluginRuntime,
  type DispatchResult,
  type PluginRuntime,
  type SenderFacts,
} from "turnkit/plugin-sdk/core";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Expected>(proof: Same<Actual, Expected>): void };

declare const message: { id: string; text: string; nick: string; room: string };
declare const client: { say(room: string, text: string | undefined): Promise<boolean> };

const runtime = createPluginRuntime({ agent: (ctx) => ({ text: ctx.BodyForAgent.trim() }) });

const result = await runtime.channel.turn.run({
  channel: "irc",
  raw: message,
  adapter: {
    ingest: (m) => {
      typeOf(m).is<typeof message>(true);
      return { id: m.id, rawText: m.text, timestamp: null };
    },
    resolveTurn: (_input, _class, _preflight, { raw }) => ({
      facts: { sender: { id: raw.nick, name: undefined }, conversation: { kind: "group", id: raw.room, threadId: 7 } },
      delivery: { deliver: (reply) => client.say(raw.room, reply.text) },
    }),
    onFinalize: (end) => typeOf(end.error).is<unknown>(true),
  },
});

if (result.dispatched) {
  typeOf(result.dispatchResult).is<DispatchResult>(true);
  typeOf(result.admission.kind).is<"dispatch" | "observeOnly">(true);
} else {
  // @ts-expect-error: a refused turn has no dispatch result
  result.dispatchResult;
  if (result.admission.kind === "drop") typeOf(result.admission.recordHistory).is<boolean | undefined>(true);
}

const ctxPayload = { Body: "hi", CommandAuthorized: false, Custom: 1 };
const prepared = await runtime.channel.turn.runPrepared({ channel: "irc", ctxPayload, runDispatch: async () => 7 });
typeOf(prepared.dispatchResult).is<number>(true);

// @ts-expect-error: only a drop records history
export const mixed: ChannelTurnAdmission = { kind: "dispatch", recordHistory: true };

// @ts-expect-error: a typo in a fact
export const sender: SenderFacts = { isbot: true };

// @ts-expect-error: a plugin cannot close the runtime that it is handed
(runtime as PluginRuntime).close();
