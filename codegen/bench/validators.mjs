// Times the generated validators beside Ajv's compiled ones and Zod's, on sampled values of each definition.
// Fails if they are slower than Ajv's, or less than three times as fast as Zod's.
//
// usage: node validators.mjs COMMAND SCHEMA...
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import { buildSync } from "esbuild";
import { z } from "zod";

const SAMPLES = 20;
const ROUNDS = 15;
const PASSES = 40;
const [command, ...schemas] = process.argv.slice(2);
const run = (...args) => execFileSync(command, args, { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 26 });

async function generated(schema) {
  const folder = mkdtempSync(join(tmpdir(), "turnkit-codegen-"));
  try {
    const [source, outfile] = ["validators.ts", "validators.mjs"].map((name) => join(folder, name));
    run("generate", schema, "--validators", source);
    buildSync({ entryPoints: [source], outfile, format: "esm" });
    return await import(pathToFileURL(outfile).href);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Zod refuses a whole schema for `not` or `unevaluatedProperties`. Nobody else checks `format`, so Zod is spared that too. */
const forZod = (text) =>
  JSON.parse(text, (key, value) =>
    ["not", "unevaluatedProperties"].includes(key) || (key === "format" && typeof value === "string")
      ? undefined
      : value,
  );

/** For each definition, the three validators and the samples that all of them accept. */
async function cases(schema) {
  const text = readFileSync(schema, "utf8");
  const document = JSON.parse(text);
  const section = document.$defs ? "$defs" : "definitions";
  const ajv = new (document.$defs ? Ajv2020 : Ajv)({ strict: false, validateFormats: false });
  ajv.addSchema(document, "root");
  const [ours, { $schema, [section]: definitions }] = [await generated(schema), forZod(text)];
  return Object.keys(definitions).map((name) => {
    const $ref = `#/${section}/${name}`;
    const [own, compiled] = [ours[name]["~standard"], ajv.getSchema(`root${$ref}`)];
    const zod = z.fromJSONSchema({ $schema, [section]: definitions, $ref });
    const accepts = {
      turnkit: (value) => own.validate(value).issues === undefined,
      Ajv: (value) => compiled(value),
      Zod: (value) => zod.safeParse(value).success,
    };
    const lines = run("sample", schema, name, "--count", `${SAMPLES}`).trimEnd().split("\n");
    const values = lines.map((line) => JSON.parse(line));
    if (!values.every(accepts.turnkit)) throw new Error(`the validator of ${name} refuses a sample`);
    return { accepts, values: values.filter((value) => accepts.Ajv(value) && accepts.Zod(value)) };
  });
}

/** CPU nanoseconds for each value. */
function time(all, library) {
  let count = 0;
  const start = process.cpuUsage();
  for (const { accepts, values } of all) {
    const accept = accepts[library];
    for (let pass = 0; pass < PASSES; pass++) for (const value of values) count += accept(value) ? 1 : 0;
  }
  const { user, system } = process.cpuUsage(start);
  return ((user + system) * 1000) / count;
}

console.log("| Schema | Values | ns a value | Ajv takes | Zod takes |\n| --- | --- | --- | --- | --- |");
for (const schema of schemas) {
  const all = await cases(schema);
  const times = { turnkit: [], Ajv: [], Zod: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const library of Object.keys(times)) times[library].push(time(all, library));
  }
  const [ours, ajv, zod] = Object.values(times).map((list) => list.sort((a, b) => a - b)[ROUNDS >> 1]);
  const count = all.reduce((sum, { values }) => sum + values.length, 0);
  const ratios = [ajv, zod].map((other) => `${(other / ours).toFixed(1)}×`).join(" | ");
  console.log(`| ${basename(schema)} | ${count} | ${ours.toFixed(0)} | ${ratios} |`);
  if (ajv < ours || zod < 3 * ours) process.exitCode = 1;
}
