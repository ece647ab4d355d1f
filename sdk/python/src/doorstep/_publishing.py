"""The calls that publish."""

from collections.abc import Iterable
from typing import NamedTuple

from . import models, params
from ._calls import Call, random_key, segment
from ._errors import DoorstepError
from ._json import decode, encode, with_raw_json


class Published(NamedTuple):
    """An event that is stored."""

    id: str
    repeat: bool
    """Whether the event's id or idempotency_key found it there already."""


def one(app: str, event: params.NewEvent) -> Call[Published]:
    fields = with_raw_json(event, "data")
    if not _can_repeat(event):
        fields["idempotency_key"] = random_key()

    def read(body: bytes) -> Published:
        return _result(event, decode(body, models.Accepted))

    return Call("POST", f"/v1/apps/{segment('app', app)}/events", read, body=encode(fields), keyed_body=True)


def batch(app: str, events: Iterable[params.NewEvent]) -> Call[list[Published]]:
    events = list(events)
    encodable = []
    for index, event in enumerate(events):
        try:
            encodable.append(with_raw_json(event, "data"))
        except ValueError as error:
            raise ValueError(f"events[{index}]: {error}") from None

    def read(body: bytes) -> list[Published]:
        accepted = decode(body, models.AcceptedBatch).data
        if len(accepted) != len(events):
            raise DoorstepError("the server's answer does not name the events; check that its URL is Doorstep's")
        return list(map(_result, events, accepted))

    path = f"/v1/apps/{segment('app', app)}/events/batch"
    return Call("POST", path, read, body=encode({"events": encodable}), idempotency_key=random_key())


def _can_repeat(event: params.NewEvent) -> bool:
    return bool(event.get("id") or event.get("idempotency_key"))


def _result(event: params.NewEvent, accepted: models.Accepted) -> Published:
    """An event with no id or key is new: it can only have repeated the client's own first try."""
    return Published(accepted.id, bool(accepted.repeat) and _can_repeat(event))
