// WhatsApp's Cloud API, written from https://developers.facebook.com/docs/whatsapp/cloud-api.
import { createHmac } from "node:crypto";
import { whatsapp } from "turnkit-chat-sdk/whatsapp";
import { MockPlatform, post } from "./server.mjs";

const SECRET = "app-secret";
const refuse = (status, code) => [status, { error: { message: "refused", code } }];

export class WhatsAppMock extends MockPlatform {
  static id = "whatsapp";
  static can = { limitAccount: true };
  static tokenOption = "accessToken";
  static variable = "WHATSAPP_ACCESS_TOKEN";
  limit = 4096;
  users = { bot: "42", ada: "15550001", eve: "15550002" };
  directs = this.users;
  refusals = { limited: refuse(400, 131056), accountLimited: refuse(400, 130429), forbidden: refuse(400, 131047) };

  async handle({ method, headers }, body) {
    if (headers.authorization !== "Bearer good-token") return refuse(401, 190);
    if (method === "GET") return [200, { id: "42" }];
    const request = JSON.parse(body);
    if (request.typing_indicator) return this.call("typing", {}, () => [200, { success: true }]);
    const [to, text] = [request.to ?? request.recipient, request.text.body];
    return this.call("post", { to, text }, () => {
      if (text.length > this.limit) return this.violation("too long", refuse(400, 100));
      const id = `wamid.${this.nextId()}`;
      this.add({ id, to, text, request });
      return [200, { messages: [{ id }] }];
    });
  }

  get settings() {
    return { accessToken: "good-token", appSecret: SECRET, phoneNumberId: "42", verifyToken: "word", apiUrl: this.url };
  }

  channel(options) {
    return whatsapp({ ...this.settings, ...options });
  }

  message({ from = "ada", text, file, ids = { from: this.users[from] }, numberId = "42" }) {
    const content = file
      ? { type: "image", image: { id: "m1", mime_type: "image/png", caption: text } }
      : { type: "text", text: { body: text } };
    const message = { id: `wamid.${this.nextId()}`, timestamp: "1700000000", ...ids, ...content };
    return { metadata: { phone_number_id: numberId }, contacts: [{ profile: { name: from } }], messages: [message] };
  }

  request(value, secret = SECRET) {
    const body = JSON.stringify({ entry: [{ changes: [{ field: "messages", value }] }] });
    return post(body, { "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}` });
  }

  visible(text) {
    return text;
  }
}
