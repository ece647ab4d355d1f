import hashlib, hmac, time

def is_genuine(body: bytes, header: str, secret: str) -> bool:
    """header is the value of x-doorstep-signature."""
    fields = [part.partition("=") for part in header.split(",")]
    sent_at = next((value for name, _, value in fields if name == "t"), "")
    if not sent_at.isdecimal() or abs(time.time() - int(sent_at)) > 300:
        return False
    expected = hmac.new(secret.encode(), sent_at.encode() + b"." + body, hashlib.sha256).hexdigest()
    return any(name == "v1" and hmac.compare_digest(value.encode(), expected.encode()) for name, _, value in fields)
