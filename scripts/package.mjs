// Builds what a release ships.
//
//   node scripts/package.mjs [prebuild] [pack] [--out DIR] [--debug]
//
// `prebuild` puts this platform's addon and commands into DIR/prebuilds/PLATFORM. `pack` writes the crates and the
// npm tarballs into DIR, with every platform that it finds there. The default is both, in target/dist.
import { execFileSync, execSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const CHANNEL_CRATES = ["turnkit-channel", "turnkit-irc", "turnkit-matrix", "turnkit-openai"];
const CRATES = ["turnkit", "turnkit-codegen", "turnkit-cli", ...CHANNEL_CRATES];
const COMMANDS = ["turnkit", "turnkit-codegen"];
const NPM_CHANNELS = ["ai", "chat-sdk"];
const ADDON = "turnkit.node";

const root = fileURLToPath(new URL("..", import.meta.url));
const sdk = path.join(root, "bindings/node");

function cargo(...args) {
  const options = { cwd: root, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity };
  return execFileSync("cargo", [...args, "--locked"], options);
}

// Through a shell, since npm is a batch file on Windows.
const npm = (cwd, args) => execSync(`npm ${args}`, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

const select = (packages) => packages.map((name) => `--package=${name}`);

function prebuild(out, debug) {
  const release = ["--release", ...select(["turnkit-node", "turnkit-cli", "turnkit-codegen"])];
  // These targets have the features of `cargo test`, and so reuse its build.
  const asTested = ["--workspace", "--lib", "--bins", "--examples"];
  const lines = cargo("build", ...(debug ? asTested : release), "--message-format=json-render-diagnostics").trim();
  const built = lines.split("\n").map((line) => JSON.parse(line));
  const folder = path.join(out, "prebuilds", `${process.platform}-${process.arch}`);
  const addon = built.find(({ target }) => target?.name === "turnkit_node");
  const library = addon.filenames.find((name) => /\.(so|dylib|dll)$/.test(name));
  fs.cpSync(library, path.join(folder, ADDON));
  for (const command of COMMANDS) {
    const { executable } = built.find((it) => it.executable && it.target.name === command);
    fs.cpSync(executable, path.join(folder, path.basename(executable)));
  }
}

function packCrates(out, debug) {
  // Verifying builds each crate once more, from its archive.
  cargo("package", ...select(CRATES), "--allow-dirty", ...(debug ? ["--no-verify"] : []));
  const { packages, target_directory } = JSON.parse(cargo("metadata", "--no-deps", "--format-version=1"));
  for (const { name, version } of packages.filter(({ name }) => CRATES.includes(name))) {
    const file = `${name}-${version}.crate`;
    fs.cpSync(path.join(target_directory, "package", file), path.join(out, file));
  }
}

/** Packs in a folder of its own, so that nothing left over in the checkout is shipped. */
function packTarball(out, source, fill) {
  const stage = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-pack-"));
  try {
    for (const file of ["LICENSE", "README.md"]) fs.cpSync(path.join(root, file), path.join(stage, file));
    fs.cpSync(path.join(source, "package.json"), path.join(stage, "package.json"));
    fill(stage);
    const tarball = npm(stage, "pack --silent").trim();
    fs.cpSync(path.join(stage, tarball), path.join(out, tarball));
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

function packChannels(out) {
  const channels = path.join(root, "channels");
  for (const it of [sdk, channels]) if (!fs.existsSync(path.join(it, "node_modules"))) npm(it, "ci --include=dev");
  // They are compiled against the SDK's declarations.
  const tsc = (...args) =>
    execFileSync(process.execPath, [path.join(sdk, "node_modules/typescript/bin/tsc"), ...args], { stdio: "inherit" });
  tsc("--project", sdk);
  for (const source of NPM_CHANNELS.map((name) => path.join(channels, name))) {
    packTarball(out, source, (stage) => {
      fs.cpSync(path.join(source, "README.md"), path.join(stage, "README.md"));
      tsc("--project", source, "--outDir", path.join(stage, "dist"));
    });
  }
}

function pack(out, debug) {
  const prebuilds = path.join(out, "prebuilds");
  const platforms = fs.readdirSync(prebuilds);
  if (!fs.existsSync(path.join(sdk, "node_modules"))) npm(sdk, "ci --include=dev");

  packCrates(out, debug);
  packTarball(out, sdk, (stage) => {
    execFileSync(process.execPath, ["scripts/compile.mjs", path.join(stage, "dist")], { cwd: sdk, stdio: "inherit" });
    for (const it of platforms) fs.cpSync(path.join(prebuilds, it, ADDON), path.join(stage, `prebuilds/${it}.node`));
  });
  const launcher = path.join(root, "bindings/node-cli");
  packTarball(out, launcher, (stage) => {
    fs.cpSync(launcher, stage, { recursive: true });
    const commands = path.join(stage, "prebuilds");
    fs.cpSync(prebuilds, commands, { recursive: true, filter: (file) => path.basename(file) !== ADDON });
    // A workflow's artifacts lose their mode on the way from one job to the next.
    for (const file of fs.readdirSync(commands, { recursive: true })) fs.chmodSync(path.join(commands, file), 0o755);
  });
  packChannels(out);
  console.log(`${out} holds the packages, for ${platforms.join(", ")}`);
}

try {
  const options = { out: { type: "string" }, debug: { type: "boolean" } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const steps = new Map(Object.entries({ prebuild, pack }));
  const unknown = positionals.find((name) => !steps.has(name));
  if (unknown) throw new Error(`\`${unknown}\` is no step: give prebuild, pack or neither`);
  const out = path.resolve(values.out ?? path.join(root, "target/dist"));
  for (const name of positionals.length ? positionals : steps.keys()) steps.get(name)(out, values.debug);
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exit(1);
}
