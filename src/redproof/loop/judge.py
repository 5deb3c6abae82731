"""Is a run red (the symptom), green (shown to be rid of it) or other?

Red and green each need evidence. Whatever has neither is other.
"""

import re
from dataclasses import dataclass

from redproof.loop.fingerprint import fingerprint, is_among
from redproof.loop.green import doubt_about_suite, doubt_about_tests
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import CHECKS, Symptom, ending, holds, printing, raising, recurring
from redproof.model.diagnosis import Verdict
from redproof.model.triage import Failure
from redproof.redact import redact
from redproof.text import one_line, printable

_FULL_DISK = re.compile(r"No space left on device|ENOSPC|Disk quota exceeded", re.IGNORECASE)
_VALUE = re.compile(r"""-?\b\d[\d.]*|'[^']*'|"[^"]*"|\b(True|False|None|null)\b""")
# What a checker prints when it has looked at everything and found nothing.
_ALL_CLEAR = {
    "ruff": r"^All checks passed!$",
    "mypy": r"^Success: no issues found in [1-9]",
    "pyright": r"^0 errors, \d+ warnings?",
}


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    reached: bool = True  # False: the run broke before the test could be tried


def judge(symptom: Symptom, outcome: Outcome) -> Judgement:
    if outcome.phase == symptom.red.phase and _shows(symptom, outcome):
        return Judgement("red", symptom.text)
    if outcome.phase != "loop":
        ended = "timed out" if outcome.timed_out else f"failed: {outcome.summary}"
        return _other(f"the {outcome.phase} {ended}", reached=False)
    if outcome.timed_out:
        return _other("the run timed out")
    doubt = _doubt(symptom, outcome) or _crash(outcome)
    if doubt is None:
        return Judgement("green", "the failing tests passed" if symptom.tests else "it is gone")
    if outcome.exit_code and _FULL_DISK.search(outcome.text):
        return _other("the disk is full", reached=False)
    return _other(doubt, _reached(symptom, outcome))


def differs_in_values(symptom: Symptom, outcome: Outcome) -> bool:
    """Whether the run fails in the symptom's place and words, numbers and strings aside."""

    def shape(failure: Failure) -> tuple[str | None, str]:
        return failure.test or failure.path, _VALUE.sub("", failure.message)

    return not set(map(shape, symptom.failures)).isdisjoint(map(shape, outcome.failures))


def _other(reason: str, reached: bool = True) -> Judgement:
    return Judgement("other", printable(one_line(redact(reason), 300)), reached)


def _shows(symptom: Symptom, outcome: Outcome) -> bool:
    if symptom.hang != outcome.timed_out:
        return False
    if not symptom.tests and (outcome.exit_code == 0) != (symptom.red.exit_code == 0):
        return False
    if symptom.hang or (symptom.tests and not symptom.failures):
        stuck = set(outcome.having("unfinished"))
        return (
            outcome.exit_code == symptom.red.exit_code
            and (not symptom.tests or not stuck.isdisjoint(symptom.tests))
            and holds(outcome.text, symptom.expect or "")
        )
    if symptom.expect:
        return _shows_text(symptom, symptom.expect, outcome)
    if symptom.failures:
        return bool(recurring(symptom, outcome))
    return not outcome.failures and ending(outcome) == ending(symptom.red)


def _shows_text(symptom: Symptom, expect: str, outcome: Outcome) -> bool:
    # A traceback quotes source lines, so text that was the error must be the error again.
    was_raised = bool(symptom.failures and raising(symptom.red, expect))
    if not symptom.tests:
        return bool(raising(outcome, expect)) if was_raised else holds(outcome.text, expect)
    showing = raising(outcome, expect) + ([] if was_raised else printing(outcome, expect))
    return any(failure.test in symptom.tests for failure in showing)


def _doubt(symptom: Symptom, outcome: Outcome) -> str | None:
    """Why a run that does not show the symptom is still not green."""
    red = symptom.red
    if symptom.tests:
        if _subtests_passed(symptom, outcome):
            return None
        tests = set(symptom.tests)
        for failure in outcome.failures:
            if failure.test in tests:
                return f"{failure.test} fails another way: {failure.message}"
        due = symptom.tests if outcome.command == red.command else symptom.focus
        doubt = doubt_about_tests(due, red, outcome)
        return doubt and doubt + _because(red, outcome)
    if recurring(symptom, outcome):
        return "the error is still printed, though the run ends differently"
    if _is_checked_clear(symptom, outcome):
        return None
    if red.kind not in ("lint", "format") and (doubt := doubt_about_suite(red, outcome)):
        return doubt + _because(red, outcome)
    if outcome.exit_code == 0 or _only_old_tests_fail(symptom, outcome):
        return None
    return f"it fails another way{_because(red, outcome) or f': exit code {outcome.exit_code}'}"


def _subtests_passed(symptom: Symptom, outcome: Outcome) -> bool:
    """Whether it lay in subtests, which now pass beside others that were failing anyway."""
    red = symptom.red
    errors = [(f.test, error) for f in symptom.failures for error in red.recorded.get(f, ())]
    if not errors or not all(error.subtest for _, error in errors):
        return False
    ended = [report for report in outcome.reports if report.tally]
    parts = {(r.id, *part) for report in ended for r in report.results for part in r.subtests}
    known = [fingerprint(failure, red) for failure in red.failures if failure.test in symptom.tests]
    return all(
        (test, error.subtest, "passed") in parts and (test, error.subtest, "failed") not in parts
        for test, error in errors
    ) and all(is_among(f, outcome, known) for f in outcome.failures if f.test in symptom.tests)


def _new(red: Outcome, outcome: Outcome) -> list[Failure]:
    known = {failure.signature for failure in red.failures}
    return [failure for failure in outcome.failures if failure.signature not in known]


def _because(red: Outcome, outcome: Outcome) -> str:
    new = _new(red, outcome) if outcome.exit_code else []
    return f": {new[0].message}" if new else ""


def _is_checked_clear(symptom: Symptom, outcome: Outcome) -> bool:
    """Whether the checker that made the finding went through the code again without making it."""
    if not symptom.failures or not (first := symptom.failures[0]).tool:
        return False
    findings = [failure for failure in outcome.failures if failure.tool == first.tool]
    if not findings:
        clear = _ALL_CLEAR.get(first.tool)
        return clear is not None and re.search(clear, outcome.text, re.MULTILINE) is not None
    # A new finding may be ours reworded, or a syntax error that hides it.
    is_check = symptom.red.kind in CHECKS and outcome.kind in CHECKS
    return is_check and set(findings).isdisjoint(_new(symptom.red, outcome))


def _only_old_tests_fail(symptom: Symptom, outcome: Outcome) -> bool:
    """Whether what could not be loaded has run, beside tests that were failing anyway."""
    return (
        any(report.broken for report in symptom.red.reports)
        and bool(symptom.failures and outcome.failures)
        and all(failure.test is None for failure in symptom.failures)
        and not _new(symptom.red, outcome)
    )


def _crash(outcome: Outcome) -> str | None:
    code = outcome.exit_code or 0
    signal = -code if code < 0 else code - 128
    return f"the run was ended by signal {signal}" if signal in (4, 6, 7, 8, 9, 11, 15) else None


def _reached(symptom: Symptom, outcome: Outcome) -> bool:
    if not symptom.tests:
        stopped_early = outcome.kind in ("build", "dependency", "config", "infrastructure")
        missing = outcome.exit_code in (126, 127)
        return not missing and not (stopped_early and outcome.kind != symptom.red.kind)
    if any(failure.test in symptom.tests for failure in outcome.failures):
        return True
    named = [r for report in outcome.reports for t in symptom.focus for r in report.called(t)]
    return any(result.status != "skipped" for result in named)
