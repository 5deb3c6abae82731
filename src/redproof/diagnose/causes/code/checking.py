"""Tell a change to the check from a change to what it checks, where no file name does.

Undoing the first kind turns any loop green, and mends nothing.
"""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.units import Unit
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources
from redproof.loop.symptom import CHECKS

# A test or an assertion; a line that starts a check; a linter's or type checker's settings.
Role = Literal["test", "step", "rules"]

_LAUNCHER_FILE = re.compile(r"(GNUm|[Mm])akefile|[Jj]ustfile|package\.json|tox\.ini|noxfile\.py")
_RULES_FILE = re.compile(
    r"\.?(ruff\.toml|mypy\.ini|flake8|pylintrc|clippy\.toml|rustfmt\.toml|golangci\.\w+|biome\.json)"
    r"|\.?(eslint|prettier|stylelint)(rc|ignore|\.config)[\w.]*|(ts|pyright)config[\w.]*\.json"
)
_SHARED_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_RULES_TABLE = re.compile(r"\[(tool[.:])?(ruff|mypy|pyright|pylint|flake8|black|isort)\b")
_CHECK_NAME = re.compile(r"(?<![a-z])(check|verify|repro|smoke|(py|self|unit)?test|lint|ci)s?\b")
_STARTS_A_CHECK = re.compile(
    rf"{_CHECK_NAME.pattern}|\btest_|\b(jest|vitest|mocha|ruff|mypy|eslint|flake8|clippy|vet)\b"
)
_ASSERTS = re.compile(r"^\s*(self\.|console\.)?(assert|expect\()|raise AssertionError")
# In a file that is only there to check, these do too.
_COMPARES = re.compile(
    r"\bexit\W+[1-9]|\b(raise|throw|expected|want)\b|^\s*(if |! )*(test|\[\[?|diff|cmp|grep) ",
    re.IGNORECASE,
)


class Checking:
    def __init__(self, inquiry: Inquiry, frozen: FrozenTests) -> None:
        self._inquiry, self._frozen, self._sources = inquiry, frozen, Sources(inquiry)

    def roles(self, units: Sequence[Unit]) -> set[Role]:
        """Empty unless every unit belongs to the check."""
        roles = [self._role(unit) for unit in units]
        return {role for role in roles if role} if all(roles) else set()

    def adds_assertions(self, units: Sequence[Unit]) -> bool:
        counts = [[self._assertions(u.file.path, side) for side in u.text] for u in units]
        return sum(red - green for green, red in counts) > 0

    def _role(self, unit: Unit) -> Role | None:
        path, (green, red) = unit.file.path, unit.text
        name = posixpath.basename(path)
        if self._frozen.is_test(path) or _is_inline_test(unit):
            return "test"
        if self._inquiry.symptom.red.kind in CHECKS and _sets_rules(unit):
            return "rules"
        is_script = self._is_script(path)
        if is_script and self._assertions(path, red):
            return "test"
        launches = _LAUNCHER_FILE.fullmatch(name) or (is_script and name.endswith(".sh"))
        more = len(_STARTS_A_CHECK.findall(red)) > len(_STARTS_A_CHECK.findall(green))
        return "step" if launches and more else None

    def _assertions(self, path: str, text: str) -> int:
        only_checks = self._frozen.is_test(path) or _CHECK_NAME.search(posixpath.basename(path))
        return sum(
            bool(_ASSERTS.search(line) or (only_checks and _COMPARES.search(line)))
            for line in text.splitlines()
        )

    def _is_script(self, path: str) -> bool:
        """Whether the loop runs it, directly or through a Makefile or the like."""
        if path in self._frozen.scripts:
            return True
        name = posixpath.basename(path)
        module = rf"-m +([\w.]+\.)?{re.escape(name.removesuffix('.py'))}\b"
        named = re.search(rf"(?<![\w.-]){re.escape(name)}\b|{module}", self._launch_lines)
        return bool(named and _CHECK_NAME.search(name))

    @cached_property
    def _launch_lines(self) -> str:
        files = [
            path
            for path in self._sources.files
            if _LAUNCHER_FILE.fullmatch(path) or path in self._frozen.scripts
        ]
        lines = (line.text for path in files for line in self._sources.lines(path))
        return "\n".join([self._inquiry.red.command, *lines])


def _is_inline_test(unit: Unit) -> bool:
    """Rust keeps its tests in the source, and Python may keep examples there."""
    path, statements = unit.file.path, (*unit.green, *unit.red)
    if path.endswith(".py"):
        is_prose = bool(statements) and all(each.role == "prose" for each in statements)
        return is_prose and any(b">>>" in line for line in unit.file.red)
    if not path.endswith(".rs") or unit.difference.kind != "lines":
        return False
    in_documentation = all(
        line.lstrip().startswith(("///", "//!")) for line in "".join(unit.text).splitlines()
    )
    return in_documentation or (
        bool(statements) and all(re.match(r"tests?(\.|$)", each.scope) for each in statements)
    )


def _sets_rules(unit: Unit) -> bool:
    name = posixpath.basename(unit.file.path)
    if name not in _SHARED_SETTINGS:
        return bool(_RULES_FILE.fullmatch(name))
    above = [line for line in unit.file.red[: unit.line + 1] if line.startswith(b"[")]
    headers = b"".join(above[-1:]).decode(errors="replace") + "".join(unit.text)
    return bool(_RULES_TABLE.search(headers))
