import { DoorstepError } from "./errors.js";

export interface RetryOptions {
  /** How often a call is repeated: 5 unless given, over about 8 seconds. */
  maxRetries?: number;
  /** How long each try may take: 90 unless given, which outlasts the longest poll and the longest test. */
  timeoutSeconds?: number;
  /** Told of each failure that will be retried after the wait. */
  onRetry?: (error: unknown, waitSeconds: number) => void;
  /** Adds the caller's trace to a call. With OpenTelemetry: `(headers) => propagation.inject(context.active(), headers)`. */
  injectTrace?: (headers: Record<string, string>) => void;
  fetch?: typeof fetch;
}

const firstBackoff = 0.25;
const maxBackoff = 8;
/** The longest that a call sits out. Asked to wait longer, it throws. */
const maxRetryAfter = 120;

/**
 * Makes a fetch that throws unless it succeeds, and repeats a request only if that cannot do anything twice.
 * `keyed` says that the requests carry an idempotency key; one that creates an endpoint is given a key here.
 */
export function retrying(options: RetryOptions, keyed = false): (request: Request) => Promise<Response> {
  const { maxRetries = 5, timeoutSeconds = 90, onRetry, fetch = globalThis.fetch } = options;

  async function attempt(request: Request, body: ArrayBuffer | null): Promise<Response> {
    const { url, method, headers } = request;
    const signal = AbortSignal.any([request.signal, AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000))]);
    // A redirect that is followed turns a POST into a GET.
    const response = await fetch(url, { method, headers, body, signal, redirect: "manual" });
    // The body is read here so that a connection lost halfway through it is retried too.
    const text = await response.text();
    if (!response.ok) throw new DoorstepError(response, text);
    return new Response(text || null, response);
  }

  return async (request) => {
    const trace: Record<string, string> = {};
    options.injectTrace?.(trace);
    for (const [name, value] of Object.entries(trace)) request.headers.set(name, value);
    const createsEndpoint = request.method === "POST" && request.url.endsWith("/webhook-endpoints");
    if (createsEndpoint && !request.headers.get("Idempotency-Key")) {
      request.headers.set("Idempotency-Key", crypto.randomUUID());
    }
    const repeatable = keyed || createsEndpoint || request.method === "GET" || request.method === "PUT";
    const body = request.body && (await request.arrayBuffer());
    for (let retries = 0; ; retries++) {
      try {
        return await attempt(request, body);
      } catch (error) {
        const backoff = Math.min(firstBackoff * 2 ** retries, maxBackoff) * (0.75 + Math.random() / 2);
        const wait = Math.max(backoff, error instanceof DoorstepError ? error.retryAfterSeconds : 0);
        if (request.signal.aborted || retries >= maxRetries || wait > maxRetryAfter || !mayRepeat(repeatable, error)) {
          throw error;
        }
        onRetry?.(error, wait);
        await sleep(wait, request.signal);
      }
    }
  };
}

function mayRepeat(repeatable: boolean, error: unknown): boolean {
  if (!(error instanceof DoorstepError)) return repeatable;
  return error.status === 429 || (repeatable && (error.status === 408 || error.status >= 500));
}

function sleep(seconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(() => {
      signal.removeEventListener("abort", abort);
      resolve();
    }, seconds * 1000);
    signal.addEventListener("abort", abort, { once: true });
  });
}
