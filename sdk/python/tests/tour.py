"""The tour that tests/clients/tour_test.go defines: tour.py sync, or tour.py async."""

import asyncio
import inspect
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from doorstep import APIError, AsyncDoorstep, Doorstep, WebhookRejectedError, parse_webhook_event


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received = self.rfile.read(int(self.headers["Content-Length"])), self.headers
        self.send_response_only(204)
        self.end_headers()


async def result(call):
    return await call if inspect.isawaitable(call) else call


async def listed(items):
    return [item async for item in items] if inspect.isasyncgen(items) else list(items)


async def tour(client, app, receiver):
    print("org", (await result(client.create_org(id=app))).id)
    url = f"http://127.0.0.1:{receiver.server_port}/"
    endpoint = await result(client.create_endpoint(app, url=url, event_types=["invoice.*"]))
    print("endpoint", endpoint.url)

    print("published", await result(client.publish(app, type="invoice.paid", data={"name": "Zoë"})))
    await asyncio.to_thread(receiver.handle_request)
    body, headers = receiver.received
    event = parse_webhook_event(body, headers, endpoint.secret)
    print("verified", event.id, event.type, event.data["name"])
    try:
        parse_webhook_event(body, headers, "another secret")
    except WebhookRejectedError as error:
        print("rejected", error.reason)

    note = {"type": "note.added", "data": 1}
    for _ in range(2):
        published = await result(client.publish_with_result(app, **note, idempotency_key="once"))
        print("repeat" if published.repeat else "new", published.id)
    print("batch", *await result(client.publish_batch(app, [note] * 3)))
    print("events", *(event.id for event in await listed(client.all_events(app, limit=2))))

    try:
        await result(client.publish(app, type="not a type", data=1))
    except APIError as error:
        print("refused", error.status, error.code, error.field)

    await result(client.delete_endpoint(app, endpoint.id))
    print("endpoints", len(await listed(client.all_endpoints(app))))


async def main(style):
    url, key, app = os.environ["DOORSTEP_URL"], os.environ["DOORSTEP_KEY"], os.environ["TOUR_APP"]
    with HTTPServer(("127.0.0.1", int(os.environ["TOUR_PORT"])), Receiver) as receiver:
        receiver.timeout = 120
        if style == "async":
            async with AsyncDoorstep(url, key) as client:
                await tour(client, app, receiver)
        else:
            with Doorstep(url, key) as client:
                await tour(client, app, receiver)


asyncio.run(main(sys.argv[1]))
