// These need a server, which `make test` starts.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { Doorstep, unwrap } from "@doorstep/sdk";
const connect = (options = {}) => new Doorstep({ url: process.env.DOORSTEP_URL, key: process.env.DOORSTEP_KEY, ...options });
const client = connect();
const event = { type: "invoice.paid", data: { total: 42 } };
async function newApp() {
    return (await unwrap(client.api.POST("/v1/orgs", { body: { id: randomUUID() } }))).id;
}
async function ids(items, id) {
    const all = [];
    for await (const item of items)
        all.push(id(item));
    return all;
}
/** A client whose first call reaches the server, but is answered by `instead`. */
function losingFirstAnswer(instead, options = {}) {
    let calls = 0;
    return connect({
        ...options,
        async fetch(url, init) {
            const response = await fetch(url, init);
            return calls++ === 0 ? instead() : response;
        },
    });
}
function hangUp() {
    throw new TypeError("fetch failed");
}
describe("the client", { concurrency: true }, () => {
    test("a publish whose answer is lost is stored once", async () => {
        const app = await newApp();
        const one = await losingFirstAnswer(hangUp).publish(app, event);
        const two = await losingFirstAnswer(hangUp).publishBatch(app, [event, event]);
        assert.deepEqual(await ids(client.events(app), (e) => e.id), [one, ...two]);
    });
    test("a repeat is told from a new event, and from the client's own retry", async () => {
        const app = await newApp();
        const keyed = { ...event, idempotency_key: "once" };
        const first = await client.publishWithResult(app, keyed);
        assert.equal(first.repeat, false);
        assert.deepEqual(await client.publishWithResult(app, keyed), { id: first.id, repeat: true });
        const results = await losingFirstAnswer(hangUp).publishBatchWithResults(app, [event, keyed]);
        assert.deepEqual(results.map(({ repeat }) => repeat), [false, true]);
    });
    test("an event with an id of its own gets no key beside it", async () => {
        const app = await newApp();
        const named = { ...event, id: "invoice:1" };
        assert.deepEqual(await client.publishWithResult(app, named), { id: named.id, repeat: false });
        assert.deepEqual(await client.publishWithResult(app, named), { id: named.id, repeat: true });
        assert.deepEqual((await client.publishBatchWithResults(app, [named, event]))[0], { id: named.id, repeat: true });
        const params = { path: { app, event_id: named.id } };
        const row = await unwrap(client.api.GET("/v1/apps/{app}/webhook/events/{event_id}", { params }));
        assert.equal(row.event_id, named.id);
    });
    test("Retry-After is honoured", async () => {
        const busy = () => new Response("busy", { status: 503, headers: { "retry-after": "1" } });
        const app = await newApp();
        const start = performance.now();
        await losingFirstAnswer(busy).publish(app, event);
        assert.ok(performance.now() - start >= 990);
    });
    test("what could happen twice is not repeated", async () => {
        const org = await newApp();
        const call = losingFirstAnswer(hangUp).api.POST("/v1/orgs/{org}/apps", { params: { path: { org } }, body: {} });
        await assert.rejects(call, /fetch failed/);
        assert.equal((await ids(client.apps(org), (app) => app.id)).length, 2);
    });
    test("an endpoint whose answer is lost is created once", async () => {
        const app = await newApp();
        const init = { params: { path: { app } }, body: { url: "http://127.0.0.1:9/never-called" } };
        const created = await unwrap(losingFirstAnswer(hangUp).api.POST("/v1/apps/{app}/webhook-endpoints", init));
        assert.ok(created.secret);
        assert.deepEqual(await ids(client.endpoints(app), (e) => e.id), [created.id]);
    });
    test("a refusal has its code and field", async () => {
        await assert.rejects(client.publish(await newApp(), { type: "not a type", data: 1 }), {
            name: "DoorstepError",
            status: 422,
            code: "validation_failed",
            field: "type",
        });
    });
    test("lists are read to their end", async () => {
        const app = await newApp();
        const published = await client.publishBatch(app, Array(5).fill(event));
        assert.deepEqual(await ids(client.events(app, { limit: 2 }), (e) => e.id), published);
        assert.deepEqual(await ids(client.deliveries(app, { limit: 2 }), (row) => row.event_id), published.reverse());
    });
    test("a filter takes one value or several, and an empty one is not sent", async () => {
        const app = await newApp();
        const [a, b, c] = await client.publishBatch(app, ["a.x", "b.x", "c.x"].map((type) => ({ type, data: 1, tags: [`${type} +&`] })));
        assert.deepEqual(await ids(client.events(app, { type: "a.*", cursor: "" }), (e) => e.id), [a]);
        assert.deepEqual(await ids(client.events(app, { type: ["a.x", "c.*"] }), (e) => e.id), [a, c]);
        const rows = client.deliveries(app, { type: "", status: "skipped", tag: ["a.x +&", "b.x +&"] });
        assert.deepEqual(await ids(rows, (row) => row.event_id), [b, a]);
        await assert.rejects(client.events(app, { type: [""] }).next(), /empty value/);
    });
    test("follow waits for events until it is aborted", async () => {
        const app = await newApp();
        const stop = new AbortController();
        const pages = client.follow(app, { signal: stop.signal });
        for (let round = 0; round < 2; round++) {
            const [page, id] = await Promise.all([pages.next(), client.publish(app, event)]);
            assert.deepEqual(page.value.data.map((e) => e.id), [id]);
        }
        const waiting = pages.next();
        stop.abort();
        await assert.rejects(waiting, { name: "AbortError" });
    });
    test("a deletion has no body", async () => {
        const params = { path: { org: await newApp() } };
        assert.equal((await client.api.DELETE("/v1/orgs/{org}", { params })).response.status, 204);
    });
});
