"""Parse source files, name the definition at a line, and compare code apart from its layout."""

import re
from collections.abc import Container, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from ast_grep_py import SgNode, SgRoot

from redproof.code.grammar import Grammar
from redproof.code.languages import language_of
from redproof.code.nodes import COMMENTS, descend, first_line, last_line, parts
from redproof.text import decode

MAX_SOURCE_BYTES = 4 << 20

_QUOTED = re.compile(r"""([A-Za-z]{0,2})('''|\"\"\"|'|")(.*)\2""", re.DOTALL)
# Some compilers end a comment at these, and run the rest of the line.
_HIDDEN_LINE_END = re.compile(r"[\r\u2028\u2029]|\\u+00(0[ad]|2[af])", re.IGNORECASE)
_ONE_TUPLES = {"tuple", "tuple_pattern", "tuple_expression", "tuple_type", "subscript"}
_MAY_BE_EMPTY = {"string_fragment", "string_content", "raw_string_literal_content"}


class Parsed:
    """A syntax tree. Lines count from 1. A file over MAX_SOURCE_BYTES is empty and has errors."""

    def __init__(self, path: str, source: bytes, grammar: Grammar) -> None:
        self.grammar = grammar
        self._oversized = len(source) > MAX_SOURCE_BYTES
        text = "" if self._oversized else decode(source).replace("\r\n", "\n")
        self.root = SgRoot(text, grammar.parsers[PurePosixPath(path).suffix]).root()

    @cached_property
    def has_errors(self) -> bool:
        if self._oversized or self.root.find(kind="ERROR"):
            return True
        # The parser also recovers by inventing a missing token, which has no text.
        return bool(self.root.text()) and any(
            node.kind() not in _MAY_BE_EMPTY for node in self.root.find_all(regex=r"\A\z")
        )

    def tokens(self, start_line: int, end_line: int) -> list[str]:
        """The tokens on these lines, without comments or anything that a formatter may change."""
        found = []
        pending = [self.root]
        while pending:
            node = pending.pop()
            kind = node.kind()
            if kind in COMMENTS or first_line(node) > end_line or last_line(node) < start_line:
                continue
            if kind in self.grammar.literals:
                found.append(self._literal_on(node, start_line, end_line))
            elif not node.is_leaf():
                pending.extend(reversed(node.children()))
            elif not self._is_layout(node) and node.text().strip():
                found.append(" ".join(node.text().split()))
        return found

    def shape(self, node: SgNode, without: Container[SgNode] = ()) -> tuple[str, ...]:
        """The structure of `node`: equal shapes are the same code."""
        return tuple(self._shape(node, without))

    def directives(self) -> list[str]:
        """The comments that change what the program does."""
        pattern = self.grammar.directive
        return [
            node.text().rstrip()
            for node in descend(self.root, COMMENTS)
            if node.kind() in COMMENTS and self._is_directive(node, pattern)
        ]

    def _is_directive(self, comment: SgNode, pattern: re.Pattern[str] | None) -> bool:
        text = comment.text()
        return bool(_HIDDEN_LINE_END.search(text) or (pattern and pattern.search(text)))

    def _shape(self, top: SgNode, without: Container[SgNode]) -> Iterator[str]:
        pending: list[SgNode | None] = [top]
        while pending:
            node = pending.pop()
            if node is None:
                yield "\0"
            elif (kind := node.kind()) in COMMENTS:
                if self._is_directive(node, self.grammar.directive):
                    yield node.text().rstrip()
            elif kind in self.grammar.literals:
                text = node.text()
                plain = "\\" not in text and not re.search("['\"]", text[1:-1])
                yield self._requoted(text) if plain else text
            elif node in without and node != top:
                continue
            elif not node.is_leaf() or node == self.root:
                yield f"\0{kind}"
                pending += [None, *reversed(node.children())]
            elif not self._is_layout(node):
                yield node.text()

    def _literal_on(self, node: SgNode, start_line: int, end_line: int) -> str:
        lines = self._requoted(node.text()).split("\n")
        first = first_line(node)
        return "\n".join(lines[max(start_line - first, 0) : end_line - first + 1])

    def _requoted(self, text: str) -> str:
        if self.grammar.either_quote and (found := _QUOTED.fullmatch(text)):
            content = re.sub(r"""\\(\\|['"])""", lambda m: m[0] if m[1] == "\\" else m[1], found[3])
            return f'{found[1].lower()}"{content}"'
        return text

    def _is_layout(self, leaf: SgNode) -> bool:
        kind = leaf.kind()
        if kind == ",":
            return _is_trailing(leaf)
        if kind == ";" and self.grammar.optional_semicolons:
            parent = leaf.parent()
            return parent is not None and parent.kind() not in ("for_statement", "for_clause")
        return kind in ("line_continuation", "\n")


def _is_trailing(comma: SgNode) -> bool:
    following, before, parent = comma.next(), comma.prev(), comma.parent()
    while following and following.kind() in COMMENTS:
        following = following.next()
    if not (following and before and parent) or following.kind() not in (")", "]", "}", ">"):
        return False
    if before.kind() in (",", "[", *COMMENTS):  # a hole in an array
        return False
    return parent.kind() not in _ONE_TUPLES or len(parts(parent)) > 1 + (
        parent.kind() == "subscript"
    )


def parse(path: str, source: bytes) -> Parsed | None:
    """The syntax tree of a file, or None if its language is not supported."""
    language = language_of(path)
    return Parsed(path, source, language.GRAMMAR) if language else None


def same_syntax(path: str, old: bytes, new: bytes) -> bool:
    """Whether two versions differ in layout and comments alone. In any doubt they do not."""
    if old == new:
        return True
    before, after = parse(path, old), parse(path, new)
    if not before or not after or before.has_errors or after.has_errors:
        return False
    if exact_tree := before.grammar.exact_tree:
        trees = exact_tree(old), exact_tree(new)
        # When both fail, the syntax may only be newer than this interpreter.
        if trees != (None, None):
            return trees[0] == trees[1] and before.directives() == after.directives()
    return before.shape(before.root) == after.shape(after.root)
