"""The request that starts from a saved log, and studies the working tree."""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from redproof.config import Settings
from redproof.errors import BadInput
from redproof.fence import Fence
from redproof.forge.base import Job
from redproof.forge.workflows.files import in_tree, kind_by_files
from redproof.git.command import Git
from redproof.memory.project_files import read_file
from redproof.model.replay import Origin
from redproof.model.request import Request
from redproof.replay.from_run import Proposal
from redproof.replay.job import ReadLog, planned, with_plan
from redproof.replay.ran import NotReplayable
from redproof.replay.roles import Role, role_of
from redproof.replay.runner import contexts_of
from redproof.replay.step_script import as_loop
from redproof.triage.sources import saved_log


def from_log(git: Git, path: str, asked: Request, settings: Settings) -> Proposal:
    """Only a command that the user gave, or that just calls a test runner, goes unasked."""
    log = ReadLog.of(saved_log(path), path, settings.triage)
    if not log.triage.failures:
        raise BadInput(f"{path} shows no failure. {log.triage.summary}", "Give a failed job's log.")
    if asked.command:
        return Proposal(replace(asked, logged=log.control(("--log", path, "--"))), asks=False)
    request = replace(asked, logged=log.control(("--log", path)), withhold_tokens=True)
    if proposal := _from_workflow(git, log, request):
        return proposal
    script = next(filter(None, (as_loop(step.script) for step in log.steps.failed)), None)
    checks = script if script and role_of(script) <= Role.CHECK else None
    if not (command := checks or log.triage.reproduce or script):
        raise BadInput(
            f"{path} does not tell which command failed.",
            "Add it after `--`, as in `-- pytest`, or give the run's address to --run.",
        )
    return Proposal(replace(request, command=command), asks=role_of(command) > Role.CHECK)


def _from_workflow(git: Git, log: ReadLog, request: Request) -> Proposal | None:
    """If the log's failing step is one of this tree's. The user's own packages serve."""
    if not (log.steps.failed and (kind := kind_by_files(git.root))):
        return None
    jobs = [
        job for workflow in in_tree(git.root, kind, contexts_of({})).found for job in workflow.jobs
    ]
    with suppress(NotReplayable):
        read, unnamed = partial(read_file, git.root), Job(0, "", "failure")
        found = jobs and planned(jobs, unnamed, log, kind, read, Fence.load(git, "HEAD"))
        if found and found.ran[-1].logged:
            plan = found.plan
            request = with_plan(request, found, Origin(forge=kind), git.root, {})
            facts = ("Job", found.definition.name), ("Step", plan.step)
            return Proposal(request.with_own_tools(), facts, asks=not plan.only_checks)
    return None
