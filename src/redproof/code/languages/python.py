"""Python."""

import ast
import re
import warnings
from collections.abc import Iterator

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.languages.python_layout import PythonLayout
from redproof.code.layout import Layout
from redproof.code.nodes import descend, field, first_line, parent_kind, parts, texts
from redproof.code.outline import Chain, Dynamic, Finding, Import, Reader, Unit, Use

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


_BLOCKS = ("if_statement", "try_statement", "with_statement")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_SCOPES = (*_DEFINITIONS, "lambda")
# Decorators that only wrap what they are given. Any other may register it somewhere.
_WRAPPER = re.compile(
    r"@(\w+\.)*(staticmethod|classmethod|(cached_)?property|setter|getter|deleter|abstractmethod"
    r"|(lru_)?cache|wraps|(async)?contextmanager|dataclass|total_ordering|overload|override|final"
    r"|unique|runtime_checkable|deprecated)\b"
)
_LOADERS = {"import_module", "__import__", "run_module", "resolve_name", "import_string"}
_FILE_LOADERS = {"run_path", "spec_from_file_location", "SourceFileLoader", "load_source"}


def _units(root: SgNode) -> Iterator[Unit]:
    pending = parts(root)[::-1]
    while pending:
        node = pending.pop()
        definition = node.field("definition") or node
        if definition.kind() in _DEFINITIONS:
            name = field(definition, "name")
            yield Unit([node], (name,), eager=_is_dunder(name), marked=_mark(node))
            if definition.kind() == "class_definition":
                yield from _members(definition)
        elif node.kind() in _IMPORTS:
            names = tuple(found.local for found in _imports(node) if found.local)
            yield Unit([node], names, eager="*" in names or "__future__" in node.text())
        elif re.fullmatch(r"""__name__ *== *["']__main__["']""", field(node, "condition")):
            yield Unit([node], ("__main__",), eager=node.field("alternative") is not None)
        elif node.kind() in _BLOCKS:
            yield Unit([node], eager=True)
            blocks = [block for block in descend(node, ("block",)) if block.kind() == "block"]
            pending += [statement for block in blocks for statement in parts(block)][::-1]
        else:
            names = tuple(_assigned(node)) if node.kind() == "expression_statement" else ()
            runs = not names or "__all__" in names or bool(node.find(kind="call"))
            yield Unit([node], names, eager=runs and not _is_docstring(node))


def _members(definition: SgNode) -> Iterator[Unit]:
    owner = field(definition, "name")
    overrides = field(definition, "superclasses").strip("( )") not in ("", "object")
    for node in parts(definition.field("body")):
        is_method = (node.field("definition") or node).kind() == "function_definition"
        name = _name_of(node)
        private = name.startswith("_")
        called_by_name = is_method and not _is_dunder(name) and not overrides
        yield Unit(
            [node],
            (name,) if name else (),
            owner,
            implicit=not called_by_name and not _is_docstring(node),
            overrides=overrides,
            private=private,
            marked=_mark(node),
        )


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_docstring(node: SgNode) -> bool:
    return [part.kind() for part in parts(node)] == ["string"] and not texts(node, "interpolation")


def _mark(node: SgNode) -> str:
    decorators = (part.text() for part in parts(node) if part.kind() == "decorator")
    return next((text.partition("(")[0] for text in decorators if not _WRAPPER.match(text)), "")


def _imports(node: SgNode) -> list[Import]:
    source = "".join(field(node, "module_name").split())
    if texts(node, "wildcard_import"):
        return [Import("*", source, (), first_line(node))]
    found = []
    for item in node.field_children("name"):
        name, alias, line = (
            field(item, "name") or item.text(),
            field(item, "alias"),
            first_line(item),
        )
        if node.kind() != "import_statement":
            found.append(Import(alias or name, source or "__future__", (name,), line))
        elif alias:
            found.append(Import(alias, name, (), line))
        else:
            top = name.partition(".")[0]
            found += [Import(top, top, (), line), Import("", name, (), line)]
    return found


def _dotted(node: SgNode | None) -> Chain:
    text = node.text() if node else ""
    return tuple(text.split(".")) if re.fullmatch(r"[^\W\d]\w*(\.\w+)*", text) else ()


def _known_start(node: SgNode | None) -> tuple[str, bool]:
    """How a string expression starts, and whether that is all of it."""
    text = node.text() if node else ""
    found = re.match(r"""[fF]?["']([\w.]*)(["']$)?""", text)
    return (found[1], bool(found[2])) if found else ("", False)


def _call(node: SgNode) -> list[Finding] | None:
    called, line = field(node, "function"), first_line(node)
    name = called.rpartition(".")[2]
    arguments = parts(node.field("arguments"))
    first = next(iter(arguments), None)
    found: list[Finding] = [*parts(node)]
    if called in ("getattr", "hasattr", "inspect.getattr_static") and first and arguments[1:]:
        attribute, whole = _known_start(arguments[1])
        if not whole:
            return [*found, Dynamic("attribute", line, first.text())]
        if receiver := _dotted(first):
            return [Use.at(line, *receiver, attribute), *arguments[2:]]
        return [*found, Use.at(line, "", attribute)]
    if name in ("attrgetter", "methodcaller", "getmembers", "__getattribute__", "__subclasses__"):
        return [*found, Dynamic("attribute", line)]
    if called in ("eval", "exec", "globals") or (called in ("vars", "locals") and not first):
        return [*found, Dynamic("code", line)]
    if (name in _LOADERS or called == "sys.modules.get") and first:
        start, whole = _known_start(first)
        if whole and not start.startswith("."):
            return [
                *found,
                Import(f"<{start}>", start, (), line, False),
                Use.at(line, f"<{start}>"),
            ]
        return [*found, Dynamic("module", line, "" if start.startswith(".") else start)]
    return [*found, Dynamic("module", line)] if name in _FILE_LOADERS else None


def _subscript(node: SgNode) -> list[Finding] | None:
    value, key, line = field(node, "value"), field(node, "subscript"), first_line(node)
    if value == "sys.modules" and key == "__name__":
        return [Dynamic("code", line)]
    if value == "sys.modules":
        return [*parts(node), Dynamic("module", line, _known_start(node.field("subscript"))[0])]
    if value.endswith(".__dict__"):
        return [*parts(node), Dynamic("attribute", line, value.removesuffix(".__dict__"))]
    return None


def _assignment(node: SgNode) -> list[Finding] | None:
    """`new = old` at the top of a file is an alias that others can import."""
    left, right, statement = (
        _dotted(node.field("left")),
        _dotted(node.field("right")),
        node.parent(),
    )
    if len(left) == 1 and right and statement and parent_kind(statement) == "module":
        return [*parts(node), Import(left[0], "", right, first_line(node))]
    return None


def _locals(function: SgNode) -> list[SgNode]:
    names = []
    for parameter in parts(function.field("parameters")):
        names += [node for node in descend(parameter) if node.kind() == "identifier"][:1]
    body = function.field("body")
    outer = set()
    for node in descend(body, (*_SCOPES, "call", "string")) if body else ():
        if node.kind() in ("assignment", "for_statement") and (left := node.field("left")):
            targets = descend(left, ("attribute", "subscript"))
            names += [target for target in targets if target.kind() == "identifier"]
    if body and "global " in body.text():
        outer = {n for g in body.find_all(kind="global_statement") for n in texts(g, "identifier")}
    return [name for name in names if name.text() not in outer]


def _comprehended(node: SgNode) -> list[SgNode]:
    lefts = (clause.field("left") for clause in parts(node) if clause.kind() == "for_in_clause")
    return [n for left in lefts if left for n in descend(left) if n.kind() == "identifier"]


def _normalise(chain: Chain) -> Chain:
    """Reaching for `x.__dict__` is a use of all of `x`."""
    cut = next((i for i, name in enumerate(chain) if name in ("__dict__", "__getattribute__")), 0)
    return chain[:cut] or chain


READER = Reader(
    units=_units,
    names=frozenset({"identifier"}),
    access={"attribute": ("object", "attribute")},
    declares=frozenset({*_DEFINITIONS, "keyword_argument"}),
    hooks={
        **dict.fromkeys(_IMPORTS, _imports),
        "call": _call,
        "subscript": _subscript,
        "assignment": _assignment,
    },
    scopes={
        **dict.fromkeys(("function_definition", "lambda"), _locals),
        **dict.fromkeys(
            (
                "list_comprehension",
                "set_comprehension",
                "dictionary_comprehension",
                "generator_expression",
            ),
            _comprehended,
        ),
    },
    is_heritage=lambda node, kind: (
        kind == "argument_list" and parent_kind(node) == "class_definition"
    ),
    normalise=_normalise,
)

LAYOUT: type[Layout] = PythonLayout
