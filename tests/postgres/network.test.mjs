// What a gateway does when the network between it and PostgreSQL fails.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { newDatabase, openGateway, startProxy, until } from "./gateway.mjs";

async function behindProxy(t, options) {
  const url = await newDatabase();
  const proxy = await startProxy(t, url);
  const gateway = openGateway(t, proxy.url, options);
  await gateway.insist("first");
  await gateway.inbox.drain();
  // A slow machine may have been taken for an outage already.
  await until(async () => (await gateway.runtime.health()).ok);
  gateway.delivered.length = gateway.problems.length = 0;
  return { url, proxy, gateway };
}

async function startTurns(gateway, count) {
  const keys = Array.from({ length: count }, (_, n) => `block, hold ${n}`);
  await Promise.all(keys.map((key) => gateway.say(key)));
  await until(() => gateway.delivered.length === count);
  return keys;
}

async function assertFinishedOnce(gateway, keys) {
  await gateway.inbox.drain();
  assert.deepEqual(gateway.delivered.filter((text) => keys.includes(text)).sort(), keys);
  for (const key of keys) assert.equal((await gateway.inbox.outcome(key)).attempts, 1);
  assert.deepEqual(gateway.aborted, []);
}

describe("a gateway behind a failing network", { concurrency: 4 }, () => {
  test("resumes on new connections when all the old ones fall silent, and keeps its turns", async (t) => {
    const { proxy, gateway } = await behindProxy(t);
    const keys = await startTurns(gateway, 3);
    proxy.stall();
    await assert.rejects(gateway.say("lost"), { code: "store-failed" });
    await gateway.insist("lost");
    gateway.release();
    await assertFinishedOnce(gateway, keys);
    assert.ok(gateway.delivered.includes("lost"));
    await until(() => gateway.problems.includes("store-up"));
    assert.deepEqual(gateway.problems, ["store-down", "store-up"]);
  });

  for (const [write, text] of [
    ["an accept", "in doubt"],
    ["an admission", '"admission"'],
    ["the end of a turn", "done"],
  ]) {
    test(`answers once when one connection falls silent during ${write}`, async (t) => {
      const { proxy, gateway } = await behindProxy(t);
      proxy.stallAfter(text);
      await gateway.insist("in doubt", "a");
      await gateway.insist("next", "a");
      await gateway.inbox.drain();
      assert.ok([...proxy.links].some((link) => link.isStalled));
      assert.deepEqual(gateway.delivered, ["in doubt", "next"]);
    });
  }

  test("keeps ten turns that have each sent a block when all connections are reset", async (t) => {
    const { proxy, gateway } = await behindProxy(t);
    const keys = await startTurns(gateway, 10);
    proxy.reset();
    gateway.release();
    await assertFinishedOnce(gateway, keys);
  });

  test("tells of an outage once, and of its end, and keeps its turns through it", async (t) => {
    const { proxy, gateway } = await behindProxy(t);
    const keys = await startTurns(gateway, 2);
    proxy.newConnections = "refuse";
    proxy.reset();
    await until(() => gateway.problems.length > 0);
    assert.deepEqual(await gateway.runtime.health(), { ok: false, store: "down", inboxes: [] });
    gateway.release();
    await sleep(9000);
    assert.deepEqual([gateway.problems, gateway.delivered], [["store-down"], ["…", "…"]]);
    proxy.newConnections = "forward";
    await assertFinishedOnce(gateway, keys);
    await until(async () => (await gateway.runtime.health()).ok);
    assert.deepEqual(gateway.problems, ["store-down", "store-up"]);
  });

  test("answers a health check, and closes, while nothing gets through", async (t) => {
    const { proxy, gateway } = await behindProxy(t);
    await startTurns(gateway, 2);
    proxy.newConnections = "stall";
    proxy.stall();
    const accepted = assert.rejects(gateway.say("lost"));
    assert.equal((await gateway.runtime.health()).store, "down");
    await gateway.inbox.close({ graceMs: 100 });
    await gateway.runtime.close();
    await accepted;
    assert.equal(gateway.aborted.length, 2);
  });

  test("aborts its turn when it stays cut off, and another replica answers once", async (t) => {
    const { url, proxy, gateway } = await behindProxy(t);
    await gateway.say("hold", "a");
    await gateway.say("next", "a");
    await until(() => gateway.ran.includes("hold"));
    const other = openGateway(t, url);
    await other.inbox.outcome("hold");
    await sleep(3000);
    proxy.newConnections = "stall";
    proxy.stall();
    await until(() => other.ran.includes("hold"));
    await until(() => gateway.aborted.includes("hold"));
    for (const replica of [gateway, other]) replica.release();
    await other.inbox.drain();
    assert.deepEqual([gateway.delivered, other.delivered], [[], ["hold", "next"]]);

    proxy.newConnections = "forward";
    await other.runtime.close();
    await gateway.insist("back");
    await until(() => gateway.delivered.includes("back"));
  });

  test("two replicas that are reset together both keep their turns", async (t) => {
    const { proxy, gateway } = await behindProxy(t, { concurrency: 1 });
    const other = openGateway(t, proxy.url, { concurrency: 1 });
    await Promise.all([gateway.say("block, hold 1"), other.say("block, hold 2")]);
    await until(() => gateway.delivered.length + other.delivered.length === 2);
    proxy.reset();
    await sleep(4000);
    for (const replica of [gateway, other]) replica.release();
    await gateway.inbox.drain();
    assert.deepEqual([gateway.delivered.length, other.delivered.length], [2, 2]);
  });
});
