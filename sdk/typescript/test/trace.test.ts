// This needs a server, which `make test` starts.
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { Doorstep, unwrap } from "@doorstep/sdk";

test("a publish carries its caller's trace, on each try", async () => {
  const current = new AsyncLocalStorage<string>();
  const sent: (string | null)[] = [];
  const client = new Doorstep({
    url: process.env.DOORSTEP_URL,
    key: process.env.DOORSTEP_KEY,
    injectTrace(headers) {
      const traceparent = current.getStore();
      if (traceparent) headers.traceparent = traceparent;
    },
    fetch(url, init) {
      sent.push(new Headers(init?.headers).get("traceparent"));
      return sent.length === 2 ? Promise.reject(new TypeError("fetch failed")) : fetch(url, init);
    },
  });
  const one = `00-${"1".repeat(32)}-${"1".repeat(16)}-01`;
  const other = `00-${"2".repeat(32)}-${"2".repeat(16)}-01`;
  const event = { type: "invoice.paid", data: 1 };

  const app = (await unwrap(client.api.POST("/v1/orgs", { body: { id: randomUUID() } }))).id;
  await current.run(one, () => client.publish(app, event));
  await current.run(other, () => client.publishBatch(app, [event]));
  assert.deepEqual(sent, [null, one, one, other]);
});
