"""Where the sweeper stands, from what is stored. It writes nothing and asks nobody."""

from collections import defaultdict
from datetime import datetime

from msgspec.structs import replace

from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.moment import utc_now
from redproof.model.sweep import QUIET_BEATS, FlakyTest, SeenRun, SweeperStatus, Watch, pauses
from redproof.sweep.history import Sighting, sightings, workflows
from redproof.sweep.levels import promotion
from redproof.sweep.limits import spent
from redproof.sweep.store import LOOKED, load_state, run_log

MAX_BEATS = 200


def status(git: Git, now: datetime | None = None) -> SweeperStatus:
    """Of the branch that was swept last."""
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
    if not state.watches:
        return general
    watch = state.watches[-1]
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
        flaky=flaky_tests(watch),
    )


def _last_word(runs: list[SeenRun]) -> SeenRun | None:
    """A cancelled run casts doubt on a green one before it, and none on a red one."""
    last = next((run for run in reversed(runs) if run.result != "neither"), None)
    return runs[-1] if runs[-1].cancelled and not (last and last.result == "failed") else last


def flaky_tests(watch: Watch) -> tuple[FlakyTest, ...]:
    """Those that both failed and passed on one commit, most often first."""
    failed: dict[str, dict[int, SeenRun]] = defaultdict(dict)
    flipped: dict[str, set[str]] = defaultdict(set)
    for each in sightings(watch):
        for name in _names(each):
            failed[name][each.run.id] = each.run
            flipped[name] |= {each.run.commit} if each.passed_later else set()
    for run in watch.runs.values():
        for name in run.recovered:
            failed[name][run.id] = run
            flipped[name].add(run.commit)
    history = workflows(watch)
    found = [
        FlakyTest(
            name=name,
            flips=len(flipped[name]),
            failures=len(runs),
            runs=sum(len(history[each]) for each in {run.workflow_id for run in runs.values()}),
            last_seen=runs[max(runs)].started,
        )
        for name, runs in failed.items()
        if flipped[name]
    ]
    return tuple(sorted(found, key=lambda test: (-test.flips, test.name)))


def _names(sighting: Sighting) -> list[str]:
    if sighting.reading is None or sighting.job.problem:
        return []
    tests = [failure.test for failure in sighting.reading.failures if failure.test]
    return tests or [sighting.job.name]
