import assert from "node:assert/strict";
import { test } from "node:test";
import { accountId, channelId, facts } from "./inputs.ts";
import { compare, type Kernel, newStorePath, ours, storedSession, theirs } from "./kernels.ts";
import { type Random, seeded } from "./random.ts";

const KEYS = ["own", "other"];

/** Records a few messages of one channel, and gives the calls and the sessions after each. */
async function recordMessages(kernel: Kernel, random: Random, storePath: string): Promise<unknown[]> {
  const seen: unknown[] = [];
  const channel = channelId(random);
  // OpenClaw brings an old thread back, so only the last message is in one.
  for (let left = random.int(4); left >= 0; left--) {
    const ctx = kernel.channel.turn.buildContext(facts(random, "m1", channel));
    const isPinned = random.chance(0.2);
    if (left > 0 || isPinned) ctx.MessageThreadId = undefined;
    if (random.chance(0.2))
      Object.assign(ctx, { ConversationLabel: undefined, ChatType: random.pick("DM", " Group", "odd") });
    const tasks: Promise<unknown>[] = [];
    await kernel.channel.session.recordInboundSession({
      storePath,
      ctx,
      sessionKey: random.pick("own", " OWN "),
      createIfMissing: random.maybe(true, true, false),
      groupResolution: random.chance(0.2)
        ? { key: "k", channel: random.maybe(channel), id: random.maybe("G9"), chatType: random.maybe("channel") }
        : undefined,
      updateLastRoute: random.maybe({
        sessionKey: random.pick("Own", "own", "other"),
        channel: random.pick(channel, channel.toUpperCase()),
        to: random.pick("user:1", " user:2 ", ""),
        accountId: accountId(random),
        threadId: random.maybe(5, " t1 "),
        mainDmOwnerPin: isPinned
          ? {
              ownerRecipient: "Ada",
              senderRecipient: random.pick("ada ", "eve", ""),
              onSkip: (pin: object) => void seen.push(pin),
            }
          : undefined,
      }),
      onRecordError: (error) => void seen.push(error),
      trackSessionMetaTask: (task) => tasks.push(task),
    });
    await Promise.all(tasks);
    for (const key of KEYS) seen.push(await storedSession(kernel, storePath, key));
  }
  return seen;
}

test("recordInboundSession stores the same sessions", () =>
  compare(500, (kernel, random) => recordMessages(kernel, random, newStorePath())));

test("a sessions.json that OpenClaw wrote is taken over whole", async () => {
  let entries = 0;
  for (let seed = 0; seed < 50; seed++) {
    const storePath = newStorePath();
    await recordMessages(theirs, seeded(seed), storePath);
    for (const key of KEYS) {
      const written = await theirs.readSession(storePath, key);
      assert.deepEqual(await ours.readSession(storePath, key), written);
      if (written) entries++;
    }
  }
  assert.ok(entries > 25);
});
