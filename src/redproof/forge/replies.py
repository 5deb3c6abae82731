"""What an HTTP reply from a forge means."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TypeVar

import msgspec

from redproof.forge.base import Conflict, ForgeError, Gone, NotFound, Refused
from redproof.redact import redact
from redproof.text import one_line, printable

DEFAULT_LIMIT_WAIT = 60.0
MAX_LIMIT_WAIT = 3600.0

T = TypeVar("T")


@dataclass(frozen=True)
class Reply:
    request: str  # method and path, for messages; never a signed address
    status: int
    headers: Mapping[str, str]  # names in lower case
    body: bytes
    cut: bool = False
    next_query: str | None = None  # of the next page

    def read(self, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body, type=shape, strict=False)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            problem = "it is too large" if self.cut else _shown(str(error))
            raise ForgeError(
                f"The answer to {self.request} cannot be read: {problem}.",
                "Check that the address is that of the forge's API.",
            ) from None


def asked_wait(reply: Reply, now: float) -> float | None:
    """The seconds in `Retry-After`, which may be a number or a date."""
    value = reply.headers.get("retry-after", "")
    if (seconds := _number(value)) is None:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - now
        except (ValueError, OverflowError):
            return None
    return min(max(seconds, 0), MAX_LIMIT_WAIT)


def limit_wait(reply: Reply, now: float) -> float | None:
    """How long a rate limit lasts; None if the reply is not one. GitHub says 403 for both."""
    if reply.status not in (403, 429):
        return None
    if (asked := asked_wait(reply, now)) is not None:
        return asked
    for prefix in ("x-ratelimit", "ratelimit"):
        if reply.headers.get(f"{prefix}-remaining") == "0":
            reset = _number(reply.headers.get(f"{prefix}-reset", ""))
            return DEFAULT_LIMIT_WAIT if reset is None else min(max(reset - now, 1), MAX_LIMIT_WAIT)
    if reply.status == 429 or b"rate limit" in reply.body[:2000].lower():
        return DEFAULT_LIMIT_WAIT
    return None


def error_for(reply: Reply, token_advice: str) -> ForgeError:
    said = _message(reply.body)
    problem = f"{reply.request} was answered with {reply.status}{f' ({said})' if said else ''}."
    if reply.status in (401, 403):
        return Refused(problem, token_advice)
    if reply.status == 404:
        return NotFound(problem, f"Check the repository's name. {token_advice}")
    if reply.status == 410:
        return Gone(problem)
    if reply.status in (409, 422):
        return Conflict(problem)
    return ForgeError(problem, "Try again later." if reply.status >= 500 else "")


def _message(body: bytes) -> str:
    try:
        found = json.loads(body[:20_000])
    except (ValueError, RecursionError):
        return ""
    if not isinstance(found, dict):
        return ""
    parts = [found.get("message") or found.get("error")]
    if isinstance(details := found.get("errors"), list):
        parts += [each.get("message") if isinstance(each, dict) else each for each in details]
    return _shown("; ".join(str(part) for part in parts if part))


def _shown(text: str) -> str:
    return printable(one_line(redact(text)))


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
