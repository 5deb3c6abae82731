"""Diagnose a replayed job. Its log is the control, so whichever tools show its error will do."""

from collections.abc import Callable

from msgspec.structs import replace

from redproof.code.paths import is_test
from redproof.diagnose.logged import DIFFERS, IN_THE_JOB, what_differs
from redproof.diagnose.unproven import no_loop
from redproof.git.command import Git
from redproof.loop.refusals import CannotStart
from redproof.model.diagnosis import Diagnosis, StopReason
from redproof.model.replay import Replay
from redproof.model.request import Request, Watcher

_OWN_TOOLS = "the job's installs and tools did not show its error here, so yours stood in for them"

Once = Callable[[Request], Diagnosis]


def replayed(git: Git, request: Request, replay: Replay, once: Once, watcher: Watcher) -> Diagnosis:
    if stop := replay.obstacle:
        reason: StopReason = "denied" if stop.is_denial else "no-loop"
        found = no_loop(request, reason, stop.problem, stop.advice)
    else:
        found = _attempt(request, once)
        if found.stop_reason == "no-loop" and (own := request.with_own_tools()) != request:
            watcher.found("That is not the log's error. Trying your own tools and packages.")
            found = _better(found, _attempt(own, once))
    found, *others = (_unless_it_passed(git, each, replay) for each in (found, *found.others))
    return replace(found, notes=(*replay.notes, *found.notes), others=tuple(others))


def _unless_it_passed(git: Git, found: Diagnosis, replay: Replay) -> Diagnosis:
    """Undoing a thing's first use turns the loop green too, when it is the thing that changed."""
    culprit, passed = found.commit, replay.passed
    if not (culprit and passed and found.status == "proven" and not found.rate):
        return found
    if not git.succeeds("merge-base", "--is-ancestor", culprit, passed):
        return found
    changed = git.fields("diff", "-z", "--name-only", passed, "HEAD")
    if replay.edit or any(map(is_test, changed)):
        return found  # the check that fails may not have run then
    said = (
        f"Undoing part of {culprit[:10]} turns it green, but the job passed with that commit in, "
        f"on {passed[:10]}. So something else has changed since, or differs here."
    )
    return replace(
        found,
        status="unproven",
        stop_reason="unproven",
        cause=said,
        would_prove=IN_THE_JOB,
        hypotheses=tuple(
            replace(each, result="inconclusive", reason=said) if each.result == "proven" else each
            for each in found.hypotheses
        ),
        **dict.fromkeys(("family", "cause_key", "commit", "commit_subject", "patch")),
    )


def _attempt(request: Request, once: Once) -> Diagnosis:
    try:
        found = once(request)
    except CannotStart as error:
        return no_loop(request, "no-loop", error.problem + what_differs(request), IN_THE_JOB)
    return replace(found, would_prove=IN_THE_JOB) if found.stop_reason == "no-loop" else found


def _better(first: Diagnosis, second: Diagnosis) -> Diagnosis:
    spent = {"runs": first.runs + second.runs, "seconds": max(first.seconds, second.seconds)}
    if not second.loop_built:
        said = [each.narrowed[0].partition(DIFFERS)[0] for each in (first, second)]
        more = [f"With your own tools and packages: {said[1]}"] if said[0] != said[1] else []
        return replace(first, narrowed=(*first.narrowed, *more), **spent)
    others = tuple(replace(each, own_tools=True) for each in second.others)
    return replace(
        second, own_tools=True, others=others, notes=(_OWN_TOOLS, *second.notes), **spent
    )
