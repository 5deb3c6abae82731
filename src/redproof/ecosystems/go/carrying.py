"""Which parts of a Go package's test files one test can do without."""

import posixpath
import re

from ast_grep_py import SgNode

from redproof.code.nodes import field, parent_kind, parts, texts
from redproof.ecosystems.carrier import Carrier, Part

_GROUPS = ("var_declaration", "const_declaration", "type_declaration")
_SPECS = ("var_spec", "const_spec", "type_spec", "type_alias")


def _part(node: SgNode) -> Part | None:
    kind = node.kind()
    if kind == "import_spec" and parent_kind(node) == "import_spec_list":
        return _import(node)
    if parent_kind(node) != "source_file":
        return None
    if kind == "import_declaration":
        return _import(parts(node)[0]) if parts(node)[0].kind() == "import_spec" else None
    if kind == "function_declaration":
        name = field(node, "name")
        return None if name in ("init", "TestMain") else Part.named([name])
    if kind == "method_declaration":  # it may be there to satisfy an interface
        return Part.named(texts(node.field("receiver"), "type_identifier"))
    return _declared(node) if kind in _GROUPS else None


def _import(spec: SgNode) -> Part | None:
    """An import that goes unused is an error, so it counts only for its own file."""
    if (alias := field(spec, "name")) in ("_", "."):
        return None
    last = posixpath.basename(re.sub(r"[/.]v\d+$", "", field(spec, "path")[1:-1]))
    return Part.named([alias] if alias else re.findall(r"\w+", last), private=True)


def _declared(group: SgNode) -> Part:
    specs = [spec for kind in _SPECS for spec in group.find_all(kind=kind)]
    return Part.named(
        {name.text() for spec in specs for name in spec.field_children("name")} - {"_"}
    )


def _variable(node: SgNode) -> Part | None:
    if node.kind() == "short_var_declaration":
        return Part.named({*texts(node.field("left"), "identifier")} - {"_"})
    return None


CARRIER = Carrier(
    parsers={".go": "go"},
    part=_part,
    variable=_variable,
    blocks=frozenset({"statement_list", "block"}),
    assertion=re.compile(r"if .*\{\s*\w+\.(Fatal|Error|Fail)\w*\(|(assert|require)\.\w+\("),
    names_in_strings=False,
    declarations=("go.mod", "go.sum"),  # a commit from before modules cannot be built without
    excuse=lambda part: "".join(f"; _ = {name}" for name in sorted(part.names)),
    loads_with=lambda path, other: (
        other.endswith("_test.go") and posixpath.dirname(other) == posixpath.dirname(path)
    ),
)
