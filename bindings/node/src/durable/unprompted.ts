// Stores and cancels messages that answer nobody.

import { encoder, isRecord, type Writer, writer } from "../bridge/encode.js";
import type { Kernel } from "../bridge/native.js";
import { Operation } from "../bridge/operation.js";
import { invalid } from "../error.js";
import { scalars } from "../generated/shapes.js";
import type { CancelSendParams, SendResult } from "../generated/types.js";
import { toStorableJson } from "../json.js";
import { writeKey } from "./keys.js";
import type { OutboundMessage } from "./types.js";

const writeNumber = writer(scalars.number);

/** Elsewhere such a number counts as absent. Here that would send a reminder at once. */
const writeTime: Writer = (at) => {
  if (typeof at === "number" && !Number.isFinite(at)) throw invalid("at", "is not a finite number");
  return writeNumber(at);
};

/** The kernel reads the payload from its whole JSON. */
const encodeMessage = encoder("SendParams", {
  fields: { "SendParams.key": writeKey, "SendParams.at": writeTime, "SendParams.payload": () => "{}" },
});
const encodeCancel = encoder("CancelSendParams", { fields: { "CancelSendParams.key": writeKey } });

export async function send(kernel: Kernel, message: OutboundMessage): Promise<SendResult> {
  if (message == null) throw invalid("argument", "is missing");
  const [params, given] = [encodeMessage(message), message.payload];
  const payload = typeof given === "string" ? { text: given } : given;
  if (!isRecord(payload)) throw invalid("payload", "expected a text, or an object such as `{ text }`");
  const json = toStorableJson("payload", payload);
  return new Operation<SendResult>().run(() => kernel.startSend(params, json));
}

export async function cancelSend(kernel: Kernel, params: CancelSendParams): Promise<boolean> {
  const json = encodeCancel(params);
  return new Operation<boolean>().run(() => kernel.startCancelSend(json));
}
