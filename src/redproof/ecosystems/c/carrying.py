"""Which parts of a test program in C or C++ one test can do without."""

import re

from ast_grep_py import SgNode

from redproof.code.nodes import parent_kind, parts, texts
from redproof.ecosystems.carrier import Carrier, Part

_HOOK = re.compile(r"main$|(suite_?)?(set_?up|tear_?down)", re.IGNORECASE)
_ASSERTION = re.compile(
    r"\w*(assert|ASSERT|CHECK|EXPECT|REQUIRE|VERIFY)\w*\s*\("
    r"|if ?\(.*\s*(.*\s*)?(return [1-9]|EXIT_FAILURE|exit\([1-9]|abort\(|\b(fail|FAIL)\w*\()"
)


def _part(node: SgNode) -> Part | None:
    if node.kind() == "function_definition" and parent_kind(node) != "field_declaration_list":
        name = _name(node)
        return Part.named([name]) if name and not _HOOK.match(name) else None
    # A test is called from `main`, or stands in a table.
    listed = parent_kind(node) == "initializer_list"
    if not (listed or node.kind() == "expression_statement") or not _starts_tests(node):
        return None
    mentioned = set(texts(node, "identifier"))
    tests = mentioned and mentioned & _tests_in(node.get_root().root())
    return Part.named(tests, listed=listed) if tests else None


def _starts_tests(node: SgNode) -> bool:
    function = next((n for n in node.ancestors() if n.kind() == "function_definition"), None)
    return function is None or _name(function) == "main"


def _tests_in(root: SgNode) -> set[str]:
    """Functions that are named for a test, or that assert something and take no arguments."""
    return {
        name
        for each in root.find_all(kind="function_definition")
        if (name := _name(each)) and not _HOOK.match(name)
        if "test" in name.lower()
        or (re.search(rf"{name}\s*\((void)?\)", each.text()) and _ASSERTION.search(each.text()))
    }


def _name(function: SgNode) -> str:
    """Of `TEST(Suite, Name)`, the last word."""
    declarator = function.find(kind="function_declarator")
    called = declarator.field("declarator") if declarator else None
    if declarator is None or called is None or called.kind() != "identifier":
        return ""
    is_macro = function.field("type") is None
    return re.findall(r"\w+", declarator.text())[-1] if is_macro else called.text()


def _variable(node: SgNode) -> Part | None:
    if node.kind() != "declaration":
        return None
    declarators = [each.field("declarator") or each for each in parts(node)]
    return Part.named(name for each in declarators for name in texts(each, "identifier"))


CARRIER = Carrier(
    parsers={".c": "c", ".cc": "cpp", ".cpp": "cpp", ".cxx": "cpp"},
    part=_part,
    variable=_variable,
    blocks=frozenset({"compound_statement"}),
    assertion=_ASSERTION,
    names_in_strings=False,
    pares_helpers=False,
    declarations=(".h", ".hpp"),
)
