# Code generated from openapi.json by `make generate`. DO NOT EDIT.
"""What the API returns. A newer server may add values to an enumeration, so each is also a str."""

from __future__ import annotations

import json
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypeAlias

import msgspec

BodyForm: TypeAlias = Literal["envelope", "data"]
BulkAction: TypeAlias = Literal["cancel", "recover", "resend", "erase"]
DeliveryStatus: TypeAlias = Literal["pending", "delivered", "failed", "skipped", "cancelled", "filtered"]
EndpointStatus: TypeAlias = Literal["active", "disabled", "auto_disabled"]
Environment: TypeAlias = Literal["live", "test"]
Role: TypeAlias = Literal["admin", "provisioner", "publisher", "support", "customer", "feed", "metrics"]
UsagePeriod: TypeAlias = Literal["day", "month"]


class Accepted(msgspec.Struct, kw_only=True, omit_defaults=True):
    """An event that is committed."""

    id: str
    repeat: bool | None = None
    """true if its id or idempotency key found it there already, so that nothing was stored. Otherwise absent."""


class AcceptedBatch(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A batch's events, in order."""

    data: list[Accepted]


class Actor(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Who made a change."""

    id: str
    """For a key, its id, or admin for DOORSTEP_ADMIN_KEY."""
    kind: str
    """key, person for single sign-on, portal, command, or system for Doorstep itself. More may be added."""
    name: str
    """As it was at the time."""


class App(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A set of endpoints and events within an organisation."""

    created_at: datetime
    id: str
    name: str
    org_id: str


class AppPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[App]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class AuditEntry(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A change, with who made it."""

    action: str
    actor: Actor
    app_id: str | None = None
    at: datetime
    fields: list[str]
    """What an edit changed, without the values."""
    id: str
    ip: str | None = None
    """Where the request came from; null if there was none."""
    org_id: str | None = None
    target: str
    """The id or name of what the action names."""


class AuditEntryPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[AuditEntry]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class BulkJob(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Work on the events that a filter took when it started."""

    action: BulkAction | str
    created_at: datetime
    done: int
    """How many of them it has dealt with."""
    filter: EventFilter
    finished_at: datetime | None = None
    id: str
    matched: int
    """How many events it took on."""
    status: Literal["running", "done", "stopped"] | str
    tags_forgotten: bool
    """The filter had tags that it no longer shows, because an erase was given them."""


class BulkJobPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[BulkJob]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class BulkPreview(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a job would take on."""

    matched: int
    """How many events a job would take on now."""
    sample: list[EventRow]
    """The newest of them, ten at most."""


class Certificate(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What reads show of a certificate."""

    expires_at: datetime
    fingerprint: str
    """Its SHA-256, in hex."""
    issuer: str
    subject: str


class Delivery(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One event on its way to one endpoint."""

    attempts: int
    """Since it was last sent again."""
    behind: str | None = None
    """While it waits for ordered: the id of the first event that has to end before it."""
    endpoint_id: str
    in_flight: bool
    last_error: str | None = None
    last_status_code: int | None = None
    log: list[LogEntry] | None = None
    """Oldest first. Given when one event is read."""
    next_attempt_at: datetime | None = None
    """When a pending delivery is due. It goes no earlier, and later if waiting_for says so."""
    status: DeliveryStatus | str
    waiting_for: str | None = None
    """Why a pending delivery is not in flight now: a reason of the log, or retry (it is not due yet), turn
    (nothing holds it up) or endpoint_off (it will be skipped)."""
    waiting_until: datetime | None = None
    """The earliest that this wait can end, if that is known. For endpoint_down it is the next probe."""


class Endpoint(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Where a customer receives webhooks."""

    created_at: datetime
    description: str
    disabled_reason: str | None = None
    """Why Doorstep turned it off."""
    environment: Environment | str
    event_types: list[str]
    failing_since: datetime | None = None
    """The first failed attempt since the last success."""
    filter: str | None = None
    """A CEL expression over data, type, id and tags. An event for which it is not true ends filtered."""
    format: str | None = None
    """null follows the organisation's."""
    headers: dict[str, str]
    """The values are masked."""
    held: bool
    """After 50 failures in a row only probes are sent, until one succeeds."""
    id: str
    metadata: dict[str, str]
    """Your own strings, by name."""
    next_probe_at: datetime | None = None
    oauth2: OAuth2 | None = None
    """How its bearer tokens are fetched. The client secret is masked."""
    ordered: bool
    """Deliveries with the same ordering_key go one at a time, in the Events API's order."""
    overlaps_until: list[datetime]
    """When each earlier secret that still signs will stop, the oldest secret first."""
    per_minute: int | None = None
    """Its own budget of attempts in any 60 seconds, inside its organisation's."""
    secret: str | None = None
    """Shown once, when the endpoint is created."""
    status: EndpointStatus | str
    tls: TLSSummary | None = None
    """Its client certificate, and the authorities that it trusts."""
    transform: str | None = None
    """A CEL expression whose value, as JSON, is the body."""
    url: str
    """Any password is masked."""


class EndpointPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[Endpoint]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class Event(msgspec.Struct, kw_only=True, omit_defaults=True, dict=True):
    """The body of a webhook: the same bytes for every endpoint, retry and replay."""

    app_id: str
    _data: msgspec.Raw = msgspec.field(name="data")
    environment: Environment | str
    id: str
    """The same on every retry, so use it to drop duplicates."""
    timestamp: datetime
    """When it was published."""
    type: str

    @property
    def raw_data(self) -> bytes:
        """data, byte for byte."""
        return bytes(self._data) or b"null"

    @cached_property
    def data(self) -> Any:
        """raw_data, parsed. An integer keeps every digit, and any other number is a float."""
        return json.loads(self.raw_data)


class EventFilter(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Which events to take: those that every field given takes."""

    app: str | None = None
    """Only this app's events. Those of doorstep.system are taken only if it is named, by an admin."""
    endpoint_id: str | None = None
    environment: Environment | str | None = None
    org: str | None = None
    """Only this organisation's events."""
    since: datetime | None = None
    """Events created at or after this time."""
    status: list[DeliveryStatus | str] | None = None
    """Events with such a delivery. One with none is skipped or cancelled, and skipped also takes those that
    endpoint_id missed. Give several to take any of them."""
    tag: list[str] | None = None
    """Events that were published with this tag. Give several to take any of them."""
    type: list[str] | None = None
    """An exact type, or a prefix such as invoice.*. Give several to take any of them."""
    until: datetime | None = None
    """Events created before this time."""


class EventPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Part of the Events API."""

    data: list[Event]
    """The bodies, as receivers get them."""
    has_more: bool
    """Whether to ask again at once. Under a filter it can be true of an empty page."""
    next_cursor: str
    """Always given. Keep it, and pass it as cursor with the same filters."""


class EventRow(msgspec.Struct, kw_only=True, omit_defaults=True):
    """An event with its deliveries."""

    app_id: str
    body: str
    """The exact bytes that are sent, unless a format sends only the data in them."""
    cancelled_at: datetime | None = None
    """When the event was cancelled, unless it has been sent again since."""
    created_at: datetime
    deliveries: list[Delivery]
    endpoint_deleted: bool
    """It has no deliveries because the endpoints that it went to have been deleted."""
    environment: Environment | str
    event_id: str
    missed_by: list[str]
    """The ids of the endpoints that were off when it came, whose filter takes it, and that have no delivery of
    it."""
    ordering_key: str | None = None
    status: DeliveryStatus | str
    """The first of pending, failed, delivered, cancelled and filtered that a delivery has, else skipped. A
    cancelled event with no deliveries is cancelled."""
    tags: list[str]
    type: str


class EventRowPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[EventRow]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class EventType(msgspec.Struct, kw_only=True, omit_defaults=True, dict=True):
    """An entry of the catalogue."""

    description: str | None = None
    _example: msgspec.Raw = msgspec.field(name="example", default_factory=msgspec.Raw)
    type: str
    updated_at: datetime

    @property
    def raw_example(self) -> bytes:
        """example, byte for byte."""
        return bytes(self._example) or b"null"

    @cached_property
    def example(self) -> Any:
        """raw_example, parsed. An integer keeps every digit, and any other number is a float."""
        return json.loads(self.raw_example)


class EventTypePage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[EventType]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class Format(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A body and headers with which receivers that were written for another sender go on unchanged."""

    body: BodyForm | str | None = None
    """envelope, the default, or the event's data alone, byte for byte."""
    built_in: bool
    """A built-in format cannot be changed or deleted."""
    headers: dict[str, str] | None = None
    """Up to 20. Values may hold {id}, {type}, {app}, {timestamp}, {timestamp_ms}, {timestamp_iso} and {url}."""
    name: str
    signature: Signature | None = None


class FormatPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[Format]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class FormatsInUse(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The formats that an app's receivers get."""

    data: list[Format]
    """The most used first. An app with no endpoint has its organisation's."""


class ImportReport(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A result for each line of an import, in order."""

    data: list[ImportResult]
    stored: bool
    """False for a dry run, and if any line is refused."""


class ImportResult(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a line of an import did, or would do."""

    app_created: bool | None = None
    """Other than an organisation's first."""
    code: str | None = None
    """Why it is refused, as in a Problem."""
    detail: str | None = None
    """The cause of the refusal, for people."""
    effect: Literal["created", "changed", "unchanged", "refused"] | str
    """On its endpoint."""
    left_auto_disabled: bool | None = None
    """Doorstep had turned the endpoint off, and it stays off."""
    org_created: bool | None = None
    """With a first app of the same id."""
    org_renamed: bool | None = None
    secret_generated: bool | None = None
    """The line gave none. It is not shown; rotate it to get one."""
    secret_kept: bool | None = None
    """The endpoint has another secret than the line's, and keeps it."""


class Installation(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The state of all processes together."""

    paused: bool
    """While true, no attempt is made for anyone. Publishing goes on, and deliveries wait."""
    paused_since: datetime | None = None
    """null unless it is paused."""


class Key(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A credential for the API."""

    app_id: str | None = None
    created_at: datetime
    environment: str | None = None
    expires_at: datetime | None = None
    """When it stops working; null for never."""
    id: str
    key: str | None = None
    """Shown once, when the key is created."""
    last_used_at: datetime | None = None
    """It may lag by a minute."""
    name: str
    role: Role | str


class KeyPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[Key]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class Limits(msgspec.Struct, kw_only=True, omit_defaults=True):
    """An organisation's ceilings, across all processes."""

    max_endpoints: int
    """Endpoints, across all of its apps."""
    max_in_flight: int
    """Attempts in flight."""
    per_minute: int
    """Attempts started in any 60 seconds; 0 is no budget."""


class LogEntry(msgspec.Struct, kw_only=True, omit_defaults=True):
    """An attempt or a wait."""

    at: datetime
    attempt: int | None = None
    """Counted from 1; null if nothing was sent."""
    body: str | None = None
    """What was sent: envelope, which is the row's body; its data alone; or the value of the endpoint's
    transform, which is not kept."""
    duration_ms: int | None = None
    error: str | None = None
    outcome: Literal["delivered", "failed", "throttled", "skipped", "filtered"] | str
    reason: str | None = None
    """For a wait: paused, retry_after, endpoint_down, ordered, endpoint_per_minute, per_minute or max_in_flight."""
    response: str | None = None
    """The first 1 KiB of a failure's response."""
    status_code: int | None = None
    url: str | None = None


class Notification(msgspec.Struct, kw_only=True, omit_defaults=True):
    """News of an endpoint's health, which is also mailed to the organisation's admins."""

    app_id: str
    body: str
    created_at: datetime
    endpoint_id: str
    environment: Environment | str
    kind: Literal["endpoint.failing", "endpoint.disabled", "endpoint.recovered", "endpoint.certificate_expiring"] | str
    title: str


class NotificationPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[Notification]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class OAuth2(msgspec.Struct, kw_only=True, omit_defaults=True):
    """How an endpoint's bearer tokens are fetched, by the client-credentials grant."""

    audience: str | None = None
    client_id: str
    client_secret: str
    """Masked in reads. The mask keeps what is stored, unless the scheme, host or port of url or token_url
    changes."""
    scopes: list[str] | None = None
    """Up to 2,048 characters in all."""
    token_url: str
    """HTTPS, at a public address, as url is."""


class Org(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One customer of your product."""

    admin_emails: list[str]
    created_at: datetime
    format: str | None = None
    """That of its endpoints that name none; null follows DOORSTEP_FORMAT."""
    id: str
    limits: Limits
    metadata: dict[str, str]
    """Your own strings, by name."""
    name: str
    paused: bool
    """While true, no attempt is made; deliveries wait."""
    retry: RetrySchedule
    usage: Usage | None = None
    """Given when one organisation is read."""


class OrgPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[Org]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""


class PortalLink(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A link that signs its holder in to the portal, as one app's customer."""

    expires_at: datetime
    url: str
    """Whoever has it can use it, any number of times, until it expires."""


class Preview(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What would come of an event at an endpoint."""

    body: str | None = None
    """The exact bytes that would be sent, or null if none would."""
    error: str | None = None
    """Why an expression gave no result for this event."""
    matches: bool
    """Whether the filter takes the event."""


class Problem(msgspec.Struct, kw_only=True, omit_defaults=True):
    """An error, as RFC 9457 lays it out."""

    code: str
    """Stable, for programs."""
    detail: str
    """The cause, for people."""
    field: str | None = None
    """The input at fault, if there is one."""
    status: int
    title: str


class Recovery(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The sending of all that an endpoint missed in a period."""

    created_at: datetime
    endpoint_id: str
    finished_at: datetime | None = None
    id: str
    queued: int
    """How many failed, skipped and missed deliveries it has queued so far."""
    released: int
    """How many pending deliveries it has brought forward so far."""
    since: datetime
    """The start of 1970 if none was given."""
    status: Literal["running", "done", "stopped"] | str
    """done once all that was missed is queued. The operator can stop it, as a bulk job."""
    until: datetime


class Resent(msgspec.Struct, kw_only=True, omit_defaults=True):
    """An event that is queued again."""

    event_id: str


class RetrySchedule(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The waits between attempts, and the timeout of each."""

    delays_seconds: list[int] | None = None
    """The wait after each failure. There is one attempt more than there are waits."""
    preset: Literal["patient", "brief"] | str | None = None
    """A published schedule. Give this or delays_seconds."""
    timeout_seconds: int | None = None
    """How long a receiver has to answer."""


class Secret(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What an endpoint's webhooks are signed with."""

    notice: str | None = None
    """What the receiver must do until switch_at."""
    secret: str
    """Shown once."""
    switch_at: datetime | None = None
    """When it first signs the format's header, if that holds one signature and an earlier secret still makes it."""


class Signature(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A format's header that authenticates the request."""

    algorithm: Literal["sha256", "sha512", "sha1"] | str | None = None
    """The HMAC's hash; sha256 by default."""
    content: str | None = None
    """What is signed. It holds {body} once, which is the default."""
    each: str | None = None
    """One signature, with {hex}, which is the default, or {base64}."""
    header: str
    key: Literal["text", "decoded"] | str | None = None
    """text, the default, is the secret as shown. decoded is as Standard Webhooks reads it."""
    prefix: str | None = None
    """The start of the header's value."""
    separator: str | None = None
    """Parts the signatures of the valid secrets. Without it only the oldest valid secret signs."""


class TLSSummary(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What reads show of an endpoint's certificates."""

    ca: list[Certificate] | None = None
    """The authorities that are trusted."""
    certificate: Certificate | None = None
    """The client certificate."""
    intermediates: list[Certificate] | None = None
    """Those that are sent with it."""
    key: str | None = None
    """Masked."""


class TestResult(msgspec.Struct, kw_only=True, omit_defaults=True):
    """How the receiver answered a test."""

    duration_ms: int
    error: str | None = None
    event_id: str
    ok: bool
    status_code: int | None = None


class Usage(msgspec.Struct, kw_only=True, omit_defaults=True):
    """How much of its ceilings an organisation is using."""

    endpoints: int
    in_flight: int | None = None
    """null while Redis is unreachable."""
    oldest_due_seconds: int
    """How long the oldest of those has been due; 0 if there is none."""
    started_this_minute: int | None = None
    """Attempts started in the last 60 seconds; null while Redis is unreachable."""
    waiting: int
    """Deliveries that are due and not in flight."""


class UsageRow(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What one organisation used in one period, in the live environment."""

    attempts: int
    """Attempts that were recorded."""
    delivered: int
    """Deliveries that were delivered, each once however often it is sent again."""
    events: int
    """Events stored. A repeat is not one."""
    failed: int
    """Deliveries that used up their attempts."""
    org_id: str
    period: str
    """A day, such as 2027-01-02, or a month, such as 2027-01, by UTC."""


class UsageRowPage(msgspec.Struct, kw_only=True, omit_defaults=True):
    data: list[UsageRow]
    next_cursor: str | None = None
    """Pass it as cursor for the next page; null on the last."""
