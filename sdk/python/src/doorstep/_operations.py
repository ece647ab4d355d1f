# Code generated from openapi.json by `make generate`. DO NOT EDIT.
"""The API's operations."""

from collections.abc import AsyncIterator, Iterator
from typing import Unpack

from . import models, params
from ._calls import Call, random_key, reads, reads_nothing, segment
from ._json import encode, with_raw_json
from ._transport import AsyncTransport, Transport


def cancel_event(app: str, event_id: str) -> Call[models.EventRow]:
    return Call(
        "POST", f"/v1/apps/{segment('app', app)}/events/{segment('event_id', event_id)}/cancel", reads(models.EventRow)
    )


def create_app(org: str, body: params.NewApp) -> Call[models.App]:
    return Call("POST", f"/v1/orgs/{segment('org', org)}/apps", reads(models.App), body=encode(body))


def create_endpoint(app: str, body: params.NewEndpoint) -> Call[models.Endpoint]:
    return Call(
        "POST",
        f"/v1/apps/{segment('app', app)}/webhook-endpoints",
        reads(models.Endpoint),
        body=encode(body),
        idempotency_key=random_key(),
    )


def create_key(body: params.NewKey) -> Call[models.Key]:
    return Call("POST", "/v1/keys", reads(models.Key), body=encode(body))


def create_org(body: params.NewOrg) -> Call[models.Org]:
    return Call("POST", "/v1/orgs", reads(models.Org), body=encode(body))


def create_portal_link(app: str, body: params.NewPortalLink) -> Call[models.PortalLink]:
    return Call("POST", f"/v1/apps/{segment('app', app)}/portal-links", reads(models.PortalLink), body=encode(body))


def delete_app(app: str) -> Call[None]:
    return Call("DELETE", f"/v1/apps/{segment('app', app)}", reads_nothing)


def delete_endpoint(app: str, eid: str) -> Call[None]:
    return Call("DELETE", f"/v1/apps/{segment('app', app)}/webhook-endpoints/{segment('eid', eid)}", reads_nothing)


def delete_event_type(type: str) -> Call[None]:
    return Call("DELETE", f"/v1/event-types/{segment('type', type)}", reads_nothing)


def delete_format(name: str) -> Call[None]:
    return Call("DELETE", f"/v1/formats/{segment('name', name)}", reads_nothing)


def delete_key(id: str) -> Call[None]:
    return Call("DELETE", f"/v1/keys/{segment('id', id)}", reads_nothing)


def delete_org(org: str) -> Call[None]:
    return Call("DELETE", f"/v1/orgs/{segment('org', org)}", reads_nothing)


def erase_event(app: str, event_id: str) -> Call[None]:
    return Call("DELETE", f"/v1/apps/{segment('app', app)}/events/{segment('event_id', event_id)}", reads_nothing)


def get_app(app: str) -> Call[models.App]:
    return Call("GET", f"/v1/apps/{segment('app', app)}", reads(models.App))


def get_bulk_job(id: str) -> Call[models.BulkJob]:
    return Call("GET", f"/v1/bulk/{segment('id', id)}", reads(models.BulkJob))


def get_endpoint(app: str, eid: str) -> Call[models.Endpoint]:
    return Call(
        "GET", f"/v1/apps/{segment('app', app)}/webhook-endpoints/{segment('eid', eid)}", reads(models.Endpoint)
    )


def get_event(app: str, event_id: str) -> Call[models.EventRow]:
    return Call(
        "GET", f"/v1/apps/{segment('app', app)}/webhook/events/{segment('event_id', event_id)}", reads(models.EventRow)
    )


def get_format(name: str) -> Call[models.Format]:
    return Call("GET", f"/v1/formats/{segment('name', name)}", reads(models.Format))


def get_formats_in_use(app: str, query: params.GetFormatsInUseQuery) -> Call[models.FormatsInUse]:
    return Call("GET", f"/v1/apps/{segment('app', app)}/formats", reads(models.FormatsInUse), query=query)


def get_installation() -> Call[models.Installation]:
    return Call("GET", "/v1/installation", reads(models.Installation))


def get_org(org: str) -> Call[models.Org]:
    return Call("GET", f"/v1/orgs/{segment('org', org)}", reads(models.Org))


def get_recovery(app: str, id: str) -> Call[models.Recovery]:
    return Call("GET", f"/v1/apps/{segment('app', app)}/recoveries/{segment('id', id)}", reads(models.Recovery))


def import_endpoints(body: params.Import) -> Call[models.ImportReport]:
    return Call("PUT", "/v1/import", reads(models.ImportReport), body=encode(body))


def list_apps(org: str, query: params.ListAppsQuery) -> Call[models.AppPage]:
    return Call("GET", f"/v1/orgs/{segment('org', org)}/apps", reads(models.AppPage), query=query)


def list_audit_entries(query: params.ListAuditEntriesQuery) -> Call[models.AuditEntryPage]:
    return Call("GET", "/v1/audit", reads(models.AuditEntryPage), query=query)


def list_bulk_jobs(query: params.ListBulkJobsQuery) -> Call[models.BulkJobPage]:
    return Call("GET", "/v1/bulk", reads(models.BulkJobPage), query=query)


def list_deliveries(app: str, query: params.ListDeliveriesQuery) -> Call[models.EventRowPage]:
    return Call("GET", f"/v1/apps/{segment('app', app)}/webhook/deliveries", reads(models.EventRowPage), query=query)


def list_deliveries_across_apps(query: params.ListDeliveriesAcrossAppsQuery) -> Call[models.EventRowPage]:
    return Call("GET", "/v1/deliveries", reads(models.EventRowPage), query=query)


def list_endpoints(app: str, query: params.ListEndpointsQuery) -> Call[models.EndpointPage]:
    return Call("GET", f"/v1/apps/{segment('app', app)}/webhook-endpoints", reads(models.EndpointPage), query=query)


def list_event_types(query: params.ListEventTypesQuery) -> Call[models.EventTypePage]:
    return Call("GET", "/v1/event-types", reads(models.EventTypePage), query=query)


def list_events(app: str, query: params.ListEventsQuery) -> Call[models.EventPage]:
    return Call("GET", f"/v1/apps/{segment('app', app)}/events", reads(models.EventPage), query=query)


def list_formats(query: params.ListFormatsQuery) -> Call[models.FormatPage]:
    return Call("GET", "/v1/formats", reads(models.FormatPage), query=query)


def list_keys(query: params.ListKeysQuery) -> Call[models.KeyPage]:
    return Call("GET", "/v1/keys", reads(models.KeyPage), query=query)


def list_notifications(org: str, query: params.ListNotificationsQuery) -> Call[models.NotificationPage]:
    return Call("GET", f"/v1/orgs/{segment('org', org)}/notifications", reads(models.NotificationPage), query=query)


def list_orgs(query: params.ListOrgsQuery) -> Call[models.OrgPage]:
    return Call("GET", "/v1/orgs", reads(models.OrgPage), query=query)


def list_usage(query: params.ListUsageQuery) -> Call[models.UsageRowPage]:
    return Call("GET", "/v1/usage", reads(models.UsageRowPage), query=query)


def preview_endpoint(app: str, eid: str, body: params.PreviewRequest) -> Call[models.Preview]:
    return Call(
        "POST",
        f"/v1/apps/{segment('app', app)}/webhook-endpoints/{segment('eid', eid)}/preview",
        reads(models.Preview),
        body=encode(with_raw_json(body, "data")),
    )


def put_endpoint(app: str, eid: str, body: params.EndpointChange) -> Call[models.Endpoint]:
    return Call(
        "PUT",
        f"/v1/apps/{segment('app', app)}/webhook-endpoints/{segment('eid', eid)}",
        reads(models.Endpoint),
        body=encode(body),
    )


def put_event_type(type: str, body: params.EventTypeInfo) -> Call[models.EventType]:
    return Call(
        "PUT",
        f"/v1/event-types/{segment('type', type)}",
        reads(models.EventType),
        body=encode(with_raw_json(body, "example")),
    )


def put_format(name: str, body: params.FormatSpec) -> Call[models.Format]:
    return Call("PUT", f"/v1/formats/{segment('name', name)}", reads(models.Format), body=encode(body))


def put_org(org: str, body: params.OrgChange) -> Call[models.Org]:
    return Call("PUT", f"/v1/orgs/{segment('org', org)}", reads(models.Org), body=encode(body))


def recover(app: str, eid: str, body: params.Period) -> Call[models.Recovery]:
    return Call(
        "POST",
        f"/v1/apps/{segment('app', app)}/webhook-endpoints/{segment('eid', eid)}/recover",
        reads(models.Recovery),
        body=encode(body),
    )


def rotate_secret(app: str, eid: str, body: params.Rotation) -> Call[models.Secret]:
    return Call(
        "POST",
        f"/v1/apps/{segment('app', app)}/webhook-endpoints/{segment('eid', eid)}/rotate-secret",
        reads(models.Secret),
        body=encode(body),
    )


def send_again(app: str, event_id: str, query: params.SendAgainQuery) -> Call[models.Resent]:
    return Call(
        "POST",
        f"/v1/apps/{segment('app', app)}/webhook/deliveries/{segment('event_id', event_id)}/retry",
        reads(models.Resent),
        query=query,
    )


def skip_delivery(app: str, event_id: str, body: params.Skip) -> Call[models.EventRow]:
    return Call(
        "POST",
        f"/v1/apps/{segment('app', app)}/webhook/deliveries/{segment('event_id', event_id)}/skip",
        reads(models.EventRow),
        body=encode(body),
    )


def stop_bulk_job(id: str) -> Call[models.BulkJob]:
    return Call("POST", f"/v1/bulk/{segment('id', id)}/stop", reads(models.BulkJob))


def test_app(app: str, query: params.TestAppQuery) -> Call[models.TestResult]:
    return Call("POST", f"/v1/apps/{segment('app', app)}/webhook/test", reads(models.TestResult), query=query)


def test_endpoint(app: str, eid: str) -> Call[models.TestResult]:
    return Call(
        "POST", f"/v1/apps/{segment('app', app)}/webhook-endpoints/{segment('eid', eid)}/test", reads(models.TestResult)
    )


def update_app(app: str, body: params.AppChange) -> Call[models.App]:
    return Call("PATCH", f"/v1/apps/{segment('app', app)}", reads(models.App), body=encode(body))


def update_endpoint(app: str, eid: str, body: params.EndpointChange) -> Call[models.Endpoint]:
    return Call(
        "PATCH",
        f"/v1/apps/{segment('app', app)}/webhook-endpoints/{segment('eid', eid)}",
        reads(models.Endpoint),
        body=encode(body),
    )


def update_installation(body: params.InstallationChange) -> Call[models.Installation]:
    return Call("PATCH", "/v1/installation", reads(models.Installation), body=encode(body))


def update_org(org: str, body: params.OrgChange) -> Call[models.Org]:
    return Call("PATCH", f"/v1/orgs/{segment('org', org)}", reads(models.Org), body=encode(body))


class Operations(Transport):
    def cancel_event(self, app: str, event_id: str, /) -> models.EventRow:
        """Cancel an event, so that nothing more of it is sent.

        POST /v1/apps/{app}/events/{event_id}/cancel

        Its deliveries that are not delivered become `cancelled`, and the log stays. After the answer no attempt
        starts; one that is running is recorded as it turns out. Recover and the Events API pass over it. Sending
        it again sends it.

        Roles: admin."""
        return self._send(cancel_event(app, event_id))

    def create_app(self, org: str, /, **body: Unpack[params.NewApp]) -> models.App:
        """Create an app.

        POST /v1/orgs/{org}/apps

        Roles: admin, provisioner."""
        return self._send(create_app(org, body))

    def create_endpoint(self, app: str, /, **body: Unpack[params.NewEndpoint]) -> models.Endpoint:
        """Create an endpoint; its secret is shown once.

        POST /v1/apps/{app}/webhook-endpoints

        A repeat with the same `Idempotency-Key` has the secret too, unless that has been rotated.

        Roles: admin, provisioner, customer."""
        return self._send(create_endpoint(app, body))

    def create_key(self, /, **body: Unpack[params.NewKey]) -> models.Key:
        """Create a key, which is shown once.

        POST /v1/keys

        Only its hash is stored.

        Roles: admin."""
        return self._send(create_key(body))

    def create_org(self, /, **body: Unpack[params.NewOrg]) -> models.Org:
        """Create an organisation, and an app with the same id.

        POST /v1/orgs

        Roles: admin, provisioner."""
        return self._send(create_org(body))

    def create_portal_link(self, app: str, /, **body: Unpack[params.NewPortalLink]) -> models.PortalLink:
        """Create a link that signs the app's customer in to the portal.

        POST /v1/apps/{app}/portal-links

        Roles: admin, provisioner."""
        return self._send(create_portal_link(app, body))

    def delete_app(self, app: str, /) -> None:
        """Delete an app with its keys, endpoints and events.

        DELETE /v1/apps/{app}

        Roles: admin, provisioner."""
        return self._send(delete_app(app))

    def delete_endpoint(self, app: str, eid: str, /) -> None:
        """Delete an endpoint with its deliveries.

        DELETE /v1/apps/{app}/webhook-endpoints/{eid}

        Roles: admin, provisioner, customer."""
        return self._send(delete_endpoint(app, eid))

    def delete_event_type(self, type: str, /) -> None:
        """Remove a type from the catalogue.

        DELETE /v1/event-types/{type}

        Roles: admin."""
        return self._send(delete_event_type(type))

    def delete_format(self, name: str, /) -> None:
        """Delete a format that nothing uses.

        DELETE /v1/formats/{name}

        Roles: admin."""
        return self._send(delete_format(name))

    def delete_key(self, id: str, /) -> None:
        """Revoke a key.

        DELETE /v1/keys/{id}

        Roles: admin."""
        return self._send(delete_key(id))

    def delete_org(self, org: str, /) -> None:
        """Delete an organisation and all that it has.

        DELETE /v1/orgs/{org}

        Roles: admin, provisioner."""
        return self._send(delete_org(org))

    def erase_event(self, app: str, event_id: str, /) -> None:
        """Erase an event with its deliveries and logs.

        DELETE /v1/apps/{app}/events/{event_id}

        Its idempotency key stays taken until the event would have expired. A publish with that key stores
        nothing, whatever its content, and returns the erased id with `repeat: true`.

        Roles: admin, customer."""
        return self._send(erase_event(app, event_id))

    def get_app(self, app: str, /) -> models.App:
        """Read an app.

        GET /v1/apps/{app}

        Roles: admin, provisioner, support, customer."""
        return self._send(get_app(app))

    def get_bulk_job(self, id: str, /) -> models.BulkJob:
        """Read a bulk job's progress.

        GET /v1/bulk/{id}

        Roles: admin, support."""
        return self._send(get_bulk_job(id))

    def get_endpoint(self, app: str, eid: str, /) -> models.Endpoint:
        """Read an endpoint.

        GET /v1/apps/{app}/webhook-endpoints/{eid}

        Roles: admin, provisioner, support, customer."""
        return self._send(get_endpoint(app, eid))

    def get_event(self, app: str, event_id: str, /) -> models.EventRow:
        """Read an event with its deliveries and their logs.

        GET /v1/apps/{app}/webhook/events/{event_id}

        Roles: admin, support, customer."""
        return self._send(get_event(app, event_id))

    def get_format(self, name: str, /) -> models.Format:
        """Read a format.

        GET /v1/formats/{name}

        Roles: admin."""
        return self._send(get_format(name))

    def get_formats_in_use(self, app: str, /, **query: Unpack[params.GetFormatsInUseQuery]) -> models.FormatsInUse:
        """Read the formats that an app's receivers get.

        GET /v1/apps/{app}/formats

        Roles: admin, support, customer, feed."""
        return self._send(get_formats_in_use(app, query))

    def get_installation(self, /) -> models.Installation:
        """Read whether all deliveries are paused.

        GET /v1/installation

        Roles: admin, provisioner, support."""
        return self._send(get_installation())

    def get_org(self, org: str, /) -> models.Org:
        """Read an organisation, with its limits and their use.

        GET /v1/orgs/{org}

        Roles: admin, provisioner, support."""
        return self._send(get_org(org))

    def get_recovery(self, app: str, id: str, /) -> models.Recovery:
        """Read a recovery's progress.

        GET /v1/apps/{app}/recoveries/{id}

        Roles: admin, support, customer."""
        return self._send(get_recovery(app, id))

    def import_endpoints(self, /, **body: Unpack[params.Import]) -> models.ImportReport:
        """Create or change up to 1,000 endpoints with their organisations and apps, all or none.

        PUT /v1/import

        Each line does what the `PUT`s of its organisation and its endpoint do. The body can be up to 8 MiB. Every
        line gets a result; if any is refused, the answer is still 200, with `stored: false`. No secret is shown.

        Roles: admin, provisioner."""
        return self._send(import_endpoints(body))

    def list_apps(self, org: str, /, **query: Unpack[params.ListAppsQuery]) -> models.AppPage:
        """List an organisation's apps.

        GET /v1/orgs/{org}/apps

        Roles: admin, provisioner, support."""
        return self._send(list_apps(org, query))

    def all_apps(self, org: str, /, **query: Unpack[params.ListAppsQuery]) -> Iterator[models.App]:
        """Yields every item of list_apps, fetching pages as they are needed."""
        return self._items(list_apps(org, query))

    def list_audit_entries(self, /, **query: Unpack[params.ListAuditEntriesQuery]) -> models.AuditEntryPage:
        """List who changed what, newest first.

        GET /v1/audit

        Every change but a publish has an entry, as does each sign-in. It outlives its subject, for
        `DOORSTEP_AUDIT_RETENTION`.

        Roles: admin."""
        return self._send(list_audit_entries(query))

    def all_audit_entries(self, /, **query: Unpack[params.ListAuditEntriesQuery]) -> Iterator[models.AuditEntry]:
        """Yields every item of list_audit_entries, fetching pages as they are needed."""
        return self._items(list_audit_entries(query))

    def list_bulk_jobs(self, /, **query: Unpack[params.ListBulkJobsQuery]) -> models.BulkJobPage:
        """List bulk jobs, newest first.

        GET /v1/bulk

        Roles: admin, support."""
        return self._send(list_bulk_jobs(query))

    def all_bulk_jobs(self, /, **query: Unpack[params.ListBulkJobsQuery]) -> Iterator[models.BulkJob]:
        """Yields every item of list_bulk_jobs, fetching pages as they are needed."""
        return self._items(list_bulk_jobs(query))

    def list_deliveries(self, app: str, /, **query: Unpack[params.ListDeliveriesQuery]) -> models.EventRowPage:
        """List events with their deliveries, newest first.

        GET /v1/apps/{app}/webhook/deliveries

        A row for each event. To read a delivery's log, read its event.

        Roles: admin, support, customer."""
        return self._send(list_deliveries(app, query))

    def all_deliveries(self, app: str, /, **query: Unpack[params.ListDeliveriesQuery]) -> Iterator[models.EventRow]:
        """Yields every item of list_deliveries, fetching pages as they are needed."""
        return self._items(list_deliveries(app, query))

    def list_deliveries_across_apps(
        self, /, **query: Unpack[params.ListDeliveriesAcrossAppsQuery]
    ) -> models.EventRowPage:
        """List all apps' events with their deliveries, newest first.

        GET /v1/deliveries

        The rows of an app's list, for all apps. `endpoint_id` without `app` takes each app's endpoint of that id.

        Roles: admin, support."""
        return self._send(list_deliveries_across_apps(query))

    def all_deliveries_across_apps(
        self, /, **query: Unpack[params.ListDeliveriesAcrossAppsQuery]
    ) -> Iterator[models.EventRow]:
        """Yields every item of list_deliveries_across_apps, fetching pages as they are needed."""
        return self._items(list_deliveries_across_apps(query))

    def list_endpoints(self, app: str, /, **query: Unpack[params.ListEndpointsQuery]) -> models.EndpointPage:
        """List endpoints.

        GET /v1/apps/{app}/webhook-endpoints

        Roles: admin, provisioner, support, customer."""
        return self._send(list_endpoints(app, query))

    def all_endpoints(self, app: str, /, **query: Unpack[params.ListEndpointsQuery]) -> Iterator[models.Endpoint]:
        """Yields every item of list_endpoints, fetching pages as they are needed."""
        return self._items(list_endpoints(app, query))

    def list_event_types(self, /, **query: Unpack[params.ListEventTypesQuery]) -> models.EventTypePage:
        """List the catalogue.

        GET /v1/event-types

        Roles: admin, provisioner, support, customer."""
        return self._send(list_event_types(query))

    def all_event_types(self, /, **query: Unpack[params.ListEventTypesQuery]) -> Iterator[models.EventType]:
        """Yields every item of list_event_types, fetching pages as they are needed."""
        return self._items(list_event_types(query))

    def list_events(self, app: str, /, **query: Unpack[params.ListEventsQuery]) -> models.EventPage:
        """Follow an app's events: each exactly once, in the order they became visible.

        GET /v1/apps/{app}/events

        The Events API. Store `next_cursor` after handling a page, and send it with the same filters. A
        transaction that commits late is neither missed nor waited for.

        Roles: admin, support, customer, feed."""
        return self._send(list_events(app, query))

    def all_events(self, app: str, /, **query: Unpack[params.ListEventsQuery]) -> Iterator[models.Event]:
        """Yields every item of list_events, fetching pages as they are needed."""
        return self._items(list_events(app, query))

    def list_formats(self, /, **query: Unpack[params.ListFormatsQuery]) -> models.FormatPage:
        """List formats, the built-in ones too.

        GET /v1/formats

        Roles: admin."""
        return self._send(list_formats(query))

    def all_formats(self, /, **query: Unpack[params.ListFormatsQuery]) -> Iterator[models.Format]:
        """Yields every item of list_formats, fetching pages as they are needed."""
        return self._items(list_formats(query))

    def list_keys(self, /, **query: Unpack[params.ListKeysQuery]) -> models.KeyPage:
        """List keys.

        GET /v1/keys

        Roles: admin."""
        return self._send(list_keys(query))

    def all_keys(self, /, **query: Unpack[params.ListKeysQuery]) -> Iterator[models.Key]:
        """Yields every item of list_keys, fetching pages as they are needed."""
        return self._items(list_keys(query))

    def list_notifications(
        self, org: str, /, **query: Unpack[params.ListNotificationsQuery]
    ) -> models.NotificationPage:
        """List notifications, newest first.

        GET /v1/orgs/{org}/notifications

        Roles: admin, provisioner, support."""
        return self._send(list_notifications(org, query))

    def all_notifications(
        self, org: str, /, **query: Unpack[params.ListNotificationsQuery]
    ) -> Iterator[models.Notification]:
        """Yields every item of list_notifications, fetching pages as they are needed."""
        return self._items(list_notifications(org, query))

    def list_orgs(self, /, **query: Unpack[params.ListOrgsQuery]) -> models.OrgPage:
        """List organisations.

        GET /v1/orgs

        Roles: admin, provisioner, support."""
        return self._send(list_orgs(query))

    def all_orgs(self, /, **query: Unpack[params.ListOrgsQuery]) -> Iterator[models.Org]:
        """Yields every item of list_orgs, fetching pages as they are needed."""
        return self._items(list_orgs(query))

    def list_usage(self, /, **query: Unpack[params.ListUsageQuery]) -> models.UsageRowPage:
        """List what each organisation used, by day or month.

        GET /v1/usage

        Roles: admin."""
        return self._send(list_usage(query))

    def all_usage(self, /, **query: Unpack[params.ListUsageQuery]) -> Iterator[models.UsageRow]:
        """Yields every item of list_usage, fetching pages as they are needed."""
        return self._items(list_usage(query))

    def preview_endpoint(self, app: str, eid: str, /, **body: Unpack[params.PreviewRequest]) -> models.Preview:
        """Try a filter and a transform on an event, and send nothing.

        POST /v1/apps/{app}/webhook-endpoints/{eid}/preview

        Roles: admin, provisioner, support, customer."""
        return self._send(preview_endpoint(app, eid, body))

    def put_endpoint(self, app: str, eid: str, /, **body: Unpack[params.EndpointChange]) -> models.Endpoint:
        """Create an endpoint with this id, or change it.

        PUT /v1/apps/{app}/webhook-endpoints/{eid}

        201 if it was created, which takes `url`; only that answer has the secret. Otherwise the fields given
        change, but the secret stays, and an `auto_disabled` endpoint is not turned on.

        Roles: admin, provisioner, customer."""
        return self._send(put_endpoint(app, eid, body))

    def put_event_type(self, type: str, /, **body: Unpack[params.EventTypeInfo]) -> models.EventType:
        """Add a type to the catalogue, or replace it.

        PUT /v1/event-types/{type}

        Publishing does not need an entry.

        Roles: admin."""
        return self._send(put_event_type(type, body))

    def put_format(self, name: str, /, **body: Unpack[params.FormatSpec]) -> models.Format:
        """Create a format, or replace it.

        PUT /v1/formats/{name}

        It applies to the next attempt, of old events too. Doorstep's own headers are always sent as well.

        Roles: admin."""
        return self._send(put_format(name, body))

    def put_org(self, org: str, /, **body: Unpack[params.OrgChange]) -> models.Org:
        """Create an organisation with this id, or change it.

        PUT /v1/orgs/{org}

        201 if it was created, with an app of the same id. Otherwise the fields given change.

        Roles: admin, provisioner."""
        return self._send(put_org(org, body))

    def recover(self, app: str, eid: str, /, **body: Unpack[params.Period]) -> models.Recovery:
        """Send an endpoint all that is waiting, failed or missed.

        POST /v1/apps/{app}/webhook-endpoints/{eid}/recover

        Queues an active endpoint's failed and skipped deliveries, and the events that its filter takes that came
        while it was off. Its pending deliveries become due now, with their schedule started afresh and any
        `Retry-After` kept. It repeats nothing that is delivered.

        Roles: admin, support, customer."""
        return self._send(recover(app, eid, body))

    def rotate_secret(self, app: str, eid: str, /, **body: Unpack[params.Rotation]) -> models.Secret:
        """Replace an endpoint's secret.

        POST /v1/apps/{app}/webhook-endpoints/{eid}/rotate-secret

        Each request is signed with the new secret, and with each earlier one until the time promised for it. Five
        earlier secrets can sign at once; a rotation that would make a sixth is 409 and changes nothing. An
        overlap of 0 ends them all.

        Roles: admin, provisioner, customer."""
        return self._send(rotate_secret(app, eid, body))

    def send_again(self, app: str, event_id: str, /, **query: Unpack[params.SendAgainQuery]) -> models.Resent:
        """Send an event again.

        POST /v1/apps/{app}/webhook/deliveries/{event_id}/retry

        It works in any status: attempts restart from 0 and the log is kept. Without `endpoint_id`, every delivery
        of the event goes again, but for those whose endpoint is off; if it had none, it goes to the active
        endpoints whose filter takes it now. If the endpoint named is off, or all are, nothing changes and the
        answer is 409.

        Roles: admin, support, customer."""
        return self._send(send_again(app, event_id, query))

    def skip_delivery(self, app: str, event_id: str, /, **body: Unpack[params.Skip]) -> models.EventRow:
        """Pass over a pending delivery, so that those ordered behind it can go.

        POST /v1/apps/{app}/webhook/deliveries/{event_id}/skip

        Roles: admin, support, customer."""
        return self._send(skip_delivery(app, event_id, body))

    def stop_bulk_job(self, id: str, /) -> models.BulkJob:
        """Stop a bulk job.

        POST /v1/bulk/{id}/stop

        What it has done stays done. A job that has ended is returned as it is. Only admins stop a cancel or an
        erase.

        Roles: admin, support."""
        return self._send(stop_bulk_job(id))

    def test_app(self, app: str, /, **query: Unpack[params.TestAppQuery]) -> models.TestResult:
        """Send a test event to the app's first endpoint.

        POST /v1/apps/{app}/webhook/test

        As for a test of one endpoint. A receiver's failure is a 200 whose `ok` is false.

        Roles: admin, support, customer."""
        return self._send(test_app(app, query))

    def test_endpoint(self, app: str, eid: str, /) -> models.TestResult:
        """Send a test event to an endpoint.

        POST /v1/apps/{app}/webhook-endpoints/{eid}/test

        Sends a signed `webhook.test` event now, whatever the endpoint's filter or status. A receiver's failure is
        a 200 whose `ok` is false, and is retried. An app gets 20 tests a minute.

        Roles: admin, support, customer."""
        return self._send(test_endpoint(app, eid))

    def update_app(self, app: str, /, **body: Unpack[params.AppChange]) -> models.App:
        """Rename an app.

        PATCH /v1/apps/{app}

        Roles: admin, provisioner."""
        return self._send(update_app(app, body))

    def update_endpoint(self, app: str, eid: str, /, **body: Unpack[params.EndpointChange]) -> models.Endpoint:
        """Change an endpoint, or turn it off or on.

        PATCH /v1/apps/{app}/webhook-endpoints/{eid}

        A field that is left out stays as it is. The change applies to the next attempt, of old events too.
        Turning an endpoint on sends nothing old by itself: recover does.

        Roles: admin, provisioner, customer."""
        return self._send(update_endpoint(app, eid, body))

    def update_installation(self, /, **body: Unpack[params.InstallationChange]) -> models.Installation:
        """Pause all deliveries, or resume them.

        PATCH /v1/installation

        Roles: admin."""
        return self._send(update_installation(body))

    def update_org(self, org: str, /, **body: Unpack[params.OrgChange]) -> models.Org:
        """Change an organisation.

        PATCH /v1/orgs/{org}

        A field that is left out stays as it is.

        Roles: admin, provisioner."""
        return self._send(update_org(org, body))


class AsyncOperations(AsyncTransport):
    async def cancel_event(self, app: str, event_id: str, /) -> models.EventRow:
        """Cancel an event, so that nothing more of it is sent.

        POST /v1/apps/{app}/events/{event_id}/cancel

        Its deliveries that are not delivered become `cancelled`, and the log stays. After the answer no attempt
        starts; one that is running is recorded as it turns out. Recover and the Events API pass over it. Sending
        it again sends it.

        Roles: admin."""
        return await self._send(cancel_event(app, event_id))

    async def create_app(self, org: str, /, **body: Unpack[params.NewApp]) -> models.App:
        """Create an app.

        POST /v1/orgs/{org}/apps

        Roles: admin, provisioner."""
        return await self._send(create_app(org, body))

    async def create_endpoint(self, app: str, /, **body: Unpack[params.NewEndpoint]) -> models.Endpoint:
        """Create an endpoint; its secret is shown once.

        POST /v1/apps/{app}/webhook-endpoints

        A repeat with the same `Idempotency-Key` has the secret too, unless that has been rotated.

        Roles: admin, provisioner, customer."""
        return await self._send(create_endpoint(app, body))

    async def create_key(self, /, **body: Unpack[params.NewKey]) -> models.Key:
        """Create a key, which is shown once.

        POST /v1/keys

        Only its hash is stored.

        Roles: admin."""
        return await self._send(create_key(body))

    async def create_org(self, /, **body: Unpack[params.NewOrg]) -> models.Org:
        """Create an organisation, and an app with the same id.

        POST /v1/orgs

        Roles: admin, provisioner."""
        return await self._send(create_org(body))

    async def create_portal_link(self, app: str, /, **body: Unpack[params.NewPortalLink]) -> models.PortalLink:
        """Create a link that signs the app's customer in to the portal.

        POST /v1/apps/{app}/portal-links

        Roles: admin, provisioner."""
        return await self._send(create_portal_link(app, body))

    async def delete_app(self, app: str, /) -> None:
        """Delete an app with its keys, endpoints and events.

        DELETE /v1/apps/{app}

        Roles: admin, provisioner."""
        return await self._send(delete_app(app))

    async def delete_endpoint(self, app: str, eid: str, /) -> None:
        """Delete an endpoint with its deliveries.

        DELETE /v1/apps/{app}/webhook-endpoints/{eid}

        Roles: admin, provisioner, customer."""
        return await self._send(delete_endpoint(app, eid))

    async def delete_event_type(self, type: str, /) -> None:
        """Remove a type from the catalogue.

        DELETE /v1/event-types/{type}

        Roles: admin."""
        return await self._send(delete_event_type(type))

    async def delete_format(self, name: str, /) -> None:
        """Delete a format that nothing uses.

        DELETE /v1/formats/{name}

        Roles: admin."""
        return await self._send(delete_format(name))

    async def delete_key(self, id: str, /) -> None:
        """Revoke a key.

        DELETE /v1/keys/{id}

        Roles: admin."""
        return await self._send(delete_key(id))

    async def delete_org(self, org: str, /) -> None:
        """Delete an organisation and all that it has.

        DELETE /v1/orgs/{org}

        Roles: admin, provisioner."""
        return await self._send(delete_org(org))

    async def erase_event(self, app: str, event_id: str, /) -> None:
        """Erase an event with its deliveries and logs.

        DELETE /v1/apps/{app}/events/{event_id}

        Its idempotency key stays taken until the event would have expired. A publish with that key stores
        nothing, whatever its content, and returns the erased id with `repeat: true`.

        Roles: admin, customer."""
        return await self._send(erase_event(app, event_id))

    async def get_app(self, app: str, /) -> models.App:
        """Read an app.

        GET /v1/apps/{app}

        Roles: admin, provisioner, support, customer."""
        return await self._send(get_app(app))

    async def get_bulk_job(self, id: str, /) -> models.BulkJob:
        """Read a bulk job's progress.

        GET /v1/bulk/{id}

        Roles: admin, support."""
        return await self._send(get_bulk_job(id))

    async def get_endpoint(self, app: str, eid: str, /) -> models.Endpoint:
        """Read an endpoint.

        GET /v1/apps/{app}/webhook-endpoints/{eid}

        Roles: admin, provisioner, support, customer."""
        return await self._send(get_endpoint(app, eid))

    async def get_event(self, app: str, event_id: str, /) -> models.EventRow:
        """Read an event with its deliveries and their logs.

        GET /v1/apps/{app}/webhook/events/{event_id}

        Roles: admin, support, customer."""
        return await self._send(get_event(app, event_id))

    async def get_format(self, name: str, /) -> models.Format:
        """Read a format.

        GET /v1/formats/{name}

        Roles: admin."""
        return await self._send(get_format(name))

    async def get_formats_in_use(
        self, app: str, /, **query: Unpack[params.GetFormatsInUseQuery]
    ) -> models.FormatsInUse:
        """Read the formats that an app's receivers get.

        GET /v1/apps/{app}/formats

        Roles: admin, support, customer, feed."""
        return await self._send(get_formats_in_use(app, query))

    async def get_installation(self, /) -> models.Installation:
        """Read whether all deliveries are paused.

        GET /v1/installation

        Roles: admin, provisioner, support."""
        return await self._send(get_installation())

    async def get_org(self, org: str, /) -> models.Org:
        """Read an organisation, with its limits and their use.

        GET /v1/orgs/{org}

        Roles: admin, provisioner, support."""
        return await self._send(get_org(org))

    async def get_recovery(self, app: str, id: str, /) -> models.Recovery:
        """Read a recovery's progress.

        GET /v1/apps/{app}/recoveries/{id}

        Roles: admin, support, customer."""
        return await self._send(get_recovery(app, id))

    async def import_endpoints(self, /, **body: Unpack[params.Import]) -> models.ImportReport:
        """Create or change up to 1,000 endpoints with their organisations and apps, all or none.

        PUT /v1/import

        Each line does what the `PUT`s of its organisation and its endpoint do. The body can be up to 8 MiB. Every
        line gets a result; if any is refused, the answer is still 200, with `stored: false`. No secret is shown.

        Roles: admin, provisioner."""
        return await self._send(import_endpoints(body))

    async def list_apps(self, org: str, /, **query: Unpack[params.ListAppsQuery]) -> models.AppPage:
        """List an organisation's apps.

        GET /v1/orgs/{org}/apps

        Roles: admin, provisioner, support."""
        return await self._send(list_apps(org, query))

    def all_apps(self, org: str, /, **query: Unpack[params.ListAppsQuery]) -> AsyncIterator[models.App]:
        """Yields every item of list_apps, fetching pages as they are needed."""
        return self._items(list_apps(org, query))

    async def list_audit_entries(self, /, **query: Unpack[params.ListAuditEntriesQuery]) -> models.AuditEntryPage:
        """List who changed what, newest first.

        GET /v1/audit

        Every change but a publish has an entry, as does each sign-in. It outlives its subject, for
        `DOORSTEP_AUDIT_RETENTION`.

        Roles: admin."""
        return await self._send(list_audit_entries(query))

    def all_audit_entries(self, /, **query: Unpack[params.ListAuditEntriesQuery]) -> AsyncIterator[models.AuditEntry]:
        """Yields every item of list_audit_entries, fetching pages as they are needed."""
        return self._items(list_audit_entries(query))

    async def list_bulk_jobs(self, /, **query: Unpack[params.ListBulkJobsQuery]) -> models.BulkJobPage:
        """List bulk jobs, newest first.

        GET /v1/bulk

        Roles: admin, support."""
        return await self._send(list_bulk_jobs(query))

    def all_bulk_jobs(self, /, **query: Unpack[params.ListBulkJobsQuery]) -> AsyncIterator[models.BulkJob]:
        """Yields every item of list_bulk_jobs, fetching pages as they are needed."""
        return self._items(list_bulk_jobs(query))

    async def list_deliveries(self, app: str, /, **query: Unpack[params.ListDeliveriesQuery]) -> models.EventRowPage:
        """List events with their deliveries, newest first.

        GET /v1/apps/{app}/webhook/deliveries

        A row for each event. To read a delivery's log, read its event.

        Roles: admin, support, customer."""
        return await self._send(list_deliveries(app, query))

    def all_deliveries(
        self, app: str, /, **query: Unpack[params.ListDeliveriesQuery]
    ) -> AsyncIterator[models.EventRow]:
        """Yields every item of list_deliveries, fetching pages as they are needed."""
        return self._items(list_deliveries(app, query))

    async def list_deliveries_across_apps(
        self, /, **query: Unpack[params.ListDeliveriesAcrossAppsQuery]
    ) -> models.EventRowPage:
        """List all apps' events with their deliveries, newest first.

        GET /v1/deliveries

        The rows of an app's list, for all apps. `endpoint_id` without `app` takes each app's endpoint of that id.

        Roles: admin, support."""
        return await self._send(list_deliveries_across_apps(query))

    def all_deliveries_across_apps(
        self, /, **query: Unpack[params.ListDeliveriesAcrossAppsQuery]
    ) -> AsyncIterator[models.EventRow]:
        """Yields every item of list_deliveries_across_apps, fetching pages as they are needed."""
        return self._items(list_deliveries_across_apps(query))

    async def list_endpoints(self, app: str, /, **query: Unpack[params.ListEndpointsQuery]) -> models.EndpointPage:
        """List endpoints.

        GET /v1/apps/{app}/webhook-endpoints

        Roles: admin, provisioner, support, customer."""
        return await self._send(list_endpoints(app, query))

    def all_endpoints(self, app: str, /, **query: Unpack[params.ListEndpointsQuery]) -> AsyncIterator[models.Endpoint]:
        """Yields every item of list_endpoints, fetching pages as they are needed."""
        return self._items(list_endpoints(app, query))

    async def list_event_types(self, /, **query: Unpack[params.ListEventTypesQuery]) -> models.EventTypePage:
        """List the catalogue.

        GET /v1/event-types

        Roles: admin, provisioner, support, customer."""
        return await self._send(list_event_types(query))

    def all_event_types(self, /, **query: Unpack[params.ListEventTypesQuery]) -> AsyncIterator[models.EventType]:
        """Yields every item of list_event_types, fetching pages as they are needed."""
        return self._items(list_event_types(query))

    async def list_events(self, app: str, /, **query: Unpack[params.ListEventsQuery]) -> models.EventPage:
        """Follow an app's events: each exactly once, in the order they became visible.

        GET /v1/apps/{app}/events

        The Events API. Store `next_cursor` after handling a page, and send it with the same filters. A
        transaction that commits late is neither missed nor waited for.

        Roles: admin, support, customer, feed."""
        return await self._send(list_events(app, query))

    def all_events(self, app: str, /, **query: Unpack[params.ListEventsQuery]) -> AsyncIterator[models.Event]:
        """Yields every item of list_events, fetching pages as they are needed."""
        return self._items(list_events(app, query))

    async def list_formats(self, /, **query: Unpack[params.ListFormatsQuery]) -> models.FormatPage:
        """List formats, the built-in ones too.

        GET /v1/formats

        Roles: admin."""
        return await self._send(list_formats(query))

    def all_formats(self, /, **query: Unpack[params.ListFormatsQuery]) -> AsyncIterator[models.Format]:
        """Yields every item of list_formats, fetching pages as they are needed."""
        return self._items(list_formats(query))

    async def list_keys(self, /, **query: Unpack[params.ListKeysQuery]) -> models.KeyPage:
        """List keys.

        GET /v1/keys

        Roles: admin."""
        return await self._send(list_keys(query))

    def all_keys(self, /, **query: Unpack[params.ListKeysQuery]) -> AsyncIterator[models.Key]:
        """Yields every item of list_keys, fetching pages as they are needed."""
        return self._items(list_keys(query))

    async def list_notifications(
        self, org: str, /, **query: Unpack[params.ListNotificationsQuery]
    ) -> models.NotificationPage:
        """List notifications, newest first.

        GET /v1/orgs/{org}/notifications

        Roles: admin, provisioner, support."""
        return await self._send(list_notifications(org, query))

    def all_notifications(
        self, org: str, /, **query: Unpack[params.ListNotificationsQuery]
    ) -> AsyncIterator[models.Notification]:
        """Yields every item of list_notifications, fetching pages as they are needed."""
        return self._items(list_notifications(org, query))

    async def list_orgs(self, /, **query: Unpack[params.ListOrgsQuery]) -> models.OrgPage:
        """List organisations.

        GET /v1/orgs

        Roles: admin, provisioner, support."""
        return await self._send(list_orgs(query))

    def all_orgs(self, /, **query: Unpack[params.ListOrgsQuery]) -> AsyncIterator[models.Org]:
        """Yields every item of list_orgs, fetching pages as they are needed."""
        return self._items(list_orgs(query))

    async def list_usage(self, /, **query: Unpack[params.ListUsageQuery]) -> models.UsageRowPage:
        """List what each organisation used, by day or month.

        GET /v1/usage

        Roles: admin."""
        return await self._send(list_usage(query))

    def all_usage(self, /, **query: Unpack[params.ListUsageQuery]) -> AsyncIterator[models.UsageRow]:
        """Yields every item of list_usage, fetching pages as they are needed."""
        return self._items(list_usage(query))

    async def preview_endpoint(self, app: str, eid: str, /, **body: Unpack[params.PreviewRequest]) -> models.Preview:
        """Try a filter and a transform on an event, and send nothing.

        POST /v1/apps/{app}/webhook-endpoints/{eid}/preview

        Roles: admin, provisioner, support, customer."""
        return await self._send(preview_endpoint(app, eid, body))

    async def put_endpoint(self, app: str, eid: str, /, **body: Unpack[params.EndpointChange]) -> models.Endpoint:
        """Create an endpoint with this id, or change it.

        PUT /v1/apps/{app}/webhook-endpoints/{eid}

        201 if it was created, which takes `url`; only that answer has the secret. Otherwise the fields given
        change, but the secret stays, and an `auto_disabled` endpoint is not turned on.

        Roles: admin, provisioner, customer."""
        return await self._send(put_endpoint(app, eid, body))

    async def put_event_type(self, type: str, /, **body: Unpack[params.EventTypeInfo]) -> models.EventType:
        """Add a type to the catalogue, or replace it.

        PUT /v1/event-types/{type}

        Publishing does not need an entry.

        Roles: admin."""
        return await self._send(put_event_type(type, body))

    async def put_format(self, name: str, /, **body: Unpack[params.FormatSpec]) -> models.Format:
        """Create a format, or replace it.

        PUT /v1/formats/{name}

        It applies to the next attempt, of old events too. Doorstep's own headers are always sent as well.

        Roles: admin."""
        return await self._send(put_format(name, body))

    async def put_org(self, org: str, /, **body: Unpack[params.OrgChange]) -> models.Org:
        """Create an organisation with this id, or change it.

        PUT /v1/orgs/{org}

        201 if it was created, with an app of the same id. Otherwise the fields given change.

        Roles: admin, provisioner."""
        return await self._send(put_org(org, body))

    async def recover(self, app: str, eid: str, /, **body: Unpack[params.Period]) -> models.Recovery:
        """Send an endpoint all that is waiting, failed or missed.

        POST /v1/apps/{app}/webhook-endpoints/{eid}/recover

        Queues an active endpoint's failed and skipped deliveries, and the events that its filter takes that came
        while it was off. Its pending deliveries become due now, with their schedule started afresh and any
        `Retry-After` kept. It repeats nothing that is delivered.

        Roles: admin, support, customer."""
        return await self._send(recover(app, eid, body))

    async def rotate_secret(self, app: str, eid: str, /, **body: Unpack[params.Rotation]) -> models.Secret:
        """Replace an endpoint's secret.

        POST /v1/apps/{app}/webhook-endpoints/{eid}/rotate-secret

        Each request is signed with the new secret, and with each earlier one until the time promised for it. Five
        earlier secrets can sign at once; a rotation that would make a sixth is 409 and changes nothing. An
        overlap of 0 ends them all.

        Roles: admin, provisioner, customer."""
        return await self._send(rotate_secret(app, eid, body))

    async def send_again(self, app: str, event_id: str, /, **query: Unpack[params.SendAgainQuery]) -> models.Resent:
        """Send an event again.

        POST /v1/apps/{app}/webhook/deliveries/{event_id}/retry

        It works in any status: attempts restart from 0 and the log is kept. Without `endpoint_id`, every delivery
        of the event goes again, but for those whose endpoint is off; if it had none, it goes to the active
        endpoints whose filter takes it now. If the endpoint named is off, or all are, nothing changes and the
        answer is 409.

        Roles: admin, support, customer."""
        return await self._send(send_again(app, event_id, query))

    async def skip_delivery(self, app: str, event_id: str, /, **body: Unpack[params.Skip]) -> models.EventRow:
        """Pass over a pending delivery, so that those ordered behind it can go.

        POST /v1/apps/{app}/webhook/deliveries/{event_id}/skip

        Roles: admin, support, customer."""
        return await self._send(skip_delivery(app, event_id, body))

    async def stop_bulk_job(self, id: str, /) -> models.BulkJob:
        """Stop a bulk job.

        POST /v1/bulk/{id}/stop

        What it has done stays done. A job that has ended is returned as it is. Only admins stop a cancel or an
        erase.

        Roles: admin, support."""
        return await self._send(stop_bulk_job(id))

    async def test_app(self, app: str, /, **query: Unpack[params.TestAppQuery]) -> models.TestResult:
        """Send a test event to the app's first endpoint.

        POST /v1/apps/{app}/webhook/test

        As for a test of one endpoint. A receiver's failure is a 200 whose `ok` is false.

        Roles: admin, support, customer."""
        return await self._send(test_app(app, query))

    async def test_endpoint(self, app: str, eid: str, /) -> models.TestResult:
        """Send a test event to an endpoint.

        POST /v1/apps/{app}/webhook-endpoints/{eid}/test

        Sends a signed `webhook.test` event now, whatever the endpoint's filter or status. A receiver's failure is
        a 200 whose `ok` is false, and is retried. An app gets 20 tests a minute.

        Roles: admin, support, customer."""
        return await self._send(test_endpoint(app, eid))

    async def update_app(self, app: str, /, **body: Unpack[params.AppChange]) -> models.App:
        """Rename an app.

        PATCH /v1/apps/{app}

        Roles: admin, provisioner."""
        return await self._send(update_app(app, body))

    async def update_endpoint(self, app: str, eid: str, /, **body: Unpack[params.EndpointChange]) -> models.Endpoint:
        """Change an endpoint, or turn it off or on.

        PATCH /v1/apps/{app}/webhook-endpoints/{eid}

        A field that is left out stays as it is. The change applies to the next attempt, of old events too.
        Turning an endpoint on sends nothing old by itself: recover does.

        Roles: admin, provisioner, customer."""
        return await self._send(update_endpoint(app, eid, body))

    async def update_installation(self, /, **body: Unpack[params.InstallationChange]) -> models.Installation:
        """Pause all deliveries, or resume them.

        PATCH /v1/installation

        Roles: admin."""
        return await self._send(update_installation(body))

    async def update_org(self, org: str, /, **body: Unpack[params.OrgChange]) -> models.Org:
        """Change an organisation.

        PATCH /v1/orgs/{org}

        A field that is left out stays as it is.

        Roles: admin, provisioner."""
        return await self._send(update_org(org, body))
