"""The supported languages."""

from pathlib import PurePosixPath
from typing import Protocol

from redproof.code.grammar import Grammar
from redproof.code.languages import go, java, javascript, python, rust


class Language(Protocol):
    GRAMMAR: Grammar


LANGUAGES: tuple[Language, ...] = (python, javascript, go, rust, java)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.GRAMMAR.parsers}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix)
