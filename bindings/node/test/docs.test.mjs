import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import test from "node:test";

const read = (path) => fs.readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");

for (const page of [
  "README.md",
  "docs/turns.md",
  "docs/replies.md",
  "docs/observability.md",
  "docs/sessions.md",
  "docs/durability.md",
  "docs/state.md",
  "docs/streaming.md",
  "docs/pairing.md",
  "docs/operating.md",
  "docs/from-openclaw.md",
]) {
  test(`the JavaScript in ${page} prints what follows it`, () => {
    const examples = [...read(page).matchAll(/^```js\n(.*?)^```\n.*?^```text\n(.*?)^```/gms)];
    assert.ok(examples.length > 0);
    for (const [, input, expected] of examples) {
      const env = { ...process.env, TURNKIT_STORE: ":memory:" };
      const options = { input, env, cwd: new URL(".", import.meta.url), encoding: "utf8" };
      assert.equal(execFileSync(process.execPath, ["--input-type=module"], options).replace(/ +$/gm, ""), expected);
    }
  });
}

test("the README's Rust plugin is the crate's own example, which runs as a doc test", () => {
  const [, plugin] = read("README.md").match(/^```rust\n(.*?)^```/ms);
  assert.ok(read("kernel/examples/echo.rs").endsWith(plugin));
});
