"""A report as plain parts, so that the terminal and Markdown say the same thing.

Every string here is untrusted text. Only pairs of backticks mean anything: they mark code.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from redproof.redact import redact
from redproof.text import printable

Tone = Literal["good", "bad", "warning", "plain"]


@dataclass(frozen=True)
class Title:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Facts:
    rows: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Code:
    text: str
    language: Literal["diff", "sh", "text"] = "text"


Part = Title | Heading | Paragraph | Facts | Bullets | Table | Code


def safe(text: str) -> str:
    return printable(redact(text))


def spans(text: str) -> Iterator[tuple[str, bool]]:
    """One line of safe text in pieces, each with whether it is code."""
    line = re.sub(r"\s*\n\s*", " ", safe(text))
    for number, piece in enumerate(re.split(r"`([^`]+)`", line)):
        if piece:
            yield piece, number % 2 == 1
