// Starts the servers and bots of a test, and waits for what they do.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const HOST = "127.0.0.1";
const WAIT_LIMIT_MS = 90_000;
const TARGET = process.env.CARGO_TARGET_DIR ?? fileURLToPath(new URL("../../target", import.meta.url));

/** The path of a program that cargo has built. */
export const built = (name) => path.resolve(TARGET, "debug", name);

/** Gives the first truthy result of `look`. */
export async function until(look, describe = () => String(look), intervalMs = 50) {
  for (const deadline = Date.now() + WAIT_LIMIT_MS; Date.now() < deadline; await sleep(intervalMs)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`waited in vain for ${describe()}`);
}

/** The lines of some streams, to be waited for in order. */
export class Lines {
  all = [];
  #read = 0;

  follow(input) {
    const lines = createInterface({ input, crlfDelay: Infinity });
    // A connection that is cut on purpose may end with a reset.
    lines.on("line", (line) => this.all.push(line)).on("error", () => {});
    return this;
  }

  /** Skips to the next line that matches, and gives the pattern's first group. */
  async next(pattern) {
    const look = () => {
      while (this.#read < this.all.length) {
        const match = this.all[this.#read++].match(pattern);
        if (match) return match;
      }
    };
    return (await until(look, () => `${pattern} in:\n${this.all.join("\n")}`, 10))[1];
  }
}

export function temporaryFolder(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-channel-"));
  t.after(() => fs.rmSync(folder, { recursive: true, maxRetries: 3 }));
  return folder;
}

export async function freePort() {
  const server = net.createServer().listen(0, HOST);
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function startProgram(t, [program, ...args], env = {}, options = {}) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env }, ...options });
  const exited = new Promise((resolve) => child.on("close", resolve));
  t.after(() => child.kill("SIGKILL"));
  await once(child, "spawn");
  const stop = (signal) => child.kill(signal) && exited;
  return { log: new Lines().follow(child.stdout).follow(child.stderr), exited, stop };
}

export const run = promisify(execFile);

/** Runs the `turnkit` command on a store, as an operator would, and gives what it prints. */
export async function turnkit(store, ...args) {
  return (await run(built("turnkit"), args, { env: { TURNKIT_STORE: store } })).stdout;
}
