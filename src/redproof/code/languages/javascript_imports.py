"""Imports and exports in JavaScript and TypeScript: ES modules and CommonJS."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ast_grep_py import SgNode

from redproof.code.nodes import field, first_line, parts, texts
from redproof.code.outline import WHOLE_EXPORT, Chain, Dynamic, Finding, Import, Use

_LITERAL = re.compile(r"""(['"`])([^'"`$\\]*)\1""")
_WRAPPERS = ("await_expression", "parenthesized_expression", "as_expression", "non_null_expression")
_BLOCKS = ("statement_block", "program")
_LOADER = re.compile(r"require|import|require\.main\.require|(jest|vi)\.(require|import)Actual")


def _literal(node: SgNode | None) -> str | None:
    found = _LITERAL.fullmatch(node.text()) if node else None
    return found[2] if found else None


def loaded_by(node: SgNode) -> Import | None:
    """The import that `require("x")` or `await import("x")` makes, under a made-up name."""
    while node.kind() in _WRAPPERS and parts(node):
        node = parts(node)[0]
    if node.kind() != "call_expression" or not _LOADER.fullmatch(field(node, "function")):
        return None
    spec = _literal(next(iter(parts(node.field("arguments"))), None))
    return Import(f"<{spec}>", spec, (), first_line(node), exported=False) if spec else None


def export_target(assignment: SgNode) -> str:
    """The name that a CommonJS assignment exports, or nothing."""
    left = field(assignment, "left")
    if left in ("module.exports", "exports"):
        return WHOLE_EXPORT
    found = re.fullmatch(r"""(?:module\.)?exports(?:\.([\w$]+)|\[['"]([\w$]+)['"]\])""", left)
    return found[1] or found[2] if found else ""


def _alias(local: str, value: SgNode | None, exported: bool) -> Import | None:
    """The binding of `local` to a module or one of its names; in an export, also to a name here."""
    path: Chain = ()
    while value and value.kind() == "member_expression":
        path, value = (field(value, "property"), *path), value.field("object")
    if value and (loaded := loaded_by(value)):
        return replace(loaded, local=local, path=path, exported=exported)
    if value and exported and value.kind() in ("identifier", "shorthand_property_identifier"):
        return Import(local, "", (value.text(), *path), first_line(value))
    return None


def _import(node: SgNode) -> list[Finding]:
    spec = next(iter(texts(node, "string_fragment")), "")
    found: list[Finding] = []
    for clause in parts(node):
        if clause.kind() == "import_require_clause":
            found.append(Import(parts(clause)[0].text(), spec, (), first_line(clause), False))
        for item in parts(clause) if clause.kind() == "import_clause" else ():
            if item.kind() == "named_imports":
                found += [_specifier(one, spec, exported=False) for one in parts(item)]
            else:
                path = ("default",) if item.kind() == "identifier" else ()
                local = "".join(texts(item, "identifier"))
                found.append(Import(local, spec, path, first_line(item), exported=False))
    return found or [Import("", spec, (), first_line(node))]


def _specifier(node: SgNode, spec: str, exported: bool) -> Import:
    name = field(node, "name").strip("'\"")
    local = field(node, "alias").strip("'\"") or name
    return Import(local, spec, (name,), first_line(node), exported)


def _export(node: SgNode) -> list[Finding] | None:
    if node.field("declaration"):
        return None
    spec, line, inner = _literal(node.field("source")) or "", first_line(node), parts(node)
    for part in inner:
        if part.kind() == "export_clause":
            return [_specifier(one, spec, exported=True) for one in parts(part)]
        if part.kind() == "namespace_export":
            return [Import(part.text().split()[-1], spec, (), line)]
    if spec:
        return [Import("*", spec, (), line)]
    value = node.field("value")  # `export default x`, or else TypeScript's `export = x`
    alias = _alias("default" if value else WHOLE_EXPORT, value or next(iter(inner), None), True)
    return [alias] if alias else None


def _declarator(node: SgNode) -> list[Finding] | None:
    name, value = node.field("name"), node.field("value")
    alias = _alias(field(node, "name"), value, exported=False)
    statement = node.parent()
    holder = statement.parent() if statement else None
    if not name or not alias or (holder and holder.kind() == "export_statement"):
        return None
    if name.kind() == "identifier":
        return [alias]
    found: list[Finding] = []
    for entry in parts(name):
        key, local = field(entry, "key") or entry.text(), field(entry, "value") or entry.text()
        if name.kind() != "object_pattern" or not re.fullmatch(r"[\w$]+", key + local):
            return [alias, Use.at(alias.line, alias.local)]  # too intricate: a use of all of it
        found.append(replace(alias, local=local, path=(*alias.path, key), line=first_line(entry)))
    return found


def _assignment(node: SgNode) -> list[Finding] | None:
    name, value = export_target(node), node.field("right")
    if not name or not value:
        return None
    if name != WHOLE_EXPORT or value.kind() != "object":
        return [_alias(name, value, exported=True) or value]
    return [_entry(entry) or entry for entry in parts(value)]


def _entry(entry: SgNode) -> Import | None:
    if entry.kind() == "spread_element":
        return _alias("*", parts(entry)[0], exported=True)
    if entry.kind() == "pair":
        return _alias(field(entry, "key").strip("'\""), entry.field("value"), exported=True)
    return _alias(entry.text(), entry, exported=True)


def _call(node: SgNode) -> list[Finding] | None:
    line, called = first_line(node), field(node, "function") or field(node, "constructor")
    if loaded := loaded_by(node):
        parent = node.parent()
        unused = parent is not None and parent.kind() == "expression_statement"
        return [loaded] if unused else [loaded, Use.at(line, loaded.local)]
    if _LOADER.fullmatch(called) or called in ("require.context", "import.meta.glob"):
        start = re.match(r"""\(\s*['"`]([\w./@-]*)""", field(node, "arguments"))
        return [*parts(node), Dynamic("module", line, start[1] if start else "")]
    if called in ("eval", "Function"):
        return [*parts(node), Dynamic("code", line)]
    return [*parts(node), Dynamic("attribute", line)] if called == "Reflect.get" else None


def _subscript(node: SgNode) -> list[Finding] | None:
    receiver, line, parent = field(node, "object"), first_line(node), node.parent()
    if (key := _literal(node.field("index"))) is not None:
        if re.fullmatch(r"[\w$.]+", receiver):
            return [Use.at(line, *receiver.split("."), key)]
        return [*parts(node), Use.at(line, "", key)]
    if receiver in ("exports", "module.exports", "globalThis", "window"):
        return [*parts(node), Dynamic("code", line)]
    # Most subscripts index a list or a map. One that is called, or on `this`, picks a method.
    if receiver == "this" or (parent and _is_called(node, parent)):
        return [*parts(node), Dynamic("attribute", line, receiver)]
    return None


def _is_called(node: SgNode, parent: SgNode) -> bool:
    if parent.kind() == "variable_declarator":
        block = next((up for up in parent.ancestors() if up.kind() in _BLOCKS), parent)
        call = rf"\b{re.escape(field(parent, 'name'))}(\.call|\.apply|\?\.)?\("
        return re.search(call, block.text()) is not None
    return parent.field("function") == node or field(parent, "property") in (
        "call",
        "apply",
        "bind",
    )


def _destructuring(pattern: SgNode) -> list[Finding]:
    """`const { total } = cart` uses a member."""
    keys = (field(entry, "key") or field(entry, "left") or entry.text() for entry in parts(pattern))
    return [*parts(pattern), *(Use.at(first_line(pattern), "", key) for key in keys)]


HOOKS: dict[str, Callable[[SgNode], Sequence[Finding] | None]] = {
    "import_statement": _import,
    "export_statement": _export,
    "variable_declarator": _declarator,
    "assignment_expression": _assignment,
    "call_expression": _call,
    "new_expression": _call,
    "subscript_expression": _subscript,
    "object_pattern": _destructuring,
    "jsx_closing_element": lambda node: [],
}
