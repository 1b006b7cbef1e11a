// Runs the JavaScript in the manual, and checks its links. bindings/cli/tests/it/docs.rs follows the tutorials.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const read = (file) => fs.readFileSync(path.join(root, file), "utf8").replaceAll("\r\n", "\n");

const NOT_SOURCE = /^(\..*|node_modules|target|dist|fixtures|corpus)$/;
function markdownIn(folder) {
  return fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const file = path.posix.join(folder, entry.name);
    if (entry.isDirectory()) return NOT_SOURCE.test(entry.name) ? [] : markdownIn(file);
    return file.endsWith(".md") ? [file] : [];
  });
}

const FENCED = /^```(\S*)\n(.*?)^```$/gms;
const blocksOf = (page) => Array.from(read(page).matchAll(FENCED), ([, language, code]) => ({ language, code }));
const codeIn = (page, language) => blocksOf(page).flatMap((it) => (it.language === language ? [it.code] : []));
const proseOf = (page) => read(page).replace(FENCED, "");

for (const page of ["README.md", ...markdownIn("docs")].filter((it) => codeIn(it, "js").length > 0)) {
  test(`the JavaScript in ${page} prints what follows it`, () => {
    const blocks = blocksOf(page);
    for (const [index, { language, code }] of blocks.entries()) {
      if (language !== "js") continue;
      const expected = blocks[index + 1];
      assert.equal(expected?.language, "text", `no output follows:\n${code}`);
      const env = { ...process.env, TURNKIT_STORE: ":memory:" };
      const options = { input: code, env, cwd: new URL(".", import.meta.url), encoding: "utf8" };
      const printed = execFileSync(process.execPath, ["--input-type=module"], options);
      assert.equal(printed.replace(/ +$/gm, ""), expected.code);
    }
  });
}

test("the README's Rust is the crate's own example, which runs as a doc test", () => {
  const [program] = codeIn("README.md", "rust");
  assert.ok(read("kernel/examples/echo.rs").endsWith(program));
});

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  const anchors = new Set();
  for (const [, heading] of proseOf(page).matchAll(/^#+ (.*)$/gm)) {
    const words = heading.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, "");
    const slug = words.replaceAll(" ", "-");
    let anchor = slug;
    for (let count = 1; anchors.has(anchor); count++) anchor = `${slug}-${count}`;
    anchors.add(anchor);
  }
  return anchors;
}

test("every relative link in a Markdown file leads to a file, and to a heading if it names one", () => {
  const links = markdownIn(".").flatMap((page) => {
    const prose = proseOf(page).replace(/`[^`\n]*`/g, "");
    return Array.from(prose.matchAll(/\]\((?!\w+:)([^)\s]+)\)/g), ([, link]) => ({ page, link }));
  });
  assert.ok(links.length > 100);
  const broken = links.filter(({ page, link }) => {
    const [file, anchor] = link.split("#");
    const target = file ? path.join(path.dirname(page), file) : page;
    if (!fs.existsSync(path.join(root, target))) return true;
    return anchor !== undefined && !(target.endsWith(".md") && anchorsOf(target).has(anchor));
  });
  assert.deepEqual(broken, []);
});

test("each change that CONTRIBUTING.md walks through fits its file", () => {
  const changes = codeIn("CONTRIBUTING.md", "diff");
  assert.ok(changes.length > 0);
  for (const change of changes) {
    const [header, ...lines] = change.trimEnd().split("\n");
    const before = lines.flatMap((line) => (line.startsWith("+") ? [] : [line.slice(1)])).join("\n");
    assert.equal(read(header.replace("--- ", "")).split(before).length, 2, change);
  }
});
