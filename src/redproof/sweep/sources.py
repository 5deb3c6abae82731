"""What the clone adds to a forge's account of a run: its workflow file, and its other files."""

import dataclasses
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from redproof.code.paths import is_test
from redproof.errors import BadInput, RedproofError
from redproof.forge.base import ForgeKind, Job
from redproof.forge.workflows.files import at_commit
from redproof.forge.workflows.model import JobDefinition, Workflow
from redproof.git.command import Git
from redproof.git.trees import changed_entries, list_tree
from redproof.memory.remote import fetch_tip
from redproof.model.sweep import Reading, SeenJob, SeenRun
from redproof.sweep.readings import storable

DEFAULT_LIMIT_MINUTES = 360  # of a job in Actions


@dataclass
class Sources:
    """Where the clone lacks a run's commit, each answer is the one that adds nothing."""

    git: Git
    kind: ForgeKind
    branch: str
    _files: dict[tuple[str, str], Workflow | BadInput | None] = field(default_factory=dict)
    _present: dict[str, bool] = field(default_factory=dict)
    _fetched: bool = False

    def as_defined(self, run: SeenRun, jobs: Sequence[Job]) -> list[Job]:
        """With which of them may fail, and which were cancelled by their time limit."""
        return [self._as_defined(run, job) for job in jobs]

    def with_needs(self, run: SeenRun) -> SeenRun:
        if run.result == "failed" and not run.jobs:
            error = self._file(run)
            return replace(
                run, defect=storable(error.problem, 400) if isinstance(error, BadInput) else ""
            )
        return replace(run, jobs=tuple(self._with_needs(run, job) for job in run.jobs))

    def was_removed(self, name: str, failed: SeenRun, later: SeenRun) -> bool:
        """Whether the job is gone from the file, and not merely left out of a run."""
        before, after = self._workflow(failed), self._workflow(later)
        return bool(before and after and before.may_have(name) and not after.may_have(name))

    def deploys(self, run: SeenRun, job: SeenJob) -> bool:
        definition = self._definition(run, job.name)
        return bool(definition and definition.environment)

    def has_changed(self, reading: Reading, failed: SeenRun, later: SeenRun) -> bool:
        """Whether the failing tests' files have."""
        if not (self._has(failed.commit) and self._has(later.commit)):
            return False
        changes = changed_entries(self.git, failed.commit, later.commit)
        paths = [f"/{change.old_path}" for change in changes if change.old]
        ends = tuple(f"/{each.path.removeprefix('./')}" for each in reading.failures if each.path)
        return any(path.endswith(ends) if ends else is_test(path[1:]) for path in paths)

    def folder(self, run: SeenRun, job: SeenJob, reading: Reading) -> str:
        """Where the failed step ran: as its file says, or where alone the error's file is."""
        definition = self._definition(run, job.name)
        steps = [step for step in definition.steps if step.run] if definition else []
        named = [step for step in steps if storable(step.name) == job.step]
        folders = {posixpath.normpath(step.working_directory) for step in named or steps}
        declared = folders.pop() if len(folders) == 1 else "."
        path = next((each.path for each in reading.failures if each.path), None)
        if path and not (reading.command or "").startswith("cd ") and self._has(run.commit):
            files, end = list_tree(self.git, run.commit), f"/{posixpath.normpath(path)}"
            found = [f"./{name}".removesuffix(end) for name in files if f"/{name}".endswith(end)]
            # A tool that prints bare names, as Go does, ran above the file's own folder.
            is_bare = "/" not in path and path not in (reading.command or "")
            declared = posixpath.normpath(found[0]) if len(found) == 1 and not is_bare else declared
        is_inside = not declared.startswith(("/", ".", "-")) and "$" not in declared
        return storable(declared) if is_inside else ""

    def _as_defined(self, run: SeenRun, job: Job) -> Job:
        wanted = job.failed or job.conclusion == "cancelled"
        if job.allowed_to_fail is not None or not wanted:
            return job
        if (definition := self._definition(run, job.name)) is None:
            return job
        limit = definition.timeout_minutes or DEFAULT_LIMIT_MINUTES
        if job.conclusion == "cancelled" and (job.seconds or 0) >= 60 * limit:
            reason = f"It ran for its whole limit of {limit:g} minutes"
            job = dataclasses.replace(job, conclusion="timed_out", reason=reason)
        # Gitea fails the run all the same.
        may_fail = definition.continue_on_error if self.kind == "github" else None
        return dataclasses.replace(job, allowed_to_fail=may_fail)

    def _with_needs(self, run: SeenRun, job: SeenJob) -> SeenJob:
        workflow = self._workflow(run) if job.result == "failed" else None
        if not (workflow and (definition := workflow.find(job.name)) and definition.needs):
            return job
        lost = {each.name: workflow.find(each.name) for each in run.jobs if each.result != "passed"}
        needs = (n for n, other in lost.items() if other and workflow.waits_for(definition, other))
        # A job that the file does not explain may be one of those that it waited for.
        return job if None in lost.values() else replace(job, needs=tuple(needs))

    def _definition(self, run: SeenRun, name: str) -> JobDefinition | None:
        workflow = self._workflow(run)
        return workflow.find(name) if workflow else None

    def _workflow(self, run: SeenRun) -> Workflow | None:
        found = self._file(run)
        return found if isinstance(found, Workflow) else None

    def _file(self, run: SeenRun) -> Workflow | BadInput | None:
        if (key := (run.commit, run.path)) not in self._files:
            try:
                found = self._has(run.commit) and at_commit(
                    self.git, run.commit, self.kind, run.path
                )
                self._files[key] = found or None
            except BadInput as error:
                self._files[key] = error
        return self._files[key]

    def _has(self, commit: str) -> bool:
        if commit and commit not in self._present:
            if not (found := self.git.find_commit(commit)) and not self._fetched:
                self._fetched = True
                with suppress(RedproofError):
                    found = fetch_tip(self.git, self.branch) and self.git.find_commit(commit)
            self._present[commit] = bool(found)
        return self._present.get(commit, False)
