import createClient, { type Client } from "openapi-fetch";
import { type RetryOptions, retrying } from "./retry.js";
import type { components, operations, paths } from "./schema.js";

/** The API's types by name, as in `Schemas["Endpoint"]`. */
export type Schemas = components["schemas"];

export interface DoorstepOptions extends RetryOptions {
  /** The server, such as https://webhooks.example.com. */
  url: string | undefined;
  key: string | undefined;
}

export type CallOptions = { signal?: AbortSignal };

/** An operation's filters, and a signal that ends it. */
export type Query<Operation extends keyof operations> = NonNullable<operations[Operation]["parameters"]["query"]> &
  CallOptions;

type Result = Required<Schemas["Accepted"]>;

interface Page<Item> {
  data: Item[];
  next_cursor: string | null;
  has_more?: boolean;
}

/** Shorter than the minute after which many proxies end a silent request. */
const followWait = 25;

/** A client of one server. A refusal is thrown as a DoorstepError. */
export class Doorstep {
  /** Every operation of the API, typed by its path. */
  readonly api: Client<paths>;
  readonly #keyedFetch: (request: Request) => Promise<Response>;

  constructor({ url, key, ...retry }: DoorstepOptions) {
    if (!url || !/^https?:\/\/./i.test(url)) throw new TypeError("Doorstep's url must start with https:// or http://");
    if (!key) throw new TypeError("Doorstep's key is missing");
    const headers = { authorization: `Bearer ${key.trim()}` };
    this.api = createClient<paths>({ baseUrl: url.trim(), headers, querySerializer, fetch: retrying(retry) });
    this.#keyedFetch = retrying(retry, true);
  }

  /**
   * Stores an event and returns its id. An event with no `id` or `idempotency_key` gets a random key, so that the
   * client's own retries make no duplicate. Give an id or a key of your own for that to hold across your restarts too.
   */
  async publish(app: string, event: Schemas["NewEvent"], options: CallOptions = {}): Promise<string> {
    return (await this.publishWithResult(app, event, options)).id;
  }

  /** `publish` that also says whether the event's `id` or `idempotency_key` found it there already. */
  async publishWithResult(app: string, event: Schemas["NewEvent"], { signal }: CallOptions = {}): Promise<Result> {
    const body = canRepeat(event) ? event : { ...event, idempotency_key: crypto.randomUUID() };
    const init = { params: { path: { app } }, body, signal, fetch: this.#keyedFetch };
    return resultOf(event, await unwrap(this.api.POST("/v1/apps/{app}/events", init)));
  }

  /** Stores up to 1,000 events, all or none, and returns their ids in order. It is retried as safely as `publish`. */
  async publishBatch(app: string, events: Schemas["NewEvent"][], options: CallOptions = {}): Promise<string[]> {
    return (await this.publishBatchWithResults(app, events, options)).map(({ id }) => id);
  }

  /** `publishBatch` that also says which events were there already. */
  async publishBatchWithResults(
    app: string,
    events: Schemas["NewEvent"][],
    { signal }: CallOptions = {},
  ): Promise<Result[]> {
    const params = { path: { app }, header: { "Idempotency-Key": crypto.randomUUID() } };
    const init = { params, body: { events }, signal, fetch: this.#keyedFetch };
    const { data } = await unwrap(this.api.POST("/v1/apps/{app}/events/batch", init));
    return data.map((accepted, i) => resultOf(events[i], accepted));
  }

  /** An app's events, oldest first, up to the latest. */
  events(app: string, query: Query<"listEvents"> = {}): AsyncGenerator<Schemas["Event"]> {
    return items({ app }, query, (init) => this.api.GET("/v1/apps/{app}/events", init));
  }

  /**
   * An app's events a page at a time, waiting for more until the signal aborts. Store each page's `next_cursor` once
   * it is handled, and give it as `cursor` to carry on from there. A page can be empty.
   */
  async *follow(app: string, { signal, ...query }: Query<"listEvents"> = {}): AsyncGenerator<Schemas["EventPage"]> {
    const params = { path: { app }, query: { wait: followWait, ...query } };
    while (true) {
      const page = await unwrap(this.api.GET("/v1/apps/{app}/events", { params, signal }));
      params.query.cursor = page.next_cursor;
      yield page;
    }
  }

  /** An app's events with their deliveries, newest first. */
  deliveries(app: string, query: Query<"listDeliveries"> = {}): AsyncGenerator<Schemas["EventRow"]> {
    return items({ app }, query, (init) => this.api.GET("/v1/apps/{app}/webhook/deliveries", init));
  }

  /** All apps' events with their deliveries, newest first. */
  deliveriesAcrossApps(query: Query<"listDeliveriesAcrossApps"> = {}): AsyncGenerator<Schemas["EventRow"]> {
    return items(undefined, query, (init) => this.api.GET("/v1/deliveries", init));
  }

  bulkJobs(query: Query<"listBulkJobs"> = {}): AsyncGenerator<Schemas["BulkJob"]> {
    return items(undefined, query, (init) => this.api.GET("/v1/bulk", init));
  }

  endpoints(app: string, query: Query<"listEndpoints"> = {}): AsyncGenerator<Schemas["Endpoint"]> {
    return items({ app }, query, (init) => this.api.GET("/v1/apps/{app}/webhook-endpoints", init));
  }

  orgs(query: Query<"listOrgs"> = {}): AsyncGenerator<Schemas["Org"]> {
    return items(undefined, query, (init) => this.api.GET("/v1/orgs", init));
  }

  apps(org: string, query: Query<"listApps"> = {}): AsyncGenerator<Schemas["App"]> {
    return items({ org }, query, (init) => this.api.GET("/v1/orgs/{org}/apps", init));
  }

  notifications(org: string, query: Query<"listNotifications"> = {}): AsyncGenerator<Schemas["Notification"]> {
    return items({ org }, query, (init) => this.api.GET("/v1/orgs/{org}/notifications", init));
  }

  keys(query: Query<"listKeys"> = {}): AsyncGenerator<Schemas["Key"]> {
    return items(undefined, query, (init) => this.api.GET("/v1/keys", init));
  }

  eventTypes(query: Query<"listEventTypes"> = {}): AsyncGenerator<Schemas["EventType"]> {
    return items(undefined, query, (init) => this.api.GET("/v1/event-types", init));
  }

  /** Who changed what, newest first. */
  auditEntries(query: Query<"listAuditEntries"> = {}): AsyncGenerator<Schemas["AuditEntry"]> {
    return items(undefined, query, (init) => this.api.GET("/v1/audit", init));
  }
}

/** The app that has Doorstep's own events, such as `endpoint.disabled`. It takes an admin key. */
export const SYSTEM_APP = "doorstep.system";

/** The body of a call through `Doorstep.api` that has one. */
export async function unwrap<Body>(call: Promise<{ data?: Body; response: Response }>): Promise<Body> {
  const { data, response } = await call;
  if (data === undefined) throw new Error(`the server answered ${response.status} with no body`);
  return data;
}

/** Leaves out a parameter that is empty. An empty item of a list is refused, since without it no filter might be left. */
function querySerializer(query: Record<string, unknown>): string {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value === undefined || value === null || value === "") continue;
    for (const item of [value].flat()) {
      if (!item && Array.isArray(value)) throw new TypeError(`the list for ${name} holds an empty value`);
      params.append(name, String(item));
    }
  }
  return params.toString();
}

function canRepeat(event: Schemas["NewEvent"] | undefined): boolean {
  return Boolean(event?.id || event?.idempotency_key);
}

/** An event with no id or key is new: it can only have repeated the client's own first try. */
function resultOf(event: Schemas["NewEvent"] | undefined, { id, repeat }: Schemas["Accepted"]): Result {
  return { id, repeat: Boolean(repeat) && canRepeat(event) };
}

async function* items<Path, Filter extends CallOptions & { cursor?: string }, Item>(
  path: Path,
  { signal, ...filter }: Filter,
  get: (
    init: { params: { path: Path; query: Omit<Filter, "signal"> } } & CallOptions,
  ) => Promise<{ data?: Page<Item>; response: Response }>,
): AsyncGenerator<Item> {
  let query = filter;
  while (true) {
    const page = await unwrap(get({ params: { path, query }, signal }));
    yield* page.data;
    if (page.next_cursor === null || page.has_more === false) return;
    query = { ...filter, cursor: page.next_cursor };
  }
}
