import assert from "node:assert/strict";
import { test } from "node:test";
import { openRuntime } from "./support.mjs";

const peer = { kind: "direct", id: "U1" };
const bound = { bindings: [{ agentId: "Ops", match: { channel: "slack", accountId: "*", peer } }] };

test("resolveAgentRoute reads the given configuration, else the runtime's", (t) => {
  const { resolveAgentRoute } = openRuntime(t, { cfg: bound }).channel.routing;
  assert.equal(resolveAgentRoute({ channel: "slack", peer }).agentId, "ops");
  const cfg = { session: { dmScope: "per-account-channel-peer" } };
  assert.deepEqual(resolveAgentRoute({ cfg, channel: "Slack", accountId: "Work Acct", peer, guildId: null }), {
    agentId: "main",
    channel: "slack",
    accountId: "work-acct",
    sessionKey: "agent:main:slack:work-acct:direct:u1",
    mainSessionKey: "agent:main:main",
    lastRoutePolicy: "session",
    matchedBy: "default",
  });
});

test("the rest of a configuration may hold anything", (t) => {
  const cfg = { ...bound, hooks: () => {}, channels: { slack: { accounts: ["a"], limit: 1n }, legacy: true } };
  cfg.channels.slack.root = cfg;
  assert.equal(openRuntime(t).channel.routing.resolveAgentRoute({ cfg, channel: "slack", peer }).agentId, "ops");
});

test("a value that routing cannot use is an error with its path", (t) => {
  const { resolveAgentRoute } = openRuntime(t).channel.routing;
  for (const [params, message] of [
    [{ peer }, /channel/],
    [{ channel: "slack", peer: { kind: "room", id: "1" } }, /peer\.kind/],
    [{ channel: "slack", peer, cfg: { session: { dmScope: "per-user" } } }, /cfg\.session\.dmScope/],
  ]) {
    assert.throws(() => resolveAgentRoute(params), { code: "invalid-input", message });
  }
});
