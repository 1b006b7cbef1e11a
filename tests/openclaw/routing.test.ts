import { test } from "node:test";
import { accountId, peer, routingConfig } from "./inputs.ts";
import { compare } from "./kernels.ts";

test("resolveAgentRoute picks the same agent and session", () =>
  compare(5000, (kernel, random) =>
    kernel.channel.routing.resolveAgentRoute({
      cfg: routingConfig(random),
      channel: random.pick("slack", "SLACK ", "irc"),
      accountId: accountId(random),
      peer: random.chance(0.9) ? peer(random) : undefined,
      parentPeer: random.maybe(peer(random)),
      guildId: random.maybe("G1", " G2"),
      teamId: random.maybe("T1"),
      memberRoleIds: random.maybe(["admin"], ["dev", "other"]),
    }),
  ));
