// Writes the package's declarations and JavaScript.
//
// usage: node compile.mjs [FOLDER]    Default: dist
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const out = path.resolve(process.argv[2] ?? path.join(root, "dist"));

const require = createRequire(import.meta.url);
const tsc = require.resolve("typescript/bin/tsc");
if (spawnSync(process.execPath, [tsc, "--outDir", out], { cwd: root, stdio: "inherit" }).status !== 0) process.exit(1);

// As one file the SDK loads in half the time, and in a quarter of the memory.
const options = { absWorkingDir: root, bundle: true, platform: "node", target: "node20", logLevel: "warning" };
const define = { TURNKIT_VERSION: JSON.stringify(require("../package.json").version) };
const [sdk] = buildSync({ ...options, define, entryPoints: ["src/sdk.ts"], write: false }).outputFiles;
// A program that is bundled as an ES module has no `require`. Node has `getBuiltinModule` since 20.16.
const builtin = "(process.getBuiltinModule?.($1) ?? $&)";
fs.writeFileSync(path.join(out, "sdk.js"), sdk.text.replace(/require\(("node:[\w/]+")\)/g, builtin));

// `import` and `require` reach the same objects, so the SDK has one copy of its state.
for (const name of ["core", "testing", "openclaw"]) {
  const entryPoints = [`src/${name}.ts`];
  const { metafile } = buildSync({ ...options, entryPoints, format: "esm", metafile: true, write: false });
  const [{ exports }] = Object.values(metafile.outputs);
  const write = (extension, text) => fs.writeFileSync(path.join(out, `${name}.${extension}`), text);
  // For `module.exports = require(…)`, an `import` would have Node scan the whole bundle for exports.
  write("js", `const sdk = require("./sdk.js");\n\nmodule.exports = sdk.${name}();\n`);
  write("mjs", `import ${name} from "./${name}.js";\n\nexport const { ${exports.join(", ")} } = ${name};\n`);
}
