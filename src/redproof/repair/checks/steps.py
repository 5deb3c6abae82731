"""A file as a flat list of statements in their places, the same however it is formatted."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from ast_grep_py import SgNode

from redproof.code.nodes import COMMENTS, parent_kind, parts
from redproof.code.syntax import Parsed, parse
from redproof.text import one_line

MAX_DEPTH = 100

_BLOCKS = {
    "block", "statement_block", "statement_list", "class_body", "declaration_list",
    "constructor_body", "switch_body", "switch_block", "match_block",
}  # fmt: skip
_CLAUSES = {"elif_clause", "else_clause", "except_clause", "catch_clause", "finally_clause"}
_CLAUSES |= {"expression_case", "default_case"}
_LISTS = {"list", "tuple", "array", "literal_value", "array_expression"}
_ROWS = {*_LISTS, "object", "dictionary", "call", "literal_element", "keyed_element"}
_ROWS |= {"tuple_expression"}
_LAYOUT = {",", ";", "(", ")", "\n", "line_continuation"}
_NUMBER = re.compile(r"integer|float|number|(int|float|.*integer|.*floating_point)_literal")
_QUOTED = re.compile(r"""[A-Za-z]{0,2}#*('''|\"\"\"|['"`])(.*)\1#*""", re.DOTALL)
_TAKES_CASES = re.compile(r"(parametrize|\.each|\.for|\.expand)$")
_TITLE = re.compile(
    r"\b(?:def|class|func|fn|function|void|mod) (?:\w+ (?:\* )?\w+ )?(\w+)"
    r'|^(?:await )?(?:\w+ \. )*[fx]?(?:it|test|describe|context|suite|Run)\b[^"]*"([^"]*)"'
)
_ASSERTION = re.compile(
    r"^(?:(?:await|return|with) )?(?:\w+ \. )*"
    r"(?:\w*[aA]ssert\w*|expect\w*|should|require(?= \.)|raises|warns|verify|fail|check\w*)\b"
    r"|^(?:await )?[tb] \. (?!skip|Skip|todo|Run|test|Log|Helper|Parallel|Setenv|mock)"
    r"|\. should\b|^(?:raise|throw)\b|^(?:\w+ \. )?(?:\w+Equal|equal|ok)\b"
)


@dataclass(frozen=True)
class TestStep:
    """A statement without those inside it, or one row of a table of cases."""

    within: tuple[str, ...]  # the `code` of the statements around it, outermost first
    code: str  # its tokens, with strings in double quotes
    node: SgNode = field(compare=False)
    is_row: bool = False

    @cached_property
    def titles(self) -> tuple[str, ...]:
        """The names of the definitions and tests that it is, or is in."""
        return tuple(filter(None, map(title_of, (*self.within, self.code))))

    @cached_property
    def bare(self) -> str:
        """With its strings emptied, so that no pattern takes their text for code."""
        return re.sub(r'"[^"]*"', '""', self.code)

    @property
    def is_assertion(self) -> bool:
        is_assignment = re.match(r"\w+(?: \. \w+)* :?= ", self.bare)
        return bool(_ASSERTION.search(self.bare)) and not is_assignment

    @property
    def is_import(self) -> bool:
        kind = self.node.kind()
        is_require = re.fullmatch(r'(const|let|var) [^=]* = require ""( \. \w+)*', self.bare)
        return "import" in kind or kind == "use_declaration" or bool(is_require)

    @property
    def literals(self) -> set[str]:
        return literals_in(self.code)

    @property
    def quote(self) -> str:
        if title := title_of(self.code):
            return f"`{one_line(title, 80)}`"
        return "`" + one_line(self.node.text().partition("\n")[0], 80) + "`"


def title_of(code: str) -> str:
    found = next((m for m in _TITLE.finditer(code) if code.count('"', 0, m.start()) % 2 == 0), None)
    return (found[1] or found[2] or "") if found else ""


def literals_in(code: str) -> set[str]:
    return set(re.findall(r'"[^"]*"|(?<![\w.])\d[\w.]*', code))


def steps_of(path: str, text: str) -> list[TestStep] | None:
    """In source order. None for an unknown language, bad syntax, or nesting past MAX_DEPTH."""
    parsed = parse(path, text.encode(errors="replace"))
    if parsed is None or parsed.has_errors:
        return None
    found = []
    pending: list[tuple[tuple[str, ...], SgNode, bool]]
    pending = [((), node, False) for node in reversed(parts(parsed.root))]
    attributes: list[str] = []
    while pending:
        within, node, is_row = pending.pop()
        if len(within) > MAX_DEPTH:
            return None
        if node.kind() == "statement_list":
            pending += [(within, part, False) for part in reversed(parts(node))]
            continue
        tokens, inner = _split(parsed, node)
        if node.kind() == "attribute_item":  # in Rust it stands beside the item that it marks
            attributes += tokens
        elif is_row or not _is_prose(node, tokens):
            code, attributes = " ".join([*attributes, *tokens]), []
            found.append(TestStep(within, code, node, is_row))
            pending += [((*within, code), part, row) for part, row in reversed(inner)]
    return found


def _is_prose(node: SgNode, tokens: list[str]) -> bool:
    is_string = len(tokens) == 1 and tokens[0].startswith('"')
    return not tokens or (is_string and node.kind() == "expression_statement")


def _split(parsed: Parsed, top: SgNode) -> tuple[list[str], list[tuple[SgNode, bool]]]:
    """A statement's own tokens, and the statements and rows inside it."""
    tokens: list[str] = []
    inner: list[tuple[SgNode, bool]] = []
    pending = [top]
    while pending:
        node = pending.pop()
        kind = node.kind()
        if kind in COMMENTS or kind in _LAYOUT:
            continue
        if kind in parsed.grammar.literals or kind == "concatenated_string":
            tokens.append(_string(node))
        elif _NUMBER.fullmatch(kind):
            tokens.append(_number(node.text()))
        elif kind in _BLOCKS or _is_table(node, top):
            inner += [(part, kind not in _BLOCKS) for part in parts(node)]
        elif kind in _CLAUSES and node != top:
            inner.append((node, False))
        elif node.is_leaf():
            tokens += node.text().split()
        else:
            # Brackets are dropped as layout, but `assert (a, b)` is not `assert a, b`.
            if kind == "tuple" and parent_kind(node) == "assert_statement":
                tokens.append(kind)
            pending += reversed(node.children())
    return tokens, inner


def _string(node: SgNode) -> str:
    pieces = parts(node) if node.kind() == "concatenated_string" else [node]
    texts = (found[2] if (found := _QUOTED.fullmatch(p.text())) else p.text() for p in pieces)
    text = re.sub(r"""\\(['"])""", r"\1", "".join(texts)).replace('"', "″")
    parent = node.parent()
    is_key = parent is not None and parent.kind() == "pair" and parent_kind(parent) == "object"
    if is_key and node.prev() is None and text.isidentifier():
        return text
    return f'"{text}"'


def _number(text: str) -> str:
    is_decimal = re.fullmatch(r"\d*\.\d*", text)
    return repr(float(text)) if is_decimal else text.lower().replace("_", "")


def _is_table(node: SgNode, top: SgNode) -> bool:
    """Whether it lists cases, so that one more element tests more."""
    if node.kind() not in _LISTS or (parent := node.parent()) is None:
        return False
    call = parent.parent() if parent.kind() in ("argument_list", "arguments") else None
    if call and (function := call.field("function")):
        is_names = function.text().endswith("parametrize") and parts(parent)[0] == node
        return not is_names and bool(_TAKES_CASES.search(function.text()))
    is_held = re.search(r"assign|declar|composite|export|for_", parent.kind())
    rows = parts(node)
    is_expected = re.match(r"[^=]{0,30}(expect|want)", top.text(), re.IGNORECASE)
    if parent.kind() == "composite_literal":
        is_expected = is_expected if "struct" not in parent.text().partition("{")[0] else None
    return bool(is_held and rows and not is_expected) and all(r.kind() in _ROWS for r in rows)
