// Times the command on made-up documents of 5 MB, and fails past 10 s or 1 GB.
//
// usage: node large.mjs COMMAND [FOLDER]    With a folder, the documents are kept there.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";

const MAX_SECONDS = 10;
const MAX_MEGABYTES = 1000;
const [command, kept] = process.argv.slice(2);
const folder = kept ?? mkdtempSync(join(tmpdir(), "turnkit-codegen-"));
mkdirSync(folder, { recursive: true });

/** Resources that refer to each other. The next revision changes one in twenty, and breaks some of those. */
function resources(count, prefix, isNext, nullable) {
  const ref = (index) => ({ $ref: `${prefix}Resource${index % count}` });
  const resource = (index) => {
    const isChanged = isNext && index % 20 === 0;
    const properties = {
      id: { description: `Identifies resource ${index}.`, type: "string", maxLength: 64, readOnly: true },
      kind: { type: "string", enum: [`resource${index}`] },
      name: { type: "string", minLength: isChanged && index % 100 === 0 ? 2 : 1 },
      status: { type: "string", enum: ["active", "paused", "closed"] },
      note: nullable({ description: "Free text.", type: "string" }),
      count: { type: "integer", minimum: 0 },
      tags: { type: "array", items: { type: "string" } },
      address: { type: "object", properties: { city: { type: "string" }, zip: { type: "string", pattern: "^\\d+$" } } },
      parent: ref(index * 7 + 1),
      children: { type: "array", items: ref(index * 13 + 2) },
      owner: { oneOf: [ref(index + 3), ref(index + 5)] },
      ...(isChanged && { added: { type: "boolean" } }),
    };
    return [`Resource${index}`, { type: "object", properties, required: ["id", "kind", "name"] }];
  };
  return Object.fromEntries(Array.from({ length: count }, (_, index) => resource(index)));
}

function openapi(count, isNext) {
  const json = (schema) => ({ "application/json": { schema } });
  const item = (index) => {
    const resource = { $ref: `#/components/schemas/Resource${index}` };
    const page = { type: "object", properties: { items: { type: "array", items: resource } } };
    const get = {
      operationId: `list${index}`,
      parameters: [{ name: "limit", in: "query", schema: { type: "integer", maximum: 100 } }],
      responses: { 200: { description: "A page.", content: json(page) } },
    };
    const post = {
      operationId: `create${index}`,
      requestBody: { required: true, content: json({ ...resource }) },
      responses: { 201: { description: "Created.", content: json({ ...resource }) } },
    };
    return [`/resources${index}`, { get, post }];
  };
  return {
    openapi: "3.0.3",
    info: { title: "Large", version: "1" },
    paths: Object.fromEntries(Array.from({ length: count }, (_, index) => item(index))),
    components: { schemas: resources(count, "#/components/schemas/", isNext, (it) => ({ ...it, nullable: true })) },
  };
}

const plain = (count, isNext) => ({
  $defs: resources(count, "#/$defs/", isNext, (it) => ({ ...it, type: [it.type, "null"] })),
});
const asJson = (document) => JSON.stringify(document, null, 2);
const documents = [
  ["openapi.json", (isNext) => asJson(openapi(1600, isNext))],
  ["openapi.yaml", (isNext) => stringify(openapi(2400, isNext))],
  ["schema.json", (isNext) => asJson(plain(3300, isNext))],
];

function measure(name, task, status, args) {
  const usage = join(folder, "usage");
  const run = spawnSync("time", ["-q", "-f", "%e %U %S %M", "-o", usage, command, ...args], { stdio: "ignore" });
  if (run.status !== status) throw new Error(`${task} of ${name} gave ${run.error ?? `exit code ${run.status}`}`);
  const [seconds, user, system, kilobytes] = readFileSync(usage, "utf8").split(" ").map(Number);
  const megabytes = kilobytes / 1000;
  const size = statSync(join(folder, `new-${name}`)).size / 1e6;
  const figures = [seconds.toFixed(1), (user + system).toFixed(1), megabytes.toFixed(0)];
  console.log(`| ${name}, ${size.toFixed(1)} MB | ${task} | ${figures.join(" | ")} |`);
  if (seconds > MAX_SECONDS || megabytes > MAX_MEGABYTES) process.exitCode = 1;
}

console.log("| Document | Task | Seconds | CPU seconds | Peak MB |\n| --- | --- | --- | --- | --- |");
try {
  for (const [name, text] of documents) {
    const [old, next] = ["old", "new"].map((version) => join(folder, `${version}-${name}`));
    writeFileSync(old, text(false));
    writeFileSync(next, text(true));
    const outputs = ["rust", "ts", "validators"].flatMap((flag) => [`--${flag}`, join(folder, `out.${flag}`)]);
    measure(name, "generate", 0, ["generate", next, ...outputs]);
    measure(name, "compat", 1, ["compat", old, next]);
  }
} finally {
  if (!kept) rmSync(folder, { recursive: true });
}
