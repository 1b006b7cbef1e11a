// A chat-completions server on loopback, which each test scripts.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { TestContext } from "node:test";

export interface ModelRequest {
  path: string | undefined;
  authorization: string | undefined;
  model: string;
  messages: { role: string; content: string }[];
}

export type Script = (response: http.ServerResponse) => unknown;

export function sendDelta(response: http.ServerResponse, content?: string, finishReason: string | null = null): void {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  const choices = [{ index: 0, delta: { content }, finish_reason: finishReason }];
  response.write(`data: ${JSON.stringify({ id: "1", object: "chat.completion.chunk", created: 1, choices })}\n\n`);
}

export function says(...deltas: string[]): Script {
  return (response) => {
    for (const delta of deltas) sendDelta(response, delta);
    sendDelta(response, undefined, "stop");
    response.end("data: [DONE]\n\n");
  };
}

/** Answers each request with the next script, and with "ok" after the last. */
export async function mockModel(
  t: TestContext,
  scripts: Script[],
): Promise<{ baseUrl: string; requests: ModelRequest[] }> {
  const requests: ModelRequest[] = [];
  const server = http.createServer(async (request, response) => {
    const body = (await json(request)) as ModelRequest;
    requests.push({ ...body, path: request.url, authorization: request.headers.authorization });
    await (scripts.shift() ?? says("ok"))(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, requests };
}
