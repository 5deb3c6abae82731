"""JavaScript and TypeScript."""

import re

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.nodes import field, parent_kind

_CLASSES = ("class_declaration", "abstract_class_declaration")
_DECLARATIONS = (
    *_CLASSES,
    "function_declaration",
    "generator_function_declaration",
    "function_signature",
    "interface_declaration",
    "type_alias_declaration",
    "enum_declaration",
    "internal_module",
)
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function", "method_definition")
_FIELDS = ("field_definition", "public_field_definition")


def _name_of(node: SgNode) -> str:
    kind = node.kind()
    if kind in _DECLARATIONS or kind == "method_definition" or kind in _FIELDS:
        return field(node, "name") or field(node, "property")
    if kind == "variable_declarator":
        name, value, statement = node.field("name"), node.field("value"), node.parent()
        at_top = statement and parent_kind(statement) in ("program", "export_statement")
        if (
            name
            and name.kind() == "identifier"
            and (at_top or (value and value.kind() in _FUNCTIONS))
        ):
            return name.text()
    if kind == "assignment_expression":
        statement = node.parent()
        if statement and parent_kind(statement) == "program":
            target = re.sub(r"^(module\.)?exports\b\.?|\.prototype\b", "", field(node, "left"))
            return target if re.fullmatch(r"[\w$.]+", target) else ""
    if kind == "pair" and (value := node.field("value")) and value.kind() in _FUNCTIONS:
        return field(node, "key").strip("'\"")
    return ""


GRAMMAR = Grammar(
    parsers={
        **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
        **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
        ".tsx": "tsx",
    },
    literals=frozenset({"string", "template_string", "regex"}),
    name_of=_name_of,
    directive=re.compile(r"^///\s*<|@jsx|@flow|[@#]__\w+__|webpack[A-Z]\w+:|@vite-|-environment\b"),
    optional_semicolons=True,
    either_quote=True,
)
