"""What comparing and naming code needs to know of a language."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ast_grep_py import SgNode


@dataclass(frozen=True)
class Grammar:
    parsers: Mapping[str, str]  # file suffix: ast-grep's name for the grammar
    literals: frozenset[str]  # kinds read as one token, since children do not cover their text
    name_of: Callable[[SgNode], str]  # the name that a node defines, or nothing
    directive: re.Pattern[str] | None = None  # comments that the compiler obeys
    optional_semicolons: bool = False
    either_quote: bool = False
    # The language's own parser, where we have it: a dump of the tree, or None for bad syntax.
    exact_tree: Callable[[bytes], str | None] | None = None
