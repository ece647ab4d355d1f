import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import httpx
import pytest
from opentelemetry.sdk.trace import TracerProvider

from doorstep import APIError


def test_raw_data_goes_and_comes_back_byte_for_byte(client, app):
    texts = [
        '{"z":1,  "c":1.10, "html":"<b>&\\u0000é"}'.encode(),
        rb'["cut \ud83d", "\uDE00 whole \ud83d\ude00", "\\ud83d"]',
        b"[1e400, " + b"9" * 5000 + b"]",
        b"null",
    ]
    client.publish(app, type="a", data=texts[0])
    client.publish_batch(app, [{"type": "a", "data": text} for text in texts[1:]])
    events = list(client.all_events(app))
    assert [event.raw_data for event in events] == texts
    assert events[1].data == ["cut \ud83d", "\ude00 whole 😀", "\\ud83d"]


def test_big_numbers_keep_their_digits(client, app):
    data = {"id": 2**100 + 1, "amount": Decimal("12345678901234567890.10")}
    client.publish(app, type="a", data=data)
    [event] = client.all_events(app)
    assert event.data["id"] == data["id"]
    assert json.loads(event.raw_data, parse_float=Decimal) == data


@pytest.mark.parametrize("text", [b"", b"{", b'1, "type": "b"'])
def test_raw_data_must_be_one_value(client, text):
    with pytest.raises(ValueError, match=r"events\[1\]: data is bytes, so it must be one JSON value"):
        client.publish_batch("acme", [{"type": "a", "data": 1}, {"type": "a", "data": text}])
    assert not client.requests


def test_lists_are_read_to_their_end_as_they_are_needed(client, app):
    published = client.publish_batch(app, [{"type": "a", "data": n} for n in range(5)])
    events = client.all_events(app, limit=2)
    assert next(events).id == published[0]
    assert len(client.requests) == 2
    assert [event.id for event in events] == published[1:]
    assert [row.event_id for row in client.all_deliveries(app, limit=2)] == published[::-1]


def test_a_filter_takes_one_value_or_several_and_an_empty_one_is_not_sent(client, app):
    a, b, c = client.publish_batch(app, [{"type": f"{x}.x", "data": 1, "tags": [f"{x} +&"]} for x in "abc"])
    assert [event.id for event in client.all_events(app, type="a.*", cursor="", since=None)] == [a]
    assert [event.id for event in client.all_events(app, type=["a.x", "c.*"])] == [a, c]
    long_ago = datetime(2020, 1, 1, tzinfo=timezone(timedelta(hours=2)))
    assert [row.event_id for row in client.all_deliveries(app, tag=("a +&", "b +&"), since=long_ago)] == [b, a]
    assert client.list_deliveries(app, until=long_ago).data == []
    with pytest.raises(ValueError, match="the list for type holds an empty value"):
        client.list_events(app, type=[""])


def test_the_feed_waits_and_carries_on_from_a_cursor(client, app):
    pages, cursors, ids = client.follow_events(app), [], []
    for _ in range(2):
        ids.append(client.publish(app, type="a", data=1))
        page = next(pages)
        assert [event.id for event in page.data] == ids[-1:]
        cursors.append(page.next_cursor)
    assert client.requests[-1].url.params["wait"] == "25"
    assert client.requests[-1].extensions["timeout"]["read"] == 90
    assert [event.id for event in next(client.follow_events(app, cursor=cursors[0])).data] == ids[1:]


def test_a_change_tells_a_field_that_is_left_out_from_none(client, app, receiver_url):
    endpoint = client.create_endpoint(app, url=receiver_url, per_minute=60)
    assert client.update_endpoint(app, endpoint.id, description="Billing").per_minute == 60
    assert client.update_endpoint(app, endpoint.id, per_minute=None).per_minute is None
    with pytest.raises(APIError, match="descripton"):
        client.update_endpoint(app, endpoint.id, descripton="Billing")


def test_nested_objects_and_times_go_both_ways(client, app):
    org = client.update_org(app, retry={"delays_seconds": [5, 60]}, limits={"max_endpoints": 7})
    assert (org.retry.delays_seconds, org.limits.max_endpoints) == ([5, 60], 7)
    assert client.update_org(app, retry=org.retry).retry == org.retry
    expiry = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
    key = client.create_key(role="feed", app_id=app, expires_at=expiry)
    assert key.expires_at == expiry
    assert client.delete_key(key.id) is None


def test_a_bulk_job_is_previewed_and_started(client, app):
    event_id = client.publish(app, type="a", data=1)
    assert [row.event_id for row in client.preview_bulk_job("erase", {"app": app}).sample] == [event_id]
    assert client.get_event(app, event_id).type == "a"
    assert client.get_bulk_job(client.start_bulk_job("erase", {"app": app}).id).filter.app == app


def test_the_other_kinds_of_answer_are_read(client, app, receiver_url):
    oauth2 = {"token_url": receiver_url, "client_id": "shop", "client_secret": "made up"}
    endpoint = client.put_endpoint(app, "billing", url=receiver_url, oauth2=oauth2)
    assert endpoint.oauth2.client_id == "shop"
    assert client.rotate_secret(app, endpoint.id).secret != endpoint.secret
    assert "1.10" in client.preview_endpoint(app, endpoint.id, type="a", data=b"1.10").body
    result = client.test_endpoint(app, endpoint.id)
    assert not result.ok
    assert client.get_event(app, result.event_id).deliveries[0].endpoint_id == endpoint.id
    recovery = client.recover(app, endpoint.id, since=endpoint.created_at)
    assert client.get_recovery(app, recovery.id).since == recovery.since
    assert client.create_portal_link(app).expires_at > endpoint.created_at
    assert client.get_org(app).usage.endpoints == 1
    assert {entry.org_id for entry in client.all_audit_entries(org=app)} == {app}
    assert any(each.built_in for each in client.all_formats())

    event_type = f"python.{app}"
    assert client.put_event_type(event_type).example is None
    assert client.put_event_type(event_type, example={"total": 42}).example == {"total": 42}
    client.delete_event_type(event_type)


def test_what_a_newer_server_adds_is_no_error(connect):
    result = {"data": [{"effect": "merged", "novelty": 1}], "stored": True}
    client = connect(lambda *_: httpx.Response(200, json=result))
    assert client.import_endpoints(lines=[]).data[0].effect == "merged"


def test_an_id_cannot_name_another_path(connect):
    client = connect(lambda *_: httpx.Response(204), url=" https://example.com/hooks/ ")
    client.delete_endpoint("acme", "../a?b#c")
    assert client.requests[0].url.raw_path == b"/hooks/v1/apps/acme/webhook-endpoints/..%2Fa%3Fb%23c"
    for bad in ("", "..", None):
        with pytest.raises(ValueError, match="eid cannot be"):
            client.delete_endpoint("acme", bad)


def test_bad_settings_are_named_and_the_key_is_not_shown(connect):
    for options in ({"url": None}, {"url": "localhost:8080"}, {"key": None}, {"key": "hidden\nkey"}):
        with pytest.raises(ValueError, match=f"Doorstep's {next(iter(options))}") as raised:
            connect(**options)
        assert "hidden" not in str(raised.value)


def test_the_callers_trace_is_passed_on(client, app):
    with TracerProvider().get_tracer("shop").start_as_current_span("checkout") as span:
        client.publish(app, type="a", data=1)
    client.publish(app, type="a", data=1)
    inside, outside = (request.headers.get("traceparent") for request in client.requests)
    context = span.get_span_context()
    assert inside == f"00-{context.trace_id:032x}-{context.span_id:016x}-{context.trace_flags:02x}"
    assert outside is None


def test_opentelemetry_is_not_needed():
    program = """
import os, sys
sys.modules["opentelemetry"] = None  # Importing it now fails.
from doorstep import Doorstep
Doorstep(os.environ["DOORSTEP_URL"], os.environ["DOORSTEP_KEY"]).get_installation()
"""
    subprocess.run([sys.executable, "-c", program], check=True)  # noqa: S603
