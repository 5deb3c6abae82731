"""Diagnose a replayed job. Its log is the control, so whichever tools show its error will do."""

from collections.abc import Callable

from msgspec.structs import replace

from redproof.diagnose.logged import IN_THE_JOB, what_differs
from redproof.diagnose.unproven import no_loop
from redproof.loop.refusals import CannotStart
from redproof.model.diagnosis import Diagnosis, StopReason
from redproof.model.replay import Replay
from redproof.model.request import Request, Watcher

_OWN_TOOLS = "the job's installs and tools did not show its error here, so yours stood in for them"

Once = Callable[[Request], Diagnosis]


def replayed(request: Request, replay: Replay, once: Once, watcher: Watcher) -> Diagnosis:
    if stop := replay.obstacle:
        reason: StopReason = "denied" if stop.is_denial else "no-loop"
        found = no_loop(request, reason, stop.problem, stop.advice)
    else:
        found = _attempt(request, once)
        if found.stop_reason == "no-loop" and (own := request.with_own_tools()) != request:
            watcher.found("That is not the log's error. Trying your own tools and packages.")
            found = _better(found, _attempt(own, once))
    return replace(found, notes=(*replay.notes, *found.notes))


def _attempt(request: Request, once: Once) -> Diagnosis:
    try:
        return once(request)
    except CannotStart as error:
        return no_loop(request, "no-loop", error.problem + what_differs(request), IN_THE_JOB)


def _better(first: Diagnosis, second: Diagnosis) -> Diagnosis:
    spent = {"runs": first.runs + second.runs, "seconds": max(first.seconds, second.seconds)}
    if not second.loop_built:
        return replace(first, **spent)
    others = tuple(replace(each, own_tools=True) for each in second.others)
    return replace(
        second, own_tools=True, others=others, notes=(_OWN_TOOLS, *second.notes), **spent
    )
