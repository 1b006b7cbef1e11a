// Builds the addon and the JavaScript.
//
//   --debug         a debug addon in debug/, apart from the one in prebuilds/; TURNKIT_ADDON selects it
//   --library FILE  takes an addon that cargo has built already
//
// TURNKIT_PROFILE names another cargo profile for prebuilds/ than `release`.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const root = fileURLToPath(new URL("..", import.meta.url));
const { debug, library } = parseArgs({ options: { debug: { type: "boolean" }, library: { type: "string" } } }).values;
const profile = debug ? "dev" : process.env.TURNKIT_PROFILE || "release";

function buildAddon() {
  const args = ["build", "--package=turnkit-node", "--message-format=json-render-diagnostics"];
  const output = execFileSync(process.env.CARGO ?? "cargo", [...args, `--profile=${profile}`], {
    cwd: root,
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  const messages = output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const addon = messages.find((it) => it.target?.kind.includes("cdylib"));
  return addon.filenames.find((name) => /\.(so|dylib|dll)$/.test(name));
}

function install(library) {
  const name = debug ? "debug/turnkit.node" : `prebuilds/${process.platform}-${process.arch}.node`;
  const destination = path.join(root, name);
  fs.mkdirSync(path.dirname(destination), { recursive: true });
  // Overwriting a loaded library in place would crash the process that has it mapped.
  const fresh = `${destination}.${process.pid}`;
  fs.copyFileSync(library, fresh);
  fs.renameSync(fresh, destination);
}

try {
  install(library ?? buildAddon());
  execFileSync(process.execPath, ["scripts/compile.mjs"], { cwd: root, stdio: "inherit" });
} catch (error) {
  const noCargo = error.code === "ENOENT" && error.syscall?.startsWith("spawn");
  console.error(noCargo ? "Building turnkit needs Rust, and `cargo` is not on PATH." : error.message);
  process.exit(1);
}
