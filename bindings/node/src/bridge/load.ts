// Finds and loads the addon, from the package or from within a program's bundle.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { TurnkitError } from "../error.js";

/** The package's version, which the build fills in. */
declare const TURNKIT_VERSION: string;

const PLATFORM = `${process.platform}-${process.arch}`;
const PREBUILT = `prebuilds/${PLATFORM}.node`;

const BUILD_ONE =
  "To build one, install Rust, run `npm ci && npm run build` in bindings/node of turnkit's source, " +
  "and set TURNKIT_ADDON to the file in its prebuilds folder.";
const SHIP_ONE =
  `A bundle holds no addon: install turnkit ${TURNKIT_VERSION} in the bundle's folder or above it, ` +
  `or set TURNKIT_ADDON to a copy of that package's ${PREBUILT}.`;

const noAddon = (why: string, remedy: string): TurnkitError =>
  new TurnkitError("no-addon", `turnkit has no addon for ${PLATFORM}: ${why}. ${remedy}`);

/** The folder of the file that this code is in. An ES module has no `__dirname`, so there the program's stands in. */
function ownFolder(): string {
  if (typeof __dirname === "string") return resolve(__dirname);
  const program = process.argv[1];
  return program && existsSync(program) ? dirname(realpathSync(program)) : process.cwd();
}

function besideBundle(start: string): string {
  for (let folder = start; ; folder = dirname(folder)) {
    const installed = join(folder, "node_modules/turnkit");
    const manifest = join(installed, "package.json");
    if (existsSync(manifest)) {
      const { version } = JSON.parse(readFileSync(manifest, "utf8"));
      if (version !== TURNKIT_VERSION) throw noAddon(`${installed} is version ${version}`, SHIP_ONE);
      // From a git URL, npm installs the repository's root.
      const fromGit = join(installed, "bindings/node");
      return join(existsSync(fromGit) ? fromGit : installed, PREBUILT);
    }
    if (folder === dirname(folder)) throw noAddon(`there is no node_modules/turnkit in or above ${start}`, SHIP_ONE);
  }
}

function locate(): string {
  if (process.env.TURNKIT_ADDON) return resolve(process.env.TURNKIT_ADDON);
  const folder = ownFolder();
  const isPackage = basename(folder) === "dist" && ["sdk.js", "core.d.ts"].every((it) => existsSync(join(folder, it)));
  return isPackage ? join(folder, "..", PREBUILT) : besideBundle(folder);
}

export function loadAddon(): unknown {
  const file = locate();
  if (!existsSync(file)) throw noAddon(`${file} does not exist`, BUILD_ONE);
  try {
    // A bundler would replace a plain `require` with its own.
    return createRequire(file)(file);
  } catch (error) {
    // It was built for another C library, such as glibc where there is musl.
    throw noAddon(`${file} does not load (${(error as Error).message})`, BUILD_ONE);
  }
}
