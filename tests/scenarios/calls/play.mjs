// Plays the scenarios on standard input through the TypeScript SDK, and prints what each step gave.
import fs from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

const require = createRequire(new URL("../../../bindings/node/", import.meta.url));
const { createPluginRuntime } = require("turnkit/plugin-sdk/core");

async function call({ state, pairing }, name, params, codes) {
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
for (const { store, steps } of JSON.parse(fs.readFileSync(0, "utf8"))) {
  const replicas = [createPluginRuntime({ store }), createPluginRuntime({ store })];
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
