"""Did tests really run and pass? Each function gives the reason to doubt it, or None."""

from collections.abc import Iterable

from redproof.loop.outcome import Outcome
from redproof.loop.runners.base import Report, Result, Tally
from redproof.loop.runners.table import RUNNERS
from redproof.loop.shell import steps
from redproof.text import count


def doubt_about_test(test: str, red: Outcome, now: Outcome) -> str | None:
    """Whether `test`, which failed in `red`, passed `now`."""
    tool = next((failure.tool for failure in red.failures if failure.test == test), "")
    owners = [
        report
        for report in red.reports
        if any(r.status in ("failed", "unfinished") and r.is_called(test) for r in report.results)
    ]
    owners = owners or [report for report in red.reports if report.runner == tool]
    owners = owners or [report for report in red.reports if report.tally and report.tally.failed]
    if not owners:  # a runner that we cannot read
        return None if now.exit_code == 0 else f"nothing shows that {test} passed"
    runner = owners[0].runner
    before, after = _of(runner, red.reports), _of(runner, now.reports)
    if not after:
        # Gradle, and Maven with -q, count tests only when one fails.
        silent = runner in ("gradle", "maven") and runner not in _called(now.command)
        return None if silent and now.exit_code == 0 else f"{runner} reported no tests"
    if any(report.tally is None for report in after):
        return f"{runner} ended before its summary"
    statuses = [result.status for result in _named(test, before, after)]
    if "failed" in statuses:
        return f"{test} fails another way"
    # Tests may share a name, and then the namesake's pass is not ours.
    ran = ("failed", "unfinished", *(["passed"] if red.command == now.command else []))
    needed = sum(result.status in ran for result in _named(test, before, before))
    if statuses.count("passed") >= max(needed, 1):
        return None
    if "skipped" in statuses:
        return f"{test} was skipped"
    if all(report.names_passes for report in after):
        return f"{test} did not run to its end" if statuses else f"{test} did not run"
    return _doubt_about_tallies(before, after, now)


def doubt_about_suite(red: Outcome, now: Outcome) -> str | None:
    """Whether the tests that `red` failed to finish, load or pass did run `now`."""
    started = {report.runner for report in red.reports}
    for runner in dict.fromkeys(
        [*_called(now.command), *(r.runner for r in now.reports), *started]
    ):
        before, after = _of(runner, red.reports), _of(runner, now.reports)
        if not after and runner in ("gradle", "maven") and runner not in _called(now.command):
            continue
        if not after:
            if runner in _called(now.command) or red.command == now.command:
                return f"{runner} reported no tests"
            continue
        if any(report.tally is None for report in after):
            return f"{runner} ended before its summary"
        if not _total(after).passed:
            return "no test passed"
        if doubt := _doubt_about_loading(before, after):
            return doubt
    return None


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


def _named(test: str, before: list[Report], reports: list[Report]) -> list[Result]:
    failed = {
        result.id
        for report in before
        for result in report.results
        if result.status in ("failed", "unfinished") and result.is_called(test)
    }
    results = (result for report in reports for result in report.results)
    return [r for r in results if (r.id in failed if failed else r.is_called(test))]


def _of(runner: str, reports: Iterable[Report]) -> list[Report]:
    return [report for report in reports if report.runner == runner]


def _total(reports: list[Report]) -> Tally:
    return sum((report.tally for report in reports if report.tally), Tally())


def _called(command: str) -> list[str]:
    """The runners that the line calls by name, from which a summary is due."""
    calls = [
        [word.text for word in each] for step in steps(command) or () for each in step.commands
    ]
    return [r.NAME for r in RUNNERS if any(r.find(words) is not None for words in calls)]
