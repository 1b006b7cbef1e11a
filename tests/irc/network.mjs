// The people on an IRC server, and a relay through which a bot's connection can be watched and cut.
import { once } from "node:events";
import net from "node:net";
import { HOST, Lines } from "../support/programs.mjs";

export async function connectAs(t, port, nick, channel) {
  const socket = net.connect(port, HOST).on("error", () => {});
  t.after(() => socket.destroy());
  const lines = new Lines().follow(socket);
  const send = (line, encoding) => socket.write(`${line}\r\n`, encoding);
  const person = {
    lines,
    send,
    say: (to, text, encoding) => send(`PRIVMSG ${to} :${text}`, encoding),
    /** The bot's next message, as its target and its text. */
    heard: async () => (await lines.next(/^:bot!\S+ PRIVMSG (.*)/s)).replace(" :", " "),
    /** Resolves once the server has dealt with everything so far. */
    settle: () => send("PING settled") && lines.next(/PONG .*settled/),
  };
  send(`NICK ${nick}\r\nUSER user 0 * :user`);
  await lines.next(/ (376|422) /);
  if (channel) send(`JOIN ${channel}`);
  await person.settle();
  return person;
}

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
      from.setNoDelay().on("error", () => {});
      from.on("close", () => to.end()).pipe(to);
    }
  });
  await once(relay.listen(0, HOST), "listening");
  t.after(() => relay.close());
  const sendAsBot = (line) => upstream.write(`${line}\r\n`);
  return { port: relay.address().port, sent, sendAsBot, cut: () => upstream.destroy() };
}
