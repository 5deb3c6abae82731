"""A workflow or a pipeline, as its file defines it. Every text in it is the project's own.

An expression that the file alone cannot settle, such as a secret, stays in the text as `${{ … }}`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from redproof.forge.workflows.document import Document

MAX_NAME = 100  # GitHub cuts a longer name, and ends it with three dots

Read = Callable[[str], bytes | None]  # a file of the repository, by its path from the top
Texts = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str  # as the forge lists it
    id: str = ""
    run: str = ""
    uses: str = ""
    inputs: Texts = field(default_factory=dict)  # `with`
    env: Texts = field(default_factory=dict)  # its own, on top of the job's
    shell: str = ""  # with the defaults applied; empty: the runner's
    working_directory: str = ""  # likewise
    runs: bool | None = True  # by its `if`, while nothing has failed; None: it cannot be told
    continue_on_error: bool | None = False


@dataclass(frozen=True, kw_only=True)
class JobDefinition:
    """One job, in one cell of its matrix."""

    key: str  # in the file; `caller/callee` for a job of a reusable workflow
    name: str  # as the forge lists it
    cell: Mapping[str, object] | None = field(default_factory=dict)  # None: computed in the run
    needs: tuple[str, ...] = ()  # keys
    runs: bool | None = True
    continue_on_error: bool | None = False
    timeout_minutes: float | None = None
    runs_on: tuple[str, ...] = ()
    container: Document = field(default_factory=dict)  # with at least its `image`
    services: Mapping[str, Document] = field(default_factory=dict)  # likewise
    environment: str = ""  # that it deploys to
    env: Texts = field(default_factory=dict)  # the workflow's too
    steps: tuple[Step, ...] = ()
    calls: str = ""  # a workflow or a pipeline whose own jobs are not known here
    contexts: Mapping[str, object] = field(default_factory=dict, compare=False)  # of expressions

    def is_named(self, listed: str) -> bool:
        """Whether the forge may list it so."""
        if len(listed) == MAX_NAME and listed.endswith("..."):
            return self.name.startswith(listed[:-3])
        parts = re.split(r"\$\{\{.*?\}\}", self.name)
        glob = "*".join(re.sub(r"[*?\[]", r"[\g<0>]", part) for part in parts)
        globs = [glob, f"{glob} (*)"] if self.cell is None else [glob]
        return any(fnmatchcase(listed, each + " / *" * bool(self.calls)) for each in globs)


@dataclass(frozen=True)
class Trigger:
    """An event's filters."""

    branches: tuple[str, ...] = ()
    branches_ignore: tuple[str, ...] = ()
    tags_only: bool = False

    def allows(self, branch: str) -> bool:
        if self.tags_only or any(fnmatchcase(branch, each) for each in self.branches_ignore):
            return False
        matching = [each for each in self.branches if fnmatchcase(branch, each.lstrip("!"))]
        return not matching[-1].startswith("!") if matching else not self.branches


@dataclass(frozen=True, kw_only=True)
class Workflow:
    path: str
    name: str = ""
    triggers: Mapping[str, Trigger] = field(default_factory=dict)  # by event; none on GitLab
    jobs: tuple[JobDefinition, ...] = ()

    def find(self, listed: str) -> JobDefinition | None:
        """The job that the forge lists by this name. None also where two could be."""
        found = [job for job in self.jobs if job.name == listed]
        found = found or [job for job in self.jobs if job.is_named(listed)]
        return found[0] if len({job.key for job in found}) == 1 else None

    def may_have(self, listed: str) -> bool:
        return any(job.is_named(listed) for job in self.jobs)

    def waits_for(self, job: JobDefinition, other: JobDefinition) -> bool:
        """Directly, or through other jobs."""
        seen, waiting = set[str](), list(job.needs)
        while waiting:
            if (key := waiting.pop()) not in seen:
                seen.add(key)
                waiting += (need for each in self.jobs if _is_of(each, key) for need in each.needs)
        return any(_is_of(other, key) for key in seen)


def _is_of(job: JobDefinition, key: str) -> bool:
    return job.key == key or job.key.startswith(f"{key}/")
