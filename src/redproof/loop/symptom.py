"""What exactly a red run shows."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from redproof.loop.fingerprint import fingerprint, is_among, steady_wording
from redproof.loop.outcome import LAUNCHER_LINE, Outcome
from redproof.model.diagnosis import Diagnosis, Fingerprint
from redproof.model.triage import Failure
from redproof.redact import redact
from redproof.text import count, one_line, printable
from redproof.triage.signature import mask, sign

HANDFUL = 5
CHECKS = ("lint", "type", "format")
_ENDING_LINES = 3
ASSERTION = re.compile(r"assert|expect|mismatch", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Symptom:
    text: str  # one redacted line, for people
    tests: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    hang: bool = False
    expect: str | None = None
    steady: str | None = None  # how its message starts, once the rest is known to vary
    red: Outcome = field(compare=False, repr=False)  # the run that showed it

    @property
    def focus(self) -> tuple[str, ...]:
        """The tests that a narrowed command runs."""
        return self.tests[:HANDFUL]

    @cached_property
    def fingerprints(self) -> tuple[Fingerprint, ...]:
        if self.failures:
            return tuple(fingerprint(failure, self.red) for failure in self.failures)
        # A test that hangs, or in which the process dies, has no error but that.
        ends = (sign(test, str(self.red.exit_code)) for test in self.tests)
        return tuple(Fingerprint(subject=end, signature=end) for end in ends)


def symptoms(outcome: Outcome, expect: str | None) -> list[Symptom]:
    """The distinct failures of a run, in order of appearance. None, if it passed."""
    if outcome.exit_code == 0 and not _hides_failed_tests(outcome):
        return _wrong_output(outcome, expect)
    stuck = outcome.having("unfinished")
    if outcome.timed_out:
        if expect and not holds(outcome.text, expect):
            return []
        text = _line(stuck, "Timed out")
        return [Symptom(text=text, tests=stuck, hang=True, expect=expect, red=outcome)]
    if expect:
        return _expected(outcome, expect)
    groups: dict[tuple[object, ...], list[Failure]] = {}
    for failure in outcome.failures:
        groups.setdefault(_error(failure, outcome), []).append(failure)
    found = [
        Symptom(text=_describe(group), tests=_tests(group), failures=tuple(group), red=outcome)
        for group in groups.values()
    ]
    if stuck and not outcome.pace.cut_short:
        # The process died in a test; what it printed as it went is no failure of its own
        text = _line(stuck, f"The process ended with code {outcome.exit_code}")
        return [*(s for s in found if s.tests), Symptom(text=text, tests=stuck, red=outcome)]
    if found:
        return found
    last = _last_lines(outcome)[-1:]
    text = f"Exit code {outcome.exit_code}" + (f" after: {last[0]}" if last else " with no output")
    return [Symptom(text=_line((), text), red=outcome)]


def refocus(symptom: Symptom, outcome: Outcome) -> Symptom:
    """The symptom as a narrowed or shortened command shows it, given a red run of that command."""
    again = recurring(symptom, outcome)
    for found in symptoms(outcome, symptom.expect):
        if symptom.expect or not symptom.failures or any(f in again for f in found.failures):
            return replace(found, steady=symptom.steady)
    return symptom


def allowing_for(symptom: Symptom, outcome: Outcome) -> Symptom:
    """The symptom, widened if another run of the red state shows it with other values."""
    if symptom.expect or recurring(symptom, outcome):
        return symptom
    pairs = ((was, now) for was in symptom.failures[:HANDFUL] for now in outcome.failures)
    for was, now in pairs:
        is_new = not is_among(now, outcome, _others(symptom))
        if is_new and (steady := steady_wording(was, symptom.red, now, outcome)) is not None:
            return replace(symptom, steady=steady)
    return symptom


def _others(symptom: Symptom) -> list[Fingerprint]:
    """What else its red run showed in the same tests or files."""
    red, places = symptom.red, {failure.test or failure.path for failure in symptom.failures}
    beside = (f for f in red.failures if (f.test or f.path) in places)
    return [fingerprint(f, red) for f in beside if f not in symptom.failures]


def recurring(symptom: Symptom, outcome: Outcome) -> list[Failure]:
    """The symptom's failures in another run. Files move, so only another finding's is ruled out."""
    ours = {(failure.signature, failure.path) for failure in symptom.failures}
    others = {(f.signature, f.path) for f in symptom.red.failures if f.test is None} - ours
    tests = set(symptom.tests)
    return [
        failure
        for failure in outcome.failures
        if (failure.test in tests or not failure.test or not tests)
        and (failure.signature, failure.path) not in others
        and is_among(failure, outcome, symptom.fingerprints, symptom.steady)
        and (symptom.steady is None or not is_among(failure, outcome, _others(symptom)))
    ]


def ending(outcome: Outcome) -> tuple[int | None, list[str]]:
    """How a run ended: all that tells one failure from another, when neither names an error."""
    return outcome.exit_code, [mask(line) for line in _last_lines(outcome)]


def holds(text: str, expect: str) -> bool:
    """Whether `text` holds `expect`, however either is wrapped or indented."""
    return expect in text or " ".join(expect.split()) in " ".join(text.split())


def raising(outcome: Outcome, expect: str) -> list[Failure]:
    """The failures whose error itself holds `expect`, not just the lines printed around it."""
    return [
        failure
        for failure in outcome.failures
        if holds(failure.message, expect)
        or any(holds(error.raised, expect) for error in outcome.recorded.get(failure, ()))
    ]


def printing(outcome: Outcome, expect: str) -> list[Failure]:
    """The failures whose part of the output holds `expect`."""
    if any(error.printed for error in outcome.errors):
        recorded = outcome.recorded.items()
        return [f for f, errors in recorded if any(holds(each.printed, expect) for each in errors)]
    # Runners print a test's name and then its error, which lasts until the next name.
    titles = {f: f.test.rpartition(" > ")[2] for f in outcome.failures if f.test}
    found = set()
    for match in list(re.finditer(re.escape(expect), outcome.text))[:100]:
        places = {f: outcome.text.rfind(title, 0, match.end()) for f, title in titles.items()}
        nearest = max(places.values(), default=-1)
        found |= {failure for failure, place in places.items() if place == nearest >= 0}
    return [failure for failure in outcome.failures if failure in found]


def _hides_failed_tests(outcome: Outcome) -> bool:
    """As `pytest | tee log` does. After `||` there may have been a retry that passed."""
    last = outcome.last_report
    failed = last is not None and last.tally is not None and last.tally.failed > 0
    named = bool(outcome.failures) and all(failure.test for failure in outcome.failures)
    return failed and named and "||" not in outcome.command


def _wrong_output(outcome: Outcome, expect: str | None) -> list[Symptom]:
    """A program may print a wrong value and exit 0. Passing tests may print anything."""
    if not expect or outcome.reports or not holds(outcome.text, expect):
        return []
    return [
        Symptom(text=_line((), f"It exits 0, but prints: {expect}"), expect=expect, red=outcome)
    ]


def _expected(outcome: Outcome, expect: str) -> list[Symptom]:
    failures = raising(outcome, expect) or printing(outcome, expect)
    if not failures and not holds(outcome.text, expect):
        return []
    tests = _tests(failures)
    text = _line(tests, expect)
    return [Symptom(text=text, tests=tests, failures=tuple(failures), expect=expect, red=outcome)]


def _error(failure: Failure, outcome: Outcome) -> tuple[object, ...]:
    # Unrelated tests say `assert False` alike, so an assertion is also known by its place.
    vague = failure.test and ASSERTION.search(failure.message)
    place = (failure.path, failure.line or failure.test) if vague else None
    if outcome.kind in CHECKS and not failure.test:
        place = failure.path, None  # a checker says the same of files that are unrelated
    return failure.tool, failure.rule, mask(failure.message), failure.test is None, place


def _tests(failures: list[Failure]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(failure.test for failure in failures if failure.test))


def _describe(group: list[Failure]) -> str:
    first = group[0]
    located = first.path and not first.test and first.path not in first.message
    return _line(_tests(group), f"{first.path}: {first.message}" if located else first.message)


def _line(tests: tuple[str, ...], error: str) -> str:
    others = f" and {count(len(tests) - 1, 'other test')}" if len(tests) > 1 else ""
    return printable(one_line(redact(f"{tests[0]}{others}: {error}" if tests else error), 300))


def _last_lines(outcome: Outcome) -> list[str]:
    lines = outcome.text[-20_000:].splitlines()
    telling = [line for line in lines if line.strip() and not LAUNCHER_LINE.match(line)]
    return telling[-_ENDING_LINES:]


def diagnosed(outcome: Outcome, diagnosis: Diagnosis, expect: str | None) -> Symptom | None:
    """The diagnosed failure, among those that a run shows."""
    if outcome.phase == "setup":
        return None
    expected = symptoms(outcome, expect) if expect else []
    others = [replace(each, steady=diagnosis.steady_wording) for each in symptoms(outcome, None)]
    alike = [each for each in others if _shows_one_of(each, diagnosis.fingerprints)]
    # Hand-kept records, and those of earlier releases, have no fingerprints.
    found = [*expected, *(alike if diagnosis.fingerprints else others)]
    if diagnosis.tests:
        symptom = next((each for each in found if diagnosis.tests[0] in each.tests), None)
        return symptom and _only(symptom, set(diagnosis.tests))
    if diagnosis.fingerprints:
        return next(iter(found), None)
    same = [each for each in found if mask(each.text) == mask(diagnosis.symptom)]
    # A record that was kept by hand tells the symptom in its author's words.
    return next(iter(same or (found if not diagnosis.toggle else ())), None)


def _shows_one_of(symptom: Symptom, known: tuple[Fingerprint, ...]) -> bool:
    if not symptom.failures:
        return not set(known).isdisjoint(symptom.fingerprints)
    return any(is_among(each, symptom.red, known, symptom.steady) for each in symptom.failures)


def _only(symptom: Symptom, tests: set[str]) -> Symptom:
    """Tests that fail alike may still do so for independent reasons."""
    return replace(
        symptom,
        tests=tuple(test for test in symptom.tests if test in tests),
        failures=tuple(failure for failure in symptom.failures if failure.test in tests),
    )
