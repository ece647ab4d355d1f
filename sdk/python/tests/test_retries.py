import pickle
import time
from email.utils import formatdate

import httpx
import pytest

from doorstep import APIConnectionError, APIError, DoorstepError, _transport

EVENT = {"type": "invoice.paid", "data": {"total": 42}}


def lose_first_answer(n, request, forward):
    response = forward(request)
    if n == 1:
        raise httpx.ReadError("the connection was reset")
    return response


def always(outcome, **details):
    def intercept(n, request, forward):
        if isinstance(outcome, int):
            return httpx.Response(outcome, **details)
        raise outcome("it failed")

    return intercept


def test_a_publish_whose_answer_is_lost_is_stored_once(connect, client, app):
    one = connect(lose_first_answer).publish(app, **EVENT)
    two = connect(lose_first_answer).publish_batch(app, iter([EVENT, EVENT]))
    assert [event.id for event in client.all_events(app)] == [one, *two]


def test_a_repeat_is_told_from_the_clients_own_retry(connect, app):
    assert not connect(lose_first_answer).publish_with_result(app, **EVENT).repeat
    keyed = {**EVENT, "idempotency_key": "once"}
    first = connect().publish_with_result(app, **keyed)
    assert not first.repeat
    results = connect(lose_first_answer).publish_batch_with_results(app, [EVENT, keyed])
    assert not results[0].repeat
    assert results[1] == (first.id, True)


def test_an_event_with_an_id_gets_no_key_beside_it(client, app):
    assert client.publish_with_result(app, **EVENT, id="invoice:1") == ("invoice:1", False)
    assert client.publish_with_result(app, **EVENT, id="invoice:1") == ("invoice:1", True)
    assert client.get_event(app, "invoice:1").event_id == "invoice:1"


def test_an_endpoint_whose_answer_is_lost_is_created_once(connect, client, app, receiver_url):
    created = connect(lose_first_answer).create_endpoint(app, url=receiver_url)
    assert created.secret
    assert [endpoint.id for endpoint in client.all_endpoints(app)] == [created.id]


def test_what_could_happen_twice_is_not_repeated(connect, client, app):
    with pytest.raises(APIConnectionError, match="the connection was reset"):
        connect(lose_first_answer).create_app(app)
    assert len(list(client.all_apps(app))) == 2


@pytest.mark.parametrize(
    ("outcome", "repeatable_tries", "other_tries"),
    [
        (307, 1, 1),
        (409, 1, 1),
        (408, 6, 1),
        (429, 6, 6),
        (503, 6, 1),
        (httpx.ReadTimeout, 6, 1),
        (httpx.ConnectError, 6, 6),
    ],
)
def test_which_failures_are_retried(connect, outcome, repeatable_tries, other_tries):
    for method, tries in [("get_org", repeatable_tries), ("put_org", repeatable_tries), ("delete_org", other_tries)]:
        client = connect(always(outcome, headers={"Location": "/elsewhere"}))
        with pytest.raises(DoorstepError) as raised:
            getattr(client, method)("acme")
        assert len(client.requests) == tries
        assert raised.value.is_temporary == (repeatable_tries > 1)


def test_waits_double(connect):
    waits = []
    with pytest.raises(APIError):
        connect(always(503), max_retries=3, on_retry=lambda error, wait: waits.append(wait)).get_org("acme")
    assert waits == pytest.approx([_transport.FIRST_BACKOFF * factor for factor in (1, 2, 4)], rel=0.25)


def test_retry_after_is_honoured_up_to_two_minutes(connect):
    def interrupt(error, wait):
        raise InterruptedError(wait)

    def call(retry_after):
        connect(always(503, headers={"Retry-After": retry_after}), on_retry=interrupt).get_org("acme")

    with pytest.raises(InterruptedError, match=r"^120\.0$"):
        call("120")
    with pytest.raises(InterruptedError, match=r"^0\.00"):
        call("soon")
    for too_long in ("121", formatdate(time.time() + 3600, usegmt=True)):
        with pytest.raises(APIError) as raised:
            call(too_long)
        assert 120 < raised.value.retry_after <= 3600


def test_a_refusal_has_its_code_and_field_even_when_pickled(client, app):
    with pytest.raises(APIError, match=r"\(422 validation_failed\)") as raised:
        client.publish(app, type="not a type", data=1)
    error = pickle.loads(pickle.dumps(raised.value))  # noqa: S301
    assert (error.status, error.code, error.field) == (422, "validation_failed", "type")


def test_an_answer_that_is_not_doorsteps_says_so(connect):
    with pytest.raises(APIError, match="answered 301, pointing to '/new'") as raised:
        connect(always(301, headers={"Location": "/new"})).get_org("acme")
    assert raised.value.code is None
    for body in (b"<html>", b"{}"):
        with pytest.raises(DoorstepError, match="did not answer as Doorstep does"):
            connect(always(200, content=body)).publish("acme", **EVENT)
    with pytest.raises(DoorstepError, match="does not name the events"):
        connect(always(202, json={"data": []})).publish_batch("acme", [EVENT])
