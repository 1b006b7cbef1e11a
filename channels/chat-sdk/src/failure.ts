// Reads the errors of every adapter. Each pins its own `chat`, so they are told by name and code.
import { SendError, type SendErrorOptions } from "turnkit/plugin-sdk/core";

/** Why a call of a platform failed. */
export interface Failure extends SendErrorOptions {
  /** Holds neither message text nor a token. */
  reason: string;
  /** The platform certainly did nothing. */
  refused: boolean;
  /** It does not accept the token. */
  credentials?: boolean;
  /** The message to edit or remove no longer exists. */
  gone?: boolean;
  /** The message to edit has that text already. */
  unchanged?: boolean;
}

interface Thrown {
  name?: string;
  message?: string;
  code?: string | number;
  adapter?: string;
  status?: number;
  statusCode?: number;
  errorCode?: number;
  retryAfter?: number;
  data?: { error?: string };
  cause?: Thrown;
  originalError?: Thrown;
  original?: Thrown;
}

const REQUEST_TIMEOUT_MS = 30_000;
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];
const SLACK_IN_DOUBT = ["internal_error", "fatal_error", "request_timeout", "service_unavailable"];
const SLACK_BAD_TOKEN = ["invalid_auth", "not_authed", "token_expired", "token_revoked", "account_inactive"];
const DISCORD_UNKNOWN_MESSAGE = 10008;
const WHATSAPP_PAIR_LIMIT = 131056;
/** WhatsApp takes one message in six seconds for each recipient, and names no wait. */
const WHATSAPP_WAIT_MS = 6000;

function chainOf(error: unknown): Thrown[] {
  const chain: Thrown[] = [];
  for (let link = error as Thrown | undefined; link && chain.length < 8; ) {
    chain.push(link);
    link = link.originalError ?? link.original ?? link.cause;
  }
  return chain;
}

function rateLimit(seconds: number | undefined, ofAccount = false): Failure {
  const retryAfterMs = seconds !== undefined && seconds >= 0 ? Math.ceil(seconds * 1000) : undefined;
  return { reason: "rate limited", refused: true, retryAfterMs, scope: ofAccount ? "account" : "conversation" };
}

/** A bad token can be replaced, so its replies are tried again. */
const badToken = (reason: string): Failure => ({ reason, refused: true, credentials: true });

const refusal = (reason: string): Failure => ({ reason, refused: true, permanent: true });

function byStatus(status: number, code?: string | number): Failure {
  const reason = `status ${status}${code === undefined ? "" : `, code ${code}`}`;
  if (status === 429) return rateLimit(undefined);
  if (status === 401) return badToken(reason);
  return status < 500 && status !== 408 ? refusal(reason) : { reason, refused: false };
}

function ofSlack(code: string): Failure {
  if (code === "ratelimited" || code === "rate_limited") return rateLimit(undefined);
  if (SLACK_IN_DOUBT.includes(code)) return { reason: code, refused: false };
  return SLACK_BAD_TOKEN.includes(code) ? badToken(code) : { ...refusal(code), gone: code === "message_not_found" };
}

function ofDiscord({ status = 500, code, message = "" }: Thrown): Failure {
  if (status !== 429) return { ...byStatus(status, code), gone: code === DISCORD_UNKNOWN_MESSAGE };
  try {
    const { retry_after, global } = JSON.parse(message);
    return rateLimit(retry_after, global === true);
  } catch {
    // Discord's proxy blocks a whole address, with a page of HTML.
    return rateLimit(60, true);
  }
}

function ofWhatsApp({ status = 500, code, errorCode }: Thrown): Failure {
  if (code === "RATE_LIMITED") return rateLimit(WHATSAPP_WAIT_MS / 1000, errorCode !== WHATSAPP_PAIR_LIMIT);
  return byStatus(code === "AUTH_FAILED" ? 401 : status, errorCode);
}

/** Telegram's descriptions are fixed sentences, apart from what they put in quotes. */
function ofTelegram(description: string): Failure {
  return {
    ...refusal(description.replace(/".*/s, "…")),
    gone: /message to (edit|delete) not found/.test(description),
    unchanged: description.includes("message is not modified"),
  };
}

export function failureOf(error: unknown): Failure {
  const chain = chainOf(error);
  const [first = {}] = chain;
  const unreachable = chain.find(({ code }) => NEVER_CONNECTED.includes(`${code}`));
  if (unreachable) return { reason: `no connection (${unreachable.code})`, refused: true };
  const discord = chain.find(({ name }) => name === "DiscordApiError");
  if (discord) return ofDiscord(discord);
  if (first.name === "WhatsAppApiError") return ofWhatsApp(first);
  if (first.data?.error && first.code === "slack_webapi_platform_error") return ofSlack(first.data.error);

  const name = first.name ?? "Error";
  switch (first.code) {
    case "RATE_LIMITED":
    case "slack_webapi_rate_limited_error":
      return rateLimit(first.retryAfter);
    case "AUTH_FAILED":
      return badToken("the token is refused");
    case "NOT_FOUND":
      return { ...refusal(name), gone: true };
    case "VALIDATION_ERROR":
      return first.adapter === "telegram" ? ofTelegram(first.message ?? "") : refusal(name);
    case "PERMISSION_DENIED":
    case "NOT_IMPLEMENTED":
      return refusal(name);
  }
  const status = first.status ?? first.statusCode;
  if (typeof status === "number") return byStatus(status);
  const code = chain.findLast((link) => typeof link.code === "string")?.code;
  return { reason: code ? `${name} (${code})` : name, refused: false };
}

/** What the outbox understands: only a `SendError` says that nothing went out. */
export function toSendError(channel: string, failure: Failure): Error {
  const message = `${channel}: ${failure.reason}`;
  return failure.refused ? new SendError(message, failure) : new Error(message);
}

/** Most adapters give a request no deadline of their own. */
export function withDeadline<T>(work: Promise<T>, ms = REQUEST_TIMEOUT_MS): Promise<T> {
  let timer: NodeJS.Timeout;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new DOMException(`no answer within ${ms / 1000} seconds`, "TimeoutError")), ms);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
