// Bundles a program with esbuild and webpack, and runs each bundle beside `node_modules` and elsewhere.
// Run it in a folder where turnkit, esbuild and webpack are installed.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import webpack from "webpack";

const program = `createTestRuntime().channel.turn
  .run({ channel: "c", raw: "hello", adapter: {
    ingest: (rawText) => ({ id: "1", rawText }),
    resolveTurn: () => ({
      facts: { sender: { id: "me" }, conversation: { kind: "direct", id: "me" } },
      delivery: { deliver: ({ text }) => console.log(chunkText(text, { limit: 99 })[0]) },
    }),
  } });`;
const imports = { chunkText: "turnkit/plugin-sdk/core", createTestRuntime: "turnkit/testing" };
const header = (write) => Object.entries(imports).map(write).join("\n");
fs.writeFileSync("imports.mjs", header(([name, from]) => `import { ${name} } from "${from}";`) + program);
fs.writeFileSync("requires.cjs", header(([name, from]) => `const { ${name} } = require("${from}");`) + program);

const bundlers = {
  esbuild(entry, outfile, format) {
    assert.deepEqual(buildSync({ entryPoints: [entry], outfile, format, bundle: true, platform: "node" }).warnings, []);
  },
  async webpack(entry, outfile, format) {
    const module = format === "esm";
    const output = { path: path.dirname(outfile), filename: path.basename(outfile), module };
    const config = { entry, output, mode: "production", target: "node20", experiments: { outputModule: module } };
    const stats = await promisify(webpack)({ ...config, optimization: { minimize: false } });
    assert.ok(!stats.hasErrors() && !stats.hasWarnings(), stats.toString("errors-warnings"));
  },
};

const elsewhere = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-bundle-"));
process.on("exit", () => fs.rmSync(elsewhere, { recursive: true }));
const addon = path.resolve(`node_modules/turnkit/prebuilds/${process.platform}-${process.arch}.node`);

function expect(file, TURNKIT_ADDON, pattern) {
  const { stdout, stderr } = spawnSync(process.execPath, [file], {
    cwd: elsewhere,
    env: { TURNKIT_ADDON },
    encoding: "utf8",
  });
  assert.match(stdout + stderr, pattern, `${file} said: ${stdout}${stderr.slice(-1000)}`);
}

for (const [name, bundle] of Object.entries(bundlers)) {
  for (const entry of ["./imports.mjs", "./requires.cjs"]) {
    for (const [format, extension] of Object.entries({ cjs: "cjs", esm: "mjs" })) {
      const file = path.resolve(`dist/${name}-${path.parse(entry).name}.${extension}`);
      await bundle(entry, file, format);
      expect(file, undefined, /^You said: hello\n$/);
      const moved = path.join(elsewhere, path.basename(file));
      fs.copyFileSync(file, moved);
      expect(moved, undefined, /no node_modules\/turnkit in or above .*set TURNKIT_ADDON to a copy/);
      expect(moved, addon, /^You said: hello\n$/);
    }
  }
}

fs.mkdirSync(path.join(elsewhere, "node_modules/turnkit"), { recursive: true });
fs.writeFileSync(path.join(elsewhere, "node_modules/turnkit/package.json"), '{ "version": "0.0.1" }');
expect(path.join(elsewhere, "esbuild-imports.cjs"), undefined, /is version 0\.0\.1\. A bundle/);
console.log("every bundle runs");
