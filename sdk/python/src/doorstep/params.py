# Code generated from openapi.json by `make generate`. DO NOT EDIT.
"""What the API takes. A key that is left out is not sent; in a body, None is sent as null."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Required, TypedDict

from . import models


class AppChange(TypedDict, total=False):
    """Some fields of an app."""

    name: str


class Batch(TypedDict, total=False):
    """Events to publish, all or none."""

    events: Required[Sequence[NewEvent]]


class EndpointChange(TypedDict, total=False):
    """Some fields of an endpoint."""

    description: str
    environment: models.Environment
    """Fixed on creation; live by default."""
    event_types: Sequence[str]
    """Exact types, prefixes such as invoice.*, or *, the default."""
    filter: str | None
    """A CEL expression over data, type, id and tags, of up to 4,096 characters; null is none."""
    format: str | None
    """The name of a format; null follows the organisation's. A customer cannot set it."""
    headers: Mapping[str, str]
    """Up to 20; they replace all earlier ones. A masked value keeps what is stored, unless the scheme, host or
    port of url changes."""
    metadata: Mapping[str, str]
    """Up to 20 strings of 1,000 characters, by names of 100; they replace all earlier ones."""
    oauth2: OAuth2 | None
    """Sends a bearer token, in place of any other Authorization. It replaces the earlier one whole; null removes
    it."""
    ordered: bool | None
    """Whether deliveries with the same ordering_key go one at a time. A change applies to those that are pending
    too."""
    per_minute: int | None
    """Its own budget of attempts in any 60 seconds; null or 0 is none."""
    secret: str
    """A secret to import: whsec_ and base64, or any 16 to 128 characters; from an admin or provisioner, any 1 to
    256. In a PATCH it replaces the secret with no overlap."""
    status: Literal["active", "disabled"]
    tls: TLS | None
    """A client certificate, the authorities to trust, or both. It replaces the earlier one whole; null removes
    it."""
    transform: str | None
    """A CEL expression whose value, as JSON, is the body; null is none."""
    url: str
    """Required on creation."""


class EventFilter(TypedDict, total=False):
    """Which events to take: those that every field given takes."""

    app: str
    """Only this app's events. Those of doorstep.system are taken only if it is named, by an admin."""
    endpoint_id: str
    environment: models.Environment
    org: str
    """Only this organisation's events."""
    since: datetime | str
    """Events created at or after this time."""
    status: Sequence[models.DeliveryStatus]
    """Events with such a delivery. One with none is skipped or cancelled, and skipped also takes those that
    endpoint_id missed. Give several to take any of them."""
    tag: Sequence[str]
    """Events that were published with this tag. Give several to take any of them."""
    type: Sequence[str]
    """An exact type, or a prefix such as invoice.*. Give several to take any of them."""
    until: datetime | str
    """Events created before this time."""


class EventTypeInfo(TypedDict, total=False):
    """What the catalogue says of a type."""

    description: str
    example: Any
    """A sample of the event's data."""


class FormatSpec(TypedDict, total=False):
    """What a format sends."""

    body: models.BodyForm
    """envelope, the default, or the event's data alone, byte for byte."""
    headers: Mapping[str, str]
    """Up to 20. Values may hold {id}, {type}, {app}, {timestamp}, {timestamp_ms}, {timestamp_iso} and {url}."""
    signature: Signature


class Import(TypedDict, total=False):
    """Endpoints to create or change, all or none."""

    dry_run: bool
    """Checks the lines and changes nothing."""
    lines: Required[Sequence[ImportLine]]
    planned: Mapping[str, int]
    """For a dry run in several calls: how many endpoints the earlier calls would create, by organisation. They
    count against its limit."""


class ImportLine(TypedDict, total=False):
    """An endpoint, with the organisation and the app that it belongs to."""

    app: str
    """Created if it does not exist; org by default."""
    description: str
    environment: models.Environment
    """Fixed on creation; live by default."""
    event_types: Sequence[str]
    """Exact types, prefixes such as invoice.*, or *, the default."""
    filter: str | None
    """A CEL expression over data, type, id and tags, of up to 4,096 characters; null is none."""
    format: str | None
    """The name of a format; null follows the organisation's. A customer cannot set it."""
    headers: Mapping[str, str]
    """Up to 20; they replace all earlier ones. A masked value keeps what is stored, unless the scheme, host or
    port of url changes."""
    id: Required[str]
    """The endpoint's id within its app."""
    metadata: Mapping[str, str]
    """Up to 20 strings of 1,000 characters, by names of 100; they replace all earlier ones."""
    oauth2: OAuth2 | None
    """Sends a bearer token, in place of any other Authorization. It replaces the earlier one whole; null removes
    it."""
    ordered: bool | None
    """Whether deliveries with the same ordering_key go one at a time. A change applies to those that are pending
    too."""
    org: Required[str]
    """Created, with its first app, if it does not exist."""
    org_name: str
    per_minute: int | None
    """Its own budget of attempts in any 60 seconds; null or 0 is none."""
    secret: str
    """A secret to import: whsec_ and base64, or any 16 to 128 characters; from an admin or provisioner, any 1 to
    256. In a PATCH it replaces the secret with no overlap."""
    status: Literal["active", "disabled"]
    tls: TLS | None
    """A client certificate, the authorities to trust, or both. It replaces the earlier one whole; null removes
    it."""
    transform: str | None
    """A CEL expression whose value, as JSON, is the body; null is none."""
    url: Required[str]
    """HTTPS, at a public address. A user and password in it are sent as Basic authentication."""


class InstallationChange(TypedDict, total=False):
    """A pause of all deliveries, or its end."""

    paused: Required[bool]


class LimitsChange(TypedDict, total=False):
    """Some of an organisation's ceilings."""

    max_endpoints: int | None
    """Endpoints, across all of its apps; null follows the default."""
    max_in_flight: int | None
    """Attempts in flight; null follows the default."""
    per_minute: int | None
    """Attempts started in any 60 seconds; 0 is no budget; null follows the default."""


class NewApp(TypedDict, total=False):
    """An app to create."""

    id: str
    """Generated if left out."""
    name: str


class NewBulkJob(TypedDict, total=False):
    """A job to start, or to try."""

    action: Required[models.BulkAction]
    dry_run: bool
    """true changes nothing, and answers 200 with a count and a sample."""
    filter: Required[EventFilter]


class NewEndpoint(TypedDict, total=False):
    """An endpoint to create."""

    description: str
    environment: models.Environment
    """Fixed on creation; live by default."""
    event_types: Sequence[str]
    """Exact types, prefixes such as invoice.*, or *, the default."""
    filter: str | None
    """A CEL expression over data, type, id and tags, of up to 4,096 characters; null is none."""
    format: str | None
    """The name of a format; null follows the organisation's. A customer cannot set it."""
    headers: Mapping[str, str]
    """Up to 20; they replace all earlier ones. A masked value keeps what is stored, unless the scheme, host or
    port of url changes."""
    id: str
    """Unique within its app; generated if left out."""
    metadata: Mapping[str, str]
    """Up to 20 strings of 1,000 characters, by names of 100; they replace all earlier ones."""
    oauth2: OAuth2 | None
    """Sends a bearer token, in place of any other Authorization. It replaces the earlier one whole; null removes
    it."""
    ordered: bool | None
    """Whether deliveries with the same ordering_key go one at a time. A change applies to those that are pending
    too."""
    per_minute: int | None
    """Its own budget of attempts in any 60 seconds; null or 0 is none."""
    secret: str
    """A secret to import: whsec_ and base64, or any 16 to 128 characters; from an admin or provisioner, any 1 to
    256. In a PATCH it replaces the secret with no overlap."""
    status: Literal["active", "disabled"]
    tls: TLS | None
    """A client certificate, the authorities to trust, or both. It replaces the earlier one whole; null removes
    it."""
    transform: str | None
    """A CEL expression whose value, as JSON, is the body; null is none."""
    url: Required[str]
    """HTTPS, at a public address. A user and password in it are sent as Basic authentication."""


class NewEvent(TypedDict, total=False):
    """An event to publish."""

    data: Required[Any]
    """Any JSON value, up to 1 MiB and 128 levels deep. It is delivered byte for byte."""
    environment: models.Environment
    """live, unless the key is confined to test."""
    id: str
    """Your own id, unique within the app, to stand for Doorstep's everywhere. Repeating it works as repeating an
    idempotency_key does; give one of the two."""
    idempotency_key: str
    """Publishing again with this key, type and data returns the first event's id."""
    inline: bool
    """false leaves the first attempt to the queue."""
    ordering_key: str
    """Names the series that the event belongs to, such as one invoice's events."""
    tags: Sequence[str]
    """To find the event by later."""
    type: Required[str]
    """Dotted words of letters, digits, _, -, : and /."""


class NewKey(TypedDict, total=False):
    """A key to create."""

    app_id: str
    """Required for customer and feed keys. It confines a publisher key."""
    environment: models.Environment
    """Confines the key to one environment."""
    expires_at: datetime | str
    """When it stops working, with its sessions and long polls; never by default."""
    name: str
    role: Required[models.Role]


class NewOrg(TypedDict, total=False):
    """An organisation to create."""

    admin_emails: Sequence[str]
    """Who is mailed when an endpoint is failing."""
    format: str | None
    """The name of a format; null follows DOORSTEP_FORMAT."""
    id: str
    """Generated if left out. Its first app gets the same id."""
    limits: LimitsChange
    metadata: Mapping[str, str]
    """Up to 20 strings of 1,000 characters, by names of 100; they replace all earlier ones."""
    name: str
    paused: bool
    """Stops all attempts until it is false again."""
    retry: RetrySchedule
    """Replaces the schedule; {} follows the operator's default."""


class NewPortalLink(TypedDict, total=False):
    """A link to create."""

    expires_in_seconds: int
    """How long the link, and whoever it signs in, lasts; 3600 by default."""


class OAuth2(TypedDict, total=False):
    """How an endpoint's bearer tokens are fetched, by the client-credentials grant."""

    audience: str
    client_id: Required[str]
    client_secret: Required[str]
    """Masked in reads. The mask keeps what is stored, unless the scheme, host or port of url or token_url
    changes."""
    scopes: Sequence[str]
    """Up to 2,048 characters in all."""
    token_url: Required[str]
    """HTTPS, at a public address, as url is."""


class OrgChange(TypedDict, total=False):
    """Some fields of an organisation."""

    admin_emails: Sequence[str]
    """Who is mailed when an endpoint is failing."""
    format: str | None
    """The name of a format; null follows DOORSTEP_FORMAT."""
    limits: LimitsChange
    metadata: Mapping[str, str]
    """Up to 20 strings of 1,000 characters, by names of 100; they replace all earlier ones."""
    name: str
    paused: bool
    """Stops all attempts until it is false again."""
    retry: RetrySchedule
    """Replaces the schedule; {} follows the operator's default."""


class Period(TypedDict, total=False):
    """The time that a recovery covers, by when its events were created."""

    include_filtered: bool
    """Also take the deliveries that ended filtered, and ask the endpoint's present filter about them."""
    since: datetime | str
    """By default, all that is kept."""
    until: datetime | str
    """Now, by default."""


class PreviewRequest(TypedDict, total=False):
    """An event, and the expressions to try on it. One that is left out is the endpoint's own."""

    data: Any
    """The data of a made-up event."""
    event_id: str
    """A stored event. Give this or data."""
    filter: str | None
    """A CEL expression over data, type, id and tags, of up to 4,096 characters; null is none."""
    tags: Sequence[str]
    """With data, the event's tags."""
    transform: str | None
    """A CEL expression whose value, as JSON, is the body; null is none."""
    type: str
    """With data, the event's type; webhook.test by default."""


class RetrySchedule(TypedDict, total=False):
    """The waits between attempts, and the timeout of each."""

    delays_seconds: Sequence[int]
    """The wait after each failure. There is one attempt more than there are waits."""
    preset: Literal["patient", "brief"]
    """A published schedule. Give this or delays_seconds."""
    timeout_seconds: int
    """How long a receiver has to answer."""


class Rotation(TypedDict, total=False):
    """The replacement of an endpoint's secret."""

    overlap_seconds: int
    """How long the replaced secret also signs; 86400 by default. 0 ends every earlier secret at once."""
    secret: str
    """A secret to import, in place of a generated one."""


class Signature(TypedDict, total=False):
    """A format's header that authenticates the request."""

    algorithm: Literal["sha256", "sha512", "sha1"]
    """The HMAC's hash; sha256 by default."""
    content: str
    """What is signed. It holds {body} once, which is the default."""
    each: str
    """One signature, with {hex}, which is the default, or {base64}."""
    header: Required[str]
    key: Literal["text", "decoded"]
    """text, the default, is the secret as shown. decoded is as Standard Webhooks reads it."""
    prefix: str
    """The start of the header's value."""
    separator: str
    """Parts the signatures of the valid secrets. Without it only the oldest valid secret signs."""


class Skip(TypedDict, total=False):
    """A delivery to pass over."""

    endpoint_id: Required[str]


class TLS(TypedDict, total=False):
    """An endpoint's client certificate, the authorities that it trusts, or both."""

    ca: str
    """The authorities to trust for this endpoint in place of the public ones, in PEM. ******** keeps what is
    stored."""
    certificate: str
    """The client certificate in PEM, with any intermediates. ******** keeps what is stored."""
    key: str
    """Its private key in PEM, with no passphrase. ******** keeps what is stored, unless the scheme, host or port
    of url or token_url changes."""


class ListEventsQuery(TypedDict, total=False):
    """The parameters of list_events."""

    environment: models.Environment | None
    """Only this environment."""
    type: str | Sequence[str] | None
    """An exact type, or a prefix such as invoice.*. Repeat it to take any of several."""
    since: datetime | str | None
    """Events created at or after this time."""
    wait: int | None
    """If there is nothing new, wait up to this many seconds for it; 60 at most."""
    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class GetFormatsInUseQuery(TypedDict, total=False):
    """The parameters of get_formats_in_use."""

    environment: models.Environment | None
    """Only this environment."""


class ListEndpointsQuery(TypedDict, total=False):
    """The parameters of list_endpoints."""

    environment: models.Environment | None
    """Only this environment."""
    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListDeliveriesQuery(TypedDict, total=False):
    """The parameters of list_deliveries."""

    status: models.DeliveryStatus | Sequence[models.DeliveryStatus] | None
    """Events with such a delivery. One with none is skipped or cancelled, and skipped also takes those that
    endpoint_id missed. Give several to take any of them."""
    environment: models.Environment | None
    """Only this environment."""
    type: str | Sequence[str] | None
    """An exact type, or a prefix such as invoice.*. Give several to take any of them."""
    endpoint_id: str | None
    """Events with a delivery to this endpoint, or that it missed."""
    tag: str | Sequence[str] | None
    """Events that were published with this tag. Give several to take any of them."""
    since: datetime | str | None
    """Events created at or after this time."""
    until: datetime | str | None
    """Events created before this time."""
    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class SendAgainQuery(TypedDict, total=False):
    """The parameters of send_again."""

    endpoint_id: str | None
    """Send it to this endpoint only."""


class TestAppQuery(TypedDict, total=False):
    """The parameters of test_app."""

    environment: models.Environment | None
    """Only this environment."""


class ListAuditEntriesQuery(TypedDict, total=False):
    """The parameters of list_audit_entries."""

    org: str | None
    """Entries about the organisation with this id, or its apps, deleted or not."""
    app: str | None
    """Entries about the app with this id, deleted or not."""
    actor: str | None
    """An actor's id, such as a key's."""
    action: str | None
    """An exact action, such as endpoint.secret_rotated."""
    since: datetime | str | None
    """Entries made at or after this time."""
    until: datetime | str | None
    """Entries made before this time."""
    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListBulkJobsQuery(TypedDict, total=False):
    """The parameters of list_bulk_jobs."""

    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListDeliveriesAcrossAppsQuery(TypedDict, total=False):
    """The parameters of list_deliveries_across_apps."""

    org: str | None
    """Only this organisation's events."""
    app: str | None
    """Only this app's events. Those of doorstep.system are taken only if it is named, by an admin."""
    status: models.DeliveryStatus | Sequence[models.DeliveryStatus] | None
    """Events with such a delivery. One with none is skipped or cancelled, and skipped also takes those that
    endpoint_id missed. Give several to take any of them."""
    environment: models.Environment | None
    """Only this environment."""
    type: str | Sequence[str] | None
    """An exact type, or a prefix such as invoice.*. Give several to take any of them."""
    endpoint_id: str | None
    """Events with a delivery to this endpoint, or that it missed."""
    tag: str | Sequence[str] | None
    """Events that were published with this tag. Give several to take any of them."""
    since: datetime | str | None
    """Events created at or after this time."""
    until: datetime | str | None
    """Events created before this time."""
    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListEventTypesQuery(TypedDict, total=False):
    """The parameters of list_event_types."""

    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListFormatsQuery(TypedDict, total=False):
    """The parameters of list_formats."""

    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListKeysQuery(TypedDict, total=False):
    """The parameters of list_keys."""

    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListOrgsQuery(TypedDict, total=False):
    """The parameters of list_orgs."""

    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListAppsQuery(TypedDict, total=False):
    """The parameters of list_apps."""

    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListNotificationsQuery(TypedDict, total=False):
    """The parameters of list_notifications."""

    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""


class ListUsageQuery(TypedDict, total=False):
    """The parameters of list_usage."""

    since: datetime | str | None
    """From the day of this time."""
    until: datetime | str | None
    """Days that start before this time."""
    org: str | None
    """Only the organisation that has or had this id."""
    by: models.UsagePeriod | None
    """day by default."""
    limit: int | None
    """The most items to return."""
    cursor: str | None
    """The next_cursor of the page before."""
