// Prints the time of each kind of call as JSON, for `make bench-calls`.
import { createHmac } from "node:crypto";
import { Doorstep, parseWebhookEvent, unwrap } from "@doorstep/sdk";
const client = new Doorstep({ url: process.env.DOORSTEP_URL, key: process.env.DOORSTEP_KEY });
const big = process.env.DOORSTEP_APP ?? "";
const event = (bytes) => ({ type: "type1.done", data: "x".repeat(bytes - 2) });
async function readThousand(items) {
    let count = 0;
    for await (const _ of items)
        if (++count === 1000)
            return;
    throw new Error(`there were only ${count}`);
}
function parsing(bytes) {
    const secret = "a secret of the endpoint";
    const timestamp = String(Math.floor(Date.now() / 1000));
    const body = Buffer.from(JSON.stringify({ id: "evt_1", ...event(bytes) }));
    const signature = createHmac("sha256", secret).update(`evt_1.${timestamp}.`).update(body).digest("base64");
    const headers = { "webhook-id": "evt_1", "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
    return () => parseWebhookEvent(body, headers, secret);
}
const { id: app } = await unwrap(client.api.POST("/v1/orgs", { body: {} }));
const calls = {
    "api.GET of an app": () => client.api.GET("/v1/apps/{app}", { params: { path: { app: big } } }),
    publish: () => client.publish(app, event(1 << 10)),
    "publish 1 MiB": () => client.publish(app, event(1 << 20)),
    "publishBatch of 100": () => client.publishBatch(app, Array(100).fill(event(1 << 10))),
    "publishBatch of 1,000": () => client.publishBatch(app, Array(1000).fill(event(1 << 10))),
    "deliveries, 1,000": () => readThousand(client.deliveries(big)),
    "events, 1,000": () => readThousand(client.events(big)),
    "parseWebhookEvent of 1 KiB": parsing(1 << 10),
    "parseWebhookEvent of 1024 KiB": parsing(1 << 20),
};
const times = [];
for (const [name, call] of Object.entries(calls)) {
    await call(); // Node compiles on first use.
    const start = performance.now();
    await call();
    times.push({ name, ms: performance.now() - start });
}
await client.api.DELETE("/v1/orgs/{org}", { params: { path: { org: app } } });
console.log(JSON.stringify(times));
