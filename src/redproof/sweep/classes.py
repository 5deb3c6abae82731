"""The class of a failure, and the evidence for it. Pure."""

import re
from collections.abc import Sequence

from redproof.model.sweep import Class, Reading, SeenRun
from redproof.sweep.history import WHOLE_RUN, JobAttempt, Sighting
from redproof.sweep.rates import passes_of
from redproof.text import count

# However flaky its past, a failure that is seen more often than this with no pass is real.
MAX_EXCUSED = 2
# The code under test brings these about as easily as the machine does.
_EITHERS_DOING = re.compile(
    r"exceeded the maximum|took longer|timed out after|no output has been|was cancell?ed"
    r"|out of memory|\b137\b|killed|localhost|127\.0\.0\.1",
    re.IGNORECASE,
)
_ALONE = (
    "It passed when `redproof run` ran it again by itself. A flake does that, and so does a test "
    "that another breaks."
)


def classify(
    group: Sequence[Sighting], everything: Sequence[Sighting], runs: Sequence[SeenRun]
) -> tuple[Class, str]:
    """`group` is one failure's sightings, oldest first; `runs` are all that are remembered."""
    latest = {each.lane: each for each in group}.values()
    lead = group[-1]
    if lead.job.id == WHOLE_RUN and lead.run.defect:
        return "real", lead.run.defect
    if doubt := _doubt(list(latest), runs):
        blamed = all(each.job.infrastructure for each in latest)
        return ("infrastructure", _blame(lead)) if blamed else ("unknown", doubt)
    assert lead.reading
    passes = [each.passed_later or each.passed_just_before for each in latest]
    if all(passes) and passes[-1]:
        return "flaky", _both_ways(list(latest)[-1], passes[-1])
    if all(each.job.infrastructure for each in latest):
        return "infrastructure", _blame(lead)
    if lead.job.ending == "time-limit" and lead.reading.vague:
        return "unknown", _out_of_time(group)
    if by_error := _by_error(lead.reading):
        return by_error
    standing = _unanswered(group)
    flips = _flips(lead.reading, standing[0], everything)
    if len(standing) <= min(len(flips), MAX_EXCUSED):
        return "flaky", _rate(lead, flips, everything)
    if len(standing) == len(latest) and all(map(_passed_alone, latest)):
        return "unknown", _ALONE
    return "real", _why_real(lead, standing, flips, everything)


def _passed_alone(sighting: Sighting) -> bool:
    passed = {each.test for each in sighting.job.retried or () if each.passed}
    failures = sighting.reading.failures if sighting.reading else ()
    return bool(passed) and all(failure.test in passed for failure in failures)


def _doubt(latest: list[Sighting], runs: Sequence[SeenRun]) -> str:
    problems = [each.job.problem for each in latest if each.job.problem]
    if problems or not all(each.reading for each in latest):
        return " ".join(list(dict.fromkeys(problems))[:3]) or "Its log has not been read yet."
    tested = {(each.run.workflow_id, each.run.commit) for each in latest}
    for run in runs:
        if run.problem and run.result == "passed" and (run.workflow_id, run.commit) in tested:
            return f"Run {run.id} passed on the same commit, perhaps without it. {run.problem}"
    return ""


def _by_error(reading: Reading) -> tuple[Class, str] | None:
    if reading.transient:
        return "infrastructure", "The error blames the network or the machine, and not the code."
    if reading.vague:
        return "unknown", "The job failed, and its log names no error."
    if reading.kind != "infrastructure":
        return None
    if _EITHERS_DOING.search(" ".join(each.message for each in reading.failures)):
        return "unknown", "A change in the code causes this as easily as a bad runner does."
    return "infrastructure", "The error is about a service or the runner, and not the code."


def _blame(sighting: Sighting) -> str:
    reason = sighting.job.reason.rstrip(".")
    if sighting.job.ending == "unpaid":
        return f"The forge refused to start it, for a matter of billing: “{reason}”."
    return f"The forge itself blames its runner or scheduler: “{reason}”."


def _out_of_time(group: Sequence[Sighting]) -> str:
    runs, reason = len({each.run.id for each in group}), group[-1].job.reason.rstrip(".")
    said = f"The forge ended it: “{reason}”." if reason else "The forge ended it."
    if runs > 1:
        return f"{said} That was so in {runs} runs with no pass between, so it is hardly chance."
    return f"{said} A hang in the code causes this as easily as a slow runner does."


def _both_ways(sighting: Sighting, passed: JobAttempt) -> str:
    run = sighting.run
    if passed.run.id == run.id:
        where = (
            f"attempt {sighting.job.attempt} of run {run.id} and passed in attempt {passed.attempt}"
        )
    else:
        where = f"run {run.id} and passed in run {passed.run.id}"
    return f"On the same commit, {run.commit[:10]}, it failed in {where}."


def _unanswered(group: Sequence[Sighting]) -> list[Sighting]:
    return [each for each in group if not each.passed_later]


def _flips(reading: Reading, first: Sighting, everything: Sequence[Sighting]) -> list[str]:
    """The earlier commits on which its least excusable error came and went."""
    if not reading.complete:
        return []
    earlier = [s for s in everything if s.run.id < first.run.id and s.passed_later]
    commits = (
        list(dict.fromkeys(s.run.commit for s in earlier if failure.signature in errors_of(s)))
        for failure in reading.failures
    )
    return min(commits, key=len, default=[])


def errors_of(sighting: Sighting) -> set[str]:
    reading = None if sighting.job.problem else sighting.reading
    return {failure.signature for failure in reading.failures} if reading else set()


def _rate(lead: Sighting, flips: list[str], everything: Sequence[Sighting]) -> str:
    flakes = [s for s in everything if s.passed_later and errors_of(s) & errors_of(lead)]
    runs = len(flakes) + len({each for flake in flakes for each in passes_of(flake)})
    commits = ", ".join(commit[:10] for commit in flips[-3:])
    return (
        f"The same error came by chance in {len(flakes)} of {count(runs, 'run')}: on "
        f"{count(len(flips), 'commit')} ({commits}) the job then passed unchanged. "
        "It has not passed on this commit yet."
    )


def _why_real(
    lead: Sighting, standing: list[Sighting], flips: list[str], everything: Sequence[Sighting]
) -> str:
    assert lead.reading
    if flips:
        return f"It has been flaky before, but has now failed {len(standing)} times with no pass."
    if (passed := lead.passed_otherwise) and not lead.passed_later:
        return (
            f"The log names an error. The job passed on this commit in run {passed.run.id}, but "
            "another event started that run, so it may have had other work to do."
        )
    tests = {failure.test for failure in lead.reading.failures if failure.test}
    for other in everything:
        failures = other.reading.failures if other.reading and other.passed_later else ()
        if any(f.test in tests and f.signature not in errors_of(lead) for f in failures):
            return "The test has been flaky before, but with another error: this one is new."
    if len(standing) > len({each.lane for each in standing}):
        return "The log names an error, and the job failed with it again."
    return "The log names an error, and the job has not passed on this commit since."
