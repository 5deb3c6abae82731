"""The two things that L2 may stop, each only if the settings name it, and each with its undo."""

from collections.abc import Callable, Iterator, Sequence

from redproof.forge.base import Forge, ForgeError, Run, Stopped
from redproof.model.moment import timestamp
from redproof.model.sweep import Containment, Entry, Watch
from redproof.sweep.readings import storable
from redproof.sweep.session import Session

MAX_KEPT = 50

Action = Callable[[Run], Stopped | None]


def contain(session: Session, entries: Sequence[Entry]) -> None:
    forge, allowed = session.forge, session.settings.sweep.contain
    if forge is None or not allowed:
        return
    # Once for a failure: a person who has undone it has decided.
    done = {each.entry for each in session.watch().contained}
    try:
        listed = forge.runs(session.branch)
        for entry in (each for each in entries if each.id not in done):
            for action, run in _actions(forge, allowed, entry, listed):
                if stopped := action(run):
                    _record(session, entry, stopped)
    except ForgeError as error:
        session.problems.append(storable(f"Containment did not finish. {error}", 500))


def _actions(
    forge: Forge, allowed: Sequence[str], entry: Entry, listed: list[Run]
) -> Iterator[tuple[Action, Run]]:
    red = next((run for run in listed if run.id == entry.runs[-1]), None)
    if red is None:
        return
    if "pause-schedule" in allowed and red.event == "schedule":
        yield forge.pause_schedule, red
    # A later commit may hold the fix, and a rerun is somebody's test of flakiness.
    for run in listed if "cancel-runs" in allowed else ():
        if run.conclusion == "pending" and run.attempt == 1 and run.commit == red.commit != "":
            yield forge.cancel, run


def _record(session: Session, entry: Entry, stopped: Stopped) -> None:
    done = Containment(
        entry=entry.id,
        ts=timestamp(session.now),
        what=storable(stopped.what),
        undo=storable(stopped.undo, 400),
    )

    def keep(_: object, watch: Watch) -> None:
        watch.contained = [*watch.contained, done][-MAX_KEPT:]

    session.contained.append(done)
    session.actions.append(done.what)
    session.change(keep)
