"""Stream the XML that test runners really write, which is often not quite XML."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from redproof.errors import BadInput

MAX_DEPTH = 100
MAX_TAG = 16 << 20

_WIDE = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((b"<\0",), "utf-16-le"),
    ((b"\0<",), "utf-16-be"),
)
_DECLARED = re.compile(
    rb"""\s*<\?xml[^>]{0,80}encoding=["']((?:iso|windows|cp|latin|shift|euc|gb|big)[\w-]{0,20})""",
    re.IGNORECASE,
)
_PROLOG = re.compile(r"(?:[\s\ufeff]++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*+>)*+", re.DOTALL)
_TAG = re.compile(r"<(?:[\w.-]+:)?(!DOCTYPE|[\w.-]+)")
_ESCAPE = r"(?:\x1b|&#27;|&#x1[bB];|#x1B|&amp#27;)\[[0-9;]{0,40}[A-Za-z]"
_HEADERS = re.compile(r"<\?xml\s[^>]{0,200}>|<!DOCTYPE[^>\[]{0,300}>")
_FORBIDDEN = re.compile(rf"{_ESCAPE}|[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));")


def root_tag(head: bytes) -> str | None:
    """The first element's name, or None if this does not open as XML."""
    text = head.decode(_encoding(head), "replace")
    prolog = _PROLOG.match(text)
    tag = _TAG.match(text, prolog.end() if prolog else 0)
    if tag and (
        tag[1] in ("testsuites", "testsuite", "!DOCTYPE") or "<?xml" in text[: tag.start()]
    ):
        return tag[1]
    return None


def refuse_entities(head: bytes, source: str) -> None:
    if root_tag(head) == "!DOCTYPE":
        raise BadInput(
            f"{source} declares XML entities or other DTD rules, which are refused.",
            "No test runner writes them: remove the DOCTYPE.",
        )


def repaired(head: bytes, chunks: Iterable[bytes]) -> Iterator[str]:
    """The text without what XML forbids, and with its lines where `grep -n` counts them."""
    rest = ""
    for text in codecs.iterdecode(chunks, _encoding(head), "replace"):
        text = rest + text
        # Cut where nothing that we repair can be split.
        end = max(text.rfind(">"), text.rfind("\n")) + 1 or text.rfind("&")
        end = end if end > 0 else len(text)
        text, rest = text[:end], text[end:]
        yield _repair(text)
    yield _repair(rest)


def _repair(text: str) -> str:
    text = _FORBIDDEN.sub("", text).replace("\r\n", "\n").replace("\r", " ")
    text = _HEADERS.sub(lambda header: "\n" * header[0].count("\n"), text)
    return _REFERENCE.sub(_allowed_reference, text)


def _allowed_reference(match: re.Match[str]) -> str:
    code = int(match[1], 16) if match[1] else int(match[2])
    allowed = code in (9, 10) or 32 <= code < 0xD800 or 0xE000 <= code < 0xFFFE
    return match[0] if allowed or 0x10000 <= code <= 0x10FFFF else ""


def _encoding(head: bytes) -> str:
    for marks, name in _WIDE:
        if head.startswith(marks):
            return name
    if declared := _DECLARED.match(head):
        with suppress(LookupError):
            return codecs.lookup(declared[1].decode()).name
    return "utf-8"
