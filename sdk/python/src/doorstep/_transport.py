"""Carries out calls. _Base decides everything; its two subclasses only wait, each in its own way."""

import asyncio
import itertools
import random
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import ClassVar, Generic, Self, TypeVar, cast

import httpx
import msgspec

from ._calls import Call, Page, Result, is_last
from ._errors import APIConnectionError, APIError, DoorstepError, refusal_of
from ._tracing import trace_headers

Item = TypeVar("Item")
PageT = TypeVar("PageT", bound=Page[object])
HTTPClient = TypeVar("HTTPClient", httpx.Client, httpx.AsyncClient)

FIRST_BACKOFF = 0.25
MAX_BACKOFF = 8.0
# The longest that a call sits out. Asked to wait longer, it raises.
MAX_RETRY_AFTER = 120.0
CONNECT_TIMEOUT = 10.0

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class _Base(Generic[HTTPClient]):
    _http_class: ClassVar[type[httpx.Client | httpx.AsyncClient]]

    def __init__(
        self,
        url: str | None,
        key: str | None,
        *,
        max_retries: int = 5,
        timeout: float = 90,
        on_retry: Callable[[DoorstepError, float], object] | None = None,
        http_client: HTTPClient | None = None,
    ) -> None:
        """
        Args:
            url: The server, such as https://webhooks.example.com or https://example.com/hooks.
            key: An API key.
            max_retries: How often a call is repeated. Five retries take about 8 seconds.
            timeout: For how many seconds the server may be silent. 90 outlasts the longest poll and the longest test.
            on_retry: Told of each failure that will be retried, and of the seconds until then.
            http_client: Makes the requests, if you need a proxy or a certificate of your own. Closing it is up to you.
        """
        self._url = (url or "").strip().rstrip("/")
        if not self._url.lower().startswith(("https://", "http://")):
            raise ValueError("Doorstep's url must start with https:// or http://")
        self._key = (key or "").strip()
        if not self._key:
            raise ValueError("Doorstep's key is missing")
        if not (self._key.isascii() and self._key.isprintable()):  # httpx's own error would quote it.
            raise ValueError("Doorstep's key holds a character that no key has")
        self._max_retries = max_retries
        self._timeout = httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT))
        self._on_retry = on_retry
        self._owns_http = http_client is None
        self._http: HTTPClient = http_client or cast(HTTPClient, self._http_class())

    def _request(self, call: Call[Result]) -> httpx.Request:
        headers = {"Authorization": f"Bearer {self._key}", **trace_headers()}
        if call.body is not None:
            headers["Content-Type"] = "application/json"
        if call.idempotency_key is not None:
            headers["Idempotency-Key"] = call.idempotency_key
        url = self._url + call.target
        return self._http.build_request(call.method, url, headers=headers, content=call.body, timeout=self._timeout)

    def _result(self, call: Call[Result], response: httpx.Response) -> Result:
        if not response.is_success:
            raise refusal_of(response)
        try:
            return call.read(response.content)
        except msgspec.DecodeError as error:
            raise DoorstepError(f"{response.url.host} did not answer as Doorstep does: {error}") from error

    def _wait_or_raise(self, call: Call[Result], failure: APIError | httpx.RequestError, retries: int) -> float:
        """Returns the seconds until the next try, if there is to be one. It must not be able to do anything twice."""
        wait = min(FIRST_BACKOFF * 2.0 ** min(retries, 32), MAX_BACKOFF) * random.uniform(0.75, 1.25)  # noqa: S311
        error: DoorstepError
        if isinstance(failure, APIError):
            error = failure
            wait = max(wait, failure.retry_after)
            not_taken_up = failure.status == httpx.codes.TOO_MANY_REQUESTS
        else:
            error = APIConnectionError(f"no answer from {httpx.URL(self._url).host}: {failure!r}")
            error.__cause__ = failure
            not_taken_up = isinstance(failure, _NEVER_SENT)

        may_repeat = not_taken_up or (call.is_repeatable and error.is_temporary)
        if not may_repeat or retries >= self._max_retries or wait > MAX_RETRY_AFTER:
            raise error
        if self._on_retry:
            self._on_retry(error, wait)
        return wait


class Transport(_Base[httpx.Client]):
    _http_class = httpx.Client

    def close(self) -> None:
        """Closes the client's connections."""
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, call: Call[Result]) -> Result:
        request, retries = self._request(call), itertools.count()
        while True:
            try:
                # A redirect that is followed turns a POST into a GET.
                return self._result(call, self._http.send(request, follow_redirects=False))
            except (APIError, httpx.RequestError) as failure:
                wait = self._wait_or_raise(call, failure, next(retries))
            time.sleep(wait)

    def _pages(self, call: Call[PageT]) -> Iterator[PageT]:
        """Never ends: the caller knows which page is the last."""
        while True:
            page = self._send(call)
            yield page
            call = call.at(page.next_cursor)

    def _items(self, call: Call[Page[Item]]) -> Iterator[Item]:
        for page in self._pages(call):
            yield from page.data
            if is_last(page):
                return


class AsyncTransport(_Base[httpx.AsyncClient]):
    _http_class = httpx.AsyncClient

    async def aclose(self) -> None:
        """Closes the client's connections."""
        if self._owns_http:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _send(self, call: Call[Result]) -> Result:
        request, retries = self._request(call), itertools.count()
        while True:
            try:
                return self._result(call, await self._http.send(request, follow_redirects=False))
            except (APIError, httpx.RequestError) as failure:
                wait = self._wait_or_raise(call, failure, next(retries))
            await asyncio.sleep(wait)

    async def _pages(self, call: Call[PageT]) -> AsyncIterator[PageT]:
        while True:
            page = await self._send(call)
            yield page
            call = call.at(page.next_cursor)

    async def _items(self, call: Call[Page[Item]]) -> AsyncIterator[Item]:
        async for page in self._pages(call):
            for item in page.data:
                yield item
            if is_last(page):
                return
