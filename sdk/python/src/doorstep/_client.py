"""The two clients: the generated operations, and those that take more than a request."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Unpack

from . import _operations, _publishing, models, params
from ._calls import Call, Result, reads
from ._json import encode
from ._publishing import Published

SYSTEM_APP = "doorstep.system"
"""The app that has Doorstep's own events, such as endpoint.disabled. It takes an admin key."""

# Shorter than the minute after which many proxies end a silent request.
_FOLLOW_WAIT = 25


class Doorstep(_operations.Operations):
    """A client of one server, which threads can share. A call that fails raises a DoorstepError.

    It repeats a call that fails for a passing reason, if that cannot do anything twice: a read, a PUT, a publish,
    the creation of an endpoint, or a call that the server never took up.
    """

    def publish(self, app: str, /, **event: Unpack[params.NewEvent]) -> str:
        """Stores an event and returns its id. If data is bytes, it is JSON, and is delivered byte for byte.

        An event with no id or idempotency_key gets a random key, so that the client's own retries make no duplicate.
        Give an id or a key of your own for that to hold across your restarts too.
        """
        return self.publish_with_result(app, **event).id

    def publish_with_result(self, app: str, /, **event: Unpack[params.NewEvent]) -> Published:
        """As publish, and also says whether the event was there already."""
        return self._send(_publishing.one(app, event))

    def publish_batch(self, app: str, /, events: Iterable[params.NewEvent]) -> list[str]:
        """Stores up to 1,000 events, all or none, and returns their ids in order. Its retries make no duplicate."""
        return [result.id for result in self.publish_batch_with_results(app, events)]

    def publish_batch_with_results(self, app: str, /, events: Iterable[params.NewEvent]) -> list[Published]:
        """As publish_batch, and also says which events were there already."""
        return self._send(_publishing.batch(app, events))

    def follow_events(self, app: str, /, **query: Unpack[params.ListEventsQuery]) -> Iterator[models.EventPage]:
        """Yields an app's events a page at a time, and then waits for more. A page can be empty.

        Store each page's next_cursor once it is handled, and give it as cursor to carry on from there.
        """
        return self._pages(_follow(app, query))

    def start_bulk_job(self, action: models.BulkAction, filter: params.EventFilter) -> models.BulkJob:
        """Starts a job on all the events that the filter takes now."""
        return self._send(_bulk(models.BulkJob, action=action, filter=filter))

    def preview_bulk_job(self, action: models.BulkAction, filter: params.EventFilter) -> models.BulkPreview:
        """The dry run of start_bulk_job: it changes nothing, and returns a count and a sample."""
        return self._send(_bulk(models.BulkPreview, action=action, filter=filter, dry_run=True))


class AsyncDoorstep(_operations.AsyncOperations):
    """Doorstep for asyncio. The tasks of one event loop can share it."""

    async def publish(self, app: str, /, **event: Unpack[params.NewEvent]) -> str:
        """Stores an event and returns its id, as Doorstep.publish does."""
        return (await self.publish_with_result(app, **event)).id

    async def publish_with_result(self, app: str, /, **event: Unpack[params.NewEvent]) -> Published:
        """As publish, and also says whether the event was there already."""
        return await self._send(_publishing.one(app, event))

    async def publish_batch(self, app: str, /, events: Iterable[params.NewEvent]) -> list[str]:
        """Stores up to 1,000 events, all or none, and returns their ids in order."""
        return [result.id for result in await self.publish_batch_with_results(app, events)]

    async def publish_batch_with_results(self, app: str, /, events: Iterable[params.NewEvent]) -> list[Published]:
        """As publish_batch, and also says which events were there already."""
        return await self._send(_publishing.batch(app, events))

    def follow_events(self, app: str, /, **query: Unpack[params.ListEventsQuery]) -> AsyncIterator[models.EventPage]:
        """Yields an app's events a page at a time, and then waits for more, as Doorstep.follow_events does."""
        return self._pages(_follow(app, query))

    async def start_bulk_job(self, action: models.BulkAction, filter: params.EventFilter) -> models.BulkJob:
        """Starts a job on all the events that the filter takes now."""
        return await self._send(_bulk(models.BulkJob, action=action, filter=filter))

    async def preview_bulk_job(self, action: models.BulkAction, filter: params.EventFilter) -> models.BulkPreview:
        """The dry run of start_bulk_job: it changes nothing, and returns a count and a sample."""
        return await self._send(_bulk(models.BulkPreview, action=action, filter=filter, dry_run=True))


def _follow(app: str, query: params.ListEventsQuery) -> Call[models.EventPage]:
    return _operations.list_events(app, {**query, "wait": query.get("wait") or _FOLLOW_WAIT})


def _bulk(result: type[Result], **job: Unpack[params.NewBulkJob]) -> Call[Result]:
    return Call("POST", "/v1/bulk", reads(result), body=encode(job))
