// Serves a webhook on Node's HTTP server, and limits the size of a request.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";

/** WhatsApp's requests, the largest, hold up to 3 MB. */
const MAX_BODY_BYTES = 4 * 1024 * 1024;
const READ_TIMEOUT_MS = 30_000;

/** The request with its body in memory, or nothing if that is too large. Adapters read it before they check a signature. */
export async function buffered(request: Request): Promise<Request | undefined> {
  if (!request.body) return request;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.body.values({ preventCancel: true })) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) return undefined;
    chunks.push(chunk);
  }
  return new Request(request.url, { method: request.method, headers: request.headers, body: Buffer.concat(chunks) });
}

function toRequest(incoming: http.IncomingMessage): Request {
  const headers = Object.entries(incoming.headersDistinct).map(([name, values = []]) => [name, values.join(", ")]);
  const body = incoming.method === "POST" ? (Readable.toWeb(incoming) as ReadableStream) : undefined;
  const url = new URL(incoming.url ?? "/", "http://localhost");
  return new Request(url, { method: incoming.method, headers, body, duplex: "half" });
}

export interface Server {
  port: number;
  close(): Promise<void>;
}

export async function serve(
  webhook: (request: Request) => Promise<Response>,
  port: number,
  host: string,
): Promise<Server> {
  const server = http.createServer({ requestTimeout: READ_TIMEOUT_MS }, async (incoming, outgoing) => {
    try {
      const response = await webhook(toRequest(incoming));
      const body = Buffer.from(await response.arrayBuffer());
      if (response.status === 413) outgoing.setHeader("connection", "close");
      outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(body);
    } catch {
      // A method or an address that `Request` does not take.
      outgoing.writeHead(400).end();
    }
  });
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new Error(`cannot listen on ${host}:${port} (${(error as NodeJS.ErrnoException).code}): change \`listen\``);
  }
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
