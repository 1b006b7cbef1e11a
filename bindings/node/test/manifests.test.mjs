import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

const read = (file) => fs.readFileSync(new URL(`../../../${file}`, import.meta.url), "utf8");
const [root, sdk, cli] = [".", "bindings/node", "bindings/node-cli"].map((it) =>
  JSON.parse(read(`${it}/package.json`)),
);

test("the root's package.json, which npm installs from a git URL, offers what the SDK's does", () => {
  const fromRoot = (value) =>
    JSON.parse(JSON.stringify(value).replace(/"(\.\/)?(dist|prebuilds)/g, '"$1bindings/node/$2'));
  for (const key of ["name", "type", "engines", "exports", "typesVersions", "files"]) {
    assert.deepEqual(root[key], fromRoot(sdk[key]), key);
  }
});

test("the npm packages have the crates' version", () => {
  const [, version] = read("Cargo.toml").match(/^version = "(.+)"$/m);
  assert.deepEqual([root.version, sdk.version, cli.version], [version, version, version]);
  for (const it of ["ai", "chat-sdk"])
    assert.equal(JSON.parse(read(`channels/${it}/package.json`)).version, version, it);
});
