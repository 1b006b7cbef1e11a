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

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
if (spawnSync(process.execPath, [tsc, "--outDir", out], { cwd: root, stdio: "inherit" }).status !== 0) process.exit(1);

// As one file the SDK loads in half the time, and in a quarter of the memory.
const options = { absWorkingDir: root, bundle: true, platform: "node", target: "node20", logLevel: "warning" };
buildSync({ ...options, entryPoints: ["src/sdk.ts"], outfile: path.join(out, "sdk.js") });

// `import` and `require` reach the same objects, so the SDK has one copy of its state.
for (const name of ["core", "testing", "openclaw"]) {
  const entryPoints = [`src/${name}.ts`];
  const { metafile } = buildSync({ ...options, entryPoints, format: "esm", metafile: true, write: false });
  const [{ exports }] = Object.values(metafile.outputs);
  const write = (extension, text) => fs.writeFileSync(path.join(out, `${name}.${extension}`), text);
  write("js", `module.exports = require("./sdk.js").${name}();\n`);
  // An `import` of CommonJS would have Node scan the whole bundle for exports.
  const required = `createRequire(import.meta.url)("./${name}.js")`;
  write(
    "mjs",
    `import { createRequire } from "node:module";\n\nexport const { ${exports.join(", ")} } = ${required};\n`,
  );
}
