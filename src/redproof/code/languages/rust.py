"""Rust."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cached_property

from ast_grep_py import SgNode

from redproof.code.grammar import Grammar
from redproof.code.layout import Layout, folder_of, folders_above, join
from redproof.code.nodes import COMMENTS, field, first_line, last_line, parent_kind, parts, texts
from redproof.code.outline import Chain, Finding, Import, Reader, Unit, Use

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


_NAMES = frozenset({"identifier", "type_identifier", "crate", "self", "super"})
# Attributes of the compiler's own. Any other is a macro, which may register the item somewhere.
_INERT = re.compile(
    r"#\[(cfg|cfg_attr|derive|inline|cold|allow|warn|deny|expect|forbid|doc|must_use|deprecated"
    r"|repr|non_exhaustive|track_caller|path|macro_use|macro_export|serde|rustfmt|clippy)\b"
)
_TEST = re.compile(r"#\[(cfg\((all\()?test\b|(\w+::)?(test|bench)\b)")


def _attributed(body: SgNode | None) -> Iterator[tuple[list[SgNode], SgNode]]:
    attributes: list[SgNode] = []
    for node in parts(body):
        if node.kind() == "attribute_item":
            attributes.append(node)
        else:
            yield attributes, node
            attributes = []


def _unit(attributes: list[SgNode], node: SgNode, in_test: bool) -> Unit:
    marks = [attribute.text() for attribute in attributes]
    test = in_test or any(map(_TEST.match, marks))
    foreign = (mark.partition("(")[0].rstrip("]") + "]" for mark in marks if not _INERT.match(mark))
    names = (field(node, "name"),) if node.kind() in _ITEMS else ()
    return Unit([*attributes, node], names, test=test, marked="" if test else next(foreign, ""))


def _units(root: SgNode) -> Iterator[Unit]:
    """Inline modules are flattened: their items count as the file's."""
    pending = [(root, False)]
    while pending:
        body, in_test = pending.pop()
        for attributes, node in _attributed(body):
            unit, kind = _unit(attributes, node, in_test), node.kind()
            if kind == "use_declaration":
                unit.names = tuple(found.local for found in _use(node))
            elif kind == "impl_item":
                unit.parent, unit.implicit = _name_of(node) or "_", True
            unit.ambient = kind == "macro_definition"
            is_opaque = not unit.parent and (not unit.names or "*" in unit.names)
            unit.eager = not unit.test and (is_opaque or kind == "mod_item")
            yield unit
            if kind == "mod_item" and (inner := node.field("body")):
                pending.append((inner, unit.test))
            elif kind in ("impl_item", "trait_item"):
                yield from _members(node, unit.test)


def _members(block: SgNode, in_test: bool) -> Iterator[Unit]:
    of_trait = block.kind() == "trait_item" or block.field("trait") is not None
    for attributes, node in _attributed(block.field("body")):
        unit = _unit(attributes, node, in_test)
        unit.parent = _name_of(block) or "_"
        unit.overrides = of_trait
        unit.implicit = of_trait or not unit.names
        unit.private = not of_trait and not node.text().startswith("pub")
        unit.static = not re.match(r"\([^,]*\bself\b", field(node, "parameters"))
        yield unit


def _segments(node: SgNode | None) -> Chain:
    return tuple(texts(node, *_NAMES))


def _use(declaration: SgNode) -> list[Import]:
    found = []
    pending: list[tuple[Chain, SgNode | None]] = [((), declaration.field("argument"))]
    while pending:
        prefix, node = pending.pop()
        if node is None:
            continue
        if node.kind() == "scoped_use_list":
            pending.append((prefix + _segments(node.field("path")), node.field("list")))
        elif node.kind() == "use_list":
            pending += [(prefix, item) for item in parts(node)]
        else:
            is_alias = node.kind() == "use_as_clause"
            path = prefix + _segments(node.field("path") if is_alias else node)
            path = path[:-1] if len(path) > 1 and path[-1] == "self" else path
            local = "*" if node.kind() == "use_wildcard" else field(node, "alias")
            found += [Import(local or path[-1], "", path, first_line(node))] if path else []
    return found


def _use_declaration(node: SgNode) -> list[Finding]:
    """`use Kind::*` lets variants be used without naming the enum, so it counts as their use."""
    found = _use(node)
    if parent_kind(node) == "declaration_list":  # in an inline module, `super` is this very file
        found = [one for one in found if one.path != ("super", one.local)]
    enums = (one for one in found if one.local == "*" and one.path[-1][:1].isupper())
    return [*found, *(Use.at(one.line, *one.path) for one in enums)]


def _mod(node: SgNode) -> list[Finding]:
    name, line, previous = field(node, "name"), first_line(node), node.prev()
    if body := node.field("body"):
        return [Import(name, "", ("self",), line), body]
    while previous and previous.kind() in ("attribute_item", *COMMENTS):
        if moved := re.match(r'#\[path *= *"(.+)"', previous.text()):
            return [Import(name, moved[1], (), line)]
        previous = previous.prev()
    return [Import(name, name, (), line)]


def _extern_crate(node: SgNode) -> list[Finding]:
    alias = field(node, "alias")
    return [Import(alias, "", (field(node, "name"),), first_line(node))] if alias else []


def _macro_tokens(tree: SgNode) -> list[Finding]:
    """A macro's arguments are not parsed, so paths are put together from their tokens."""
    found: list[Finding] = []
    chain: list[str] = []
    joined = False
    for token in tree.children():
        text = token.text()
        if token.kind() in _NAMES or text == "$crate":
            chain, joined = [*(chain if joined else []), text.lstrip("$")], False
            following = token.next()
            if not following or following.text() != "::":
                found.append(Use.at(first_line(token), *chain))
        elif text in (".", "::"):
            chain, joined = chain if chain and text == "::" else [""], True
        else:
            found += [Use.at(first_line(token), *chain)] if joined else []
            chain, joined = [], False
            if token.kind() == "string_literal":  # "{LIMIT}", and serde's "path::to::function"
                names = re.findall(r'(?<=\{)\w+(?=[:}])|(?<=^")[\w:]+(?="$)', text)
                in_attribute = parent_kind(tree) == "attribute" or "{" in text
                found += [Use.at(first_line(token), *n.split("::")) for n in names if in_attribute]
            elif token.is_named():
                found.append(token)
    return found


def _field(node: SgNode) -> list[Finding]:
    """`cart.total` starts with a value, even where a module has the same name."""
    receiver = "this" if field(node, "value") == "self" else ""
    return [*parts(node), Use.at(last_line(node), receiver, field(node, "field"))]


def _parameters(function: SgNode) -> list[SgNode]:
    patterns = (one.field("pattern") for one in parts(function.field("parameters")))
    return [pattern for pattern in patterns if pattern and pattern.kind() == "identifier"]


def _impl(node: SgNode) -> list[Finding] | None:
    """Implementing a trait inherits its default methods."""
    trait = node.field("trait")
    if trait is None:
        return None
    name = _segments(trait.field("type") or trait)
    return (
        [*parts(node), Use(name, (first_line(trait),) * len(name), inherits=True)] if name else None
    )


READER = Reader(
    units=_units,
    names=_NAMES,
    access={
        "scoped_identifier": ("path", "name"),
        "scoped_type_identifier": ("path", "name"),
    },
    declares=frozenset(_ITEMS),
    hooks={
        "use_declaration": _use_declaration,
        "mod_item": _mod,
        "extern_crate_declaration": _extern_crate,
        "impl_item": _impl,
        "field_expression": _field,
        **dict.fromkeys(("token_tree", "token_repetition"), _macro_tokens),
    },
    scopes={"function_item": _parameters},
)

_OWNS_FOLDER = ("mod.rs", "lib.rs", "main.rs")


class RustLayout(Layout):
    def find(self, importer: str, spec: str) -> Sequence[str]:
        if spec.endswith(".rs"):
            return self._present(join(folder_of(importer), spec))
        # A crate's root keeps its modules beside it, whatever it is called.
        return self.child(importer, spec) or self._modules(folder_of(importer), spec)

    def child(self, key: str, name: str) -> Sequence[str]:
        owns = key.rpartition("/")[2] in _OWNS_FOLDER
        return self._modules(folder_of(key) if owns else key.removesuffix(".rs"), name)

    def implicit(self, path: str, name: str) -> Sequence[str]:
        if name == "self":
            return [path]
        if name == "super":  # within an inline module, that is this file
            folder = folder_of(folder_of(path) if path.endswith("/mod.rs") else path)
            return [path, *self._present(f"{folder}.rs", *(join(folder, n) for n in _OWNS_FOLDER))]
        if name == "crate":
            above = folders_above(path)
            roots = (self._present(join(f, "lib.rs"), join(f, "main.rs")) for f in above)
            is_root = above[0].rpartition("/")[2] in ("bin", "tests", "examples", "benches")
            declared = [r for r in self._crates.values() if folder_of(r) in above]
            return [path] if is_root else next(filter(None, roots), declared or [path])
        return self._present(self._crates.get(name, "")) or self.child(path, name)

    def words(self, path: str) -> set[str]:
        return super().words(path) | {name for name, root in self._crates.items() if root == path}

    @cached_property
    def _crates(self) -> dict[str, str]:
        """The root file of each library, under every name that a manifest gives it."""
        crates: dict[str, str] = {}
        renamed: dict[str, str] = {}
        for path in (path for path in self.paths if path.rpartition("/")[2] == "Cargo.toml"):
            text = self.read(path)
            renamed.update(re.findall(r'^([\w-]+) *= *\{.*\bpackage *= *"([\w-]+)"', text, re.M))
            try:
                manifest = tomllib.loads(text)
            except tomllib.TOMLDecodeError:
                manifest = {"package": {"name": folder_of(path).rpartition("/")[2]}}
            library = manifest.get("lib", {})
            for name in filter(
                None, (manifest.get("package", {}).get("name"), library.get("name"))
            ):
                crates[name] = join(folder_of(path), library.get("path", "src/lib.rs"))
        crates |= {alias: crates[name] for alias, name in renamed.items() if name in crates}
        return {name.replace("-", "_"): root for name, root in crates.items()}

    def _modules(self, folder: str, name: str) -> list[str]:
        return self._present(join(folder, f"{name}.rs"), join(folder, name, "mod.rs"))

    def _present(self, *paths: str) -> list[str]:
        return [path for path in paths if path in self.paths]


LAYOUT: type[Layout] = RustLayout
