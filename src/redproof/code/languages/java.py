"""Java."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.layout import Layout
from redproof.code.nodes import field, first_line, parts, texts
from redproof.code.outline import Dynamic, Finding, Import, Reader, Unit, Use

_TYPES = (
    "class_declaration",
    "interface_declaration",
    "enum_declaration",
    "record_declaration",
    "annotation_type_declaration",
)
_ROOT = "<root>"  # imports name a path from the root of all packages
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


_CALLED_BY_THE_PLATFORM = ("toString", "equals", "hashCode", "clone", "finalize", "close")
_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)\s*;", re.MULTILINE)
_INERT = ("Override", "Deprecated", "SuppressWarnings", "SafeVarargs", "FunctionalInterface")
_INERT_SUFFIXES = ("Nullable", "NonNull", "Nonnull", "NotNull", "VisibleForTesting")


def _units(root: SgNode) -> Iterator[Unit]:
    for node in parts(root):
        if node.kind() in _TYPES:
            yield Unit([node], (field(node, "name"),), marked=_mark(node))
            yield from _members(node)
        elif node.kind() == "import_declaration":
            local = _import(node)[0].local
            yield Unit([node], (local,), eager=local == "*")
        else:
            yield Unit([node], eager=True)


def _members(definition: SgNode) -> Iterator[Unit]:
    owner, inherited = field(definition, "name"), _mark(definition)
    overrides = any(_is_heritage(part, part.kind()) for part in parts(definition))
    for node in parts(definition.field("body")):
        for member in parts(node) if node.kind() == "enum_body_declarations" else [node]:
            words = _modifiers(member)
            private, static = "private" in words, "static" in words
            names = tuple(field(one, "name") for one in member.field_children("declarator"))
            names = names or (field(member, "name"),)
            if member.kind() == "method_declaration":
                implicit = not (private or static) and (
                    overrides or names[0] in _CALLED_BY_THE_PLATFORM
                )
            else:
                runs = texts(member, "method_invocation", "object_creation_expression")
                implicit = member.kind() not in _FIELDS or not static or bool(runs)
            # A constructor bears the type's name, and is reached through the type.
            names = tuple(name for name in names if name and name != owner)
            yield Unit(
                [member],
                names,
                owner,
                implicit=implicit,
                overrides=overrides,
                private=private,
                static=static,
                marked=_mark(member) or ("" if private else inherited),
            )


def _modifiers(node: SgNode) -> list[str]:
    return [word.text() for p in parts(node) if p.kind() == "modifiers" for word in p.children()]


def _mark(node: SgNode) -> str:
    annotations = (word.partition("(")[0] for word in _modifiers(node) if word.startswith("@"))
    return next((name for name in annotations if not name.endswith(_INERT + _INERT_SUFFIXES)), "")


def _is_heritage(node: SgNode, kind: str) -> bool:
    return kind in ("superclass", "super_interfaces", "extends_interfaces")


def _import(node: SgNode) -> list[Import]:
    path = tuple(texts(node, "identifier")) or ("",)
    local = "*" if texts(node, "asterisk") else path[-1]
    return [Import(local, _ROOT, path, first_line(node), exported=False)]


def _program(node: SgNode) -> list[Finding]:
    clauses = (part for part in parts(node) if part.kind() == "package_declaration")
    package = tuple(texts(next(clauses, None), "identifier"))
    return [Import("*", _ROOT, package, 0, exported=False), *parts(node)]


def _arguments(node: SgNode) -> list[Finding] | None:
    called, line, arguments = field(node.parent(), "name"), first_line(node), parts(node)
    literal = re.match(r'\(\s*"([\w.$]*)("\s*[,)])?', node.text())
    if called in ("forName", "loadClass") and "Charset" not in field(node.parent(), "object"):
        return [*arguments, Dynamic("module", line, literal[1] if literal else "")]
    if re.fullmatch(r"get(Declared)?(Method|Field)s?", called):
        if literal and literal[2]:
            return [*arguments, Use.at(line, "", literal[1])]
        if arguments or called.endswith("s"):
            return [*arguments, Dynamic("attribute", line)]
    return None


def _parameters(method: SgNode) -> list[SgNode]:
    return [name for one in parts(method.field("parameters")) if (name := one.field("name"))]


READER = Reader(
    units=_units,
    names=frozenset({"identifier", "type_identifier"}),
    access={
        "field_access": ("object", "field"),
        "method_invocation": ("object", "name"),
        "scoped_identifier": ("scope", "name"),
        "scoped_type_identifier": (0, -1),
        "method_reference": (0, -1),
    },
    declares=frozenset(
        {*_TYPES, "method_declaration", "constructor_declaration", "variable_declarator"}
    ),
    hooks={
        "program": _program,
        "package_declaration": lambda node: [],
        "import_declaration": _import,
        "argument_list": _arguments,
    },
    scopes=dict.fromkeys(("method_declaration", "constructor_declaration"), _parameters),
    is_heritage=_is_heritage,
    bare_members=True,
)


class JavaLayout(Layout):
    """A key is a package's name, with a dot before each part."""

    loads_by_name = re.compile(r"forName|loadClass")
    reflects = re.compile(r"get(Declared)?(Method|Field)")

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        packages: dict[str, list[str]] = {}
        for path in (path for path in self.paths if path.endswith(".java")):
            clause = _PACKAGE.search(self.read(path))
            key = f".{clause[1]}" if clause else ""
            packages.setdefault(key, []).append(path)
            while key := key.rpartition(".")[0]:
                packages.setdefault(key, [])
        return packages

    def find(self, importer: str, spec: str) -> Sequence[str]:
        return [""]

    def files(self, key: str) -> Sequence[str]:
        return self._packages.get(key, ())

    def loads(self, key: str) -> Sequence[str]:
        return []

    def can_name(self, path: str, target: str) -> bool:
        clause = _PACKAGE.search(self.read(target))
        return not clause or clause[1] in self.read(path)

    def child(self, key: str, name: str) -> Sequence[str]:
        return [f"{key}.{name}"] if f"{key}.{name}" in self._packages else []

    def implicit(self, path: str, name: str) -> Sequence[str]:
        return self.child("", name)


LAYOUT: type[Layout] = JavaLayout
