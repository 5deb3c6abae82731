"""A file that may be a report, offered to each format's reader in turn."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TypeVar

import msgspec

from redproof.errors import BadInput
from redproof.triage.chunks import texts
from redproof.triage.reports.cases import ReportFile
from redproof.triage.unpack import HEAD, Member

MAX_JSON = 128 << 20
_MAX_EMBEDDED = 16 << 20
USE_LOG = "Triage the job's log instead."
_MAX_MISSES = 50  # each costs a pass over the document

_Shape = TypeVar("_Shape")
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_DECODER = json.JSONDecoder(strict=False)
_PROLOG = re.compile(r"(?:[\s\ufeff]++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*+>)*+", re.DOTALL)
# Such as the banner that `npm test` prints, or the start of a Markdown block.
_BEFORE_REPORT = re.compile(r'(?:.*\n){1,10}?(?=\{\s*"|<\?xml |<test)')
_TAG = re.compile(r"<(?:[\w.-]+:)?(!DOCTYPE|[\w.-]+(?=[\s/>]|$))")


class Source:
    def __init__(self, member: Member, name: str, every_case: bool = False) -> None:
        self.member, self.name, self._every_case = member, name, every_case
        self.head = _text(member.head)
        self._text, self._position, self._line, self._misses = "", 0, 1, 0

    def report(self, tool: str) -> ReportFile:
        return ReportFile(tool, self._every_case)

    def texts(self) -> Iterator[str]:
        return texts(self.member.chunks)

    @cached_property
    def root(self) -> str | None:
        """The first element's name, if this opens like XML."""
        prolog = _PROLOG.match(self.head)
        tag = _TAG.match(self.head, prolog.end() if prolog else 0)
        return tag[1] if tag else None

    @property
    def opens_like_json(self) -> bool:
        return bool(_JSON.match(self.head))

    @cached_property
    def document(self) -> object:
        """The whole file as one JSON value, or None. `member` can still be read afterwards."""
        if not self.opens_like_json or _first_value(self.head)[1]:
            return None
        data = bytearray()
        for chunk in self.member.chunks:
            data += chunk
            if len(data) > MAX_JSON:
                raise BadInput(f"{self.name} holds more than 128 MiB of JSON.", USE_LOG)
        self.member = replace(self.member, chunks=iter([whole := bytes(data)]))
        self._text = _text(whole)
        value, more = _first_value(self._text)
        if isinstance(value, json.JSONDecodeError):
            problem = f"is JSON that is broken or cut off at line {value.lineno}"
            raise BadInput(f"{self.name} {problem}.", USE_LOG)
        if isinstance(value, Exception):
            raise BadInput(f"{self.name} is JSON that is nested too deeply.", USE_LOG)
        return None if more else value

    def embedded(self) -> "Source | None":
        """What looks like a report between a few other lines. `member` can still be read."""
        if self.root or self.opens_like_json or not (before := _BEFORE_REPORT.match(self.head)):
            return None
        data, rest = bytearray(), self.member.chunks
        for chunk in rest:
            data += chunk
            if len(data) > _MAX_EMBEDDED:
                break
        self.member = replace(self.member, chunks=chain([bytes(data)], rest))
        text = _text(bytes(data))[before.end() :]
        end = text.rfind("}" if text.startswith("{") else ">") + 1
        alone = ("\n" * before[0].count("\n") + text[:end]).encode()  # lines keep their numbers
        return Source(Member("", alone[:HEAD], iter([alone])), self.name, self._every_case)

    def fit(self, shape: type[_Shape]) -> _Shape | None:
        """The document, if it has this shape."""
        try:
            return None if self.document is None else msgspec.convert(self.document, shape)
        except (msgspec.ValidationError, UnicodeError):
            return None

    def line_of(self, value: str) -> int:
        """The document's line with the next string that starts like `value`."""
        if not value or self._misses > _MAX_MISSES:
            return self._line
        spellings = (json.dumps(value[:60], ensure_ascii=plain)[:-1] for plain in (False, True))
        places = (self._text.find(spelling, self._position) for spelling in spellings)
        if (place := next((place for place in places if place >= 0), None)) is None:
            self._misses += 1
        else:
            self._line += self._text.count("\n", self._position, place)
            self._position = place + 1
        return self._line


ReportReader = Callable[[Source], ReportFile | None]


def _text(data: bytes) -> str:
    return "".join(texts([data])).replace("\0", "")  # what shows of UTF-16 that has no mark


def _first_value(text: str) -> tuple[object, bool]:
    """The value with which `text` opens, or the error; and whether more follows it."""
    try:
        value, end = _DECODER.raw_decode(text, len(text) - len(text.lstrip()))
    except (ValueError, RecursionError) as error:
        return error, False
    return value, bool(text[end:].strip())
