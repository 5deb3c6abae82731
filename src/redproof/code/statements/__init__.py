"""A file as a flat list of statements, with the names that each one defines and uses."""

from functools import lru_cache

from redproof.code.statements import generic, python
from redproof.code.statements.base import Name, Statement

__all__ = ["Name", "Statement", "parse_error", "statements_of"]


@lru_cache(maxsize=32)  # one diagnosis compares the same few files many times
def statements_of(path: str, source: bytes) -> list[Statement] | None:
    """In order of appearance; None if the language is unknown or the file does not parse."""
    return (python.statements_of if python.handles(path) else generic.statements_of)(path, source)


def parse_error(path: str, source: bytes) -> int | None:
    """The line, from 0, at which `source` stops making sense. None if it parses."""
    return (python.parse_error if python.handles(path) else generic.parse_error)(path, source)
