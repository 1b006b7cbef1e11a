// Keys with half a surrogate pair, which only JavaScript can make.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { directFacts, openRuntime, runTurn, storeFile } from "./support.mjs";

function openInbox(runtime, seen) {
  const ingest = (raw, { key }) => void seen.push([key, raw]);
  return runtime.channel.inbox.open({ channel: "irc", adapter: { ingest, resolveTurn() {} } });
}

test("inbox keys that differ in a lone surrogate are different, and keep their order", async (t) => {
  const seen = [];
  const inbox = openInbox(openRuntime(t), seen);
  const keys = ["k\ufffd", "k\ud800", "plain", "k\udc00", "k\ufffd\uffffd800", "k😀"];
  const raw = { n: 0 };
  const answers = [...keys, "k\ud800"].map((key, n) =>
    inbox.accept({ key, lane: "a", raw: Object.assign(raw, { n }) }),
  );
  await inbox.drain();
  assert.deepEqual(await Promise.all(answers), [...keys.map(() => "accepted"), "duplicate"]);
  assert.deepEqual(
    seen,
    keys.map((key, n) => [key, { n }]),
  );
  assert.equal((await inbox.outcome("k\ud800")).state, "done");
  assert.equal(await inbox.outcome("k\ud801"), undefined);
});

test("a key that 0.1.0 stored with U+FFFD stays a duplicate", async (t) => {
  const store = storeFile(t);
  const asReleased = `
    const { Kernel, KernelInbox, step } = require(process.env.TURNKIT_ADDON);
    const kernel = new Kernel(JSON.stringify({ store: process.argv[1] }), (id) => step(id, 0)?.includes?.("accepted") && process.exit());
    const inbox = new KernelInbox(kernel, '{"channel":"irc"}', "null");
    step(inbox.startAccept('{"key":"k\\ufffd","lane":"a"}', "1"), 0);
    setTimeout(() => process.exit(1), 20000);`;
  execFileSync(process.execPath, ["-e", asReleased, store]);
  const inbox = openInbox(openRuntime(t, { store }), []);
  assert.equal(await inbox.accept({ key: "k\ud800", lane: "a", raw: 1 }), "duplicate");
  await inbox.drain();
  assert.equal((await inbox.outcome("k\ud800")).state, "done");
});

test("a history map is written under the plugin's own key", async (t) => {
  const history = { historyKey: "k\ud800", historyMap: new Map() };
  const admission = { kind: "drop", reason: "quiet", recordHistory: true };
  await runTurn(openRuntime(t), { facts: directFacts, history, admission });
  assert.deepEqual([...history.historyMap.keys()], ["k\ud800"]);
});

test("keys of plugin state that differ only in a lone surrogate stay apart", async (t) => {
  const state = openRuntime(t).channel.state.open({ channel: "irc" });
  const names = ["\ud800", "\ud801", "\ufffd"];
  for (const [place, name] of names.entries()) await state.set(name, place);
  assert.deepEqual(await Promise.all(names.map((name) => state.get(name))), [0, 1, 2]);
});
