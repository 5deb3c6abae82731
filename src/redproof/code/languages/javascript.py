"""JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.languages.javascript_imports import HOOKS, export_target, loaded_by
from redproof.code.languages.javascript_layout import JavaScriptLayout
from redproof.code.layout import Layout
from redproof.code.nodes import descend, field, parent_kind, parts
from redproof.code.outline import WHOLE_EXPORT, Chain, Import, Reader, Unit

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


_CALLS = ("call_expression", "new_expression", "await_expression")
_VARIABLES = ("lexical_declaration", "variable_declaration")
_PATTERN_NAMES = ("identifier", "shorthand_property_identifier_pattern")


def _units(root: SgNode) -> Iterator[Unit]:
    # The top-level names of a file that is not a module are global.
    is_script = not re.search(r"\b(import|export|exports|require)\b", root.text())
    for node in parts(root):
        for unit in _statement(node):
            unit.ambient = is_script and not unit.parent
            yield unit


def _statement(node: SgNode) -> Iterator[Unit]:
    inner = node.field("declaration") or node.field("value") or node
    default = ("default",) if any(child.kind() == "default" for child in node.children()) else ()
    if inner.kind() in (*_DECLARATIONS, "class") or default:
        names = (*filter(None, [field(inner, "name")]), *default)
        is_class = inner.kind() in (*_CLASSES, "class")
        yield Unit(
            [node], names, eager=not is_class and _runs(inner), marked=_mark(node) or _mark(inner)
        )
        yield from _members(inner, names[0]) if is_class else ()
    elif inner.kind() in _VARIABLES:
        names = tuple(name.text() for part in parts(inner) for name in _bound(part.field("name")))
        yield Unit([node], names, eager=_runs(inner))
    elif node.kind() in ("import_statement", "export_statement"):
        found = HOOKS[node.kind()](node) or ()
        names = tuple(item.local for item in found if isinstance(item, Import) and item.local)
        yield Unit([node], names, eager=not names or "*" in names)
    elif node.kind() == "expression_statement":
        yield from _expression(node, parts(node)[0])
    elif re.fullmatch(r"\(require\.main *===? *module\)", field(node, "condition")):
        yield Unit([node], ("<main>",), eager=node.field("alternative") is not None)
    elif node.kind() != "empty_statement":
        yield Unit([node], eager=True)


def _expression(node: SgNode, expression: SgNode) -> Iterator[Unit]:
    names = []
    value = expression
    while value.kind() == "assignment_expression" and (name := export_target(value)):
        names.append(name)
        value = value.field("right") or node
    method = re.fullmatch(r"([\w$]+)\.prototype\.([\w$]+)", field(expression, "left"))
    if method:
        yield Unit([node], (method[2],), method[1], eager=_runs(expression), implicit=True)
    elif names == [WHOLE_EXPORT] and value.kind() == "object":
        yield Unit([node], eager=True)
        for entry in parts(value):
            key = (field(entry, "key") or field(entry, "name") or entry.text()).strip("'\"")
            named = re.fullmatch(r"[\w$]+", key) is not None
            yield Unit([entry], (key,) if named else (), eager=not named or _runs(entry))
    else:
        yield Unit([node], tuple(names), eager=not names or _runs(value))
        yield from _members(value, names[0]) if names and value.kind() == "class" else ()


def _members(definition: SgNode, owner: str) -> Iterator[Unit]:
    overrides = any(part.kind() == "class_heritage" for part in parts(definition))
    decorators: list[SgNode] = []
    for node in parts(definition.field("body")):
        if node.kind() == "decorator":
            decorators.append(node)
            continue
        name, words = _name_of(node), {child.text() for child in node.children()}
        called_by_name = (
            node.kind() == "method_definition"
            and re.fullmatch(r"#?[\w$]+", name)
            and name not in ("constructor", "toString", "toJSON", "valueOf", "then", "next")
        )
        private = name.startswith(("#", "_")) or "private" in words
        yield Unit(
            [*decorators, node],
            (name,) if name else (),
            owner,
            implicit=not called_by_name or (overrides and not name.startswith("#")),
            overrides=overrides,
            private=private,
            static="static" in words,
            marked=decorators[0].text().partition("(")[0] if decorators else _mark(node),
        )
        decorators = []


def _mark(node: SgNode) -> str:
    return next((p.text().partition("(")[0] for p in parts(node) if p.kind() == "decorator"), "")


def _runs(node: SgNode) -> bool:
    """Whether evaluating `node` calls anything but `require`."""
    if node.kind() in _DECLARATIONS and node.kind() != "internal_module":
        return False
    inside = descend(node, (*_FUNCTIONS, "class"))
    return any(part.kind() in _CALLS and not loaded_by(part) for part in inside)


def _bound(pattern: SgNode | None) -> list[SgNode]:
    """The names that a pattern binds, without those in its defaults and types."""
    names = []
    pending = [pattern] if pattern else []
    while pending:
        node = pending.pop()
        if node.kind() in _PATTERN_NAMES:
            names.append(node)
        else:
            inner = node.field("pattern") or node.field("left")
            inner = inner or (node.field("value") if node.kind() == "pair_pattern" else None)
            pending += [inner] if inner else parts(node)
    return names


def _parameters(function: SgNode) -> list[SgNode]:
    return _bound(function.field("parameters") or function.field("parameter"))


def _block_locals(block: SgNode) -> list[SgNode]:
    declarations = (part for part in parts(block) if part.kind() == "lexical_declaration")
    return [name for d in declarations for part in parts(d) for name in _bound(part.field("name"))]


def _normalise(chain: Chain) -> Chain:
    if chain[0].startswith("<") and chain[1:2] == ("then",):  # the callback gets the whole module
        return chain[:1]
    own = 2 if chain[:2] == ("module", "exports") else 1 if chain[0] == "exports" else 0
    return chain[own:] or chain


READER = Reader(
    units=_units,
    names=frozenset({"identifier", "type_identifier", "shorthand_property_identifier"}),
    access={
        "member_expression": ("object", "property"),
        "nested_type_identifier": ("module", "name"),
        "nested_identifier": ("object", "property"),
    },
    declares=frozenset({*_DECLARATIONS, "variable_declarator", "class", "function_expression"}),
    hooks=HOOKS,
    scopes={
        **dict.fromkeys((*_FUNCTIONS, "function_declaration"), _parameters),
        "statement_block": _block_locals,
    },
    is_heritage=lambda node, kind: kind == "class_heritage",
    loaded_by=loaded_by,
    normalise=_normalise,
)

LAYOUT: type[Layout] = JavaScriptLayout
