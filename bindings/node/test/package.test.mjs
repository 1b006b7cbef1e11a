import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import test from "node:test";
import { openRuntime } from "./support.mjs";

const require = createRequire(import.meta.url);
const listed = require("../../../schema/entry-points.json");

test("the import paths and their exports are those that the schema lists, from import and require", async () => {
  const paths = Object.keys(require("turnkit/package.json").exports).filter((it) => it !== "./package.json");
  assert.deepEqual(paths.map((it) => `turnkit${it.slice(1)}`).sort(), Object.keys(listed["x-import-paths"]).sort());
  for (const [path, names] of Object.entries(listed["x-import-paths"])) {
    const [imported, required] = [await import(path), require(path)];
    assert.deepEqual(Object.keys(imported), names.toSorted());
    assert.deepEqual(Object.keys(required).sort(), names.toSorted());
    for (const name of names) assert.equal(imported[name], required[name], `${name} must be one copy`);
  }
});

test("the runtime's entry points are those that the schema lists", (t) => {
  const functions = (value, path) =>
    typeof value === "function"
      ? [path]
      : Object.entries(value).flatMap(([key, it]) => functions(it, `${path}.${key}`));
  const { channel, health } = openRuntime(t);
  const offered = functions({ channel, health }, "runtime");
  assert.deepEqual(offered.sort(), Object.keys(listed["x-entry-points"]).sort());
});

test("the declarations accept what a plugin should write, and nothing marked as an error", () => {
  const args = [require.resolve("typescript/bin/tsc"), "--project", "types"];
  const { status, stdout } = spawnSync(process.execPath, args, {
    cwd: new URL(".", import.meta.url),
    encoding: "utf8",
  });
  assert.deepEqual({ status, stdout }, { status: 0, stdout: "" });
});
