import assert from "node:assert/strict";
import { test } from "node:test";
import { testEveryChannel } from "./every-channel.mjs";
import { WhatsAppMock } from "./mocks/whatsapp.mjs";
import { startBot } from "./support.mjs";

testEveryChannel(
  WhatsAppMock,
  "*Title*\n\n*bold* _italic_ ~gone~ `a<b` docs (https://example.com/?a=1&b=2)\n\n" +
    "- one\n- two\n\n> quote\n\n```if (a < b) x();```\n\n```k | value\na | 1```",
);

test("Meta's check of the webhook is answered", async (t) => {
  const { channel } = await startBot(t, WhatsAppMock, { listen: { port: 0 } });
  const check = (token) =>
    fetch(`http://127.0.0.1:${channel.port}/?hub.mode=subscribe&hub.challenge=7&hub.verify_token=${token}`);
  assert.deepEqual([await (await check("word")).text(), (await check("other")).status], ["7", 403]);
});

test("pairing admits both of a person's ids", async (t) => {
  const { mock, say, runtime } = await startBot(t, WhatsAppMock);
  const { pairing } = runtime.channel;
  await say({ text: "hello", ids: { from: mock.users.eve, from_user_id: "US.123" } });
  const [{ code }] = await pairing.listRequests({ channel: "whatsapp" });
  await pairing.approve({ channel: "whatsapp", code });
  assert.deepEqual((await pairing.readAllowFromStore({ channel: "whatsapp" })).sort(), [mock.users.eve, "US.123"]);
  await say({ text: "without my number", ids: { from_user_id: "US.123" } });
  assert.equal(mock.texts.at(-1), "You said: without my number");
});

test("a message to another number of the app is left alone", async (t) => {
  const { say, accepted } = await startBot(t, WhatsAppMock);
  await say({ text: "hello", numberId: "43" });
  assert.deepEqual(accepted, []);
});
