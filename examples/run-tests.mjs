// Runs the compiled tests of every example, or of those that are named, on the debug addon if it is built.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL(".", import.meta.url));
const debugAddon = path.join(root, "../bindings/node/debug/turnkit.node");
const env = { ...(fs.existsSync(debugAddon) && { TURNKIT_ADDON: debugAddon }), ...process.env };

// Found by their sources, since dist/ keeps the output of files that are gone.
function testsOf(example) {
  const folder = path.join(root, example, "test");
  const sources = fs.existsSync(folder) ? fs.readdirSync(folder).filter((name) => name.endsWith(".test.ts")) : [];
  return sources.map((name) => path.join("dist", example, "test", name.replace(/ts$/, "js")));
}

const named = process.argv.slice(2);
const tests = (named.length ? named : fs.readdirSync(root)).flatMap(testsOf);
if (tests.length === 0) throw new Error(`no tests in ${named.join(", ") || root}`);
const args = ["--test", "--test-reporter=spec", ...tests];
process.exit(spawnSync(process.execPath, args, { cwd: root, env, stdio: "inherit" }).status ?? 1);
