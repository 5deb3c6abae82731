"""Which parts of Rust's tests one test can do without, and how those in a source file travel."""

import re
from dataclasses import replace
from itertools import takewhile

from ast_grep_py import SgNode, SgRoot

from redproof.code.nodes import COMMENTS, field, parent_kind, parts, texts
from redproof.ecosystems.carrier import Carrier, Part

_ITEMS = ("function_item", "const_item", "static_item")
_FOR_TESTS = re.compile(r"#\[cfg\((all\()?test\b")


def _part(node: SgNode) -> Part | None:
    kind = node.kind()
    if parent_kind(node) == "use_list" and node.is_named() and kind not in COMMENTS:
        names = _bound(node)
        return Part.named(names, imported=True, listed=True) if names else None
    # What is public may be there for another file of tests.
    if kind not in (*_ITEMS, "use_declaration") or node.text().startswith("pub"):
        return None
    if any(each.kind() in ("impl_item", "trait_item", "block") for each in node.ancestors()):
        return None
    names = [field(node, "name")] if kind in _ITEMS else _bound(node.field("argument"))
    part = Part.named(names, imported=kind not in _ITEMS)
    return replace(part, before=_attributes(node)) if names else None


def _bound(tree: SgNode | None) -> list[str]:
    """The names that a `use` brings in. None are told if some cannot be."""
    if tree is None or tree.find(kind="use_wildcard") or tree.find(kind="self"):
        return []
    if tree.kind() in ("scoped_use_list", "use_list"):
        return [name for each in parts(tree.field("list") or tree) for name in _bound(each)]
    return [field(tree, "alias") or field(tree, "name") or tree.text()]


def _attributes(item: SgNode) -> tuple[SgNode, ...]:
    return tuple(takewhile(lambda n: n.kind() in ("attribute_item", *COMMENTS), item.prev_all()))


def _variable(node: SgNode) -> Part | None:
    names = texts(node.field("pattern"), "identifier") if node.kind() == "let_declaration" else []
    # A guard is named `_guard`, and is there for its lifetime.
    return Part.named(names) if names and not names[0].startswith("_") else None


def _tests_in(source: str) -> list[range]:
    spans = []
    for item in SgRoot(source, "rust").root().children():
        attributes = _attributes(item) if item.kind() not in ("attribute_item", *COMMENTS) else ()
        if any(_FOR_TESTS.match(each.text()) or each.text() == "#[test]" for each in attributes):
            spans.append(range(attributes[-1].range().start.index, item.range().end.index))
    return spans


def _graft(old: str, today: str) -> str | None:
    tests = [today[span.start : span.stop] for span in _tests_in(today)]
    if not tests:
        return None
    if tests == [old[span.start : span.stop] for span in _tests_in(old)]:
        return old
    for span in reversed(_tests_in(old)):
        old = old[: span.start] + old[span.stop :]
    return "\n\n".join([old.rstrip(), *tests]) + "\n"


CARRIER = Carrier(
    parsers={".rs": "rust"},
    part=_part,
    variable=_variable,
    blocks=frozenset({"block"}),
    assertion=re.compile(r"\w*assert\w*!"),
    graft=_graft,
)
