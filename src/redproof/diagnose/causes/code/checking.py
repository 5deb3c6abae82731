"""Tell a change to the check from a change to what it checks, where no file name does.

Undoing the first kind turns any loop green, and mends nothing.
"""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from redproof.diagnose.causes.code.carry import Check
from redproof.diagnose.causes.code.frozen_tests import INTERPRETER, FrozenTests
from redproof.diagnose.causes.code.units import Unit
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources
from redproof.ecosystems.paring import carrier_of
from redproof.ecosystems.table import gathered
from redproof.loop.symptom import ASSERTION, CHECKS

# A test or an assertion; a line that starts a check; a linter's or type checker's settings.
Role = Literal["test", "step", "rules"]

_LAUNCHER_FILE = re.compile(
    r"(GNUm|[Mm])akefile|[Jj]ustfile|package\.json|tox\.ini|noxfile\.py|CMakeLists\.txt"
    r"|meson\.build|Taskfile\.ya?ml|Rakefile"
)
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
_COMPARES = re.compile(r"\bexit\W+[1-9]|\b(raise|throw|expected|want)\b", re.IGNORECASE)
# In any script that the loop starts: a comparison as a command, or one that ends the program.
_DECIDES = re.compile(
    r"^\s*(if |! )*(test|\[\[?|diff|cmp|grep) |^(if|unless)\b.*\s*.*(\bexit\b|\braise |\bthrow )"
    r"|\|\|.*\bexit [1-9]"
)
_ROW = re.compile(r"""\s*(pytest\.param\(|[({\["'\d])""")
_MAIN = re.compile(r"^(int |func |fn )?main ?\(")
MAX_SCRIPT_DEPTH = 3


class Checking:
    def __init__(self, inquiry: Inquiry, frozen: FrozenTests) -> None:
        self._inquiry, self._frozen, self._sources = inquiry, frozen, Sources(inquiry)
        self._tests = inquiry.symptom.tests

    def roles(self, units: Sequence[Unit]) -> set[Role]:
        """Empty unless every unit belongs to the check."""
        roles = [self._role(unit) for unit in units]
        return {role for role in roles if role} if all(roles) else set()

    def adds_a_check(self, units: Sequence[Unit]) -> bool:
        """Whether undoing them takes away an assertion, a row of cases or a file of them."""
        counts = [[self._assertions(u.file.path, side) for side in u.text] for u in units]
        is_new = all(_is_new_case(unit) or self._lifts_an_exclusion(unit) for unit in units)
        is_new = is_new or any(map(self._adds_what_fails, units))
        return is_new or sum(red - green for green, red in counts) > 0

    def _adds_what_fails(self, unit: Unit) -> bool:
        """Whether an assertion fails on a line that was only added, whatever that line calls."""
        focus = Check(self._inquiry).focus
        if focus is None or focus.path != unit.file.path or unit.text[0].strip():
            return False
        if not any(ASSERTION.search(each.message) for each in self._inquiry.symptom.failures):
            return False
        return any(line - 1 in hunk.new for hunk in unit.difference.hunks for line in focus.lines)

    def _lifts_an_exclusion(self, unit: Unit) -> bool:
        """A test's own list of cases to leave out may let them pass, and not call them skipped."""
        was, now = unit.text
        names = (re.split(r"[/.\[\]]|::| > ", test.rstrip("]"))[-1] for test in self._tests)
        entries = (rf"^\s*[\"']([^\"']*[/:.])?{re.escape(name)}[\"'],?\s*$" for name in names)
        return not now.strip() and any(re.search(each, was, re.MULTILINE) for each in entries)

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
        carrier, lines = carrier_of(path), text.splitlines()

        def asserts(line: str, onward: str) -> bool:
            if _ASSERTS.search(line) or (carrier and carrier.assertion.match(onward.lstrip())):
                return bool(line.strip())
            is_shell = carrier is None and _DECIDES.search(line)
            return bool(
                is_shell or _DECIDES.match(onward) or (only_checks and _COMPARES.search(line))
            )

        return sum(asserts(line, "\n".join(lines[at : at + 3])) for at, line in enumerate(lines))

    def _is_script(self, path: str) -> bool:
        """Whether the loop runs it as a program, directly or through a Makefile or the like."""
        if path in self._frozen.scripts:
            return True
        if not _names(self.launch_lines, path):
            return False
        if _CHECK_NAME.search(posixpath.basename(path)):
            return True
        has_main = any(_MAIN.match(line.text) for line in self._sources.lines(path))
        # Where a runner names the failing test, a program that it starts is what is being tested.
        return has_main or (not self._inquiry.symptom.tests and _starts(self.launch_lines, path))

    @cached_property
    def launch_lines(self) -> str:
        """The command, and the Makefiles and shell scripts through which it may start others."""
        sources, text = self._sources, self._inquiry.red.command
        files = [
            path
            for path in sources.files
            if path in self._frozen.scripts or _is_launcher(path, self._inquiry)
        ]
        unread = [path for path in sources.files if path.endswith(".sh") and path not in files]
        for _ in range(MAX_SCRIPT_DEPTH):
            text = "\n".join([text, *(line.text for path in files for line in sources.lines(path))])
            files = [path for path in unread if posixpath.basename(path) in text]
            unread = [path for path in unread if path not in files]
        return text


def _is_launcher(path: str, inquiry: Inquiry) -> bool:
    """At the top, where the loop runs, or one folder down, as a Makefile for the tests may be."""
    folder, name = posixpath.split(path)
    is_near = "/" not in folder or folder == inquiry.experiments.workspace.subfolder
    return is_near and bool(_LAUNCHER_FILE.fullmatch(name))


def _names(lines: str, path: str) -> bool:
    """By its name, as a module, or as what it is compiled to."""
    stem, suffix = map(re.escape, posixpath.splitext(posixpath.basename(path)))
    spellings = rf"(?<![\w.-]){stem}({suffix}|\.o)\b|-m +([\w.]+\.)?{stem}\b|\./{stem}(?![\w./-])"
    return re.search(spellings, lines) is not None


def _starts(lines: str, path: str) -> bool:
    stem = re.escape(posixpath.splitext(posixpath.basename(path))[0])
    program = rf"({INTERPRETER.pattern}|go run|\$[({{]\w+[)}}])\S* +(-\S+ +)*"
    as_command = r"(^|[\t;&|@] *|: \")(?=\S*/)"
    found = rf"({program}|{as_command})([^\s\"]*[./])?{stem}\b"
    return any(
        not re.match(r'\s*"(main|module|types|import|require|default|\.)"', line)
        and re.search(found, line)
        for line in lines.splitlines()
    )


def _is_new_case(unit: Unit) -> bool:
    was, now = unit.text
    if unit.file.change.old is None:
        return not unit.file.path.endswith(gathered("suffixes"))
    return not was.strip() and bool(unit.green) and _ROW.match(now) is not None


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
