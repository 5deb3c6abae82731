"""Which parts of a JavaScript or TypeScript test file one test can do without."""

import re

from ast_grep_py import SgNode

from redproof.code.languages.javascript import GRAMMAR
from redproof.code.nodes import field, parent_kind, parts, texts
from redproof.ecosystems.carrier import Carrier, Part
from redproof.ecosystems.node.package_json import parse_object, table, with_entry

_VARIABLES = ("lexical_declaration", "variable_declaration")
_DEFINITIONS = ("function_declaration", "generator_function_declaration", "class_declaration")
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_TEST = re.compile(r"(await )?(\w+\.)?[xf]?(it|test|specify|describe|suite|context)\b[.(]")


def _part(node: SgNode) -> Part | None:
    kind = node.kind()
    if kind == "import_specifier":
        return Part.named(_bound(node), imported=True, listed=True)
    if kind == "import_statement":
        clause = node.find(kind="import_clause")
        return Part.named(_bound(clause), imported=True) if clause else None
    if kind == "expression_statement" and _TEST.match(node.text()):
        title = next(iter(parts(node.find(kind="arguments"))), None)
        return Part.named([title.text()[1:-1]] if title else [])
    if not _is_beside_tests(node):
        return None
    return Part.named([field(node, "name")]) if kind in _DEFINITIONS else _variable(node)


def _variable(node: SgNode) -> Part | None:
    if node.kind() not in _VARIABLES:
        return None
    names = [name for each in parts(node) for name in texts(each.field("name"), *_NAMES)]
    return Part.named(names, imported="require(" in node.text())


def _is_beside_tests(node: SgNode) -> bool:
    parent = node.parent()
    if node.kind() not in (*_VARIABLES, *_DEFINITIONS) or parent is None:
        return False
    return parent_kind(node) == "program" or any(_TEST.match(s.text()) for s in parts(parent))


def _bound(node: SgNode) -> list[str]:
    if node.kind() == "import_specifier":
        return [field(node, "alias") or field(node, "name")]
    if node.kind() == "identifier":
        return [node.text()]
    return [name for child in parts(node) for name in _bound(child)]


def _lend_scripts(old: str, today: str, command: str) -> str:
    """Those that the command names, and that they name in turn, if the old file lacks them."""
    had, scripts = (table(parse_object(text), "scripts") for text in (old, today))
    lines, lent = [command], set(had)
    for line in lines:
        for name in sorted(scripts.keys() & set(line.split()) - lent):
            lent.add(name)
            lines.append(str(scripts[name]))
            old = with_entry(old, ("scripts", name), lines[-1])
    return old


CARRIER = Carrier(
    scripts_file="package.json",
    lend_scripts=_lend_scripts,
    parsers=GRAMMAR.parsers,
    part=_part,
    variable=_variable,
    blocks=frozenset({"program", "statement_block"}),
    assertion=re.compile(
        r"(await )?(expect[.(]|[\w.]*\bassert\w*[.(]|require\(.(node:)?assert"
        r"|(s\d?)?t\.(is|ok|not|true|false|throws|same|match|\w*[eE]qual)\w*\("
        r"|if ?\(.*\s*.*(process\.exit\([1-9]|throw ))"
    ),
)
