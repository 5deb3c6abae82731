"""A proven diagnosis, kept so that `heal` or `--apply` on the very same state need not search.

This is a cache: whatever cannot be read, or is not borne out by fresh runs, is diagnosed again.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import structs

from redproof.diagnose.experiments import Experiments, OutOfBudget
from redproof.diagnose.remembered import RememberedRuns
from redproof.git.patches import DoesNotApply, apply_diff
from redproof.loop.judge import judge
from redproof.loop.scratch import cache_folder
from redproof.loop.symptom import diagnosed
from redproof.memory.files import write_atomically
from redproof.memory.jsonl import fingerprint
from redproof.model.diagnosis import Diagnosis
from redproof.redact import redact, redact_fields
from redproof.text import count

FOLDER = "proven-1"
MAX_KEPT = 50


class _Kept(msgspec.Struct):
    context: str
    diagnosis: Diagnosis


def keep(experiments: Experiments, memory: RememberedRuns, found: Diagnosis) -> None:
    """Or forget an earlier answer, which this one has overtaken."""
    every = (found, *found.others)
    exact = [text or "" for each in every for text in (each.patch, each.loop, each.command)]
    is_whole = found.status == "proven" and all(each.stop_reason != "budget" for each in every)
    with suppress(OSError):
        file = _file(experiments)
        file.unlink(missing_ok=True)
        if is_whole and all(redact(text) == text for text in exact):
            kept = redact_fields(msgspec.to_builtins(_Kept(memory.context, found)))
            write_atomically(file, msgspec.json.encode(kept), 0o600)
            newest_first = sorted(file.parent.iterdir(), key=lambda each: -each.stat().st_mtime)
            for old in newest_first[MAX_KEPT:]:
                old.unlink()


def recall(experiments: Experiments, memory: RememberedRuns) -> Diagnosis | None:
    try:
        kept = msgspec.json.decode(_file(experiments).read_bytes(), type=_Kept)
    except (OSError, msgspec.DecodeError):
        return None
    found = kept.diagnosis
    with suppress(OutOfBudget, DoesNotApply):
        if _is_as_it_was(experiments, found) and memory.context == kept.context:
            experiments.watcher.found("This was proven on this very state, so there is no search.")
            if all(_toggles(experiments, each) for each in (found, *found.others)):
                note = (
                    "Proven earlier today, with the same files, variables and packages. "
                    f"It was checked again in {count(experiments.count, 'run')}."
                )
                return structs.replace(found, notes=(*found.notes, note))
    return None


def _is_as_it_was(experiments: Experiments, found: Diagnosis) -> bool:
    """The command shows each steady failure again."""
    outcome = experiments.run(experiments.workspace.red, "the command, as it is").outcome
    steady = (each for each in (found, *found.others) if each.loop_built and not each.rate)
    return all(diagnosed(outcome, each, experiments.request.expect) for each in steady)


def _toggles(experiments: Experiments, found: Diagnosis) -> bool:
    """No fingerprint covers the world outside, so a patch must show green, red, green again."""
    if found.status != "proven" or not found.patch or found.rate:
        return True
    if found.family == "dependency":
        return True  # a constraint switches nothing until it is installed from
    on = replace(experiments.workspace.red, command=found.loop)
    off = replace(on, tree=apply_diff(experiments.workspace.git, on.tree, found.patch))
    first, red, last = (
        experiments.run(world, f"the proof again, {label}").outcome
        for world, label in ((off, "with the patch"), (on, "without it"), (off, "with the patch"))
    )
    symptom = diagnosed(red, found, experiments.request.expect)
    return symptom is not None and {judge(symptom, o).verdict for o in (first, last)} == {"green"}


def _file(experiments: Experiments) -> Path:
    request, red = experiments.request, experiments.workspace.red
    # These say how long to look, and not for what.
    asked = structs.replace(request, tries=None, budget_minutes=None, jobs=None, reuse=False)
    freeze = Path(request.good_freeze).read_bytes().hex() if request.good_freeze else None
    state = [red.commit, red.tree, experiments.workspace.subfolder]
    return cache_folder(FOLDER) / f"{fingerprint([state, freeze, msgspec.to_builtins(asked)])}.json"
