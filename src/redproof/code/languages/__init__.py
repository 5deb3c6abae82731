"""The supported languages."""

from typing import Protocol

from redproof.code.grammar import Grammar
from redproof.code.languages import go, java, javascript, python, rust
from redproof.code.layout import Layout
from redproof.code.outline import Reader


class Language(Protocol):
    GRAMMAR: Grammar
    READER: Reader
    LAYOUT: type[Layout]


LANGUAGES: tuple[Language, ...] = (python, javascript, go, rust, java)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.GRAMMAR.parsers}


def language_of(path: str) -> Language | None:
    stem, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return _BY_SUFFIX.get(dot + suffix) if stem else None
