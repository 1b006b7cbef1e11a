// Tells an outage from a fault. A server's own words are left out, since they can quote the prompt or the key.
import { RetryLater } from "turnkit/plugin-sdk/core";

/** An error of the SDK, of `fetch`, or one that a provider sent within its stream. */
interface Thrown {
  name?: string;
  message?: string;
  type?: string;
  code?: string | number;
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string>;
  lastError?: Thrown;
  cause?: Thrown;
}

const NETWORK_CODE = /^(E(CONN\w+|NOTFOUND|AI_AGAIN|TIMEDOUT|PIPE|\w+UNREACH)|UND_ERR_(SOCKET|\w+_TIMEOUT))$/;
const BUSY_CODE = /^(overloaded_error|rate_limit_error|rate_limit_exceeded|server_error|api_error|unavailable_error)$/;
/** These come before any request, and say what to set. */
const SETUP_ERRORS = [
  "AI_LoadAPIKeyError",
  "AI_LoadSettingError",
  "AI_UnsupportedModelVersionError",
  "AI_InvalidArgumentError",
];

const HINTS: Record<number, string> = {
  401: "the API key",
  403: "the API key",
  404: "the base URL and the model's name",
};

const isOutage = (status: number): boolean => status === 408 || status === 429 || status >= 500;

function retryAfterMs(headers: Record<string, string> = {}): number | undefined {
  const { "retry-after-ms": ms, "retry-after": after } = headers;
  const waits = [Number(ms || undefined), Number(after || undefined) * 1000, Date.parse(after ?? "") - Date.now()];
  const wait = waits.find(Number.isFinite);
  return wait !== undefined && wait > 0 ? Math.ceil(wait) : undefined;
}

export function toAgentError(thrown: unknown): Error {
  if (thrown instanceof RetryLater) return thrown;
  const chain: Thrown[] = [];
  for (let link = thrown as Thrown | undefined; link && chain.length < 8; link = link.lastError ?? link.cause)
    chain.push(link);

  const network = chain.find(({ code }) => NETWORK_CODE.test(`${code}`));
  if (network) return new RetryLater(`the connection to the model failed (${network.code})`);
  for (const { name = "", message, statusCode, code, type, isRetryable, responseHeaders } of chain) {
    if (SETUP_ERRORS.includes(name)) return new Error(message);
    const status = statusCode ?? (/^[45]\d\d$/.test(`${code}`) ? Number(code) : 0);
    const said = `the model's server answered ${status}`;
    if (isOutage(status) && status < 600) return new RetryLater(said, { afterMs: retryAfterMs(responseHeaders) });
    if (isRetryable || BUSY_CODE.test(`${type}`) || BUSY_CODE.test(`${code}`))
      return new RetryLater("the model is down or busy");
    if (status >= 400) return new Error(status in HINTS ? `${said}: check ${HINTS[status]}` : said);
  }
  return new Error(`the model failed (${chain[0]?.name ?? "an error in its stream"})`);
}
