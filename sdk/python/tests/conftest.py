"""The client's tests need a server, which `make test` starts. Each runs with both clients."""

import asyncio
import contextvars
import inspect
import os
import uuid

import httpx
import pytest

from doorstep import AsyncDoorstep, Doorstep, _transport


class Blocking:
    """An AsyncDoorstep that is called as a Doorstep is."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        def call(*args, **kwargs):
            result = getattr(self.client, name)(*args, **kwargs)
            if inspect.isasyncgen(result):
                return self.iterate(result)
            return self.runner.run(result, context=contextvars.copy_context())

        return call

    def iterate(self, items):
        async def step():
            return await anext(items, None)

        while (item := self.runner.run(step())) is not None:
            yield item


@pytest.fixture(scope="session")
def network():
    with httpx.HTTPTransport() as transport:
        yield transport


@pytest.fixture(params=["sync", "async"])
def connect(request, network, monkeypatch):
    """Makes a client. intercept gets each request, numbered from 1, and the way to pass it on to the server."""
    monkeypatch.setattr(_transport, "FIRST_BACKOFF", 0.001)

    def forward(request):
        response = network.handle_request(request)
        return httpx.Response(response.status_code, headers=response.headers, content=b"".join(response.iter_raw()))

    def connect(intercept=lambda n, request, forward: forward(request), **options):
        requests = []

        def handle(request):
            requests.append(request)
            return intercept(len(requests), request, forward)

        options = {"url": os.environ["DOORSTEP_URL"], "key": os.environ["DOORSTEP_KEY"], **options}
        # Following redirects is on to show that the SDK turns it off.
        settings = {"transport": httpx.MockTransport(handle), "follow_redirects": True}
        if request.param == "sync":
            client = Doorstep(http_client=httpx.Client(**settings), **options)
        else:
            client = Blocking(AsyncDoorstep(http_client=httpx.AsyncClient(**settings), **options), runner)
        client.requests = requests
        return client

    with asyncio.Runner() as runner:
        yield connect


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def receiver_url():
    """Where an endpoint can point: a path that the server under test does not have."""
    return os.environ["DOORSTEP_URL"] + "/no-receiver"


@pytest.fixture
def app(connect):
    """A new organisation's id, which its app has too."""
    return connect().create_org(id=str(uuid.uuid4())).id
