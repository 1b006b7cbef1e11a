import { nothing, unawaited } from "./bridge/answer.js";
import { encoder } from "./bridge/encode.js";
import type { Kernel } from "./bridge/native.js";
import { Operation } from "./bridge/operation.js";
import { encodeContextAddresses } from "./context.js";
import type {
  FinalizedMsgContext,
  LastRouteUpdate,
  MainDmOwnerPin,
  ReadSessionParams,
  RecordOptions,
  RecordSessionParams,
  SessionEntry,
} from "./generated/types.js";

/** A last route, whose owner pin can report that it skipped the update. */
export interface InboundLastRouteUpdate extends LastRouteUpdate {
  /** Skips the update unless the sender owns the session. */
  mainDmOwnerPin?:
    | (MainDmOwnerPin & {
        /** Called with the two recipients when the update is skipped. */
        onSkip?(recipients: MainDmOwnerPin): unknown;
      })
    | null
    | undefined;
}

/** How a turn records its session. */
export interface ChannelTurnRecordOptions extends RecordOptions {
  /** A last route to store in the same transaction. */
  updateLastRoute?: InboundLastRouteUpdate | null | undefined;
  /** Called when the write fails. The call fails too. */
  onRecordError?(error: unknown): unknown;
  /** Gets a promise of the write's end. It never rejects. */
  trackSessionMetaTask?(task: Promise<unknown>): unknown;
}

/** The argument of `recordInboundSession`. */
export interface RecordInboundSessionParams
  extends Omit<RecordSessionParams, keyof RecordOptions>,
    ChannelTurnRecordOptions {
  /** The context that the session's metadata comes from. */
  ctx: Partial<FinalizedMsgContext>;
}

const encodeRecord = encoder("RecordSessionParams");
const encodeRead = encoder("ReadSessionParams");

export async function recordInboundSession(kernel: Kernel, params: RecordInboundSessionParams): Promise<void> {
  const [json, ctx] = [encodeRecord(params), encodeContextAddresses(params?.ctx ?? {}, "ctx")];
  const write = new Operation<boolean>().run(() => kernel.startRecord(json, ctx));
  // The write's error is the one to report, whatever `onRecordError` does.
  const task = write.then(undefined, (error) => params.onRecordError?.(error)).then(nothing, nothing);
  unawaited(params?.trackSessionMetaTask?.(task));
  await task;
  if (await write) {
    const pin = params.updateLastRoute?.mainDmOwnerPin;
    await pin?.onSkip?.({ ownerRecipient: pin.ownerRecipient, senderRecipient: pin.senderRecipient });
  }
}

export async function readSession(kernel: Kernel, params: ReadSessionParams): Promise<SessionEntry | undefined> {
  const json = encodeRead(params);
  return (await new Operation<SessionEntry | null>().run(() => kernel.startRead(json))) ?? undefined;
}
