"""Python."""

import ast
import re
import warnings

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.nodes import field, parent_kind, parts, texts

_DEFINITIONS = ("function_definition", "class_definition")


def _name_of(node: SgNode) -> str:
    kind = node.kind()
    if kind == "decorated_definition":
        return field(node.field("definition"), "name")
    if kind in _DEFINITIONS:
        return "" if parent_kind(node) == "decorated_definition" else field(node, "name")
    if kind == "expression_statement" and not any(
        outer.kind() == "function_definition" for outer in node.ancestors()
    ):
        return next(iter(_assigned(node)), "")
    return ""


def _assigned(statement: SgNode) -> list[str]:
    """The names that an assignment binds; none if it also stores into an object."""
    names = []
    node = next(iter(parts(statement)), None)
    while node and node.kind() in ("assignment", "augmented_assignment"):
        if texts(node.field("left"), "attribute", "subscript"):
            return []
        names += texts(node.field("left"), "identifier")
        node = node.field("right")
    return names


def _exact_tree(source: bytes) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


GRAMMAR = Grammar(
    parsers={".py": "python", ".pyi": "python", ".pyw": "python"},
    literals=frozenset({"string"}),
    name_of=_name_of,
    directive=re.compile(
        r"^#!|coding[:=]|^# ///|^#\s*(requires-python|dependencies) =|^#\s+\".*\",?$"
    ),
    optional_semicolons=True,
    either_quote=True,
    exact_tree=_exact_tree,
)
