"""Run every class's enforcement on the working tree."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from redproof.agents import places
from redproof.agents.learning import patterns
from redproof.agents.library import Enforcement, FailureClass
from redproof.code.syntax import MAX_SOURCE_BYTES
from redproof.errors import BadInput, RedproofError
from redproof.git.command import Git
from redproof.text import decode, one_line

Rule = tuple[FailureClass, Enforcement]


class RuleBreach(msgspec.Struct, frozen=True, kw_only=True):
    class_id: str
    rule: str
    path: str | None = None  # None: a test
    line: int | None = None
    text: str  # the line of code, or the test's command and its failure


class Checked(msgspec.Struct):
    findings: list[RuleBreach] = []
    patterns: int = 0
    tests: int = 0
    files: int = 0
    skipped: list[str] = []  # files that a rule covers, and that are too large to read


def check(git: Git, classes: list[FailureClass], paths: list[str], tests: bool) -> Checked:
    """`paths` start at the top of the repository."""
    rules = [(found, each) for found in classes for each in found.enforcement]
    searches = [rule for rule in rules if rule[1].kind == "ast-grep"]
    for found, enforcement in searches:
        try:
            patterns.validate(enforcement)
        except BadInput as error:
            problem = f"{places.CLASSES}/{found.id}.json: {error.problem}"
            raise BadInput(problem, "Correct the file.") from None
    checked = Checked(patterns=len(searches))
    for path in paths:
        file = git.root / path
        covering = [rule for rule in searches if patterns.covers(rule[1], path)]
        if not covering or file.is_symlink() or not file.is_file():
            continue
        if file.stat().st_size > MAX_SOURCE_BYTES:
            checked.skipped.append(path)
        else:
            checked.files += 1
            checked.findings += _search(file, path, covering)
    if tests:
        _run_tests(git, [rule for rule in rules if rule[1].kind == "test"], checked)
    return checked


def listed_files(git: Git, cwd: Path, given: list[str]) -> list[str]:
    """The named files, and in the named folders or the whole tree all that git does not ignore."""
    root = git.root.resolve()
    files: list[str] = []
    folders = [] if given else ["."]
    for name in given:
        path = cwd / name
        path = path.parent.resolve() / path.name if path.is_symlink() else path.resolve()
        if not path.is_relative_to(root) or not (path.exists() or path.is_symlink()):
            raise BadInput(f"{name} is not in this repository.", "Check the path.")
        (folders if path.is_dir() else files).append(path.relative_to(root).as_posix())
    if folders:
        options = ("-z", "--cached", "--others", "--exclude-standard")
        files += git.fields("ls-files", *options, "--", *folders)
    return sorted(set(files))


def _search(file: Path, path: str, rules: list[Rule]) -> Iterator[RuleBreach]:
    source = patterns.Source(path, decode(file.read_bytes()), str(patterns.grammar_of(path)))
    hits: dict[tuple[int, str], FailureClass] = {}
    for found, enforcement in rules:
        try:
            lines = source.hits(enforcement.config, found.names)
        except patterns.Unmatchable:
            continue  # it names syntax that only TypeScript has, and this is JavaScript
        hits |= {(line, found.id): found for line in lines}
    for (line, class_id), found in sorted(hits.items(), key=lambda hit: hit[0]):
        text = one_line(source.lines[line - 1])
        yield RuleBreach(class_id=class_id, rule=found.rule, path=path, line=line, text=text)


def _run_tests(git: Git, rules: list[Rule], checked: Checked) -> None:
    from redproof.agents.learning import regression

    problems: dict[tuple[str, str], str | None] = {}
    for found, enforcement in rules:
        test = (enforcement.folder, enforcement.command)
        if test not in problems:
            try:
                problems[test] = regression.failure(git, enforcement)
            except RedproofError as error:  # a test that did not run has not passed
                problems[test] = error.problem
        if problem := problems[test]:
            text = f"`{one_line(enforcement.command)}`: {problem}"
            checked.findings.append(RuleBreach(class_id=found.id, rule=found.rule, text=text))
    checked.tests = len(problems)
