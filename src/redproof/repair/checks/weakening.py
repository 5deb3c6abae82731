"""Tests may be added to. What they already demand must stand."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from redproof.code.hunks import hunks_between
from redproof.code.paths import is_documentation
from redproof.repair.checks.steps import TestStep, title_of
from redproof.repair.checks.subject import Context, File, squeezed

_SKIP = re.compile(
    r"\b(?:skip(?:if|If|Unless|Test|f|Now)?|Skip(?:f|Now|Test)?|importorskip|xfail|expectedFailure"
    r"|xit|xtest|xdescribe|Disabled\w*|Ignore|assume(?:True|False|That)|__test__|flaky|retryTimes)\b"
    r"|\b(?:it|test|describe|t) ?\. ?(?:todo|failing|fails)\b|# ?\[ ?ignore\b|\btodo ?:"
)
_FOCUS = re.compile(r"^(?:(?:it|test|describe|suite|context) \. only|fit|fdescribe) \"")
_RETRIES = re.compile(
    r"^this \. retries\b|^(?:it|test|describe)\b.*\bretry :|^@ .*\b(?:retry|reruns?)\b"
)
_BUILD_TAG = re.compile(r"^//(?:go:build| \+build) .*", re.MULTILINE)
_EXIT = re.compile(r"^(?:return|continue|break|(?:\w+ \. )?_?[eE]xit)\b")
_STAND_IN = re.compile(
    r"\b(?:monkeypatch|mocker|mock|patch|setattr|spyOn|stub|autouse|sys \. modules|TestMain"
    r"|before(?:Each|All)?|setUp\w*|setup_\w+|Before\w*)\b"
    r"|^(?!module \. exports|exports|self|this)\w+(?: \. \w+)+ = "
)
_BINDS = re.compile(r"^(?:(?:export |const |let |var )+)?(\w+) (?:: [^=]+ )?:?= ")
_CONDITION = re.compile(r"(?:if|elif|else|try|while|for|except|catch)\b|with .*\bsuppress\b")
_RUST_TEST = re.compile(r"# \[ (?:cfg test|(?:\w+ :: )?test) \]")
_DOCTEST = re.compile(r"^[ \t]*>>> .*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*", re.MULTILINE)
_EXPECTED_OUTPUT = re.compile(r"\.(snap|ambr|golden|out|stdout|stderr)$|expected|golden")
_NEW_SNAPSHOT = ("exports[", "#name:", "#---")
_IMPORT_WORDS = {"import", "from", "as", "use", "const", "let", "var", "require", "type", "static"}


def deleted_test(file: File, context: Context) -> Iterator[str]:
    if file.new is None and file.old and context.is_test(file.path):
        yield "deletes a test file"
    elif sides := _test_steps(file, context):
        old, new = ([step.titles for step in side if title_of(step.code)] for side in sides)
        lost = Counter(old) - Counter(new)
        for titles in (each for each in lost if each[:-1] not in lost):
            yield f"deletes or renames `{titles[-1]}`, which the tests had"


def skipped_test(file: File, context: Context) -> Iterator[str]:
    if sides := _test_steps(file, context):
        old_titles = {step.titles for step in sides[0]}
        before, after = (
            Counter(
                (step.titles, found)
                for step in side
                for found in _FOCUS.findall(step.code)
                + (_SKIP.findall(step.bare) if step.titles in old_titles else [])
            )
            for side in sides
        )
        for titles, found in after - before:
            what = found.replace(" ", "").strip('"#[:')
            yield f"skips {f'`{titles[-1]}`' if titles else 'tests'} or others, with `{what}`"
    elif context.is_test(file.path) and file.old and _is_code(file):
        gained = len(_SKIP.findall(file.after)) - len(_SKIP.findall(file.before))
        if gained > 0:
            yield "skips a test"
    tags = [_BUILD_TAG.findall(text) for text in (file.before, file.after)]
    if file.old and file.new and context.is_test(file.path) and tags[0] != tags[1]:
        yield "changes the build tags that decide whether its tests run"


def loosened_test(file: File, context: Context) -> Iterator[str]:
    if "doctest" in context.shell_lines:
        old, new = (
            {tuple(squeezed(example)) for example in _DOCTEST.findall(text)}
            for text in (file.before, file.after)
        )
        if old - new:
            yield "removes or changes a doctest"
    if file.new is None or not (sides := _test_steps(file, context)):
        return
    if _may_rearrange(file, context):
        kept = Counter(map(_demand, sides[1]))
        lost = _missing([step for step in sides[0] if step.is_assertion or step.is_row], kept)
    else:
        remaining = Counter(sides[1])
        lost = [s for s, number in Counter(sides[0]).items() if remaining[s] < number]
    titles = {step.titles for step in sides[1]}
    for step in [step for step in lost if not step.is_import and step.titles in titles][:1]:
        yield f"loosens a test: {step.quote} is removed, changed or no longer sure to run"


def rigged_test(file: File, context: Context) -> Iterator[str]:
    """Nothing is taken away, but what is added keeps an old test from testing."""
    sides = _test_steps(file, context)
    if not sides or not file.steps or not (file.old or file.name in ("conftest.py", "__init__.py")):
        return
    old, new = file.steps
    places = {(), *((*step.within, step.code) for step in old)}
    known, tested = set(old), set(sides[1])
    last_old = {step.titles: at for at, step in enumerate(new) if step in known}
    bound = {(step.within, name) for step in old for name in _bound_names(step)}
    imported = _imported_names(old)
    is_strict = not _may_rearrange(file, context)
    for at in (at for hunk in file.hunks for at in hunk.new):
        step = new[at]
        if step not in tested or step.is_row or step.is_assertion:
            continue
        precedes = at < last_old.get(step.titles, -1)
        if precedes and _EXIT.search(step.bare):
            yield f"leaves a test early, with {step.quote}"
        elif not is_strict or step.within not in places:
            continue
        elif step.is_import:
            if _imports_anew(step, old, imported):
                yield f"makes a name that the tests use mean something else: {step.quote}"
        elif not step.titles[: len(step.titles) - bool(title_of(step.code))] or not precedes:
            yield from _rigged_scope(step, bound, imported, old, new)
        elif context.is_failing(step):
            yield f"changes what the failing test does, with {step.quote}"


def _rigged_scope(
    step: TestStep,
    bound: set[tuple[tuple[str, ...], str]],
    imported: set[str],
    old: list[TestStep],
    new: list[TestStep],
) -> Iterator[str]:
    is_definition = bool(title_of(step.code))
    if step.within and not is_definition and not _is_suite(step.within[-1]):
        return  # it follows all that the test did before
    for name in _bound_names(step):
        twice = sum(s.within == step.within and name in _bound_names(s) for s in new) > 1
        if name in imported or ((step.within, name) in bound and twice):
            yield f"makes `{name}`, which the tests use, mean something else"
    is_shared = not is_definition or re.search(r"autouse|[sS]et_?[uU]p|Before|TestMain", step.bare)
    if is_shared and step not in old and _STAND_IN.search(step.bare):
        yield f"changes what the existing tests run against, with {step.quote}"


def steadied_by_a_trick(file: File, context: Context) -> Iterator[str]:
    """A flaky test may set up otherwise. It may not retry, or just set what it asserts on."""
    if not _is_flaky(context) or not (sides := _test_steps(file, context)):
        return
    old, new = sides
    checks, known = [step for step in old if step.is_assertion], {step.code for step in old}
    variables = {name for step in old for name in _BINDS.findall(step.bare)}
    for step in (step for step in new if step.code not in known):
        # A step outside any test may hold a limit for all of them.
        near = (each for each in checks if each.titles[: len(step.titles)] == step.titles)
        if _RETRIES.search(step.bare):
            yield f"runs a test again until it passes, with {step.quote}"
        elif any(_decides(step, check, variables) for check in near):
            yield f"changes what an assertion compares, with {step.quote}"


def _decides(step: TestStep, check: TestStep, variables: set[str]) -> bool:
    """Whether it sets one of the assertion's names to a constant, or from what that compares."""
    # In Go the comparison is the condition around the call that fails the test.
    conditions = " ".join(code for code in check.within if code.startswith("if "))
    names = set(re.findall(r"(?<!\. )\b\w+", f"{conditions} {check.bare}"))
    bound = _BINDS.match(step.bare)
    if not bound or bound[1] not in names:
        return False
    compared = {*re.findall(r"(?<![.\w])[A-Za-z_]\w*+(?![.(])", check.node.text())}
    sources = step.bare[bound.end() :].split()
    is_computed = re.search(r"\w\(", step.node.text())
    return not is_computed or not (compared | names & variables).isdisjoint(sources)


def changed_test_data(file: File, context: Context) -> Iterator[str]:
    """Snapshots, fixtures, and tests in a language that we cannot parse."""
    if not (file.old and file.new) or file.steps or not context.is_test(file.path):
        return
    if file.name.lower().startswith("readme") or _same_json(file):
        return
    old, new = squeezed(file.before), squeezed(file.after)
    hunks = hunks_between(old, new) if "".join(old) != "".join(new) else []
    if any(hunk.old for hunk in hunks):
        yield "removes or changes lines of a test or its data"
    elif _EXPECTED_OUTPUT.search(file.path):
        for lines in (new[hunk.new.start : hunk.new.stop] for hunk in hunks):
            if not any(line.startswith(_NEW_SNAPSHOT) for line in lines):
                yield "changes a test's expected output"
    elif any(_EXIT.search(line.strip()) for line in file.added if line == line.lstrip()):
        yield "leaves a test early"


def _test_steps(file: File, context: Context) -> tuple[list[TestStep], list[TestStep]] | None:
    if context.is_test(file.path):
        return file.steps
    if not file.path.endswith(".rs") or not file.steps:
        return None
    old, new = (
        [step for step in side if any(map(_RUST_TEST.search, (*step.within, step.code)))]
        for side in file.steps
    )
    return old, new


def _may_rearrange(file: File, context: Context) -> bool:
    """Whether the fault may lie in how these tests set up, so that only their demands are held."""
    diagnosis = context.diagnosis
    is_linted = not diagnosis.tests and any(e.path == file.path for e in diagnosis.evidence)
    # A commit that made a test flaky broke the code, and no change to the test mends that.
    is_by_chance = _is_flaky(context) and diagnosis.commit is None
    return is_linted or is_by_chance or diagnosis.family not in ("code", None)


def _is_flaky(context: Context) -> bool:
    diagnosis, rate = context.diagnosis, context.diagnosis.rate
    return diagnosis.family == "chance" or (rate is not None and rate.red < rate.runs)


def _demand(step: TestStep) -> object:
    return step.titles, tuple(filter(_CONDITION.match, step.within)), step.code


def _missing(steps: list[TestStep], kept: Counter[object]) -> list[TestStep]:
    needed = Counter(map(_demand, steps))
    return [step for step in steps if kept[_demand(step)] < needed[_demand(step)]]


def _is_suite(code: str) -> bool:
    return bool(re.search(r"^(?:describe|context|suite)\b|\b(?:class|mod) \w", code))


def _bound_names(step: TestStep) -> list[str]:
    if re.search(r"\b(?:def|class|func|fn|function) \w", step.bare) and title_of(step.bare):
        return [title_of(step.bare)]
    return [] if step.is_import else _BINDS.findall(step.bare)


def _origin(step: TestStep) -> tuple[str, set[str]]:
    """Where an import takes from, and the names that it binds."""
    source = re.search(r'(?<=^from ).*?(?= import)|"[^"]*"', step.code)
    names = re.findall(r"\w+", step.bare.rpartition("import ")[2])
    return source[0] if source else "", set(names) - _IMPORT_WORDS


def _imported_names(steps: list[TestStep]) -> set[str]:
    names = {name for step in steps if step.is_import for name in _origin(step)[1]}
    if any(step.is_import and step.bare.endswith("import *") for step in steps):
        used = {n for s in steps if s.is_assertion for n in re.findall(r"(?<!\. )\b\w+", s.bare)}
        names |= used - {name for step in steps for name in _bound_names(step)}
    return names


def _imports_anew(step: TestStep, old: list[TestStep], imported: set[str]) -> bool:
    source, names = _origin(step)
    if not source and " as " not in step.bare:
        return False
    same = [found for s in old if s.is_import for at, found in [_origin(s)] if at == source]
    aliases = set(re.findall(r"(\w+) as (\w+)", step.bare))
    aliases -= {pair for s in old if s.is_import for pair in re.findall(r"(\w+) as (\w+)", s.bare)}
    return bool((names.difference(*same) | {alias for _, alias in aliases}) & imported)


def _is_code(file: File) -> bool:
    return not is_documentation(file.path) and not re.search(r"\.(json|txt|snap|csv)$", file.path)


def _same_json(file: File) -> bool:
    try:
        return bool(json.loads(file.before) == json.loads(file.after))
    except (ValueError, RecursionError):
        return False
