import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { createTestRuntime } from "turnkit/testing";

export function sendDelta(response, delta, finish_reason = null) {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  response.write(`data: ${JSON.stringify({ id: "1", choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
}

/** A script for the server: it sends `delta`, a text or a whole delta, and stops for `reason`. */
export const says =
  (delta, reason = "stop") =>
  (response) => {
    sendDelta(response, typeof delta === "string" ? { content: delta } : delta);
    sendDelta(response, {}, reason);
    response.end("data: [DONE]\n\n");
  };

/** A chat-completions server on loopback. It answers each request with the next script, and with "ok" after the last. */
export async function startModelServer(t, scripts) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    requests.push(await json(request));
    await (scripts.shift() ?? says("ok"))(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, server };
}

/** One conversation with `agent`, under an inbox. */
export function startChat(t, agent, { facts, delivery, ...inboxOptions } = {}) {
  const chat = { replies: [], problems: [] };
  const runtime = createTestRuntime({ agent, transcript: {}, onProblem: (problem) => chat.problems.push(problem) });
  t.after(() => runtime.close());
  const inbox = runtime.channel.inbox.open({
    channel: "test",
    maxAttempts: 1,
    retryDelayMs: 20,
    ...inboxOptions,
    adapter: {
      ingest: (rawText, { key }) => ({ id: key, rawText }),
      resolveTurn: () => ({
        facts: { sender: { id: "ada", name: "Ada" }, conversation: { kind: "direct", id: "ada" }, ...facts },
        delivery: { deliver: ({ text }) => void chat.replies.push(text), ...delivery },
      }),
    },
  });
  let count = 0;
  chat.write = (raw, interrupt) => inbox.accept({ key: `m${++count}`, lane: "ada", raw, interrupt });
  chat.say = async (raw, interrupt) => {
    await chat.write(raw, interrupt);
    await inbox.drain();
    return inbox.outcome(`m${count}`);
  };
  return chat;
}
