import base64
import hmac
import json
from datetime import UTC, datetime

import pytest

from doorstep import WebhookRejectedError, parse_webhook_data, parse_webhook_event

KEY = b"doorstep-test-key-0123456789abcd"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
IMPORTED = "an imported plain secret"
NOW = datetime(2027, 1, 2, 10, tzinfo=UTC)
DATA = '{ "total": 12345678901234567890123, "note": "<é>\\ud83d" }'.encode()
BODY = (
    b'{"id":"evt_1","type":"invoice.paid","timestamp":"2027-01-02T10:00:00.000Z",'
    b'"app_id":"acme","environment":"live","data":' + DATA + b"}"
)


def signed(body=BODY, *, key=KEY, age=0):
    timestamp = str(int(NOW.timestamp()) - age)
    mac = base64.b64encode(hmac.digest(key, f"evt_1.{timestamp}.".encode() + body, "sha256")).decode()
    return {
        "webhook-id": "evt_1",
        "Webhook-Timestamp": timestamp,
        "webhook-signature": f"v1,bm90IGl0 v1,{mac}",
        "Content-Length": str(len(body)),
    }


@pytest.mark.parametrize("body", [BODY, bytearray(BODY), memoryview(BODY), BODY.decode()])
@pytest.mark.parametrize("age", [-300, 300])
def test_the_event_comes_with_its_data_untouched(body, age):
    event = parse_webhook_event(body, signed(age=age), SECRET, now=NOW)
    assert (event.id, event.type, event.app_id, event.environment) == ("evt_1", "invoice.paid", "acme", "live")
    assert event.timestamp == NOW
    assert event.raw_data == DATA
    assert event.data == {"total": 12345678901234567890123, "note": "<é>\ud83d"}


@pytest.mark.parametrize("body", [DATA, b"null", b"[1]", b'{"id": "in_1", "type": "invoice"}'])
def test_the_data_alone_is_verified_whatever_json_it_is(body):
    webhook = parse_webhook_data(body, signed(body), SECRET, now=NOW)
    assert (webhook.id, webhook.raw_data, webhook.data) == ("evt_1", body, json.loads(body))
    with pytest.raises(WebhookRejectedError, match="no signature matches"):
        parse_webhook_data(body, signed(body), IMPORTED, now=NOW)
    with pytest.raises(WebhookRejectedError, match="call parse_webhook_data"):
        parse_webhook_event(body, signed(body), SECRET, now=NOW)


def test_the_data_alone_must_be_json():
    with pytest.raises(WebhookRejectedError, match="is not JSON"):
        parse_webhook_data(b"{", signed(b"{"), SECRET, now=NOW)


@pytest.mark.parametrize(
    ("secret", "key"),
    [
        (IMPORTED, IMPORTED.encode()),
        ("whsec_a2V5cw==", b"keys"),
        ("whsec_a2V5cw", b"keys"),
        ("whsec_a2V5cw \n", b"keys"),
        ("whsec_a2V5ZWQ=", b"keyed"),
        ("whsec_a2V5ZWQ", b"keyed"),
        # These are not base64 after whsec_.
        *[(text, text.encode()) for text in ("whsec_a2V5c", "whsec_a2V5cw=", "whsec_a-b_", "a2V5cw")],
    ],
)
def test_any_of_several_secrets_will_do(secret, key):
    assert parse_webhook_event(BODY, signed(key=key), [None, "", SECRET, secret], now=NOW).id == "evt_1"


@pytest.mark.parametrize("secrets", [None, "", "whsec_", "whsec_ \n", [], [None, ""]])
def test_with_no_secret_nothing_is_accepted(secrets):
    with pytest.raises(ValueError, match="no secret"):
        parse_webhook_event(BODY, signed(key=b""), secrets, now=NOW)


def test_the_tolerance_can_be_set():
    assert parse_webhook_event(BODY, signed(age=600), SECRET, now=NOW, tolerance=600).id == "evt_1"
    with pytest.raises(WebhookRejectedError):
        parse_webhook_event(BODY, signed(), SECRET, now=NOW, tolerance=float("nan"))


@pytest.mark.parametrize(
    ("reason", "detail", "body", "headers"),
    [
        ("missing_header", "webhook-id", BODY, {}),
        ("missing_header", "webhook-timestamp", BODY, signed() | {"Webhook-Timestamp": ""}),
        ("missing_header", "webhook-signature", BODY, signed() | {"webhook-signature": ""}),
        ("malformed_header", "seconds", BODY, signed() | {"Webhook-Timestamp": "1e9"}),
        ("malformed_header", "seconds", BODY, signed() | {"Webhook-Timestamp": "9" * 5000}),
        ("wrong_signature", "secret", BODY, signed() | {"Webhook-Timestamp": "1800000001"}),
        ("wrong_signature", "secret", BODY, signed() | {"webhook-id": "evt_\udcff"}),
        ("wrong_signature", "secret", BODY, signed() | {"webhook-signature": "v1,%é\udcff v1,"}),
        ("wrong_signature", "secret", BODY, signed(key=b"another", age=301)),
        ("wrong_signature", "secret", BODY, signed(key=b"")),
        ("wrong_signature", "secret", BODY.replace(b"paid", b"void"), signed()),
        ("too_old", "301 s ago, 1 s more", BODY, signed(age=301)),
        ("from_future", "301 s in the future", BODY, signed(age=-301)),
        ("parsed_body", "raw bytes", b"", signed()),
        ("parsed_body", "raw bytes", json.loads(BODY), signed()),
        ("parsed_body", "raw bytes", json.dumps(json.loads(BODY)), signed()),
        ("malformed_body", "not an event", b"null", signed(b"null")),
    ],
)
def test_a_rejection_gives_its_reason(reason, detail, body, headers):
    with pytest.raises(WebhookRejectedError, match=detail) as raised:
        parse_webhook_event(body, headers, ["", SECRET], now=NOW)
    assert raised.value.reason == reason
