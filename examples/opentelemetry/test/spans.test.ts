import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { inspect, promisify } from "node:util";
import { SpanStatusCode } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { type ChannelTurnAdapter, createPluginRuntime } from "turnkit/plugin-sdk/core";
import { traceTurns } from "../src/spans.js";

test("a turn reaches an OTLP collector as one trace, without its text", async (t) => {
  let received = "";
  const collector = http.createServer(async (request, response) => {
    if (request.url === "/v1/traces") received += await text(request);
    response.end("{}");
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  t.after(() => collector.close());
  const endpoint = `http://127.0.0.1:${(collector.address() as AddressInfo).port}`;
  const env = { TURNKIT_ADDON: process.env.TURNKIT_ADDON, OTEL_EXPORTER_OTLP_ENDPOINT: endpoint };
  const run = promisify(execFile)(process.execPath, [fileURLToPath(new URL("../src/main.js", import.meta.url))], {
    env,
  });
  run.child.stdin?.end("a secret\n");
  assert.equal((await run).stdout, "You said: a secret\n");

  assert.doesNotMatch(received, /secret/);
  const spans: Record<string, string>[] = JSON.parse(received).resourceSpans[0].scopeSpans[0].spans;
  const names = "ingest classify preflight resolve authorize assemble record dispatch finalize turn";
  assert.equal(spans.map(({ name }) => name).join(" "), names);
  const turn = spans.pop();
  for (const stage of spans) assert.deepEqual([stage.traceId, stage.parentSpanId], [turn?.traceId, turn?.spanId]);
});

test("spans join their caller's trace, and tell a refusal from a failure", async (t) => {
  const exporter = new InMemorySpanExporter();
  const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  provider.register();
  const tracer = provider.getTracer("test");
  t.after(traceTurns(tracer));
  const runtime = createPluginRuntime({ store: ":memory:", agent: (ctx) => Promise.reject(new Error(ctx.Body)) });
  t.after(() => runtime.close());
  const adapter: ChannelTurnAdapter<boolean> = {
    ingest: () => ({ id: "m1", rawText: "a secret" }),
    resolveTurn: (_input, _class, _preflight, { raw: isBot }) => ({
      facts: { sender: { isBot }, conversation: { kind: "direct", id: "ada" } },
      delivery: { deliver() {} },
    }),
  };
  const webhook = (raw: boolean) =>
    tracer.startActiveSpan("webhook", async (span) => {
      await runtime.channel.turn.run({ channel: "irc", raw, adapter }).catch(() => {});
      return exporter.getFinishedSpans().filter((it) => it.spanContext().traceId === span.spanContext().traceId);
    });

  const [refused, failed] = await Promise.all([webhook(true), webhook(false)]);
  const ids = { channel: "irc", message_id: "m1", session_key: "agent:main:irc:direct:ada" };
  const ending = (spans: typeof failed) =>
    spans.slice(-3).map(({ attributes, status }) => [status.code === SpanStatusCode.ERROR, attributes]);
  assert.deepEqual(ending(refused), [
    [false, { stage: "authorize", outcome: "drop" }],
    [false, { stage: "finalize", outcome: "done" }],
    [false, { ...ids, admission: "drop", reason: "bot" }],
  ]);
  assert.deepEqual(ending(failed), [
    [true, { stage: "dispatch", outcome: "error", error: "hook-failed" }],
    [false, { stage: "finalize", outcome: "done" }],
    [true, { ...ids, admission: "dispatch", error: "hook-failed" }],
  ]);
  assert.doesNotMatch(inspect(failed, { depth: 5 }), /secret/);
});
