// The encoders of what an adapter says about an event.
import { encoder, skip, type Writer, writer } from "./bridge/encode.js";
import { scalars, shapes } from "./generated/shapes.js";

const text = writer(scalars.string);

/** Only the types demand a reason. The kernel does not need one, so a turn does not fail for it. */
const reason: Writer = (value, admission) =>
  text(value) ?? ((admission as { kind?: unknown }).kind === "dispatch" ? undefined : '""');

/** A plugin's entries may have a `media` of their own, in another shape. */
export const historyMedia: Writer = writer(shapes.HistoryEntry.fields.media, { lenient: true });

/** Untrusted context stays in JavaScript, where its payloads keep their identity. */
export const factFields: Readonly<Record<string, Writer>> = {
  "ChannelTurnAdmission.reason": reason,
  "HistoryEntry.media": historyMedia,
  "SupplementalContextFacts.untrustedContext": skip,
};

export const encodeInput = encoder("NormalizedTurnInput");
export const encodeEventClass = encoder("ChannelEventClass");
export const encodePreflight = encoder("PreflightFacts", { fields: factFields });
export const encodeBuildContextParams = encoder("BuildContextParams", { fields: factFields });
