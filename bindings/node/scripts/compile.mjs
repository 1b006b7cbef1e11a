// Writes the package's declarations and JavaScript.
//
// usage: node compile.mjs [FOLDER]    Default: dist
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync, transformSync } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const out = path.resolve(process.argv[2] ?? path.join(root, "dist"));

const require = createRequire(import.meta.url);
const tsc = require.resolve("typescript/bin/tsc");
if (spawnSync(process.execPath, [tsc, "--outDir", out], { cwd: root, stdio: "inherit" }).status !== 0) process.exit(1);

const NAMES = ["core", "testing", "openclaw"];

// Each import path gets a file, and what they share goes into sdk.js, so the SDK has one copy of its state.
// Bundled, it loads in half the time, and in a quarter of the memory. esbuild splits only ES modules.
const node = { platform: "node", target: "node20", logLevel: "warning" };
const { outputFiles, metafile } = buildSync({
  ...node,
  absWorkingDir: root,
  entryPoints: NAMES.map((name) => `src/${name}.ts`),
  define: { TURNKIT_VERSION: JSON.stringify(require("../package.json").version) },
  bundle: true,
  splitting: true,
  chunkNames: "sdk",
  format: "esm",
  outdir: out,
  metafile: true,
  write: false,
});

// A program that is bundled as an ES module has no `require`. Node has `getBuiltinModule` since 20.16.
const builtin = "(process.getBuiltinModule?.($1) ?? $&)";
for (const file of outputFiles) {
  const { code } = transformSync(file.text, { ...node, format: "cjs" });
  fs.writeFileSync(file.path, `"use strict";\n${code.replace(/require\(("node:[\w/]+")\)/g, builtin)}`);
}

// `import` and `require` reach the same objects.
for (const name of NAMES) {
  const { exports } = Object.values(metafile.outputs).find((it) => it.entryPoint === `src/${name}.ts`);
  const text = `import ${name} from "./${name}.js";\n\nexport const { ${exports.join(", ")} } = ${name};\n`;
  fs.writeFileSync(path.join(out, `${name}.mjs`), text);
}
