"""Put somebody's hypothesis through the toggle, and remember how it went."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from redproof.chain import records
from redproof.code.patch import FileChange, Unusable, apply_patch
from redproof.config import load_settings
from redproof.diagnose.causes.environment.variables import NAME, Setting
from redproof.diagnose.causes.probe import Probe
from redproof.diagnose.engine import diagnose
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import Comparison, Sample
from redproof.errors import BadInput, Denied
from redproof.fence import Fence
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.incident import Incident, new_incident
from redproof.model.moment import utc_now
from redproof.model.request import Request, Watcher
from redproof.repair.checks import mechanical_findings
from redproof.repair.checks.one_test import flake_of
from redproof.report.diagnosis import diagnosis_parts
from redproof.report.document import Part, Title
from redproof.report.markdown import markdown

Result = Literal["proven", "rejected", "unproven"]

_FOR_A_PERSON: dict[Result, str] = {
    "proven": "A probe proved this cause and repaired nothing. Decide whether to make its change.",
    "rejected": "A probe ruled this hypothesis out. The cause is still to be found.",
    "unproven": "A probe could neither prove this hypothesis nor rule it out.",
}


@dataclass(frozen=True)
class Probed:
    result: Result
    diagnosis: Diagnosis
    incident: Incident
    report: Path


def probe(
    git: Git,
    cwd: Path,
    request: Request,
    watcher: Watcher,
    *,
    patch: str | None = None,
    env: Sequence[str] = (),
    unset: Sequence[str] = (),
    claim: str = "",
) -> Probed:
    """`patch` is a diff against the working tree, and each of `env` is NAME=VALUE."""
    if patch is None and not env and not unset:
        raise BadInput("There is no hypothesis to test.", "Give --diff, --env or --unset.")
    changes = () if patch is None else _changes(git, patch)
    hypothesis = Probe(changes, _settings(env, unset), claim, _weakenings)
    _check_fence(Fence.load(git, "HEAD"), hypothesis)
    found = diagnose(git, cwd, request, load_settings(git.root), watcher, families=[hypothesis])
    diagnosis = _answer(found)
    return _remember(git, _result(diagnosis), diagnosis)


def probe_parts(
    result: Result, incident_id: str, diagnosis: Diagnosis, *, whole: bool
) -> list[Part]:
    title = Title(
        f"Hypothesis {result}: {incident_id}", "good" if result == "proven" else "warning"
    )
    return [title, *diagnosis_parts(diagnosis, whole=whole)]


def _changes(git: Git, patch: str) -> tuple[FileChange, ...]:
    advice = "Give a diff against the failing state, as `git diff` prints it."
    try:
        applied = apply_patch(git.root, patch)
    except Unusable as problem:
        raise BadInput(f"The patch {problem}.", advice) from None
    if applied.already:
        raise BadInput(
            "The patch is already in the working tree, or is the wrong way round.",
            "Take it out with `git apply -R`, so that the command fails, and probe again.",
        )
    return applied.changes


def _weakenings(inquiry: Inquiry, tree: str) -> list[str]:
    workspace, red = inquiry.experiments.workspace, inquiry.red
    flake = flake_of(inquiry.symptom.tests, red.command)
    return mechanical_findings(workspace.git, red.tree, tree, flake, workspace.settings)


def _settings(env: Sequence[str], unset: Sequence[str]) -> tuple[Setting, ...]:
    pairs = [text.partition("=") for text in env]
    # What was given is not echoed: it may be a secret that lost its name.
    if not all(equals and NAME.fullmatch(name) for name, equals, _ in pairs):
        raise BadInput("--env takes NAME=VALUE.", "Write it as in `--env TZ=UTC`.")
    if not all(map(NAME.fullmatch, unset)):
        raise BadInput("--unset takes a variable's name.", "Write it as in `--unset TZ`.")
    settings = [*(Setting(n, value) for n, _, value in pairs), *(Setting(n, None) for n in unset)]
    names = [setting.name for setting in settings]
    for name in names:
        if names.count(name) > 1:
            raise BadInput(f"{name} is given twice.", "Probe one value at a time.")
        if name.startswith("REDPROOF_"):
            raise BadInput(f"{name} is redproof's own.", "Probe a variable that the project reads.")
    return tuple(settings)


def _check_fence(fence: Fence, hypothesis: Probe) -> None:
    """A variable or a patch could aim the loop at what its command may not name."""
    named = [
        name for setting in hypothesis.settings for name in fence.mentions(setting.value or "")
    ]
    for change in hypothesis.changes:
        new = set((change.new or b"").splitlines()) - set((change.old or b"").splitlines())
        named += fence.mentions(os.fsdecode(b"\n".join(new)))
    if named:
        raise Denied(
            f"The probe was not run: it names the fenced {named[0]}.", "The fence is final."
        )


def _answer(found: Diagnosis) -> Diagnosis:
    """Of a run's several failures, a hypothesis need only explain one."""
    every = [replace(found, others=()), *found.others]
    if not found.loop_built and found.status != "green":
        return found
    best = next((each for each in every if each.status == "proven"), every[0])
    if best.status == "green":
        return replace(best, narrowed=("The command passes as it is, so nothing can be switched.",))
    family = "environment" if best.status == "proven" and not best.patch else best.family
    return replace(
        best,
        family="chance" if best.mechanism == "chance" else family,
        notes=(*_rates(best), *found.notes),
        runs=found.runs,
        seconds=found.seconds,
        others=tuple(each for each in every if each is not best),
    )


def _rates(diagnosis: Diagnosis) -> list[str]:
    if not diagnosis.rate or len(diagnosis.toggle) != 2:
        return []
    after, before = (Sample(leg.red_runs, leg.runs - leg.red_runs) for leg in diagnosis.toggle)
    return [f"Red runs {Comparison(before, after, before.judged, falls=True)}."]


def _result(diagnosis: Diagnosis) -> Result:
    if diagnosis.status == "proven":
        return "proven"
    return "rejected" if diagnosis.rejected else "unproven"


def _remember(git: Git, result: Result, diagnosis: Diagnosis) -> Probed:
    memory = Memory.open(git)
    incident = new_incident(utc_now(), contained=records.CONTAINED, left_alone=records.LEFT_ALONE)
    incident = records.with_diagnosis(incident, diagnosis)
    incident = records.stopped(incident, f"probe-{result}", _FOR_A_PERSON[result])
    if diagnosis.patch:
        patch = memory.save_file(incident.id, "fix.patch", diagnosis.patch)
        incident = replace(incident, diff=patch.relative_to(git.root).as_posix())
    text = markdown(probe_parts(result, incident.id, diagnosis, whole=True))
    report = memory.save_file(incident.id, "report.md", text)
    incident = replace(incident, report=report.relative_to(git.root).as_posix())
    memory.append(incident)
    return Probed(result, diagnosis, incident, report)
