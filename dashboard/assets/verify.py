import hashlib
import hmac
import re
import time


def is_genuine(body: bytes, header: str | None, secret: str) -> bool:
    """header is the value of x-doorstep-signature, if the request has one."""
    fields = [part.partition("=") for part in (header or "").split(",")]
    sent_at = next((value for name, _, value in fields if name == "t"), "")
    if not re.fullmatch("[0-9]{1,12}", sent_at) or abs(time.time() - int(sent_at)) > 300:
        return False
    expected = hmac.new(secret.encode(), sent_at.encode() + b"." + body, hashlib.sha256).hexdigest()
    given = [value for name, _, value in fields if name == "v1" and value.isascii()]
    return any(hmac.compare_digest(value, expected) for value in given)
