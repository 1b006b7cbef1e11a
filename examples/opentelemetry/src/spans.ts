// Makes OpenTelemetry spans of turnkit's stage events, with the names that the Rust kernel gives its own.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { context, type Span, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import { type StageMessage, TurnkitError } from "turnkit/plugin-sdk/core";

interface OpenSpans {
  turn: Span;
  stage?: Span;
  hasFailed?: boolean;
}

/** Traces every turn of this process, until the function that it returns is called. */
export function traceTurns(tracer: Tracer): () => void {
  const open = new WeakMap<object, OpenSpans>();

  function onMessage(message: unknown): void {
    const { event, turn } = message as StageMessage;
    // Events come in the context of the turn's caller, so an active span there becomes the parent.
    const spans = open.get(turn) ?? { turn: tracer.startSpan("turn") };
    open.set(turn, spans);
    if (event.event === "start") {
      const parent = trace.setSpan(context.active(), spans.turn);
      spans.stage = tracer.startSpan(event.stage, { attributes: { stage: event.stage } }, parent);
      return;
    }
    if (event.event === "error") {
      fail(spans.stage, event.error);
      if (!spans.hasFailed) fail(spans.turn, event.error);
      spans.hasFailed = true;
    }
    spans.stage?.setAttribute("outcome", event.event).end();
    if (event.stage !== "finalize") return;
    const { channel, accountId, messageId, sessionKey, admission, reason } = event;
    const ids = { channel, account_id: accountId, message_id: messageId, session_key: sessionKey };
    spans.turn.setAttributes({ ...ids, admission, reason, ...(turn.key !== undefined && turn) }).end();
  }

  subscribe("turnkit:stage", onMessage);
  return () => void unsubscribe("turnkit:stage", onMessage);
}

/** Only the code: a hook's own error may quote the message. */
function fail(span: Span | undefined, error: unknown): void {
  const code = error instanceof TurnkitError ? error.code : "hook-failed";
  span?.setAttribute("error", code).setStatus({ code: SpanStatusCode.ERROR });
}
