// An IRC network on loopback: ngircd, people, and a bot whose connection can be watched and cut.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const HOST = "127.0.0.1";
const PATIENCE_MS = 30_000;

/** The lines of some streams, to be waited for in order. */
class Lines {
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
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(10)) {
      while (this.#read < this.all.length) {
        const match = this.all[this.#read++].match(pattern);
        if (match) return match[1];
      }
    }
    throw new Error(`no line matched ${pattern} in:\n${this.all.join("\n")}`);
  }
}

export function temporaryFolder(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "turnkit-irc-"));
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

export async function startProgram(t, [program, ...args], env = {}) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env } });
  const exited = new Promise((resolve) => child.on("close", resolve));
  t.after(() => child.kill("SIGKILL"));
  await once(child, "spawn");
  const stop = (signal) => child.kill(signal) && exited;
  return { log: new Lines().follow(child.stdout).follow(child.stderr), exited, stop };
}

export async function startServer(t) {
  const [port, config] = [await freePort(), path.join(temporaryFolder(t), "ngircd.conf")];
  const settings = [
    ["[Global]", "Name = irc.test", "Info = test", `Listen = ${HOST}`, `Ports = ${port}`, "MotdPhrase = hello"],
    ["[Limits]", "MaxConnectionsIP = 0", "MaxPenaltyTime = 0"],
    ["[Options]", "DNS = no", "Ident = no", "PAM = no", "IncludeDir ="],
  ];
  fs.writeFileSync(config, `${settings.flat().join("\n")}\n`);
  const { log } = await startProgram(t, ["ngircd", "--nodaemon", "--config", config]);
  await log.next(/Now listening on/);
  return port;
}

export async function joinAs(t, port, nick, channel) {
  const socket = net.connect(port, HOST);
  t.after(() => socket.destroy());
  const lines = new Lines().follow(socket);
  socket.write(`NICK ${nick}\r\nUSER ${nick} 0 * :${nick}\r\n`);
  await lines.next(/ 376 /);
  socket.write(`JOIN ${channel}\r\n`);
  await lines.next(/ 366 /);
  return { lines, say: (to, text, encoding) => socket.write(`PRIVMSG ${to} :${text}\r\n`, encoding) };
}

/** Stands between the bot and the server, and keeps every line that the bot sends. */
export async function startRelay(t, serverPort) {
  const sent = new Lines();
  let upstream;
  const relay = net.createServer((bot) => {
    const server = net.connect(serverPort, HOST);
    upstream = server;
    sent.follow(bot);
    for (const [from, to] of [
      [bot, server],
      [server, bot],
    ]) {
      from.on("error", () => {}).on("close", () => to.end());
      from.pipe(to);
    }
  });
  await once(relay.listen(0, HOST), "listening");
  t.after(() => relay.close());
  const sendAsBot = (line) => upstream.write(`${line}\r\n`);
  return { port: relay.address().port, sent, sendAsBot, cut: () => upstream.destroy() };
}
