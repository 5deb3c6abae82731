"""The first run, for which nothing says how long it should take. Is it slow, or does it hang?"""

from dataclasses import replace

from redproof.diagnose.experiments import Experiments, Trial
from redproof.diagnose.time_limits import SLOWDOWN, SUSPECT_ELSEWHERE, seconds_unstuck
from redproof.loop.narrowing import narrow
from redproof.loop.patience import Patience, Wait
from redproof.loop.symptom import symptoms

_WHAT = "the command as given"
_COMMITS_BACK = (1, 2, 4, 8, 16, 64)


def first_run(experiments: Experiments) -> Trial:
    limits, red, expect = experiments.limits, experiments.workspace.red, experiments.request.expect
    trial = experiments.run(red, _WHAT, patience=limits.first(red.command, expect, suspects=True))
    if limits.is_only_suspect(trial.outcome) and not _was_quick(experiments, trial):
        experiments.discard([trial])
        patience = limits.first(red.command, expect, suspects=False)
        trial = experiments.run(red, f"{_WHAT}, waiting longer", patience=patience)
    outcome, notes = trial.outcome, experiments.workspace.notes
    if outcome.pace.cut_short:
        notes.append(
            f"The first run was stopped after {outcome.duration:.0f} s, since a test had failed. "
            "The tests that it did not reach may fail too."
        )
    elif outcome.pace.stalled:
        limits.take_for_a_hang(outcome)
        notes.append(
            f"The first run made no progress for {outcome.pace.stalled:.0f} s, and was taken for "
            "a hang. If it is merely slow, give --timeout."
        )
    return trial


def _was_quick(experiments: Experiments, trial: Trial) -> bool:
    """Whether what stalled took a small part of that time at an earlier commit."""
    workspace, stalled = experiments.workspace, trial.outcome
    command = narrow(symptoms(stalled, None)[0]) or stalled.command
    wait = Wait(process=stalled.pace.stalled / SLOWDOWN, output=stalled.pace.stalled)
    before = Wait(output=SUSPECT_ELSEWHERE) if stalled.pace.in_a_test else wait
    patience = Patience(in_a_test=wait, elsewhere=before)
    names = [experiments.request.good] if experiments.request.good else []
    names += [f"{workspace.head}~{back}" for back in (0, *_COMMITS_BACK)[not workspace.dirty :]]
    for commit in filter(None, map(workspace.git.find_commit, names)):
        tree = workspace.git.text("rev-parse", f"{commit}^{{tree}}")
        world = replace(workspace.red, tree=tree, commit=commit, command=command)
        earlier = experiments.run(world, f"how long it took at {commit[:10]}", patience=patience)
        if earlier.outcome.timed_out:
            experiments.discard([earlier])  # so short a wait proves nothing
        elif seconds_unstuck(stalled, earlier.outcome) is not None:
            experiments.limits.take_for_a_hang(stalled)
            experiments.limits.learn(earlier.outcome)
            return True
    return False
