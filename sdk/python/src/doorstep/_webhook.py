"""Verifies the requests that Doorstep sends."""

import base64
import hmac
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, Protocol, TypeAlias

import msgspec

from ._json import decode
from .models import Event

RejectionReason: TypeAlias = Literal[
    "missing_header", "malformed_header", "wrong_signature", "parsed_body", "too_old", "from_future", "malformed_body"
]
RawBody: TypeAlias = bytes | bytearray | memoryview | str
Secrets: TypeAlias = str | Iterable[str | None] | None

_DEFAULT_TOLERANCE = 300
_KEY_PREFIX = "whsec_"
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?")


class Headers(Protocol):
    """A dict, or a framework's own headers. The case of the names does not matter."""

    def items(self) -> Iterable[tuple[str, str]]: ...


class WebhookRejectedError(Exception):
    """A request that is not an authentic webhook. The message repeats no secret and none of the sender's text."""

    def __init__(self, reason: RejectionReason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        """Stable, for programs."""
        self.detail = detail

    def __str__(self) -> str:
        return f"webhook rejected: {self.detail}"


@dataclass(frozen=True)
class WebhookData:
    """A webhook whose body is the event's data alone."""

    id: str
    raw_data: bytes

    @cached_property
    def data(self) -> Any:
        """raw_data, parsed."""
        return json.loads(self.raw_data)


def parse_webhook_event(
    body: RawBody,
    headers: Headers,
    secrets: Secrets,
    *,
    tolerance: float = _DEFAULT_TOLERANCE,
    now: datetime | None = None,
) -> Event:
    """Verifies the raw body of a request, and returns its event.

    Args:
        body: The bytes as they arrived.
        headers: The request's headers.
        secrets: One, or several of which any may match, as during a rotation. Those that are empty or None are ignored.
        tolerance: How many seconds the timestamp may be from now.
        now: The present, unless given.

    Raises:
        WebhookRejectedError: The request is not authentic.
        ValueError: There is no secret, which is the receiver's fault and not the request's.
    """
    verified = _verify(body, headers, secrets, tolerance, now)
    try:
        return decode(verified.raw_data, Event)
    except msgspec.DecodeError as error:
        detail = "the body is signed, but is not an event; if it is the data alone, call parse_webhook_data"
        raise WebhookRejectedError("malformed_body", detail) from error


def parse_webhook_data(
    body: RawBody,
    headers: Headers,
    secrets: Secrets,
    *,
    tolerance: float = _DEFAULT_TOLERANCE,
    now: datetime | None = None,
) -> WebhookData:
    """As parse_webhook_event, for an endpoint whose format sends the event's data alone."""
    verified = _verify(body, headers, secrets, tolerance, now)
    try:
        decode(verified.raw_data, msgspec.Raw)
    except msgspec.DecodeError as error:
        raise WebhookRejectedError("malformed_body", "the body is signed, but is not JSON") from error
    return verified


def _verify(body: RawBody, headers: Headers, secrets: Secrets, tolerance: float, now: datetime | None) -> WebhookData:
    keys = _keys(secrets)
    header = {name.lower(): value for name, value in headers.items()}
    for name in ("webhook-id", "webhook-timestamp", "webhook-signature"):
        if not header.get(name):
            raise WebhookRejectedError("missing_header", f"the {name} header is missing")
    event_id, timestamp = header["webhook-id"], header["webhook-timestamp"]
    if not re.fullmatch("[0-9]{1,15}", timestamp):
        raise WebhookRejectedError("malformed_header", "the webhook-timestamp header is not a number of seconds")

    raw = _bytes_of(body)
    # The signature comes first, so that "too old" is said only of a request that is authentic.
    if not _is_signed(_utf8(f"{event_id}.{timestamp}.") + raw, header["webhook-signature"], keys):
        length = header.get("content-length")
        if not raw or (length and length != str(len(raw))):
            raise _parsed_body()
        raise WebhookRejectedError("wrong_signature", "no signature matches; check that the secret is this endpoint's")
    _check_age(int((now or datetime.now(UTC)).timestamp()) - int(timestamp), tolerance)
    return WebhookData(event_id, raw)


def _keys(secrets: Secrets) -> list[bytes]:
    listed = [secrets] if isinstance(secrets, str) else secrets or []
    # Anyone could sign with an empty key.
    keys = [key for secret in listed if secret and (key := _key(secret))]
    if not keys:
        raise ValueError("webhook: no secret to verify with")
    return keys


def _key(secret: str) -> bytes:
    """What follows whsec_, decoded with or without its padding, or else the bytes of the text itself."""
    encoded = secret.removeprefix(_KEY_PREFIX).strip()
    if secret.startswith(_KEY_PREFIX) and _BASE64.fullmatch(encoded):
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4))
    return secret.encode()


def _bytes_of(body: object) -> bytes:
    if isinstance(body, str):
        return _utf8(body)
    if isinstance(body, bytes | bytearray | memoryview):
        return bytes(body)
    raise _parsed_body()


def _utf8(text: str) -> bytes:
    """Some servers hand over bytes that are not UTF-8 as surrogates, which must fail to match and not raise."""
    return text.encode(errors="surrogatepass")


def _parsed_body() -> WebhookRejectedError:
    detail = "the body is not as it was sent; verify the raw bytes before anything reads or parses them"
    return WebhookRejectedError("parsed_body", detail)


def _is_signed(content: bytes, signatures: str, keys: list[bytes]) -> bool:
    expected = [b"v1," + base64.b64encode(hmac.digest(key, content, "sha256")) for key in keys]
    return any(hmac.compare_digest(given, wanted) for given in _utf8(signatures).split() for wanted in expected)


def _check_age(age: int, tolerance: float) -> None:
    if -age > tolerance:
        raise WebhookRejectedError("from_future", f"it was signed {-age} s in the future; check this machine's clock")
    if not age <= tolerance:  # Written so that a tolerance of NaN lets nothing through.
        excess = f"{age - tolerance} s more than the {tolerance} s allowed"
        raise WebhookRejectedError("too_old", f"it was signed {age} s ago, {excess}")
