"""Whether a job that passed really ran the check that failed in another of its runs. Pure.

Many tools are silent when all is well, so the job's word stands unless its log says otherwise.
"""

import io
import re
from collections.abc import Sequence
from typing import Literal

from redproof.code.paths import is_test
from redproof.ecosystems.runner import Report, Tally
from redproof.ecosystems.table import runners
from redproof.model.sweep import Check, Reading, SeenJob
from redproof.quarantine import evidence
from redproof.triage.logged_steps import JobLog, exited_with_error
from redproof.triage.reader import read_log

# The pass's place beside the failure. Before it, the suite may well have been smaller.
When = Literal["earlier", "later", "after a skip"]

_LAST_WORDS = 12  # lines

# What task runners and linters say when no change concerns them.
_IDLE = re.compile(
    r"\bno (?:tasks|projects|packages|targets) (?:were )?(?:run|executed|matched|affected)"
    r"|\bno (?:affected|changed) (?:projects|packages|files)|\bno files (?:were )?(?:to|matched)\b",
    re.IGNORECASE,
)
# And what anything says in place of running tests.
_NO_TESTS = re.compile(
    r"\bskip(?:ped|ping)\b|\bnothing (?:to|changed)|\bno (?:\w+ ){0,2}(?:tests?|specs?|changes)\b"
    r"|\bunchanged\b|\bnot affected\b",
    re.IGNORECASE,
)
_BY_CHANGE = re.compile(
    r"\baffected\b|--(?:changed|since|onlyChanged|findRelatedTests|testmon|picked)|\.\.\.\["
)
_FILE = re.compile(r"[\w./-]{1,200}\.\w{1,4}\b")


def tally_of(lines: Sequence[str]) -> tuple[int, int, int] | None:
    total = _total(_reports(lines))
    return (total.passed, total.failed, total.skipped) if total else None


def check(log: JobLog, failed: SeenJob, reading: Reading, when: When) -> Check:
    if any(line.startswith("ERROR: Job failed") for line in log.lines[-_LAST_WORDS:]):
        return "ran"  # this is another attempt's log
    own = log.output_of(failed.script)
    output = log.lines if own is None else own
    if own and exited_with_error(own):
        return "tolerated"
    if _shows_error(output, reading):
        reruns = evidence.in_log("\n".join(output).encode(errors="replace"))
        passed = {each.test for each in reruns if each.passed}
        return "ran" if all(each.test in passed for each in reading.failures) else "tolerated"
    reports = _reports(output)
    tests = [failure.test for failure in reading.failures if failure.test]
    statuses = [{r.status for each in reports for r in each.called(test)} for test in tests]
    if any(each == {"skipped"} for each in statuses):
        return "skipped"
    if tests and all("passed" in each for each in statuses):
        return "ran"
    now = _total(reports) if tests else None
    if now is None:
        is_left_out = own is None and bool(failed.script and log.steps)
        return _without_tests(output, bool(tests and failed.tally), is_left_out)
    if not now.passed:
        return "nothing"
    return _by_counts(now, log, failed, reading, when)


def _without_tests(output: list[str], had_tests: bool, is_left_out: bool) -> Check:
    last = [line for line in output if line.strip()][-_LAST_WORDS:]
    if had_tests:
        is_idle = any(map(_IDLE.search, output)) or any(map(_NO_TESTS.search, last))
        return "nothing" if is_idle or is_left_out else "ran"
    return "nothing" if any(map(_IDLE.search, last)) else "ran"


def _by_counts(now: Tally, log: JobLog, failed: SeenJob, reading: Reading, when: When) -> Check:
    if not failed.tally:
        return "ran"
    was = Tally(*failed.tally)
    has_grown = now.passed > was.passed
    if now.skipped > was.skipped and (
        when == "after a skip" or (when == "later" and not has_grown)
    ):
        return "skipped"
    if has_grown:
        return "ran"
    if when != "earlier" and now.passed == was.passed and was.failed:
        return "missing"
    # Fewer ran. That is also so once other tests are deleted, so it takes a second sign.
    scripts = (line for step in log.steps if step.digest == failed.script for line in step.script)
    output = "\n".join(log.output_of(failed.script) or log.lines)
    named = {name.rpartition("/")[2] for name in _FILE.findall(output) if is_test(name)}
    ours = {each.path.rpartition("/")[2] for each in reading.failures if each.path}
    if now.passed == was.passed or named & ours:
        return "ran"
    are_others = bool(named) and any(map(is_test, ours))
    return "missing" if are_others or any(map(_BY_CHANGE.search, scripts)) else "ran"


def _shows_error(output: list[str], reading: Reading) -> bool:
    """As after `|| true`. Not where the last word is a retry's, which passed."""
    found = read_log(io.BytesIO("\n".join(output).encode(errors="replace"))).failures
    errors = {each.signature for each in reading.failures if each.tool}
    if not errors or not errors <= {each.signature for each in found}:
        return False
    lines = [line for line in output if line.strip()]
    ends = (_total(_reports(lines[-size:])) for size in range(1, _LAST_WORDS))
    last = next(filter(None, ends), None)
    return not (last and last.passed and not last.failed)


def _reports(lines: Sequence[str]) -> list[Report]:
    text = "\n".join(lines) + "\n"
    return [report for runner in runners() if (report := runner.read(text))]


def _total(reports: list[Report]) -> Tally | None:
    tallies = [report.tally for report in reports if report.tally]
    return sum(tallies, Tally()) if tallies else None
