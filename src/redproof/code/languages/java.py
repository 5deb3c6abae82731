"""Java."""

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.nodes import field

_TYPES = (
    "class_declaration",
    "interface_declaration",
    "enum_declaration",
    "record_declaration",
    "annotation_type_declaration",
)
_FIELDS = ("field_declaration", "constant_declaration")


def _name_of(node: SgNode) -> str:
    kind = node.kind()
    if kind in _FIELDS:
        return field(node.field("declarator"), "name")
    if kind in _TYPES or kind in ("method_declaration", "constructor_declaration"):
        return field(node, "name")
    return ""


GRAMMAR = Grammar(
    parsers={".java": "java"},
    literals=frozenset({"string_literal", "character_literal"}),
    name_of=_name_of,
)
