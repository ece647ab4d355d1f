"""Verify Doorstep's webhooks, and call its API."""

from . import models, params
from ._client import SYSTEM_APP, AsyncDoorstep, Doorstep
from ._errors import APIConnectionError, APIError, DoorstepError
from ._publishing import Published
from ._webhook import RejectionReason, WebhookData, WebhookRejectedError, parse_webhook_data, parse_webhook_event
from .models import Event

__all__ = [
    "SYSTEM_APP",
    "APIConnectionError",
    "APIError",
    "AsyncDoorstep",
    "Doorstep",
    "DoorstepError",
    "Event",
    "Published",
    "RejectionReason",
    "WebhookData",
    "WebhookRejectedError",
    "models",
    "params",
    "parse_webhook_data",
    "parse_webhook_event",
]
