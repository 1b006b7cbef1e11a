// Registers a plugin's sender, and answers the outbox's requests with it.
import { AsyncResource } from "node:async_hooks";
import { compose, json } from "../bridge/answer.js";
import { encoder, skip } from "../bridge/encode.js";
import { callNative, type Kernel } from "../bridge/native.js";
import { encodeThrown } from "../bridge/thrown.js";
import { invalid, requireFunction } from "../error.js";
import type { SenderAnswer, SenderRequest, Threw, WasSent } from "../generated/protocol.js";
import type { ReplyPayload } from "../generated/types.js";
import type { OutboundSender } from "./types.js";

const encodeOptions = encoder("SenderOptions", {
  fields: {
    "SenderOptions.canEdit": (_, sender) => `${(sender as OutboundSender).edit != null}`,
    "SenderOptions.canRemove": (_, sender) => `${(sender as OutboundSender).remove != null}`,
  },
});
const encodeReceipt = encoder("MessageReceipt", {
  lenient: true,
  numbersAsText: true,
  fields: { "MessageReceipt.raw": skip, "MessageReceiptPart.raw": skip },
});

export function registerSender(kernel: Kernel, sender: OutboundSender): void {
  if (sender == null) throw invalid("argument", "is missing");
  requireFunction("send", sender.send);
  for (const hook of ["reconcile", "edit", "remove"] as const) {
    if (sender[hook] != null) requireFunction(hook, sender[hook]);
  }
  const options = encodeOptions(sender);
  const onRequest = (id: number): void => {
    const request = kernel.takeSend(id);
    if (request === null) return;
    void answer(sender, JSON.parse(request))
      .catch((error) => compose<Threw>({ name: '"threw"', thrown: encodeThrown(error) }))
      .then((answered) => kernel.answerSend(id, answered));
  };
  callNative(() => kernel.registerSender(options, AsyncResource.bind(onRequest)));
}

async function answer(sender: OutboundSender, request: SenderRequest): Promise<string> {
  switch (request.name) {
    case "sendPiece":
      return sent(await sender.send(request.payload as ReplyPayload, request.info));
    case "editMessage":
      await sender.edit?.(request.messageId, request.payload as ReplyPayload, request.info);
      return sent(undefined);
    case "removeMessage":
      await sender.remove?.(request.messageId, request.info);
      return sent(undefined);
    case "reconcileSend": {
      const receipt = sender.reconcile ? await sender.reconcile(request.info) : "unknown";
      if (receipt === "unknown") return json<SenderAnswer>({ name: "cannotTell" });
      return receipt ? sent(receipt) : json<SenderAnswer>({ name: "notSent" });
    }
  }
}

/** The reply is out, whatever stands for its receipt. */
function sent(given: unknown): string {
  try {
    const receipt = encodeReceipt({ platformMessageIds: [], ...(given as object) });
    return compose<WasSent>({ name: '"wasSent"', receipt });
  } catch {
    return json<WasSent>({ name: "wasSent", receipt: null });
  }
}
