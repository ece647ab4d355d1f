import type { components } from "./schema.js";

/** The body of a webhook. `Data` is your word for the shape of `data`; it is not checked. */
export type WebhookEvent<Data = unknown> = Omit<components["schemas"]["Event"], "data"> & { data: Data };

/** A stable name for why a request was rejected. */
export type RejectionReason =
  | "missing_header"
  | "malformed_header"
  | "wrong_signature"
  | "parsed_body"
  | "too_old"
  | "from_future"
  | "malformed_body";

/** A request that is not an authentic webhook. The message repeats no secret and none of the sender's text. */
export class WebhookRejectedError extends Error {
  override readonly name = "WebhookRejectedError";

  constructor(
    readonly reason: RejectionReason,
    detail: string,
  ) {
    super(`webhook rejected: ${detail}`);
  }
}

/** Fetch's `Headers`, or a plain object such as Node's `request.headers`. */
export type WebhookHeaders = Pick<Headers, "get"> | Record<string, string | string[] | undefined>;

export interface VerifyOptions {
  /** How far the timestamp may be from now: 300 unless given. */
  toleranceSeconds?: number;
  now?: Date;
}

type RawBody = string | Uint8Array | ArrayBuffer;
type Secrets = string | undefined | readonly (string | undefined)[];
type Bytes = Uint8Array<ArrayBuffer>;

const secretPrefix = "whsec_";
const base64Form = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?$/;
/** Doorstep sends one for each valid secret. Each costs a pass over the body. */
const maxSignatures = 10;
const encoder = new TextEncoder();

/**
 * Verifies the raw body of a request against any of the secrets, and returns its event.
 * Secrets that are empty or undefined are ignored.
 *
 * @throws WebhookRejectedError if the request is not authentic, and TypeError if there is no secret.
 */
export async function parseWebhookEvent<Data = unknown>(
  body: RawBody,
  headers: WebhookHeaders,
  secrets: Secrets,
  options: VerifyOptions = {},
): Promise<WebhookEvent<Data>> {
  await verify(body, headers, secrets, options);
  const event = jsonOf(body) as WebhookEvent<Data> | null;
  if (event?.id && event.type) return event;
  throw new WebhookRejectedError(
    "malformed_body",
    "the body is signed, but is not an event; if it is the data alone, call parseWebhookData",
  );
}

/** As `parseWebhookEvent`, for an endpoint whose format sends the event's data alone. */
export async function parseWebhookData<Data = unknown>(
  body: RawBody,
  headers: WebhookHeaders,
  secrets: Secrets,
  options: VerifyOptions = {},
): Promise<{ id: string; data: Data }> {
  const id = await verify(body, headers, secrets, options);
  return { id, data: jsonOf(body) as Data };
}

/** Returns the event's id. */
async function verify(
  body: RawBody,
  headers: WebhookHeaders,
  secrets: Secrets,
  options: VerifyOptions,
): Promise<string> {
  // Anyone could sign with an empty key.
  const keys = [secrets].flat().flatMap((secret) => (secret && secret !== secretPrefix ? [keyOf(secret)] : []));
  if (keys.length === 0) {
    throw new TypeError("webhook: no secret to verify with");
  }
  const id = requiredHeader(headers, "webhook-id");
  const timestamp = requiredHeader(headers, "webhook-timestamp");
  const signatures = requiredHeader(headers, "webhook-signature");
  if (!/^\d{1,15}$/.test(timestamp)) {
    throw new WebhookRejectedError("malformed_header", "the webhook-timestamp header is not a number of seconds");
  }
  const bytes = bytesOf(body);
  // The signature comes first, so that "too old" is said only of a request that is authentic.
  if (!(await signedByAny(keys, signatures, `${id}.${timestamp}.`, bytes))) {
    const length = header(headers, "content-length");
    throw bytes.length === 0 || (length && Number(length) !== bytes.length)
      ? parsedBody()
      : new WebhookRejectedError("wrong_signature", "no signature matches; check that the secret is this endpoint's");
  }
  checkAge(Number(timestamp), options);
  return id;
}

function header(headers: WebhookHeaders, name: string): string {
  if (typeof headers.get === "function") {
    return headers.get(name) ?? "";
  }
  const value = Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1];
  return [value ?? ""].flat().join(" ");
}

function requiredHeader(headers: WebhookHeaders, name: string): string {
  const value = header(headers, name);
  if (!value) {
    throw new WebhookRejectedError("missing_header", `the ${name} header is missing`);
  }
  return value;
}

function parsedBody(): WebhookRejectedError {
  return new WebhookRejectedError(
    "parsed_body",
    "the body is not as it was sent; verify the raw bytes before anything parses them, as express.json() does",
  );
}

function bytesOf(body: unknown): Uint8Array {
  if (typeof body === "string") return encoder.encode(body);
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  throw parsedBody();
}

function fromBase64(text: string): Bytes | undefined {
  return base64Form.test(text) ? Uint8Array.fromBase64(text) : undefined;
}

/** The key is what follows whsec_, decoded with or without its padding, or else the bytes of the text itself. */
function keyOf(secret: string): Bytes {
  const decoded = secret.startsWith(secretPrefix) ? fromBase64(secret.slice(secretPrefix.length).trim()) : undefined;
  return decoded ?? encoder.encode(secret);
}

async function signedByAny(keys: Bytes[], signatures: string, prefix: string, body: Uint8Array): Promise<boolean> {
  const start = encoder.encode(prefix);
  const signed = new Uint8Array(start.length + body.length);
  signed.set(start);
  signed.set(body, start.length);
  for (const raw of keys) {
    const key = await crypto.subtle.importKey("raw", raw, { name: "HMAC", hash: "SHA-256" }, false, ["verify"]);
    for (const signature of signatures.split(" ", maxSignatures)) {
      const mac = signature.startsWith("v1,") && fromBase64(signature.slice("v1,".length));
      // verify compares in constant time.
      if (mac && (await crypto.subtle.verify("HMAC", key, mac, signed))) return true;
    }
  }
  return false;
}

function checkAge(sent: number, { toleranceSeconds = 300, now = new Date() }: VerifyOptions): void {
  const age = Math.floor(now.getTime() / 1000) - sent;
  if (-age > toleranceSeconds) {
    throw new WebhookRejectedError("from_future", `it was signed ${-age} s in the future; check this machine's clock`);
  }
  // Written so that a tolerance of NaN lets nothing through.
  if (!(age <= toleranceSeconds)) {
    const excess = `${age - toleranceSeconds} s more than the ${toleranceSeconds} s allowed`;
    throw new WebhookRejectedError("too_old", `it was signed ${age} s ago, ${excess}`);
  }
}

function jsonOf(body: RawBody): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytesOf(body)));
  } catch {
    throw new WebhookRejectedError("malformed_body", "the body is signed, but is not JSON");
  }
}
