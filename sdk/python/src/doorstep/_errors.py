"""How a call of the API fails."""

import time
from email.utils import parsedate_to_datetime

import httpx
import msgspec

from .models import Problem


class DoorstepError(Exception):
    """A call that failed."""

    @property
    def is_temporary(self) -> bool:
        """Whether the same call may succeed later."""
        return False


class APIConnectionError(DoorstepError):
    """A request that got no whole answer. The server may have carried it out."""

    @property
    def is_temporary(self) -> bool:
        return True


class APIError(DoorstepError):
    """An answer that is not a success."""

    def __init__(
        self, status: int, detail: str, code: str | None = None, field: str | None = None, retry_after: float = 0
    ) -> None:
        super().__init__(status, detail)  # Unpickling calls the class with these, as task queues do.
        self.status = status
        self.detail = detail
        self.code = code
        """Stable, for programs. It is None if the answer was not Doorstep's own, but a proxy's."""
        self.field = field
        """The input at fault, if there is one."""
        self.retry_after = retry_after
        """For how many seconds the server asked to be left alone, or 0."""

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})" if self.code else self.detail

    @property
    def is_temporary(self) -> bool:
        return self.status in (408, 429) or self.status >= 500


def refusal_of(response: httpx.Response) -> APIError:
    status = response.status_code
    retry_after = _seconds_to_wait(response.headers.get("Retry-After", ""))
    try:
        problem = msgspec.json.decode(response.content, type=Problem)
    except (msgspec.DecodeError, UnicodeDecodeError):
        detail = f"the server answered {status}"
        if location := response.headers.get("Location"):
            detail += f", pointing to {location!r}"
        return APIError(status, detail, retry_after=retry_after)
    return APIError(status, problem.detail, problem.code, problem.field, retry_after)


def _seconds_to_wait(header: str) -> float:
    if header.isdecimal():
        return float(header)
    try:
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    except ValueError:
        return 0
