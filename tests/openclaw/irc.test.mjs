// Both generations of OpenClaw's IRC plugin hold a conversation on ngircd, with turnkit as their `runtime.channel`.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { createPluginRuntime } from "turnkit/plugin-sdk/core";
import { connectAs } from "../irc/network.mjs";
import { startNgircd } from "../irc/servers.mjs";
import { startProgram, temporaryFolder } from "../support/programs.mjs";

for (const release of ["2026.5.12", "2026.9.6"]) {
  test(`the IRC plugin on ${release} answers, pairs a stranger and records its sessions`, async (t) => {
    const [{ port }, folder] = [await startNgircd(t), temporaryFolder(t)];
    const ada = await connectAs(t, port, "ada", "#room");
    const env = { HOME: folder, OPENCLAW_STATE_DIR: folder, TURNKIT_ADDON: process.env.TURNKIT_ADDON };
    const bot = await startProgram(t, [process.execPath, "irc-host.mjs", release, port, folder], env);
    await bot.log.next(/connected to/);
    await ada.lines.next(/^:bot!.* JOIN /);
    const nextMessage = () => ada.lines.next(/^:bot!\S+ PRIVMSG (.*)/);

    ada.say("#room", "just chatting");
    ada.say("#room", "bot: hello");
    assert.equal(await nextMessage(), "#room :[kit] You said: bot: hello");

    ada.say("bot", "let me in");
    const code = await ada.lines.next(/PRIVMSG ada :.*pairing approve irc (\w{8})/);
    const operator = createPluginRuntime({ store: join(folder, "store.db") });
    t.after(() => operator.close());
    const { pairing, session } = operator.channel;
    const id = await pairing.approve({ channel: "irc", code });
    assert.match(id, /^ada!/);
    ada.say("bot", "am I in?");
    assert.equal(await ada.lines.next(/PRIVMSG ada :\[kit\] (.*)/), "You said: am I in?");

    await pairing.removeAllowFromStoreEntry({ channel: "irc", entry: id });
    ada.say("bot", "and now?");
    assert.notEqual(await ada.lines.next(/PRIVMSG ada :.*pairing approve irc (\w{8})/), code);
    assert.equal(ada.lines.all.filter((line) => line.includes("You said")).length, 2);

    const storePath = join(folder, "main.json");
    const chatType = async (key) =>
      (await session.readSession({ storePath, sessionKey: `agent:main:irc:${key}` })).origin.chatType;
    assert.deepEqual([await chatType("group:#room"), await chatType("direct:ada")], ["group", "direct"]);
    assert.ok(!existsSync(storePath), "only OpenClaw's recorder writes this file");
    await bot.stop("SIGKILL");
  });
}
