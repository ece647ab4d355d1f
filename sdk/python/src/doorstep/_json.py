"""Reads and writes JSON, leaving the bytes of an event's data as they are."""

import re
from collections.abc import Mapping
from typing import TypeVar

import msgspec

Model = TypeVar("Model")

_encoder = msgspec.json.Encoder(decimal_format="number")
# An escaped backslash is matched too, so that it is not taken for the start of another escape.
_ESCAPE = re.compile(rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>\\u[dD][89a-fA-F][0-9a-fA-F]{2})")


def encode(value: object) -> bytes:
    return _encoder.encode(value)


def decode(text: bytes, model: type[Model]) -> Model:
    """Raises msgspec.DecodeError if the text is not JSON of the model's shape."""
    try:
        return msgspec.json.decode(text, type=model)
    except msgspec.DecodeError:
        # Data may escape half a surrogate pair, as JavaScript does to a cut emoji, and msgspec refuses that.
        # A Raw is a view of the buffer, so the halves are hidden while it is parsed and then put back.
        buffer = bytearray(_ESCAPE.sub(lambda escape: rb"\ufffd" if escape["half"] else escape[0], text))
        result = msgspec.json.decode(buffer, type=model)
        buffer[:] = text
        return result


def with_raw_json(fields: Mapping[str, object], *names: str) -> dict[str, object]:
    """Makes bytes in the named fields go out as they are. They are checked, or they could rewrite the fields nearby."""
    result = dict(fields)
    for name in names:
        if isinstance(value := fields.get(name), bytes | bytearray | memoryview):
            try:
                result[name] = decode(bytes(value), msgspec.Raw)
            except msgspec.DecodeError as error:
                raise ValueError(f"{name} is bytes, so it must be one JSON value: {error}") from None
    return result
