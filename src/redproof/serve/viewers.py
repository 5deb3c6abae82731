"""Who may see the dashboard, which quotes source code and logs."""

import base64
import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from redproof.serve.webhooks import same_secret

_SIGNS_OF_A_PROXY = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


def is_local(peer: str, headers: Mapping[str, str]) -> bool:
    """A tunnel also connects from loopback, and so does a web page whose name was pointed here."""
    try:
        asked_for = urlsplit("//" + headers.get("host", "")).hostname or ""
    except ValueError:
        return False
    forwarded = any(name in headers for name in _SIGNS_OF_A_PROXY)
    return is_loopback(peer) and is_loopback(asked_for) and not forwarded


def knows_token(headers: Mapping[str, str], token: str) -> bool:
    """As a bearer token, or as the password that a browser asks for."""
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            given = base64.b64decode(given).decode().partition(":")[2]
        except ValueError:
            return False
    return same_secret(given, token)
