"""Which parts of a Python test file one test can do without."""

import posixpath
import re

from ast_grep_py import SgNode

from redproof.code.nodes import field, parent_kind, parts, texts
from redproof.ecosystems.carrier import Carrier, Part

_IMPORTS = ("import_statement", "import_from_statement")
_DEFINITIONS = ("function_definition", "class_definition")
# Runners find these by name.
_HOOK = re.compile(r"pytest|collect_ignore|load_tests|set_?up|tear_?down|__", re.IGNORECASE)


def _part(node: SgNode) -> Part | None:
    kind, parent = node.kind(), node.parent()
    if kind in _IMPORTS and not node.find(kind="wildcard_import"):
        names = map(_bound, node.field_children("name"))
        return None if _scope(node) else Part.named(names, imported=True)
    if parent and parent.kind() in _IMPORTS and node in parent.field_children("name"):
        return None if _scope(node) else Part.named([_bound(node)], imported=True, listed=True)
    if kind == "decorated_definition" or kind in _DEFINITIONS:
        return None if parent_kind(node) == "decorated_definition" else _definition(node)
    return _variable(node) if kind == "expression_statement" and not _scope(node) else None


def _definition(node: SgNode) -> Part | None:
    definition = node.field("definition") or node
    name, scope = field(definition, "name"), _scope(node)
    decorators = " ".join(each.text() for each in parts(node) if each.kind() == "decorator")
    if scope == "function_definition" or _HOOK.match(name) or "autouse" in decorators:
        return None
    if name.lower().startswith("test") or "fixture" in decorators:
        return Part.named([name, *re.findall(r"""\bname=["'](\w+)""", decorators)])
    # A method may be called by the code under test, and a decorator may register what it is on.
    is_function = definition.kind() == "function_definition"
    return None if scope or (decorators and is_function) else Part.named([name])


def _variable(node: SgNode) -> Part | None:
    assignment = node.child(0)
    target = assignment.field("left") if assignment and assignment.kind() == "assignment" else None
    if target is None or target.find(kind="attribute") or target.find(kind="subscript"):
        return None
    names = texts(target, "identifier")
    return None if any(map(_HOOK.match, names)) else Part.named(names)


def _bound(name: SgNode) -> str:
    return field(name, "alias") or name.text().partition(".")[0]


def _scope(node: SgNode) -> str | None:
    return next((each.kind() for each in node.ancestors() if each.kind() in _DEFINITIONS), None)


def _loads_with(path: str, other: str) -> bool:
    folder, name = posixpath.split(other)
    return name in ("conftest.py", "__init__.py") and (not folder or path.startswith(f"{folder}/"))


CARRIER = Carrier(
    parsers={".py": "python"},
    part=_part,
    variable=_variable,
    blocks=frozenset({"module", "block"}),
    assertion=re.compile(
        r"assert\b|[\w.]*\bassert\w*\(|with [\w.]*(raises|warns|assert[A-Z]\w+)\("
    ),
    filler="pass",
    loads_with=_loads_with,
)
