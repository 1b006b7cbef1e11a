// Builds the debug addon and runs test/*.test.mjs on it, or only the files that are named.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const env = { ...process.env, TURNKIT_ADDON: path.join(root, "debug/turnkit.node") };

function node(...args) {
  const { status } = spawnSync(process.execPath, args, { cwd: root, env, stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

const named = process.argv.slice(2);
const all = fs.readdirSync(path.join(root, "test")).filter((name) => name.endsWith(".test.mjs"));
node("scripts/build.mjs", "--debug");
node("--test", "--test-reporter=spec", ...(named.length ? named : all.map((name) => `test/${name}`)));
