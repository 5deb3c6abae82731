"""What carrying a test back to old commits needs to know of a language."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ast_grep_py import SgNode


@dataclass(frozen=True)
class Part:
    """A piece of a test file that may be left out, unless what stays uses one of its names."""

    names: frozenset[str]
    imported: bool = False  # an import that its file never mentions is there for its effect
    private: bool = False  # only its own file can use it
    listed: bool = False  # one of several between commas
    before: tuple[SgNode, ...] = ()  # siblings that go with it, such as attributes

    @classmethod
    def named(
        cls,
        names: Iterable[str],
        *,
        imported: bool = False,
        private: bool = False,
        listed: bool = False,
    ) -> "Part":
        return cls(frozenset(names), imported, private, listed)


@dataclass(frozen=True, kw_only=True)
class Carrier:
    parsers: Mapping[str, str]  # file suffix: ast-grep's name for the grammar
    part: Callable[[SgNode], Part | None]  # a test, definition or import; None stays
    variable: Callable[[SgNode], Part | None]  # the same for a statement inside the failing test
    blocks: frozenset[str]  # kinds of node whose children are statements
    assertion: re.Pattern[str]  # matches the start of a statement that does nothing but check
    filler: str = ""  # stands in for a statement that was left out
    names_in_strings: bool = True
    pares_helpers: bool = True  # not where other programs are linked with them
    # What follows a variable of the failing test, so that it may go unused.
    excuse: Callable[[Part], str] = lambda part: ""
    # Whether another test file is loaded or compiled with this one, though it does not name it.
    loads_with: Callable[[str, str], bool] = lambda path, other: False
    # Files that only declare things, and that an old commit may borrow if it lacks them.
    declarations: tuple[str, ...] = ()
    # A file of scripts, and its old text with those of today's that a command needs.
    scripts_file: str = ""
    lend_scripts: Callable[[str, str, str], str] = lambda old, today, command: old
    # For tests inside source files: an old file with today's tests, or None if today's has none.
    graft: Callable[[str, str], str | None] = lambda old, today: None
