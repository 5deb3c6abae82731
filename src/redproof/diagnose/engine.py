"""Diagnose a command: one diagnosis for each independent failure that it shows."""

from collections.abc import Sequence
from dataclasses import replace as replace_world
from pathlib import Path

from msgspec.structs import replace

from redproof.config import Settings
from redproof.diagnose.dependencies.freeze import read_freeze
from redproof.diagnose.families.base import Family
from redproof.diagnose.families.table import FAMILIES
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.investigate import Investigation
from redproof.diagnose.reproduce import first_red, one_test_each
from redproof.diagnose.trials import OutOfBudget, Trial, Trials
from redproof.errors import BadInput
from redproof.fence import Fence
from redproof.git import Git
from redproof.loop.judge import judge
from redproof.loop.lab import Lab, require_history
from redproof.loop.symptom import Symptom, symptoms
from redproof.model.diagnosis import Diagnosis, StopReason
from redproof.model.request import Request, Watcher
from redproof.text import count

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
    request = checked(git, request)
    fence = Fence.load(git, request.revision or "HEAD")
    for line in filter(None, (request.command, settings.loop.setup, settings.loop.build)):
        if reason := fence.deny_command(line):
            return _no_loop(request, "denied", f"It was not run: {reason}", "The fence is final.")
    with Lab.open(git, cwd, request.command, settings.loop, revision=request.revision) as lab:
        return diagnose_in(Trials(lab, request, settings, watcher), families)


def checked(git: Git, request: Request) -> Request:
    """The request with its commit resolved. Raises BadInput before anything is run."""
    if not request.command.strip():
        raise BadInput("No command was given.", "Put it after `--`, as in `-- pytest`.")
    head = git.commit(request.revision or "HEAD")
    if request.good_freeze and not Path(request.good_freeze).is_file():
        raise BadInput(f"There is no file {request.good_freeze}.", "Check --good-freeze.")
    if request.good_freeze:
        read_freeze(request.good_freeze)
    if not (request.good_freeze or (request.good and git.find_commit(request.good))):
        require_history(git)
    if request.good is None:
        return request
    shared = git.attempt("merge-base", git.commit(request.good), head).stdout.decode().strip()
    if not shared:
        require_history(git)
        raise BadInput(f"{request.good} shares no history with HEAD.", "Give --good an ancestor.")
    return replace(request, good=shared)


def diagnose_in(trials: Trials, families: Sequence[Family] = FAMILIES) -> Diagnosis:
    try:
        found = _diagnose_all(trials, families)
    except OutOfBudget:
        advice = "Run again with a larger --budget."
        found = _no_loop(trials.request, "budget", "The budget ran out before it failed.", advice)
    notes = (*trials.lab.notes, *found.notes)
    return replace(found, notes=notes, runs=trials.count, seconds=round(trials.seconds, 2))


def _diagnose_all(trials: Trials, families: Sequence[Family]) -> Diagnosis:
    request = trials.request
    trial, wanted = first_red(trials)
    for note in trials.lab.notes:
        trials.watcher.found(note)
    if problem := _unusable(trials, trial):
        advice = "Set `setup` and `build` under [loop] to what a fresh clone needs."
        return _no_loop(request, "no-loop", problem, advice)
    if trial.outcome.exit_code == 0:
        return Diagnosis(
            status="green", loop_built=False, loop=request.command, command=request.command
        )
    shown = {failure for symptom in wanted for failure in symptom.failures}
    # Text that belongs to no one failure may be any of them, so then none is split off.
    split = request.expect and (shown or not wanted)
    unexpected = symptoms(trial.outcome, None) if split else []
    unexpected = [symptom for symptom in unexpected if shown.isdisjoint(symptom.failures)]
    pending = [one for symptom in (*wanted, *unexpected) for one in one_test_each(symptom)]
    found = _each_in_turn(trials, pending, families)
    if not wanted:
        problem = f"The command fails, but its output does not show {request.expect!r}."
        found.insert(0, _no_loop(request, "no-loop", problem, "Check --expect and the command."))
    return replace(found[0], others=tuple(found[1:]))


def _unusable(trials: Trials, trial: Trial) -> str | None:
    if reason := trials.blind:
        return f"The loop does not run the checkout's code: {reason}"
    if trial.run.phase == "setup":
        return f"A fresh checkout could not be set up: {trial.outcome.summary}"
    return None


def _each_in_turn(
    trials: Trials, pending: list[Symptom], families: Sequence[Family]
) -> list[Diagnosis]:
    found: list[Diagnosis] = []
    red = trials.lab.red
    while pending and len(found) < MAX_DIAGNOSES:
        symptom, *pending = pending
        trials.watcher.found(f"Red: {symptom.text}")
        before = trials.count
        since = len(trials.log) if found else 0
        investigation = Investigation(Inquiry(trials, symptom, red, red), families, since=since)
        diagnosis = investigation.run()
        same = _explained_too(investigation, pending)
        pending = [other for other in pending if other not in same]
        tests = (*diagnosis.tests, *(test for other in same for test in other.tests))
        diagnosis = replace(diagnosis, tests=tests, runs=trials.count - before)
        twin = next((d for d in found if d.cause_key and d.cause_key == diagnosis.cause_key), None)
        if twin:
            found[found.index(twin)] = replace(twin, tests=twin.tests + tests)
        else:
            found.append(diagnosis)
        if investigation.out_of_budget:
            break
    if pending:
        listed = "; ".join(symptom.text for symptom in pending[:5])
        note = f"{count(len(pending), 'more failure')} not diagnosed: {listed}"
        found[0] = replace(found[0], notes=(*found[0].notes, note))
    return found


def _explained_too(investigation: Investigation, pending: list[Symptom]) -> list[Symptom]:
    """The other failures that the proven cause's removal cures; failing that, the same errors."""
    inquiry, cured = investigation.inquiry, investigation.inquiry.cured
    if cured is None:
        errors = {failure.message for failure in inquiry.symptom.failures}
        return [s for s in pending if s.failures and {f.message for f in s.failures} == errors]
    if not pending or cured.command != inquiry.red.command:
        return []
    world = replace_world(cured, command=inquiry.suite.command)
    try:
        past = inquiry.trials.past(world)
        trial = past[-1] if past else inquiry.trials.run(world, "does that cure the others too?")
    except OutOfBudget:
        return []
    return [symptom for symptom in pending if judge(symptom, trial.outcome).verdict == "green"]


def _no_loop(request: Request, reason: StopReason, tried: str, advice: str) -> Diagnosis:
    return Diagnosis(
        status="unproven",
        loop_built=False,
        loop=request.command,
        command=request.command,
        symptom=request.expect or "",
        stop_reason=reason,
        narrowed=(tried,),
        would_prove=advice,
    )
