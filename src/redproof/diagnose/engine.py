"""Diagnose a command: one diagnosis for each independent failure that it shows."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from redproof.config import Settings
from redproof.diagnose import proven_before
from redproof.diagnose.aftermath import aftermath
from redproof.diagnose.causes.base import Family
from redproof.diagnose.causes.dependency.freeze import read_freeze
from redproof.diagnose.causes.table import FAMILIES
from redproof.diagnose.causes.twin import family as twin_family
from redproof.diagnose.causes.twin.control import Disagreement, red_only_in_the_tree
from redproof.diagnose.experiments import Experiments, OutOfBudget
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.investigate import Investigation
from redproof.diagnose.logged import as_logged, what_differs
from redproof.diagnose.rates import percent, rate_of
from redproof.diagnose.remembered import RememberedRuns
from redproof.diagnose.repeats import fewest_repeats
from redproof.diagnose.replayed import replayed
from redproof.diagnose.reproduce import first_red, obstacle, one_test_each
from redproof.diagnose.unproven import MORE_TIME, no_loop
from redproof.diagnose.whose import of_the_rest, once_merged, with_whose
from redproof.errors import BadInput, Denied
from redproof.git.command import Git
from redproof.loop.repository import require_history
from redproof.loop.snapshot import Snapshot
from redproof.loop.symptom import Symptom, symptoms
from redproof.loop.workspace import Workspace
from redproof.loop.world import World
from redproof.model.diagnosis import Diagnosis
from redproof.model.request import Request, Watcher
from redproof.text import count, one_line

# Further failures of the same run are listed, not diagnosed.
MAX_DIAGNOSES = 4


def diagnose(
    git: Git,
    cwd: Path,
    request: Request,
    settings: Settings,
    watcher: Watcher,
    families: Sequence[Family] = FAMILIES,
) -> Diagnosis:
    started, request = time.monotonic(), checked(git, request)
    with Snapshot.take(git, request.folder(git.root, cwd), request.revision) as snapshot:
        return diagnose_snapshot(snapshot, request, settings, watcher, families, started)


def diagnose_snapshot(
    snapshot: Snapshot,
    request: Request,
    settings: Settings,
    watcher: Watcher,
    families: Sequence[Family] = FAMILIES,
    started: float | None = None,
) -> Diagnosis:
    """`request` has been `checked`. The budget counts from `started`, or from now."""
    started = started or time.monotonic()
    once = partial(_in_a_workspace, snapshot, settings, watcher, families, started)
    return (
        replayed(snapshot.git, request, request.replay, once, watcher)
        if request.replay
        else once(request)
    )


def _in_a_workspace(
    snapshot: Snapshot,
    settings: Settings,
    watcher: Watcher,
    families: Sequence[Family],
    started: float,
    request: Request,
) -> Diagnosis:
    try:
        with Workspace.open(
            snapshot,
            request.command,
            request.applied_to(settings),
            withhold_tokens=request.withhold_tokens,
            replay=request.replay,
        ) as workspace:
            memory = RememberedRuns(snapshot, workspace)
            experiments = Experiments(workspace, request, watcher, memory, started)
            if request.reuse and (found := proven_before.recall(experiments, memory)):
                return found
            found = diagnose_in(experiments, families)
            proven_before.keep(experiments, memory, found)
            return found
    except Denied as denial:
        return no_loop(request, "denied", denial.problem, denial.next_step)


def checked(git: Git, request: Request) -> Request:
    """The request with its commit resolved. Raises BadInput before anything is run."""
    if not request.command.strip():
        raise BadInput("No command was given.", "Put it after `--`, as in `-- pytest`.")
    head = git.commit(request.revision or "HEAD")
    if request.replay and request.replay.obstacle:
        return request
    if request.good_freeze and not Path(request.good_freeze).is_file():
        raise BadInput(f"There is no file {request.good_freeze}.", "Check --good-freeze.")
    if request.good_freeze:
        read_freeze(request.good_freeze)
    if not (request.good_freeze or (request.good and git.find_commit(request.good))):
        require_history(git)
    if request.base is not None:
        name, base = request.base_name or request.base, git.commit(request.base)
        if not git.succeeds("merge-base", base, head):
            raise BadInput(f"{name} shares no history with HEAD.", "Check --base.")
        request = replace(request, base=base, base_name=one_line(name, 60))
    if request.good is None:
        return request
    good = git.commit(request.good)
    if not git.succeeds("merge-base", good, head):
        require_history(git)
        raise BadInput(f"{request.good} shares no history with HEAD.", "Give --good an ancestor.")
    return replace(request, good=good)


def diagnose_in(experiments: Experiments, families: Sequence[Family] = FAMILIES) -> Diagnosis:
    try:
        found = _diagnose_all(experiments, families)
    except KeyboardInterrupt:
        experiments.remember()
        raise
    except Disagreement as said:
        found = no_loop(experiments.request, "no-loop", said.problem, said.advice)
    except OutOfBudget:
        advice = "Run again with a larger --budget."
        found = no_loop(
            experiments.request, "budget", "The budget ran out before it failed.", advice
        )
    if found.status == "green":
        found = once_merged(experiments, found)
    found = _ready_to_go_on(experiments, found)
    notes = (*found.notes, *experiments.workspace.notes)
    return replace(
        found,
        notes=notes,
        runs=experiments.count,
        unused_runs=experiments.lookahead.unused,
        seconds=round(experiments.seconds, 2),
    )


def _ready_to_go_on(experiments: Experiments, found: Diagnosis) -> Diagnosis:
    every = [found, *found.others]
    if not any(each.stop_reason == "budget" for each in every):
        if found.loop_built:
            experiments.forget()
        return found
    if experiments.remember():
        advice = f"The same command, run again today, goes on from here. {MORE_TIME}"
        every = [
            # A flake starts afresh, for no remembered run counts in a rate.
            replace(d, would_prove=advice) if d.stop_reason == "budget" and not d.rate else d
            for d in every
        ]
    return replace(every[0], others=tuple(every[1:]))


def _diagnose_all(experiments: Experiments, families: Sequence[Family]) -> Diagnosis:
    request = experiments.request
    trial, wanted = first_red(experiments)
    for note in experiments.workspace.notes:
        experiments.watcher.found(note)
    if blocked := obstacle(experiments, trial, wanted):
        return no_loop(request, "no-loop", blocked.problem + what_differs(request), blocked.advice)
    red = experiments.workspace.red
    if not wanted and (theirs := red_only_in_the_tree(experiments)):
        red, trial = theirs
        wanted = symptoms(trial.outcome, request.expect)
        # It has build output of today's source, with which no other state may be run.
        families = [twin_family] if red.toggled else families
    if request.logged and not (request.expect and wanted):
        wanted = as_logged(experiments, trial.outcome, request.logged)
    if not wanted and not symptoms(trial.outcome, None):
        return _green(experiments)
    shown = {failure for symptom in wanted for failure in symptom.failures}
    # Text that belongs to no one failure may be any of them, so then none is split off.
    split = request.expect and (shown or not wanted)
    unexpected = symptoms(trial.outcome, None) if split else []
    unexpected = [symptom for symptom in unexpected if shown.isdisjoint(symptom.failures)]
    pending = [one for symptom in (*wanted, *unexpected) for one in one_test_each(symptom)]
    found = _each_in_turn(experiments, red, pending, families)
    if not wanted:
        problem = f"The command fails, but its output does not show {request.expect!r}."
        found.insert(0, no_loop(request, "no-loop", problem, "Check --expect and the command."))
    return replace(found[0], others=tuple(found[1:]))


def _each_in_turn(
    experiments: Experiments, red: World, pending: list[Symptom], families: Sequence[Family]
) -> list[Diagnosis]:
    found: list[Diagnosis] = []
    not_theirs: list[Diagnosis] = []
    while pending and len(found) + len(not_theirs) < MAX_DIAGNOSES:
        symptom, *pending = pending
        experiments.watcher.found(f"Red: {symptom.text}")
        before = experiments.count
        since = len(experiments.log) if found else 0
        investigation = Investigation(
            Inquiry(experiments, symptom, red, red), families, since=since
        )
        try:
            diagnosis = investigation.run()
        except Disagreement as said:
            experiments.lookahead.close()
            not_theirs.append(no_loop(experiments.request, "no-loop", said.problem, said.advice))
            continue
        diagnosis, pending = aftermath(investigation.inquiry, diagnosis, pending)
        experiments.lookahead.close()
        diagnosis = with_whose(investigation.inquiry, diagnosis)
        diagnosis = replace(diagnosis, runs=experiments.count - before)
        twin = next((d for d in found if d.cause_key and d.cause_key == diagnosis.cause_key), None)
        # One release may break two tests that need different versions to pass.
        if twin and (twin.family != "dependency" or twin.patch == diagnosis.patch):
            found[found.index(twin)] = replace(twin, tests=twin.tests + diagnosis.tests)
        else:
            found.append(diagnosis)
        if investigation.out_of_budget:
            break
    found += not_theirs
    if pending:
        listed = "; ".join(symptom.text for symptom in pending[:5])
        note = f"{count(len(pending), 'more failure')} not diagnosed: {listed}"
        whose = of_the_rest(experiments, red, pending)
        found[0] = replace(found[0], notes=(*found[0].notes, note, *whose))
    return found


def _green(experiments: Experiments) -> Diagnosis:
    command = experiments.request.command
    passed = [trial.outcome for _, _, trial in experiments.log if trial.outcome.exit_code == 0]
    repeats = min(map(fewest_repeats, passed), default=1)
    rate = rate_of(0, repeats * len(passed), repeats)
    note = (
        f"It passed {count(rate.runs, 'repeat' if repeats > 1 else 'run')}, which rules out a "
        f"flake that fails {percent(rate.high)} of the time or more. --tries looks for longer."
    )
    return Diagnosis(
        status="green", loop_built=False, loop=command, command=command, rate=rate, notes=(note,)
    )
