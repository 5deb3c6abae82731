"""Where the sweeper stands, from what is stored. It writes nothing and asks nobody."""

from datetime import datetime

from msgspec.structs import replace

from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.moment import utc_now
from redproof.model.sweep import QUIET_BEATS, SeenRun, SweeperStatus, pauses
from redproof.sweep.history import sightings, verdict, workflows
from redproof.sweep.levels import promotion
from redproof.sweep.limits import spent
from redproof.sweep.rates import flaky_tests
from redproof.sweep.store import LOOKED, load_state, reported_watch, run_log

MAX_BEATS = 200


def status(git: Git, now: datetime | None = None) -> SweeperStatus:
    """Of the branch that the report is about."""
    memory, now = Memory.open(git), now or utc_now()
    state, beats, given = load_state(memory), run_log(memory)[-MAX_BEATS:], promotion(memory, now)
    used = spent(memory, state, now)
    general = SweeperStatus(
        level=given.level,
        demoted=given.demoted,
        paused=bool(pauses(memory.journal())),
        runs_today=used.runs,
        tokens_today=used.tokens,
        last_beat=beats[-1] if beats else None,
        beats=tuple(beats),
    )
    if (watch := reported_watch(state)) is None:
        return general
    ticked = (memory.read_state(LOOKED) or b"").decode(errors="replace")
    return replace(
        general,
        entries=watch.entries,
        resting=watch.quiet >= QUIET_BEATS,
        last_run_seen=watch.last_run_seen,
        repository=watch.source or None,
        branch=watch.branch,
        newest=tuple(filter(None, map(_last_word, workflows(watch).values()))),
        looked=max(ticked, watch.looked or "") or None,
        problem=watch.problem,
        flaky=flaky_tests(watch, sightings(watch)),
    )


def _last_word(history: list[SeenRun]) -> SeenRun | None:
    """A cancelled run casts doubt on a green one before it, and none on a red one."""
    runs = [replace(run, result=verdict(run)) for run in history]
    last = next((run for run in reversed(runs) if run.result != "neither"), None)
    return runs[-1] if runs[-1].cancelled and not (last and last.result == "failed") else last
