import assert from "node:assert/strict";
import { test } from "node:test";
import { openRuntime, runTurn } from "./support.mjs";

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

test("a binding never loses a condition: numeric ids count, and other misfits are errors", (t) => {
  const { resolveAgentRoute } = openRuntime(t).channel.routing;
  const agentFor = (match, message) => {
    const cfg = { bindings: [{ agentId: "admin", match: { channel: "c", ...match } }] };
    return resolveAgentRoute({ cfg, channel: "c", ...message }).agentId;
  };
  assert.equal(agentFor({ guildId: 123 }, { guildId: "999" }), "main");
  assert.equal(agentFor({ guildId: 123 }, { guildId: "123" }), "admin");
  assert.equal(agentFor({ peer: { kind: "group", id: -100 } }, { peer: { kind: "group", id: "-100" } }), "admin");
  assert.throws(() => agentFor({ roles: "admin" }), /cfg\.bindings\[0\]\.match\.roles: expected array/);
  assert.throws(() => agentFor({ peer: "123" }), /cfg\.bindings\[0\]\.match\.peer: expected object/);
});

test("an agent that a turn names is a slug in its session key", async (t) => {
  const { routeSessionKey } = await runTurn(openRuntime(t), { agentId: "Ops Team" });
  assert.equal(routeSessionKey, "agent:ops-team:irc:direct:ada");
});
