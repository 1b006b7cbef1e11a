// The types of the inbox and the outbox that hold callbacks, around the generated data types.
import type {
  AcceptParams,
  AcceptResult,
  DebounceOptions,
  DispatchResult,
  EventOutcome,
  EventState,
  InboxCloseOptions,
  InboxOptions,
  MessageReceipt,
  ReplyPayload,
  SenderOptions,
  SendInfo,
  SendParams,
} from "../generated/types.js";
import type { ReplyInput } from "../input.js";
import type { MaybePromise } from "../reply/types.js";
import type { ChannelTurnAdapter, ChannelTurnLogEvent } from "../turn/types.js";

/** Joins consecutive events of a lane into one turn with one outcome. */
export interface InboxDebounce<TRaw> extends DebounceOptions {
  /**
   * Names an event's sender, so that a denied sender's text is never merged into an allowed one's.
   * Returning nothing keeps the event to itself.
   */
  by(raw: TRaw): string | number | null | undefined;
  /** Makes one event of two or more, which come oldest first. */
  merge(raws: TRaw[]): MaybePromise<TRaw>;
}

/** The argument of `inbox.open`. */
export interface OpenInboxParams<TRaw, TDispatchResult = DispatchResult> extends InboxOptions {
  /** What each event means. It must not deduplicate: the inbox does. */
  adapter: ChannelTurnAdapter<TRaw, TDispatchResult>;
  /** Joins a sender's consecutive events. Default: off. */
  debounce?: InboxDebounce<TRaw> | null | undefined;
  /** As in `run`, for every turn. */
  log?(event: ChannelTurnLogEvent): unknown;
}

/** The argument of `inbox.accept`. */
export interface InboxEvent<TRaw> extends AcceptParams {
  /** The platform's own event. It is stored as JSON, of 32 MiB at most, and the adapter gets a copy. */
  raw: TRaw;
}

/**
 * A durable queue in front of `run`. It keeps the process alive until it is closed.
 * `inbox.open` gives a `Required<Inbox>`: only a program's own stand-in may lack `retract`.
 */
export interface Inbox<TRaw> {
  /** Stores an event. Acknowledge the platform once this says `accepted` or `duplicate`. */
  accept(event: InboxEvent<TRaw>): Promise<AcceptResult>;
  /** What became of an event, unless it is unknown or past its retention. */
  outcome(key: string): Promise<EventOutcome | undefined>;
  /**
   * Takes back a message that its sender deleted, and gives the state that its event was in. One that
   * waits or runs, on any replica, ends as `handled` with the reason `retracted`. Its text leaves the
   * store, pending history and the transcript, but replies that are stored already still go out.
   * An unknown key is remembered, so that a late `accept` is a `duplicate`.
   */
  retract?(key: string): Promise<EventState | undefined>;
  /** Resolves when nothing is waiting, running or being sent, on any replica. */
  drain(): Promise<void>;
  /** Takes no more events. Turns that outlast the grace are aborted, and wait for the next start. */
  close(options?: InboxCloseOptions): Promise<void>;
}

/** The argument of `outbound.register`. */
export interface OutboundSender extends Omit<SenderOptions, "canEdit" | "canRemove"> {
  /**
   * Sends one chunk. Throw a `SendError` when it is certain that nothing went out. After any other
   * throw the send is `unknown`, and is repeated only if `reconcile` finds that it never arrived,
   * or if the sender is `idempotent`.
   */
  // biome-ignore lint/suspicious/noConfusingVoidType: a platform may give no receipt
  send(payload: ReplyPayload, info: SendInfo): MaybePromise<MessageReceipt | undefined | void>;
  /**
   * Asks the platform whether the send with `info.id` reached it: its receipt, `null` if it
   * certainly did not, or `"unknown"` to leave it to the operator, as happens without this function.
   * Returning nothing counts as `null`, and so sends the reply again.
   */
  reconcile?(info: SendInfo): MaybePromise<MessageReceipt | "unknown" | null | undefined>;
  /** Makes a message that `send` posted as a draft show `payload`. Without this, durable turns show no drafts. */
  edit?(messageId: string, payload: ReplyPayload, info: SendInfo): unknown;
  /** Deletes a message of a draft. It should succeed for one that is gone already. */
  remove?(messageId: string, info: SendInfo): unknown;
}

/** The argument of `outbound.send`. */
export interface OutboundMessage extends Omit<SendParams, "payload"> {
  /** What to send. It is stored as JSON, and the sender gets a copy. */
  payload: string | ReplyInput;
}
