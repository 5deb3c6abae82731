"""Rust."""

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.nodes import field, texts

_ITEMS = (
    "function_item",
    "function_signature_item",
    "struct_item",
    "enum_item",
    "union_item",
    "trait_item",
    "type_item",
    "const_item",
    "static_item",
    "mod_item",
    "macro_definition",
)


def _name_of(node: SgNode) -> str:
    if node.kind() == "impl_item":
        return next(iter(texts(node.field("type"), "type_identifier", "primitive_type")), "")
    return field(node, "name") if node.kind() in _ITEMS else ""


GRAMMAR = Grammar(
    parsers={".rs": "rust"},
    literals=frozenset({"string_literal", "raw_string_literal", "char_literal"}),
    name_of=_name_of,
)
