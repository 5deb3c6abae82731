"""Mutation-test the gate, memory, the judge and the proof. Exits 1 if a survivor is unexplained.

    pip install -e '.[dev,mutants]'
    python benchmarks/mutants.py [--keep FILE] [MODULE...]

mutmut makes the mutants. Its runner would start pytest again for each, so this one collects once,
then forks, swaps the mutant in and runs the tests that reach its lines until one fails. No source
file is changed. Tests that start another Python are left out, as it would not hold the mutant.
The defaults of a class's fields are not mutated. Needs fork, so not Windows.
"""

import argparse
import ast
import gc
import importlib
import os
import re
import resource
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import pytest
from mutmut.mutation.file_mutation import create_mutations

from redproof.text import common_start

ROOT = Path(__file__).resolve().parent.parent
OUR_FOLDERS = (str(ROOT / "src"), str(ROOT / "tests"))
TESTS = {  # each module must be held by its own tests
    "gate.decide": "gate/test_decide.py",
    "gate.known": "gate/test_decide.py",
    "gate.radius": "gate/test_judge_radius.py",
    "gate.surfaces": "gate/test_surfaces.py",
    "gate.breaker": "memory/test_breaker.py",
    "chain.breaker": "memory/test_breaker.py",
    "model.incident": "memory/test_incident.py",
    "memory.jsonl": "memory/test_jsonl.py",
    "memory.store": "memory/test_store.py",
    "memory.search": "memory/test_store.py",
    "memory.intake": "memory/test_commands.py",
    "memory.check": "memory/test_commands.py",
    "loop.judge": "judge/test_verdicts.py",
    "loop.fingerprint": "judge/test_verdicts.py",
    "loop.green": "judge/test_green.py",
    "loop.unknown_runner": "judge/test_green.py",
    "diagnose.toggle": "judge/test_proof.py",
    "diagnose.rates": "judge/test_proof.py",
}
EXPLAINED = Path(__file__).with_name("mutants_survivors.txt")
CPU_SECONDS = 5
_PROSE = re.compile(r"[A-Za-z]{2}[,:;]? [A-Za-z`]")


@dataclass(frozen=True)
class Mutant:
    name: str  # holds no line number, so that it outlasts edits elsewhere
    module: ModuleType
    source: str
    lines: range
    function: str | None  # None: a constant
    rewords: bool


def mutants_of(short_name: str) -> Iterator[Mutant]:
    module = importlib.import_module(f"redproof.{short_name}")
    if not module.__file__.startswith(OUR_FOLDERS):
        raise SystemExit("The redproof that is installed is not this checkout's: use pip -e.")
    source = Path(module.__file__).read_text("utf-8")
    syntax, lines = ast.parse(source), source.splitlines(keepends=True)
    tree, mutations, *_ = create_mutations(module.__file__, source)
    raises = [node for node in ast.walk(syntax) if isinstance(node, ast.Raise)]
    places, seen = dict(_statements(syntax)), Counter()
    for mutation in mutations:
        span = mutation.source_span
        owner = next((node for node in places if _holds(node, span.start_line)), None)
        if owner is None or lines[owner.lineno - 1].startswith("__all__"):
            continue
        start = sum(map(len, lines[: span.start_line - 1])) + span.start_column
        end = sum(map(len, lines[: span.end_line - 1])) + span.end_column
        mutated = source[:start] + tree.code_for_node(mutation.mutated_node) + source[end:]
        old, new = map(tree.code_for_node, (mutation.original_node, mutation.mutated_node))
        name = f"{short_name}.{places[owner] or 'constants'}: {_change(old, new)}"
        seen[name] += 1
        is_text = type(mutation.original_node).__name__.endswith("String")
        yield Mutant(
            name if seen[name] == 1 else f"{name} #{seen[name]}",
            module,
            mutated,
            range(span.start_line, span.end_line + 1),
            places[owner],
            bool(is_text and _PROSE.search(old)) or any(_holds(r, span.start_line) for r in raises),
        )


def _statements(syntax: ast.Module) -> Iterator[tuple[ast.stmt, str | None]]:
    """Functions and methods with their names, and the statements that make constants."""
    for node in syntax.body:
        if isinstance(node, ast.FunctionDef):
            yield node, node.name
        elif isinstance(node, ast.ClassDef):
            methods = (child for child in node.body if isinstance(child, ast.FunctionDef))
            yield from ((method, f"{node.name}.{method.name}") for method in methods)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.Delete):
            yield node, None


def _holds(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= node.end_lineno


def _change(old: str, new: str) -> str:
    old, new = " ".join(old.split()), " ".join(new.split())
    start = max(0, len(common_start(old, new)) - 25)
    return f"{old[start : start + 60].strip()} => {new[start : start + 60].strip()}"


def swap_in(mutant: Mutant) -> None:
    names = vars(mutant.module)
    before = dict(names)
    statements = list(_statements(ast.parse(mutant.source)))

    def run(node: ast.stmt, local: dict[str, Any]) -> None:
        exec(compile(ast.Module([node], []), mutant.module.__file__, "exec"), names, local)

    def replace(node: ast.FunctionDef, name: str) -> None:
        node.decorator_list, made = [], {}
        run(node, made)
        original = reduce(getattr, name.split("."), mutant.module)
        for inner in ("__func__", "fget", "func"):  # of a class's method, and of properties
            original = getattr(original, inner, original)
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            setattr(original, part, getattr(made[node.name], part))

    # Functions make constants, and constants are the defaults of functions.
    for node, name in statements:
        if name is None:
            run(node, names)
        elif name == mutant.function or _has_defaults(node) or not mutant.name:
            replace(node, name)
    remade = [name for name in before if name.isupper() and names[name] is not before[name]]
    for importer in (getattr(module, "__dict__", {}) for module in list(sys.modules.values())):
        if str(importer.get("__file__")).startswith(OUR_FOLDERS):
            importer.update({n: names[n] for n in remade if importer.get(n) is before[n]})


def _has_defaults(node: ast.FunctionDef) -> bool:
    return any((*node.args.defaults, *node.args.kw_defaults))


class Runner:
    """A pytest plug-in that takes over once the tests are collected."""

    def __init__(self, mutants: list[Mutant], scratch: Path, keep: Path) -> None:
        self.mutants, self.scratch, self.keep = mutants, scratch, keep
        self.files = {mutant.module.__file__ for mutant in mutants}
        self.reached: dict[pytest.Item, set[tuple[str, int]]] = {}
        self.survivors: list[Mutant] = []
        self.in_child = self.tracing = self.finished = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo) -> None:
        if self.in_child and call.excinfo:
            os._exit(1)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        os.chdir(self.scratch)
        sys.addaudithook(self._skip_other_pythons)
        seconds = {item: self._trace(item) for item in session.items}
        if session.testsfailed or not self.reached:
            return True
        tests = sorted(self.reached, key=seconds.get)
        gc.freeze()
        for module in {mutant.module for mutant in self.mutants}:
            source = Path(module.__file__).read_text("utf-8")
            unchanged = Mutant("", module, source, range(0), None, False)
            # It swaps every function in, since one that cannot be would have its mutants die.
            if failing := self._killer(unchanged, self._covering(unchanged, tests)):
                pytest.exit(f"{failing.nodeid} fails in a fork even with no mutant")
        for mutant in self.mutants:
            ast.parse(mutant.source)  # one that could not be compiled would count as killed
            if killer := self._killer(mutant, self._covering(mutant, tests)):
                tests.insert(0, tests.pop(tests.index(killer)))  # it may well kill the next
                with self.keep.open("a", encoding="utf-8") as killed:
                    print(mutant.name, file=killed)
            else:
                self.survivors.append(mutant)
        self.finished = True
        return True

    def _skip_other_pythons(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.tracing and event == "subprocess.Popen" and arguments[0] == sys.executable:
            self.tracing = False
            pytest.skip("starts another Python")

    def _trace(self, item: pytest.Item) -> float:
        lines = set()

        def note(frame: FrameType, event: str, argument: object) -> Any:
            if frame.f_code.co_filename not in self.files:
                return None
            lines.add((frame.f_code.co_filename, frame.f_lineno))
            return note

        start, self.tracing = time.process_time(), True
        sys.settrace(note)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        sys.settrace(None)
        if self.tracing:
            self.reached[item] = lines
        self.tracing = False
        return time.process_time() - start

    def _covering(self, mutant: Mutant, tests: list[pytest.Item]) -> list[pytest.Item]:
        """Constants, and code that runs on import, fall back on all the module's tests."""
        file = ROOT / "tests" / TESTS[mutant.module.__name__.removeprefix("redproof.")]
        own = [test for test in tests if test.path == file]
        lines = {(mutant.module.__file__, line) for line in mutant.lines}
        return [test for test in own if self.reached[test] & lines] or own

    def _killer(self, mutant: Mutant, tests: list[pytest.Item]) -> pytest.Item | None:
        for leftover in self.scratch.glob("tests/*"):
            shutil.rmtree(leftover, ignore_errors=True)
        reader, writer = os.pipe()
        if not (child := os.fork()):
            try:
                self.in_child = True
                resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
                resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 28, 1 << 28))
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())
                swap_in(mutant)
                for test in tests:
                    test.ihook.pytest_runtest_protocol(item=test, nextitem=None)
                    os.write(writer, b".")
                os._exit(0)
            finally:
                os._exit(1)
        os.close(writer)
        with os.fdopen(reader, "rb") as progress:
            passed = len(progress.read())
        return tests[min(passed, len(tests) - 1)] if os.waitpid(child, 0)[1] else None


def report(mutants: list[Mutant], survivors: list[Mutant]) -> int:
    lines = EXPLAINED.read_text("utf-8").splitlines()
    pairs = (line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))
    explained = {name: reason for reason, name in pairs}
    reasons: Counter[str] = Counter()
    for mutant in survivors:
        reason = explained.get(mutant.name, "wording" if mutant.rewords else "UNEXPLAINED")
        reasons[reason] += 1
        print(f"{reason} {mutant.name}  (line {mutant.lines.start})")
    print(f"{len(mutants)} mutants, {len(mutants) - len(survivors)} killed, {dict(reasons)}")
    return 1 if reasons["UNEXPLAINED"] else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("modules", nargs="*", default=list(TESTS), help="as in gate.decide")
    parser.add_argument("--keep", type=Path, help="list the killed here, and skip them next time")
    options = parser.parse_args()
    mutants = [mutant for name in options.modules for mutant in mutants_of(name)]
    with tempfile.TemporaryDirectory() as folder:
        keep = (options.keep or Path(folder, "killed")).resolve()
        killed = set(keep.read_text("utf-8").splitlines() if keep.exists() else ())
        runner = Runner([m for m in mutants if m.name not in killed], Path(folder), keep)
        flags = ["-q", "-rf", "-m", "not hypothesis", "--assert=plain", "--capture=no"]
        flags += ["-p", "no:cacheprovider", f"--basetemp={folder}/tests"]
        files = sorted({str(ROOT / "tests" / TESTS[name]) for name in options.modules})
        pytest.main([*flags, *files], [runner])
        os.chdir(ROOT)
    return report(mutants, runner.survivors) if runner.finished else 2


if __name__ == "__main__":
    sys.exit(main())
