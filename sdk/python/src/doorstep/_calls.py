"""A call of the API as a value: what to send, and how to read the answer. Nothing here does I/O."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Generic, Protocol, Self, TypeVar
from urllib.parse import quote, urlencode
from uuid import uuid4

from ._json import decode

Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)
Item_co = TypeVar("Item_co", covariant=True)


class Page(Protocol[Item_co]):
    @property
    def data(self) -> Sequence[Item_co]: ...
    @property
    def next_cursor(self) -> str | None: ...


@dataclass(frozen=True)
class Call(Generic[Result_co]):
    method: str
    path: str
    read: Callable[[bytes], Result_co]
    query: Mapping[str, object] | None = None
    body: bytes | None = None
    idempotency_key: str | None = None
    keyed_body: bool = False
    """The body holds an id or a key, which does the work of idempotency_key."""

    @property
    def is_repeatable(self) -> bool:
        """Whether carrying it out twice is the same as once."""
        return self.method in ("GET", "PUT") or self.keyed_body or self.idempotency_key is not None

    @property
    def target(self) -> str:
        query = urlencode(list(_query_pairs(self.query or {})))
        return f"{self.path}?{query}" if query else self.path

    def at(self, cursor: str | None) -> Self:
        return replace(self, query={**(self.query or {}), "cursor": cursor})


def is_last(page: Page[object]) -> bool:
    """The Events API always gives a cursor, and has has_more instead."""
    return page.next_cursor is None or not getattr(page, "has_more", True)


def segment(name: str, value: str) -> str:
    """Escapes a part of a path."""
    if not isinstance(value, str) or not value.strip("."):  # It would name another path.
        raise ValueError(f"{name} cannot be {value!r}")
    return quote(value, safe="")


def random_key() -> str:
    return str(uuid4())


def reads(model: type[Result]) -> Callable[[bytes], Result]:
    return partial(decode, model=model)


def reads_nothing(_: bytes) -> None:
    """Reads the answer of a call that returns nothing."""


def _query_pairs(query: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Leaves out a parameter that is empty. An empty item of a list is refused: without it no filter might be left."""
    for name, value in query.items():
        if isinstance(value, list | tuple | set | frozenset):
            if not all(value):
                raise ValueError(f"the list for {name} holds an empty value")
            yield from ((name, _query_text(item)) for item in value)
        elif value is not None and value != "":
            yield name, _query_text(value)


def _query_text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.isoformat() if isinstance(value, date) else str(value)
