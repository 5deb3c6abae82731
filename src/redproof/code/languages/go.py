"""Go."""

import re

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.nodes import field, texts


def _receiver(method: SgNode) -> str:
    return next(iter(texts(method.field("receiver"), "type_identifier")), "")


def _name_of(node: SgNode) -> str:
    kind = node.kind()
    if kind == "method_declaration":
        return f"{_receiver(node)}.{field(node, 'name')}"
    if kind in ("function_declaration", "type_spec", "type_alias"):
        return field(node, "name")
    if kind in ("var_spec", "const_spec") and all(up.kind() != "block" for up in node.ancestors()):
        return field(node, "name")
    return ""


GRAMMAR = Grammar(
    parsers={".go": "go"},
    literals=frozenset({"interpreted_string_literal", "raw_string_literal", "rune_literal"}),
    name_of=_name_of,
    # An example's `Output:` is what the test compares with.
    directive=re.compile(r"^//(go:|export |line |\s*\+\w)|#(cgo|include|define)\b|[Oo]utput:"),
    optional_semicolons=True,
)
