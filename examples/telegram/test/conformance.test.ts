import { test } from "node:test";
import { Api } from "grammy";
import { assertConformance } from "turnkit/testing";
import { telegramAdapter } from "../src/adapter.js";
import { Downloads } from "../src/media.js";
import { BOT, type Params, TOKEN } from "./mock-bot-api.js";
import { ADA, BOB, GROUP, inTopic, message, setUp } from "./support.js";

test("the adapter passes turnkit's conformance check", async (t) => {
  const { apiRoot } = await setUp(t);
  await assertConformance({
    channel: "telegram",
    adapter(platform) {
      const api = new Api(TOKEN, { apiRoot });
      api.config.use(async (_next, _method, payload) => {
        const { chat_id, message_thread_id = "", text = "" } = payload as Params;
        await platform.send(`${chat_id}/${message_thread_id}`, text);
        return { ok: true, result: { message_id: 1 } as never };
      });
      return telegramAdapter(api, { me: BOT, allows: () => true }, new Downloads(api, apiRoot), platform.log);
    },
    events: [
      { raw: message("a private question", { message_id: 1 }), replyTo: "1/" },
      { raw: message("another private question", { message_id: 1, from: BOB }), replyTo: "2/" },
      { raw: message("@Kit_Bot a question in a topic", inTopic(5, ADA)), replyTo: "-1001/5" },
      { raw: message("@Kit_Bot its own words", { chat: GROUP, from: BOT }), fromSelf: true },
    ],
  });
});
