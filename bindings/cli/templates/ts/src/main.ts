import { createPluginRuntime } from "turnkit/plugin-sdk/core";
import { createPlugin } from "./plugin.js";
import { Terminal } from "./terminal.js";

const runtime = createPluginRuntime({
  agent: (ctx) => ({ text: `You said: ${ctx.BodyForAgent}` }),
  onProblem: (problem) => console.error(`problem: ${JSON.stringify(problem)}`),
});

const terminal = new Terminal();
const plugin = await runtime.start(createPlugin(terminal));
await terminal.ended;
await plugin.stop();
await runtime.close();
