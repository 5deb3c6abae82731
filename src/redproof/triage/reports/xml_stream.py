"""Stream the XML that test runners really write, which is often not quite XML."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler

from defusedxml.expatreader import create_parser

from redproof.errors import BadInput
from redproof.triage.reports.cases import Text
from redproof.triage.reports.source import USE_LOG, Source

MAX_DEPTH = 100
MAX_TAG = 16 << 20
_VALUE_CHARS = 4000

Attributes = dict[str, str]

_DECLARED = re.compile(
    rb"""\s*<\?xml[^>]{0,80}encoding=["']((?:iso|windows|cp|latin|shift|euc|gb|big)[\w-]{0,20})""",
    re.IGNORECASE,
)
_ESCAPE = r"(?:\x1b|&#27;|&#x1[bB];|#x1B|&amp#27;)\[[0-9;]{0,40}[A-Za-z]"
_HEADERS = re.compile(r"<\?xml\s[^>]{0,200}>|<!DOCTYPE[^>\[]{0,300}>")
_FORBIDDEN = re.compile(rf"{_ESCAPE}|[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));")


class XmlReader(ContentHandler):
    """A format says what to do as each element opens and closes."""

    def __init__(self, source: Source, tool: str) -> None:
        super().__init__()
        self.report = source.report(tool)
        self.tags: list[str] = []  # the elements around the present one, outermost first
        self._texts: list[Text | None] = []
        self._source = source
        self._parser: Any = create_parser(forbid_dtd=True)
        self._active = False

    def opened(self, tag: str, values: Attributes, line: int) -> Text | None:
        """Where the element's text goes. If nowhere, it goes with its parent's."""
        raise NotImplementedError

    def closed(self, tag: str) -> None:
        raise NotImplementedError

    def parse(self) -> None:
        self._parser.setContentHandler(self)
        quiet = 0
        try:
            self._parser.feed("<reports>")  # so that `cat *.xml` is one document
            for text in _repaired(self._source):
                self._active = False
                self._parser.feed(text)
                quiet = 0 if self._active else quiet + len(text)
                if quiet > MAX_TAG:
                    raise BadInput(f"{self._source.name} has a tag longer than 16 MiB.", USE_LOG)
        except SAXParseException as error:
            self.report.damage = f"is broken at line {error.getLineNumber()} ({error.getMessage()})"
            return
        try:
            self._parser.feed("</reports>")
            self._parser.close()
        except SAXParseException:
            self.report.damage = "is cut off"

    def startElement(self, name: str, attrs: Any) -> None:
        self._active = True
        if len(self.tags) > MAX_DEPTH:
            raise BadInput(f"{self._source.name} is nested more than {MAX_DEPTH} deep.", USE_LOG)
        tag = name.rpartition(":")[2]
        values = {key: value[:_VALUE_CHARS] for key, value in attrs.items()}
        text = self.opened(tag, values, self._parser.getLineNumber())
        self._texts.append(text or (self._texts[-1] if self._texts else None))
        self.tags.append(tag)

    def characters(self, content: str) -> None:
        self._active = True
        if self._texts and (text := self._texts[-1]):
            text.add(self._parser.getLineNumber(), content)

    def endElement(self, name: str) -> None:
        if text := self._texts.pop():
            text.add(0, "\n")
        self.closed(self.tags.pop())


def _repaired(source: Source) -> Iterator[str]:
    """The text without what XML forbids, and with its lines where `grep -n` counts them."""
    rest = ""
    for text in _texts(source):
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


def _texts(source: Source) -> Iterator[str]:
    if declared := _DECLARED.match(source.member.head):
        with suppress(LookupError):
            encoding = codecs.lookup(declared[1].decode()).name
            return codecs.iterdecode(source.member.chunks, encoding, "replace")
    return source.texts()
