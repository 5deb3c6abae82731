"""One failed job: what its log says, what a replay of it runs, and what that cannot be given."""

import dataclasses
import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from redproof.config import TriageSettings
from redproof.diagnose.causes.toolchain.declared import set_up_by
from redproof.ecosystems.packages import versions_in
from redproof.ecosystems.tools import tools, tools_in
from redproof.fence import Fence
from redproof.forge.base import ForgeKind, Job
from redproof.forge.workflows.model import JobDefinition, Read, Workflow
from redproof.loop.twin import listed
from redproof.model.replay import Logged, Origin, Replay
from redproof.model.request import Request
from redproof.model.triage import Failure, Triage
from redproof.replay.plan import Plan, plan
from redproof.replay.ran import NotReplayable, Ran, flattened, until_the_failure
from redproof.replay.runner import runner_variables
from redproof.text import one_line
from redproof.triage.logged_steps import JobLog
from redproof.triage.sources import triage_stream

MAX_FAILURES = 200


_EXIT = re.compile(r"(?:##\[error\]Process completed with|ERROR: Job failed:) exit \w+ (\d{1,3})")
_SYSTEMS = {"windows": "win32", "macos": "darwin", "ubuntu": "linux"}
# They leave nothing that a replay lacks.
_ROUTINE = r"/(checkout|cache(/\w+)?|[\w-]+-cache|upload-artifact)@"


@dataclass(frozen=True)
class ReadLog:
    triage: Triage
    steps: JobLog

    @classmethod
    def of(cls, data: bytes, source: str, settings: TriageSettings) -> "ReadLog":
        return cls(triage_stream(io.BytesIO(data), source, settings=settings), JobLog.read(data))

    def control(self, options: Sequence[str], *, timed_out: bool = False) -> Logged:
        codes = {int(found[1]) for found in map(_EXIT.match, self.steps.lines) if found}
        return Logged(
            options=tuple(options),
            failures=tuple(map(_in_its_own_words, self.triage.failures[:MAX_FAILURES])),
            exit_code=codes.pop() if len(codes) == 1 else None,
            timed_out=timed_out,
            versions=dict(versions_in(self.steps.text)),
        )


@dataclass(frozen=True)
class Planned:
    definition: JobDefinition
    ran: Sequence[Ran]
    plan: Plan

    def tools(self, log: ReadLog) -> dict[str, str]:
        """The log knows a version better than the file, which may say `3.x`."""
        job = dataclasses.replace(self.definition, steps=tuple(each.step for each in self.ran))
        asked = {tool.name: [*set_up_by(tool, job)][-1:] for tool in tools()}
        installs = self.plan.setup or self.plan.command != self.plan.without_installs
        known = {name: "".join(said) for name, said in asked.items() if said or installs}
        return known | tools_in(log.steps.text)

    def differences(self) -> Iterator[str]:
        job, made = self.definition, self.plan
        if job.container:
            yield f"the job ran in the container {one_line(str(job.container['image']))}"
        if job.services:
            names = (
                n if n == s["image"] else f"{n} ({s['image']})" for n, s in job.services.items()
            )
            yield f"the job had the services {listed(list(names))}"
        if made.secrets:
            yield f"the job had the secrets {listed(list(made.secrets))}"
        labels = " ".join(job.runs_on).lower()
        if any(word in labels and own != sys.platform for word, own in _SYSTEMS.items()):
            yield f"the job ran on {one_line(labels)}"
        if made.unknown:
            yield f"only the job knew the values of {listed(list(made.unknown))}"
        routine = re.compile("|".join([_ROUTINE, *(tool.action for tool in tools())]))
        used = (each.step.uses for each in self.ran if not routine.search(each.step.uses))
        if actions := list(dict.fromkeys(filter(None, used))):
            yield f"the job used the actions {listed(actions)}"
        if made.left_out:
            yield f"the replay leaves out {listed(list(made.left_out))}"


def _in_its_own_words(failure: Failure) -> Failure:
    """A message may run on into the runner's verdict, which no run here prints."""
    return replace(failure, message=_EXIT.split(failure.message)[0].strip() or failure.message)


def with_plan(
    request: Request, found: Planned, origin: Origin, root: Path, versions: Mapping[str, str]
) -> Request:
    made, logged = found.plan, request.logged
    known = request.replay or Replay(job=found.definition.name)
    replay = replace(
        known,
        origin=replace(origin, steps=tuple(each.place for each in found.ran)),
        variables=runner_variables(origin, root),
        withheld=made.secrets,
        notes=(*known.notes, *(f"left out: {each}" for each in made.left_out)),
        setup=made.setup,
        tools=dict(versions),
        without_installs=made.without_installs,
    )
    if logged:
        logged = replace(logged, differences=(*logged.differences, *found.differences()))
    return replace(request, command=made.command, logged=logged, replay=replay)


def definitions(workflow: Workflow, name: str) -> list[JobDefinition]:
    """Several, where the name does not tell a matrix's cells apart."""
    exact = [job for job in workflow.jobs if job.name == name]
    named = exact or [job for job in workflow.jobs if job.is_named(name)]
    # Gitea lists a cell's values in another order.
    words = sorted(re.split(r"[(), ]+", name))
    return named or [
        job for job in workflow.jobs if sorted(re.split(r"[(), ]+", job.name)) == words
    ]


def planned(
    candidates: Sequence[JobDefinition],
    job: Job,
    log: ReadLog,
    kind: ForgeKind,
    read: Read,
    fence: Fence,
) -> Planned:
    """Of the candidate that is most like the log. Raises NotReplayable or Denied."""
    reporters = {failure.tool for failure in log.triage.failures} - {""}
    found, errors = [], []
    for each in candidates:
        try:
            if each.calls:
                raise NotReplayable(f"Its steps are in {each.calls}, outside this repository.")
            every = flattened(each.steps, read, each.contexts)
            found.append((each, until_the_failure(every, job, log.steps, reporters)))
        except NotReplayable as error:
            errors.append(error)
    if not found:
        raise errors[0]
    definition, ran = max(found, key=lambda pair: _likeness(pair[1]))
    return Planned(definition, ran, plan(ran, definition, fence, read, one_shell=kind == "gitlab"))


def _likeness(ran: Sequence[Ran]) -> tuple[bool, int]:
    echoed = [(each.step, each.logged) for each in ran if each.logged]
    agreeing = sum(
        1 if step.inputs.get(name, step.env.get(name, value)) == value else -1
        for step, logged in echoed
        for name, value in logged.env.items()
        if name in step.inputs or name in step.env
    )
    return bool(ran[-1].logged), len(echoed) + agreeing
