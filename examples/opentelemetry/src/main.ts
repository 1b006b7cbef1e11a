// Runs a turn for each line of standard input, and exports its spans: to the collector that
// OTEL_EXPORTER_OTLP_ENDPOINT names, else to the console. In examples/, after `npm run build`:
//
//   echo hello | node dist/opentelemetry/src/main.js
import { createInterface } from "node:readline";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { defaultResource, resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, ConsoleSpanExporter, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";
import { traceTurns } from "./spans.js";

const exporter = process.env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim() ? new OTLPTraceExporter() : new ConsoleSpanExporter();
const provider = new NodeTracerProvider({
  resource: defaultResource().merge(resourceFromAttributes({ "service.name": "turnkit-example" })),
  spanProcessors: [new BatchSpanProcessor(exporter)],
});
provider.register();
traceTurns(provider.getTracer("turnkit"));

const runtime = createPluginRuntime({ store: ":memory:", agent: (ctx) => `You said: ${ctx.BodyForAgent}` });
try {
  let lineNumber = 0;
  for await (const line of createInterface({ input: process.stdin })) {
    await runtime.channel.turn.run({
      channel: "terminal",
      raw: line,
      adapter: {
        ingest: (rawText) => ({ id: `${++lineNumber}`, rawText }),
        resolveTurn: () => ({
          facts: { sender: { id: "me" }, conversation: { kind: "direct", id: "me" } },
          delivery: { deliver: (reply) => console.log(reply.text) },
        }),
      },
    });
  }
} finally {
  await runtime.close();
  await provider.shutdown();
}
