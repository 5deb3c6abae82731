"""Pare test files down to one test and what it needs.

Old commits cannot load today's test file if a neighbouring test uses a newer name. Whatever stays
keeps its line numbers.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from ast_grep_py import SgNode, SgRoot

from redproof.code.nodes import COMMENTS, first_line, last_line
from redproof.ecosystems.carrier import Carrier, Part
from redproof.ecosystems.table import parts

_WORD = re.compile(r"[\w$]+")


def carrier_of(path: str) -> Carrier | None:
    suffix = posixpath.splitext(path)[1]
    return next((each for each in parts("carrier") if suffix in each.parsers), None)


@dataclass(frozen=True)
class Focus:
    """The failing test."""

    path: str
    lines: frozenset[int]  # those in that file that its error points at, from 1
    names: frozenset[str]  # its own, and those of the groups around it


def pare(
    carrier: Carrier, files: Mapping[str, str], focus: Focus, *, one_assertion: bool = False
) -> dict[str, str]:
    """`files` without the other tests, and without what only they use.

    With `one_assertion`, the failing test loses its other assertions too.
    """
    paring = _Paring(carrier, focus, one_assertion)
    sources = [_Source(path, text, _root(carrier, path, text)) for path, text in files.items()]
    paring.use(focus.names)
    paring.visit((source, source.root) for source in sources)
    return {source.path: _written(carrier, source) for source in sources}


def _root(carrier: Carrier, path: str, text: str) -> SgNode:
    return SgRoot(text, carrier.parsers[posixpath.splitext(path)[1]]).root()


@dataclass(eq=False)
class _Source:
    path: str
    text: str
    root: SgNode
    used: set[str] = field(default_factory=set)
    left_out: dict[SgNode, Part] = field(default_factory=dict)
    variables: dict[SgNode, Part] = field(default_factory=dict)  # of the failing test

    def mentions(self, name: str, outside: SgNode) -> bool:
        word = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
        return len(re.findall(word, self.text)) > len(re.findall(word, outside.text()))


class _Paring:
    def __init__(self, carrier: Carrier, focus: Focus, one_assertion: bool) -> None:
        self._carrier, self._focus, self._one_assertion = carrier, focus, one_assertion
        self._used: set[str] = set()
        self._waiting: dict[str, list[tuple[_Source, SgNode]]] = defaultdict(list)
        self._pending: list[tuple[_Source, SgNode]] = []

    def visit(self, kept: Iterable[tuple[_Source, SgNode]]) -> None:
        self._pending += kept
        while self._pending:
            source, node = self._pending.pop()
            for child in node.children():
                if not child.is_named() or child.kind() in COMMENTS:
                    continue
                part = self._part(source, node, child)
                if part is None or self._is_needed(source, child, part):
                    self._keep(source, child)
                    continue
                source.left_out[child] = part
                for name in part.names:
                    self._waiting[name].append((source, child))

    def use(self, names: Collection[str], by: _Source | None = None) -> None:
        self._used.update(names)
        if by:
            by.used.update(names)
        for name in names:
            for source, node in self._waiting.get(name, ()):
                part = source.left_out.get(node)
                if part and (source is by or not part.private):
                    del source.left_out[node]
                    self._keep(source, node)

    def _keep(self, source: _Source, node: SgNode) -> None:
        if node.is_leaf() and (self._carrier.names_in_strings or "identifier" in node.kind()):
            self.use(_WORD.findall(node.text()), source)
        else:
            self._pending.append((source, node))

    def _part(self, source: _Source, parent: SgNode, node: SgNode) -> Part | None:
        carrier = self._carrier
        part = carrier.part(node)
        if part or not self._one_assertion or parent.kind() not in carrier.blocks:
            return part
        if not self._holds_focus(source, parent):
            return None
        if part := carrier.variable(node):
            source.variables[node] = part
        return part or (Part(frozenset()) if carrier.assertion.match(node.text()) else None)

    def _is_needed(self, source: _Source, node: SgNode, part: Part) -> bool:
        if self._holds_focus(source, node) and not part.listed:
            return True
        if not part.names.isdisjoint(source.used if part.private else self._used):
            return True
        return part.imported and not all(source.mentions(name, node) for name in part.names)

    def _holds_focus(self, source: _Source, node: SgNode) -> bool:
        return source.path == self._focus.path and any(
            first_line(node) <= line <= last_line(node) for line in self._focus.lines
        )


def _written(carrier: Carrier, source: _Source) -> str:
    edits: dict[tuple[int, int], str] = {}

    def blank(node: SgNode, filler: str = "") -> None:
        start, end = node.range().start.index, node.range().end.index
        edits[start, end] = filler + "\n" * source.text.count("\n", start, end)

    for node, part in source.left_out.items():
        blank(node, "" if part.listed else carrier.filler)
        for spare in _spare_commas(node, source.left_out) if part.listed else part.before:
            blank(spare)
    for node, part in source.variables.items():
        if node not in source.left_out:
            edits[(node.range().end.index,) * 2] = carrier.excuse(part)
    pieces, at = [], 0
    for (start, end), text in sorted(edits.items()):
        pieces += [source.text[at:start], text]
        at = end
    return "".join([*pieces, source.text[at:]])


def _spare_commas(item: SgNode, left_out: Collection[SgNode]) -> list[SgNode]:
    """The comma after an item, and the one before it if no item follows that stays."""
    later = item.next_all()
    is_last = all(n in left_out or not n.is_named() or n.kind() in COMMENTS for n in later)
    beside = [*later[:1], *(item.prev_all()[:1] if is_last else ())]
    return [node for node in beside if node.kind() == ","]
