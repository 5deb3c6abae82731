"""The chain: breaker, prove, contain, diagnose, classify, remember."""

import os
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from redproof.chain import records
from redproof.chain.breaker import check_breaker
from redproof.chain.classify import classify
from redproof.chain.next_steps import after_stop
from redproof.config import load_settings
from redproof.diagnose.engine import checked, diagnose
from redproof.errors import BadInput
from redproof.git import Git
from redproof.memory.progress import Progress, State, hold, save_progress
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.gate import Decision
from redproof.model.incident import Incident, new_incident
from redproof.model.moment import utc_now
from redproof.model.request import Request, Watcher
from redproof.report.incident import NextStep, incident_parts
from redproof.report.markdown import markdown


@dataclass(frozen=True)
class Handled:
    """One failure, and where its chain stands."""

    incident: Incident
    report: Path
    diagnosis: Diagnosis | None = None
    decision: Decision | None = None
    next_steps: tuple[NextStep, ...] = ()
    state: State = "done"
    branch: str | None = None


def heal(git: Git, cwd: Path, request: Request, symptom: str, watcher: Watcher) -> list[Handled]:
    """One result for each independent failure; none if the command is green."""
    settings = load_settings(git.root)
    checked(git, request)
    chain = _Chain(git, Memory.open(git), request, os.path.relpath(git.root, cwd))
    incident = chain.new_incident(symptom)
    breaker = check_breaker(chain.memory)
    if breaker.tripped:
        return [chain.finish(records.stopped(incident, "breaker", breaker.reason))]
    with hold(chain.memory, incident.id):
        save_progress(chain.memory, Progress(incident=incident, step="diagnose"))
        try:
            diagnosis = diagnose(git, cwd, request, settings, watcher)
        except BadInput:
            save_progress(chain.memory, Progress(incident=incident, state="done"))
            raise
        except Exception as error:
            problem = (
                f"redproof itself failed, so nothing is known ({type(error).__name__}: {error})."
            )
            return [chain.finish(records.stopped(incident, "crash", problem))]
        if diagnosis.status == "green":
            save_progress(chain.memory, Progress(incident=incident, state="done"))
            return []
        first = chain.decide(incident, replace(diagnosis, others=()))
    return [first, *(chain.decide_apart(other) for other in diagnosis.others)]


@dataclass(frozen=True)
class _Chain:
    git: Git
    memory: Memory
    request: Request
    to_root: str

    def new_incident(self, symptom: str = "") -> Incident:
        return new_incident(
            utc_now(),
            symptom=symptom,
            loop=self.request.command,
            contained=records.CONTAINED,
            left_alone=records.LEFT_ALONE,
        )

    def decide_apart(self, diagnosis: Diagnosis) -> Handled:
        incident = self.new_incident()
        with hold(self.memory, incident.id):
            return self.decide(incident, diagnosis)

    def decide(self, incident: Incident, diagnosis: Diagnosis) -> Handled:
        incident = records.with_diagnosis(incident, diagnosis)
        save_progress(
            self.memory, Progress(incident=incident, step="classify", diagnosis=diagnosis)
        )
        if not diagnosis.loop_built:
            tried = " ".join([*diagnosis.narrowed, diagnosis.would_prove or ""])
            reason = diagnosis.stop_reason or "no-loop"
            return self.finish(records.stopped(incident, reason, tried), diagnosis)
        decision = classify(
            self.git,
            self.memory,
            cause=diagnosis.cause,
            cause_key=diagnosis.cause_key,
            proven=diagnosis.status == "proven",
            rejected=diagnosis.rejected,
            patch=diagnosis.patch,
        )
        incident = records.with_decision(incident, decision)
        if decision.decision == "proceed":
            said = (
                f"{decision.reason} This release does not repair, so the patch is yours to apply."
            )
            return self.finish(records.stopped(incident, "no-repair", said), diagnosis, decision)
        stop_reason = decision.stop_reason or "error"
        return self.finish(
            records.stopped(incident, stop_reason, decision.reason), diagnosis, decision
        )

    def finish(
        self,
        incident: Incident,
        diagnosis: Diagnosis | None = None,
        decision: Decision | None = None,
    ) -> Handled:
        if diagnosis and diagnosis.patch:
            patch = self.memory.save_file(incident.id, "fix.patch", diagnosis.patch)
            incident = replace(incident, diff=self._relative(patch))
        steps = after_stop(incident, diagnosis, self.request, self.to_root)
        text = markdown(incident_parts(incident, diagnosis, decision, steps, whole=True))
        report = self.memory.save_file(incident.id, "report.md", text)
        incident = replace(incident, report=self._relative(report))
        self.memory.append(incident)
        save_progress(self.memory, Progress(incident=incident, state="done", diagnosis=diagnosis))
        return Handled(incident, report, diagnosis, decision, tuple(steps))

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.git.root).as_posix()
