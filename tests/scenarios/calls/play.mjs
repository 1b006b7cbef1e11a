// Plays the scenarios on standard input through the TypeScript SDK, and prints what each step gave.
import fs from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

const require = createRequire(new URL("../../../bindings/node/", import.meta.url));
const { createPluginRuntime } = require("turnkit/plugin-sdk/core");

/** Gives the texts that the agent read. */
async function runTurn({ turn, reply }, script) {
  let read;
  const replyResolver = async (_, { readTranscript, remember, onBlockReply, onToolResult }) => {
    read = (await readTranscript({ limit: script.limit })).map(({ text }) => text);
    for (const data of script.remember ?? []) remember(data);
    for (const text of script.blocks ?? []) await onBlockReply({ text });
    await onToolResult({ text: "a tool's result" });
    return script.finals;
  };
  const { sessionKey: routeSessionKey, storePath } = script;
  const deliver = () => {};
  const ctxPayload = { CommandAuthorized: false, SessionKey: routeSessionKey, ...script.ctx };
  const common = { channel: "irc", routeSessionKey, storePath, ctxPayload };
  const own = { ctx: ctxPayload, replyResolver, dispatcherOptions: { deliver } };
  const preparePayload = (payload) => (payload.text.endsWith("cancelled") ? null : payload);
  const delivery = { deliver, preparePayload, chunk: { limit: 8 } };
  await (script.prepared
    ? turn.runPrepared({ ...common, runDispatch: () => reply.dispatchReplyWithBufferedBlockDispatcher(own) })
    : turn.runAssembled({ ...common, delivery, replyResolver, dispatcherOptions: { responsePrefix: ">" } }));
  return read;
}

async function call(channel, name, params, codes) {
  const { state, pairing, session } = channel;
  if (name === "turn") return runTurn(channel, params);
  if (name === "readTranscript" || name === "reset") return session[name](params);
  if (name === "wait") return sleep(params.ms);
  if (name === "set") return state.open(params).set(params.key, params.value, params);
  if (name === "get" || name === "delete") return state.open(params)[name](params.key);
  const [, word, number] = params.code?.match(/^(CODE|code)(\d)$/) ?? [];
  if (word) params.code = word === "CODE" ? codes[number - 1] : codes[number - 1].toLowerCase();
  const result = await pairing[name](params);
  if (result?.created) codes.push(result.code);
  return result;
}

const played = [];
for (const { store, transcript, steps } of JSON.parse(fs.readFileSync(0, "utf8"))) {
  const replicas = [createPluginRuntime({ store, transcript }), createPluginRuntime({ store, transcript })];
  const [outcomes, codes] = [[], []];
  for (const step of steps) {
    const outcome = call(replicas[step.replica ?? 0].channel, step.call, step.with, codes).then(
      (gives) => ({ gives }),
      (error) => ({ fails: `${error.code}: ${error.message}` }),
    );
    outcomes.push(await outcome);
  }
  await Promise.all(replicas.map((it) => it.close()));
  played.push(outcomes);
}
console.log(JSON.stringify(played));
