"""Did tests really run and pass? Each function gives the reason to doubt it, or None."""

import re
from collections.abc import Iterable, Sequence

from redproof.ecosystems.runner import Report, Result, Tally
from redproof.ecosystems.table import runners
from redproof.loop.outcome import Outcome
from redproof.text import count

_FAILING = ("failed", "unfinished")


def doubt_about_tests(tests: Sequence[str], red: Outcome, now: Outcome) -> str | None:
    """Whether `tests`, which failed alike in `red`, passed `now`."""
    return _doubt_about_output(tests, red, now) or _doubt_about_files(tests, red, now)


def _doubt_about_files(tests: Sequence[str], red: Outcome, now: Outcome) -> str | None:
    failed = [name for name, status in red.filed.items() if status == "failed"]
    # The console and the files spell a test differently, but end in the same words.
    ours = [name for name in failed if any(_ending(name) == _ending(test) for test in tests)]
    for name in ours or failed:
        if now.filed.get(name, "skipped") == "skipped":
            return f"{name} was skipped, or did not run"
    return None


def _ending(test: str) -> list[str]:
    return re.findall(r"\w+", test)[-2:]


def _doubt_about_output(tests: Sequence[str], red: Outcome, now: Outcome) -> str | None:
    runner = _runner_of(tests[0], red)
    if runner is None:  # one that we cannot read
        return None if now.exit_code == 0 else f"nothing shows that {tests[0]} passed"
    before, after = _of(runner, red.reports), _of(runner, now.reports)
    if not after:
        silent = now.exit_code == 0 and _passes_silently(runner, now)
        return None if silent else f"{runner} reported no tests"
    if any(report.tally is None for report in after):
        return f"{runner} ended before its summary"
    # Tests may share a name, and then the namesake's pass is not ours.
    ran = (*_FAILING, "passed") if red.command == now.command else _FAILING
    # `go test -v` that names no test has run none, whatever it says of the package.
    named = all(report.names_passes for report in after) or (
        after[0].unit == "packages" and " -v " in now.command
    )
    unseen = False
    for test in tests:
        was, results = _results(test, before, before), _results(test, before, after)
        statuses = [result.status for result in results]
        needed = sum(result.status in ran for result in was)
        if "failed" in statuses:
            return f"{test} fails another way"
        if sum(r.skipped_subtests for r in results) > sum(r.skipped_subtests for r in was):
            return f"part of {test} was skipped"
        if statuses.count("passed") >= max(needed, 1):
            continue
        if "skipped" in statuses:
            return f"{test} was skipped"
        if named:
            return f"{test} did not run" + (" to its end" if "unfinished" in statuses else "")
        unseen = True
    return _doubt_about_tallies(before, after, now) if unseen else None


def doubt_about_suite(red: Outcome, now: Outcome) -> str | None:
    """Whether the tests that `red` failed to reach, load or pass did run `now`."""
    called = now.called
    for runner in runners():
        name = runner.NAME
        before, after = _of(name, red.reports), _of(name, now.reports)
        if called[name] and not any(call.runs_tests for call in called[name]):
            continue
        if not after:
            due = called[name] or (before and red.command == now.command)
            excused = _passes_silently(name, now) or (name == "maven" and _has_no_tests(red, now))
            doubt = f"{name} reported no tests" if due and not excused else None
        elif any(report.tally is None for report in after):
            doubt = f"{name} ended before its summary"
        elif not _total(after).passed and (before or name != "gradle"):
            doubt = "no test passed"
        else:
            doubt = _doubt_about_loading(before, after)
        if doubt:
            return doubt
    return _doubt_about_files((), red, now)


def _runner_of(test: str, red: Outcome) -> str | None:
    tool = next((failure.tool for failure in red.failures if failure.test == test), "")
    owners = (
        [r for r in red.reports if any(result.status in _FAILING for result in r.called(test))]
        or _of(tool, red.reports)
        or [report for report in red.reports if report.tally and report.tally.failed]
    )
    return owners[0].runner if owners else None


def _passes_silently(runner: str, now: Outcome) -> bool:
    """Gradle, and Maven with -q, count tests only when one fails."""
    return runner == "gradle" or (runner == "maven" and "[INFO]" not in now.text)


def _has_no_tests(red: Outcome, now: Outcome) -> bool:
    """Taking the tests away cannot be what cured an error in Maven's main sources."""
    paths = [failure.path for failure in red.failures if failure.path]
    in_main = bool(paths) and all("src/main/" in path for path in paths)
    return in_main and not red.reports and "[INFO] No tests to run." in now.text


def _doubt_about_loading(before: list[Report], after: list[Report]) -> str | None:
    still = {place for report in after for place in report.broken}
    broken = [place for report in before for place in report.broken if place not in still]
    was, now = _total(before), _total(after)
    if was.failed and not broken and not still:
        return _doubt_about_counts(before, after)
    if broken and before[0].runner == "pytest" and all(report.names_passes for report in after):
        # pytest runs nothing after an error in collecting, so other files' passes mean nothing.
        passed = [r.id for report in after for r in report.results if r.status == "passed"]
        for place in broken:
            if not any(
                place == "." or test.startswith((f"{place}::", f"{place}/")) for test in passed
            ):
                return f"no test in {place} passed"
    if broken and now.passed <= was.passed:
        return "the tests that could not start still did not run"
    return None


def _doubt_about_tallies(before: list[Report], after: list[Report], now: Outcome) -> str | None:
    if before[0].unit != after[0].unit:
        return "its tests cannot be compared with the red run's"
    named = {failure.test for failure in now.failures if failure.test}
    failed = _total(after).failed
    if failed > len(named) or (failed and after[0].unit == "packages"):
        return "tests fail, and nothing shows that ours is not among them"
    if {p for report in after for p in report.broken} - {p for r in before for p in r.broken}:
        return "some tests could not start"
    return _doubt_about_counts(before, after)


def _doubt_about_counts(before: list[Report], after: list[Report]) -> str | None:
    was, now = _total(before), _total(after)
    if now.skipped > was.skipped:
        return f"{now.skipped - was.skipped} more skipped than in the red run"
    if now.passed + now.failed < was.passed + was.failed:
        ran = count(now.passed + now.failed, after[0].unit[:-1])
        return f"{ran} ran, against {was.passed + was.failed} in the red run"
    return None


def _results(test: str, before: list[Report], reports: list[Report]) -> list[Result]:
    """The results of the tests by this name that failed before."""
    failed = {r.id for report in before for r in report.called(test) if r.status in _FAILING}
    named = [result for report in reports for result in report.called(test)]
    return [result for result in named if result.id in failed or not failed]


def _of(runner: str, reports: Iterable[Report]) -> list[Report]:
    return [report for report in reports if report.runner == runner]


def _total(reports: list[Report]) -> Tally:
    return sum((report.tally for report in reports if report.tally), Tally())
