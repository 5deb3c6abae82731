"""Text as people save it, and untrusted text made fit to show."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

# Control characters could drive a terminal; direction overrides could disguise a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """Text in whichever encoding an editor or a shell saved it, without its byte-order mark."""
    return str(detect(data))


def detect(data: bytes) -> "CharsetMatch":
    """The `encoding` of `data`, and whether it has a `bom`."""
    from charset_normalizer import from_bytes

    # With no sample to score, the first encoding that fits wins: a mark's, UTF-8, a Western one.
    # Scores would take coloured output for damage, and a short French line for Chinese.
    return from_bytes(
        data,
        steps=1,
        chunk_size=0,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"],
        preemptive_behaviour=False,
    )[0]


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text.split())
    if len(line) > limit:
        line = " ".join(_masked(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else _masked(text)[:limit]


def _masked(text: str) -> str:
    """Whatever shortens a text masks it first: half a secret would no longer be recognised."""
    from redproof.redact import redact  # late, for the edit hook's sake

    return redact(text)


def common_start(first: str, second: str) -> str:
    pairs = enumerate(zip(first, second, strict=False))
    return first[: next((at for at, (a, b) in pairs if a != b), len(second))]


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"
