"""Go."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.layout import Layout, folder_of, join
from redproof.code.nodes import descend, field, first_line, parts, texts
from redproof.code.outline import Dynamic, Finding, Import, Reader, Unit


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


_SPECS = ("var_spec", "const_spec", "type_spec", "type_alias")
_OWN_PACKAGE = "."


def _units(root: SgNode) -> Iterator[Unit]:
    for node in parts(root):
        kind, name = node.kind(), field(node, "name")
        if kind == "function_declaration":
            previous = node.prev()
            exported = previous is not None and previous.text().startswith("//export ")
            yield Unit([node], (name,), eager=name == "init", marked="//export" if exported else "")
        elif kind == "method_declaration":
            # An exported method may satisfy any interface, and be called through it.
            public = name[:1].isupper()
            yield Unit([node], (name,), _receiver(node), implicit=public, private=not public)
        elif kind == "import_declaration":
            for spec in node.find_all(kind="import_spec"):
                local = _import(spec)[0].local
                yield Unit([spec], (local,), eager=local in ("*", "_"))
        elif kind.endswith("_declaration"):
            specs = [spec for spec in descend(node, _SPECS) if spec.kind() in _SPECS]
            # With iota, a constant's value depends on its place in the group.
            for group in [specs] if "iota" in node.text() else [[spec] for spec in specs]:
                names = tuple(n.text() for spec in group for n in spec.field_children("name"))
                calls = any(texts(spec, "call_expression") for spec in group)
                yield Unit(group, names, eager=kind == "var_declaration" and calls)
        else:
            yield Unit([node], eager=True)


def _import(spec: SgNode) -> list[Import]:
    path, alias = field(spec, "path").strip('"`'), field(spec, "name")
    usual = re.sub(r"[./]v\d+$", "", path).rpartition("/")[2]
    line = first_line(spec)
    return [Import("*" if alias == "." else alias or usual, path, (), line, exported=False)]


def _parameters(function: SgNode) -> list[SgNode]:
    lists = (function.field("receiver"), function.field("parameters"))
    return [name for held in lists for one in parts(held) for name in one.field_children("name")]


def _call(node: SgNode) -> list[Finding] | None:
    if field(node, "function").endswith((".MethodByName", ".NumMethod")):
        return [*parts(node), Dynamic("attribute", first_line(node))]
    return None


READER = Reader(
    units=_units,
    names=frozenset({"identifier", "type_identifier", "package_identifier"}),
    access={"selector_expression": ("operand", "field"), "qualified_type": ("package", "name")},
    declares=frozenset({"function_declaration", *_SPECS}),
    hooks={
        "import_spec": _import,
        "package_clause": lambda node: [Import("*", _OWN_PACKAGE, (), 0, exported=False)],
        "call_expression": _call,
    },
    scopes=dict.fromkeys(
        ("function_declaration", "method_declaration", "func_literal"), _parameters
    ),
)


class GoLayout(Layout):
    """A module is a package, and its key is the folder."""

    reflects = re.compile(r"MethodByName|NumMethod")

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        packages = defaultdict(list)
        for path in self.paths:
            if path.endswith(".go"):
                packages[folder_of(path)].append(path)
        return dict(packages)

    @cached_property
    def _roots(self) -> dict[str, str]:
        """The folder of each `go.mod`, and the import path that it declares."""
        manifests = (path for path in self.paths if path.rpartition("/")[2] == "go.mod")
        found = ((p, re.search(r'^module\s+"?([^\s"]+)', self.read(p), re.M)) for p in manifests)
        return {folder_of(path): match[1] for path, match in found if match}

    def find(self, importer: str, spec: str) -> Sequence[str]:
        if spec.startswith("."):
            return [join(folder_of(importer), spec)]
        inside = (
            join(folder, spec.removeprefix(name).lstrip("/"))
            for folder, name in self._roots.items()
            if f"{spec}/".startswith(f"{name}/") or name == "std"
        )
        if keys := [key for key in inside if key in self._packages]:
            return keys
        # Vendored and replaced packages, and trees without a go.mod.
        return [
            key
            for key in self._packages
            if key.endswith(f"vendor/{spec}")
            or (not self._roots and f"/{spec}".endswith(f"/{key}"))
        ]

    def files(self, key: str) -> Sequence[str]:
        return [path for path in self._packages.get(key, ()) if not path.endswith("_test.go")]

    def implicit(self, path: str, name: str) -> Sequence[str]:
        """An imported package whose name is not that of its folder."""
        return [key for key in self._imports(path) if self._name(key) == name]

    def can_name(self, path: str, target: str) -> bool:
        return folder_of(target) in (folder_of(path), *self._imports(path))

    def _imports(self, path: str) -> list[str]:
        if path not in self._imported:
            text = self.read(path)
            clauses = re.findall(
                r"\bimport\s*(\([\s\S]*?(?:^\s*|[\"`]\s*)\)|.*)", text, re.MULTILINE
            )
            specs = re.findall(r'["`]([^"`\s]+)["`]', "\n".join(clauses))
            self._imported[path] = [key for spec in specs for key in self.find(path, spec)]
        return self._imported[path]

    @cached_property
    def _imported(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _names(self) -> dict[str, str]:
        return {}

    def words(self, path: str) -> set[str]:
        folder = folder_of(path)
        return {(self._roots.get(folder) or folder).rpartition("/")[2]}

    def module_of(self, path: str) -> Sequence[str]:
        return self.files(folder_of(path))

    def _name(self, key: str) -> str:
        if key not in self._names:
            clauses = (re.search(r"^package (\w+)", self.read(p), re.M) for p in self.files(key))
            self._names[key] = next((c[1] for c in clauses if c and c[1] != "main"), "")
        return self._names[key]


LAYOUT: type[Layout] = GoLayout
