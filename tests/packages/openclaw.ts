// One routed turn through `turnkit/openclaw`. It is compiled and run both as an ES module and as CommonJS.
import { asOpenClawRuntime, hasFinalInboundReplyDispatch } from "turnkit/openclaw";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";

async function main(): Promise<void> {
  const runtime = createPluginRuntime({ store: ":memory:", agent: (ctx) => ({ text: `You said: ${ctx.RawBody}` }) });
  const { inbound, routing } = asOpenClawRuntime(runtime).channel;
  const route = routing.resolveAgentRoute({ channel: "acme", peer: { kind: "direct", id: "ada" } });
  const sent: unknown[] = [];
  const result = await inbound.dispatch({
    cfg: { session: { store: "sessions.json" } },
    channel: "acme",
    route,
    ctxPayload: inbound.buildContext({
      channel: "acme",
      from: "acme:ada",
      sender: { id: "ada" },
      conversation: { kind: "direct", id: "ada" },
      route: { agentId: route.agentId, routeSessionKey: route.sessionKey },
      reply: { to: "ada" },
      message: { rawBody: "hello" },
    }),
    delivery: { deliver: ({ text }) => void sent.push(text) },
  });
  if (result.dispatched && hasFinalInboundReplyDispatch(result.dispatchResult)) console.log(...sent);
  await runtime.close();
}

void main();
