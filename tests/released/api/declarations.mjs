// Prints what each import path of the npm package exports, and every declaration that those reach.
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const sdk = fileURLToPath(new URL("../../../bindings/node/", import.meta.url));
const require = createRequire(sdk);
const ts = require("typescript");

const entries = Object.entries(require("./package.json").exports)
  .filter(([, files]) => files.require)
  .map(([name, files]) => [path.posix.join("turnkit", name), path.join(sdk, files.require.replace(/js$/, "d.ts"))]);
const program = ts.createProgram(
  entries.map(([, file]) => file),
  { module: ts.ModuleKind.Node16, types: [] },
);
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });

/** Each declaration's name and text. */
const reached = new Map();

function reach(symbol) {
  const target = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  for (const declaration of target.declarations ?? []) {
    const statement = ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;
    const file = statement.parent;
    if (!file || !ts.isSourceFile(file) || program.isSourceFileDefaultLibrary(file) || reached.has(statement)) continue;
    reached.set(statement, [target.name, printer.printNode(ts.EmitHint.Unspecified, statement, file)]);
    reachNames(statement);
  }
}

function reachNames(node) {
  const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
  if (symbol) reach(symbol);
  ts.forEachChild(node, reachNames);
}

for (const [name, file] of entries) {
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)));
  exported.forEach(reach);
  for (const line of exported.map((symbol) => `${name} exports ${symbol.name}`).sort()) console.log(line);
}
const byName = ([a], [b]) => Number(a > b) - Number(a < b);
for (const [, text] of [...reached.values()].sort(byName)) console.log(text.replace(/^(export |declare )+/, ""));
