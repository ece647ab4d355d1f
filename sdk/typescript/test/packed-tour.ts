// The tour that tests/clients/tour_test.go defines. It is compiled both as an ES module and as CommonJS.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import { buffer } from "node:stream/consumers";
import { Doorstep, DoorstepError, unwrap, WebhookRejectedError } from "@doorstep/sdk";
import { parseWebhookEvent } from "@doorstep/sdk/webhook";

async function receiveOne(port: number): Promise<{ body: Buffer; headers: IncomingHttpHeaders }> {
  const receiver = createServer().listen(port, "127.0.0.1");
  const [request, response] = await once(receiver, "request");
  const body = await buffer(request);
  response.writeHead(204, { connection: "close" }).end();
  receiver.close();
  return { body, headers: request.headers };
}

async function tour(app: string, port: number): Promise<void> {
  const client = new Doorstep({ url: process.env.DOORSTEP_URL, key: process.env.DOORSTEP_KEY });
  const arriving = receiveOne(port);

  const org = await unwrap(client.api.POST("/v1/orgs", { body: { id: app } }));
  console.log("org", org.id);
  const endpoint = await unwrap(
    client.api.POST("/v1/apps/{app}/webhook-endpoints", {
      params: { path: { app } },
      body: { url: `http://127.0.0.1:${port}/`, event_types: ["invoice.*"] },
    }),
  );
  console.log("endpoint", endpoint.url);

  console.log("published", await client.publish(app, { type: "invoice.paid", data: { name: "Zoë" } }));
  const { body, headers } = await arriving;
  const event = await parseWebhookEvent<{ name: string }>(body, headers, endpoint.secret);
  console.log("verified", event.id, event.type, event.data.name);
  await parseWebhookEvent(body, headers, "another secret").catch((error: unknown) => {
    if (!(error instanceof WebhookRejectedError)) throw error;
    console.log("rejected", error.reason);
  });

  const note = { type: "note.added", data: 1 };
  for (let round = 0; round < 2; round++) {
    const { id, repeat } = await client.publishWithResult(app, { ...note, idempotency_key: "once" });
    console.log(repeat ? "repeat" : "new", id);
  }
  console.log("batch", ...(await client.publishBatch(app, [note, note, note])));
  console.log("events", ...(await Array.fromAsync(client.events(app, { limit: 2 }), ({ id }) => id)));

  await client.publish(app, { type: "not a type", data: 1 }).catch((error: unknown) => {
    if (!(error instanceof DoorstepError)) throw error;
    console.log(`refused ${error.status} ${error.code} ${error.field}`);
  });

  await client.api.DELETE("/v1/apps/{app}/webhook-endpoints/{eid}", { params: { path: { app, eid: endpoint.id } } });
  console.log(`endpoints ${(await Array.fromAsync(client.endpoints(app))).length}`);
}

// @ts-expect-error The compiler objects only if it has found the package's types, and those of its dependency.
export const unknownPath = (client: Doorstep) => client.api.GET("/v1/nothing");

void tour(String(process.env.TOUR_APP), Number(process.env.TOUR_PORT));
