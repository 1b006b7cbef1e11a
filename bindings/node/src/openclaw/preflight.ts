// 2026.9's preflight facts as the kernel's.
import { unawaited } from "../bridge/answer.js";
import type { ChannelTurnAdmission, HistoryEntry, NormalizedTurnInput } from "../generated/types.js";
import type { PreflightFacts } from "../turn/types.js";
import { nonBlank, valueAt } from "./config.js";
import { forHistory, forKernel } from "./media.js";
import type { InboundPreflight } from "./turn-types.js";

export function asPreflight(returned: unknown): InboundPreflight {
  return valueAt(returned, "kind") === undefined ? (returned ?? {}) : { admission: returned as ChannelTurnAdmission };
}

function keptText({ message }: InboundPreflight, input: NormalizedTurnInput): string {
  return message?.bodyForAgent ?? message?.body ?? message?.rawBody ?? input.textForAgent ?? input.rawText;
}

function keepsHistory(own: InboundPreflight, input: NormalizedTurnInput): boolean {
  const { admission, history } = own;
  if (admission?.kind !== "drop" || !history || !(admission.recordHistory || history.recordOnDrop)) return false;
  return (
    history.limit > 0 && nonBlank(keptText(own, input)) !== undefined && (unawaited(history.shouldRecord?.()) ?? true)
  );
}

export function kernelPreflight(own: InboundPreflight, input: NormalizedTurnInput): PreflightFacts {
  const { admission, history, media, message } = own;
  // This is turnkit's own shape.
  if (valueAt(history, "historyKey") !== undefined) return own as PreflightFacts;
  if (admission?.kind !== "drop") {
    return { ...own, history: undefined, media: Array.isArray(media) ? forKernel(media) : undefined };
  }
  if (!history || !keepsHistory(own, input)) return { admission: { ...admission, recordHistory: false }, message };
  const sender = message?.senderLabel ?? message?.envelopeFrom ?? nonBlank(valueAt(input, "raw", "sender"));
  return {
    admission: { ...admission, recordHistory: true },
    history: { historyKey: history.key, limit: history.limit, historyMap: history.historyMap },
    message: { ...message, rawBody: keptText(own, input), senderLabel: sender },
  };
}

/** Adds a dropped message's images to the entry that the kernel made for it. */
export async function keepImages({ history, media }: InboundPreflight, messageId: string): Promise<void> {
  const entry: HistoryEntry | undefined = history?.historyMap
    ?.get(history.key)
    ?.findLast((it) => it.messageId === messageId);
  if (!entry || !media) return;
  const images = forHistory(
    (typeof media === "function" ? await media() : media) ?? [],
    messageId,
    history?.mediaLimit,
  );
  if (images.length > 0 && (unawaited(history?.shouldRecord?.()) ?? true)) Object.assign(entry, { media: images });
}
