"""Did tests really run and pass? Each function gives the reason to doubt it, or None."""

import re
from collections.abc import Iterable, Sequence

from redproof.ecosystems.runner import FAILING, Report, Result, Runner, Status, Tally
from redproof.ecosystems.table import runners
from redproof.loop.outcome import Outcome
from redproof.loop.recording import runner_of
from redproof.loop.unknown_runner import doubt_about_unknown
from redproof.text import count


def doubt_about_tests(tests: Sequence[str], red: Outcome, now: Outcome) -> str | None:
    """Whether `tests`, which failed alike in `red`, passed `now`."""
    return _doubt_about_output(tests, red, now) or _doubt_about_files(tests, red, now)


def _doubt_about_files(tests: Sequence[str], red: Outcome, now: Outcome) -> str | None:
    failed = [name for name, status in _filed(red).items() if status == "failed"]
    # The console and the files spell a test differently, but end in the same words.
    ours = [name for name in failed if any(_ending(name) == _ending(test) for test in tests)]
    filed = _filed(now)
    for name in ours or failed:
        if filed.get(name, "skipped") == "skipped":
            return f"{name} was skipped, or did not run"
        if ours and filed[name] == "failed":
            return f"{name} fails another way"
    return None


def _filed(outcome: Outcome) -> dict[str, Status]:
    return {name: status for report in outcome.reports for name, status in report.filed.items()}


def _ending(test: str) -> list[str]:
    return re.findall(r"\w+", test)[-2:]


def _doubt_about_output(tests: Sequence[str], red: Outcome, now: Outcome) -> str | None:
    owner = _report_with(tests[0], red)
    if owner is None:
        return doubt_about_unknown(tests, red, now)
    runner = owner.runner
    before, after = _of(runner, red.reports), _of(runner, now.reports)
    if not after:
        silent = now.exit_code == 0 and runner_of(owner).passes_silently(now.text)
        return None if silent else f"{runner} reported no tests"
    if any(report.tally is None for report in after):
        return f"{runner} ended before its summary"
    # Tests may share a name, and then the namesake's pass is not ours.
    ran = (*FAILING, "passed") if red.command == now.command else FAILING
    named = all(report.names_passes for report in after)
    unseen = False
    for test in tests:
        was, results = _results(test, before, before), _results(test, before, after)
        statuses = [result.status for result in results]
        needed = sum(result.status in ran for result in was)
        if "failed" in statuses:
            return f"{test} fails another way"
        if doubt := _doubt_about_subtests(runner_of(owner), was, results):
            return f"part of {test} {doubt}"
        if statuses.count("passed") >= max(needed, 1):
            continue
        if "skipped" in statuses:
            return f"{test} was skipped"
        if named:
            return f"{test} did not run" + (" to its end" if "unfinished" in statuses else "")
        unseen = True
    is_told_by_files = "failed" in _filed(red).values() and all(r.filed for r in after)
    if unseen and not (is_told_by_files and not _total(after).failed):
        return _doubt_about_tallies(before, after, red, now)
    return None


def _doubt_about_subtests(runner: Runner, before: list[Result], after: list[Result]) -> str | None:
    """A subtest's name may hold a value that the cure changes, so a count can stand in for it."""
    was, now = ([part for r in each for part in r.subtests] for each in (before, after))
    then, since = (Tally.of(status for _, status in each) for each in (was, now))
    if since.skipped > then.skipped:
        return "was skipped"
    if runner.may_name_only_failures and not (then.passed or now):
        return None
    missing = {name for name, status in was if status == "failed"} - {name for name, _ in now}
    is_whole = all(result.status == "passed" for result in after)
    return "did not run" if after and is_whole and missing and since.ran < then.ran else None


def doubt_about_suite(red: Outcome, now: Outcome) -> str | None:
    """Whether the tests that `red` failed to reach, load or pass did run `now`."""
    called = now.called
    for runner in runners():
        name = runner.name
        before, after = _of(name, red.reports), _of(name, now.reports)
        if called[name] and not any(call.runs_tests for call in called[name]):
            continue
        may_have_none = not before and runner.may_have_no_tests(red.failures, now.text)
        if not after:
            due = called[name] or (before and red.command == now.command)
            excused = may_have_none or runner.passes_silently(now.text)
            doubt = f"{name} reported no tests" if due and not excused else None
        elif any(report.tally is None for report in after):
            doubt = f"{name} ended before its summary"
        elif not _total(after).passed and not may_have_none:
            doubt = "no test passed"
        else:
            doubt = _doubt_about_loading(before, after)
        if doubt:
            return doubt
    return _doubt_about_files((), red, now)


def _report_with(test: str, red: Outcome) -> Report | None:
    tool = next((failure.tool for failure in red.failures if failure.test == test), "")
    owners = (
        [r for r in red.reports if any(result.status in FAILING for result in r.called(test))]
        or _of(tool, red.reports)
        or [report for report in red.reports if report.tally and report.tally.failed]
    )
    return next(iter(owners), None)


def _doubt_about_loading(before: list[Report], after: list[Report]) -> str | None:
    still = {place for report in after for place in report.broken}
    broken = [place for report in before for place in report.broken if place not in still]
    was, now = _total(before), _total(after)
    if was.failed and not broken and not still:
        return _doubt_about_counts(before, after)
    if broken and runner_of(before[0]).names_by_file and all(r.names_passes for r in after):
        # An error in loading may have kept other files from running, so their passes mean nothing.
        passed = [r.id for report in after for r in report.results if r.status == "passed"]
        for place in broken:
            inside = (f"{place}::", f"{place}/", f"{place} > ")
            if not any(place == "." or test.startswith(inside) for test in passed):
                return f"no test in {place} passed"
        return None
    is_late = all(report.broke_late for report in before if report.broken)
    if broken and (now.passed < was.passed if is_late else now.passed <= was.passed):
        return "the tests that could not start still did not run"
    return None


def _doubt_about_tallies(
    before: list[Report], after: list[Report], red: Outcome, now: Outcome
) -> str | None:
    # Asked for one test by name, a runner that counts only packages has run none.
    by_package = after[0].unit == "packages"
    if before[0].unit != after[0].unit or (by_package and red.command != now.command):
        return "its tests cannot be compared with the red run's"
    named = {failure.test for failure in now.failures if failure.test}
    failed = _total(after).failed
    if failed > len(named) or (failed and by_package):
        return "tests fail, and nothing shows that ours is not among them"
    if {p for report in after for p in report.broken} - {p for r in before for p in r.broken}:
        return "some tests could not start"
    return _doubt_about_counts(before, after)


def _doubt_about_counts(before: list[Report], after: list[Report]) -> str | None:
    was, now = _total(before), _total(after)
    if now.skipped > was.skipped:
        return f"{now.skipped - was.skipped} more skipped than in the red run"
    if now.ran < was.ran:
        return f"{count(now.ran, after[0].unit[:-1])} ran, against {was.ran} in the red run"
    return None


def _results(test: str, before: list[Report], reports: list[Report]) -> list[Result]:
    """The results of the tests by this name that failed before."""
    failed = {r.id for report in before for r in report.called(test) if r.status in FAILING}
    named = [result for report in reports for result in report.called(test)]
    return [result for result in named if result.id in failed or not failed]


def _of(runner: str, reports: Iterable[Report]) -> list[Report]:
    return [report for report in reports if report.runner == runner]


def _total(reports: list[Report]) -> Tally:
    return sum((report.tally for report in reports if report.tally), Tally())
