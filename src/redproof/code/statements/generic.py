"""Statements of any language that we can parse. Names are told by their spelling alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from ast_grep_py import SgNode

from redproof.code.statements.base import Name, Role, Statement
from redproof.code.syntax import Parsed, parse

_STATEMENT = re.compile(r"(?<!parameter)_(statement|declaration|definition|item|clause|case|arm)$")
_FUNCTION = re.compile(r"(function|method|constructor)_(declaration|definition|item)$")
_IMPORT = {"import", "use", "require"}
_DECLARING = {"function", "const", "let", "var", "class", "fn", "func", "type", "struct", "enum"}


@dataclass(frozen=True)
class _StatementsIn:
    top: SgNode

    def __contains__(self, node: object) -> bool:
        return isinstance(node, SgNode) and _is_statement(node) and node != self.top


def statements_of(path: str, source: bytes) -> list[Statement] | None:
    parsed = parse(path, source)
    if parsed is None or parsed.has_errors:
        return None
    try:
        return list(_walk(parsed, path, parsed.root, (), 0, None))
    except RecursionError:
        return None


def parse_error(path: str, source: bytes) -> int | None:
    parsed = parse(path, source)
    if parsed is None or not parsed.has_errors:
        return None
    broken = parsed.root.find(kind="ERROR")
    return broken.range().start.line if broken else 0


def _is_statement(node: SgNode) -> bool:
    if _STATEMENT.search(node.kind()):
        return True
    # Rust's last expression is a statement in all but name.
    parent = node.parent()
    in_block = parent is not None and parent.kind() == "block"
    return (
        in_block and node.is_named() and "comment" not in node.kind() and "list" not in node.kind()
    )


def _nearest_statements(node: SgNode) -> Iterator[SgNode]:
    for child in node.children():
        if _is_statement(child):
            yield child
        elif not child.is_leaf():
            yield from _nearest_statements(child)


def _walk(
    parsed: Parsed,
    path: str,
    parent: SgNode,
    scope: tuple[str, ...],
    depth: int,
    function: range | None,
) -> Iterator[Statement]:
    for node in _nearest_statements(parent):
        extent = range(node.range().start.line, node.range().end.line + 1)
        name = parsed.grammar.name_of(node)
        inner_scope = (*scope, name) if name else scope
        heads_function = bool(_FUNCTION.search(node.kind()))
        inner_function = extent if heads_function else function
        nested = list(_walk(parsed, path, node, inner_scope, depth + 1, inner_function))
        shape = parsed.shape(node, _StatementsIn(node))
        tokens = [token for token in shape if not token.startswith("\0")]
        words = [token for token in tokens if token.isidentifier()]
        role: Role = "function" if heads_function else "code"
        if _IMPORT.intersection(words):
            role = "declaration"
        yield Statement(
            lines=range(extent.start, max(extent.start + 1, nested[0].lines.start))
            if nested
            else extent,
            role=role,
            scope=".".join(inner_scope),
            depth=depth,
            function=inner_function,
            render=partial(_render, tokens),
            find_defined=partial(_defined, path, words, name, role),
            find_used=partial(_used, path, words),
        )
        yield from nested


def _used(path: str, words: list[str]) -> set[tuple[Name, ...]]:
    return {(("word", path, word), ("word", word)) for word in words}


def _render(tokens: list[str], as_written: bool) -> str:
    return " ".join(tokens)


def _defined(path: str, words: list[str], name: str | None, role: Role) -> set[Name]:
    declared = {b for a, b in pairwise(words) if a in _DECLARING}
    if role != "code":
        declared = set(words)  # what is imported, or the parameters
    found: set[Name] = {("word", path, word) for word in declared}
    return found | ({("word", name.rpartition(".")[2])} if name else set())
