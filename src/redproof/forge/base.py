"""What the sweeper needs from a forge. Every name and text in these types is untrusted."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Protocol

from redproof.errors import Exit, RedproofError

if TYPE_CHECKING:
    from redproof.forge.links import Link

ForgeKind = Literal["github", "gitlab", "gitea"]

# What `init` calls the sweeper's own workflow file, and its jobs and scheduled pipelines in GitLab.
SWEEPER_WORKFLOW = "redproof-sweeper.yml"
COMMENT_WORKFLOW = "redproof-comment.yml"
OWN_WORKFLOWS = (SWEEPER_WORKFLOW, COMMENT_WORKFLOW)
SWEEPER_JOB = "redproof-sweep"

# `pending` is anything unfinished. `unknown` is a word that we have not met: never act on it.
Conclusion = Literal[
    "pending",
    "blocked",  # it waits for a person, perhaps for good, so only its jobs tell how it went
    "success",
    "failure",
    "timed_out",
    "startup_failure",
    "cancelled",
    "skipped",
    "unknown",
]
FAILED: tuple[Conclusion, ...] = ("failure", "timed_out", "startup_failure")
EXTERNAL = "external"  # the event of a run that only holds the statuses of outside services


def matrix_of(job_name: str) -> str:
    """What the cells of one matrix have in common."""
    return re.split(r" \(|: \[", job_name)[0]


class ForgeError(RedproofError):
    """The forge gave no usable answer. It says nothing about the state of the branch."""

    exit_code = Exit.STOP


class NotFound(ForgeError):
    """404: not there, or not for this token's eyes."""


class Gone(NotFound):
    """410: it was there, and has expired."""


class Refused(ForgeError):
    """The token is missing, wrong or lacks a permission."""


class Conflict(ForgeError):
    """The forge understood a write and will not do it."""


class RateLimited(ForgeError):
    """Until `retry_at` (epoch seconds) the client sends nothing more."""

    def __init__(self, problem: str, next_step: str = "", retry_at: float = 0) -> None:
        super().__init__(problem, next_step)
        self.retry_at = retry_at


@dataclass(frozen=True)
class Run:
    """The latest attempt of one workflow run or pipeline. A later run has a higher id."""

    id: int
    commit: str  # hexadecimal, or empty if the forge did not say
    branch: str
    conclusion: Conclusion
    attempt: int = 1  # GitLab and Gitea do not count attempts: compare `key`
    workflow: str = ""  # its name, for people
    workflow_id: str = ""  # the same for all runs of one workflow
    path: str = ""  # the workflow's file, where known
    event: str = ""
    fork: bool = False  # the code came from another repository
    proposed: bool = False  # it tested a pull request, whatever the branch is called
    url: str = ""
    started: datetime | None = None
    created: datetime | None = None  # when its first attempt began, where known
    title: str = ""  # the commit's subject
    rerun_mark: str = ""  # changes on a rerun, where `attempt` does not
    own: bool = False  # the sweeper's own, always `skipped`; listed so that paging can end at it

    @property
    def key(self) -> str:
        """New for each run and each rerun."""
        return ".".join(filter(None, (str(self.id), str(self.attempt), self.rerun_mark)))

    @property
    def failed(self) -> bool:
        return self.conclusion in FAILED


@dataclass(frozen=True)
class Job:
    id: int
    name: str
    conclusion: Conclusion
    attempt: int = 1  # of two jobs with one name, the higher attempt ran later
    failed_step: str = ""
    reason: str = ""  # the forge's own words for why it failed
    infrastructure: bool = False  # the forge itself blames its runner or scheduler
    unpaid: bool = False  # it was not started, for want of minutes or money
    allowed_to_fail: bool | None = None  # None: the forge does not say
    url: str = ""
    skipped_steps: tuple[str, ...] = ()
    passed_steps: tuple[str, ...] = ()
    seconds: float | None = None  # for which it ran
    check_run: int | None = None  # where GitHub keeps its annotations

    @property
    def failed(self) -> bool:
        return self.conclusion in FAILED and not self.allowed_to_fail


@dataclass(frozen=True)
class Log:
    state: Literal["present", "missing", "expired", "empty"]
    data: bytes = b""  # as served, so not yet redacted
    cut: bool = False  # it was too long, and its middle or end is left out


@dataclass(frozen=True)
class JUnitFile:
    artifact: str
    name: str
    data: bytes


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    created: bool = False  # by this very call


@dataclass(frozen=True)
class OpenPull:
    number: int
    commit: str  # the tip of its branch


@dataclass(frozen=True)
class Comment:
    id: int
    text: str


@dataclass(frozen=True)
class Stopped:
    """A containment that took effect, in words for the incident's record."""

    what: str
    undo: str  # a command, or where to click


class Forge(Protocol):
    """Any method may raise `ForgeError`. Reads are retried briefly, and writes never."""

    @property
    def kind(self) -> ForgeKind: ...

    @property
    def repository(self) -> str: ...

    @property
    def api_url(self) -> str: ...

    @property
    def requests(self) -> int:
        """How many requests were sent so far, retries and redirects included."""

    def default_branch(self) -> str:
        """One request, the first time."""

    def runs(self, branch: str, more: Callable[[list[Run]], bool] | None = None) -> list[Run]:
        """The branch's own runs, newest first: none from a fork or a pull request.

        One request gives up to 100. Older pages are read while `more(runs so far)` is true.
        """

    def run(self, link: "Link") -> Run:
        """The run that a link leads to, of any branch or pull request. Raises NotFound."""

    def expanded_file(self, run: Run) -> bytes | None:
        """Its CI file with all that it includes from elsewhere, if the forge offers that."""

    def jobs(self, run: Run) -> list[Job]:
        """The jobs of all attempts, earlier attempts first."""

    def log(self, job: Job) -> Log: ...

    def junit(self, run: Run) -> list[JUnitFile]:
        """The JUnit files among the run's artifacts; none if those expired or are too large."""

    def find_pull_request(self, head: str, base: str) -> PullRequest | None:
        """From our repository's branch `head`, in any state; an open one is preferred."""

    def open_pull_request(self, head: str, base: str, title: str, body: str) -> PullRequest:
        """`head` must be pushed. If one is open already, that one is returned."""

    def open_pulls(self) -> Iterator[OpenPull]:
        """Forks' too. A page is read only when it is reached."""

    def runs_of(self, pull: OpenPull) -> list[Run]:
        """The latest run of each workflow that tested it as it is now. None of a merge queue."""

    def own_comment(self, pull: OpenPull, mark: str) -> Comment | None:
        """One that begins with `mark`, by the token's own user: anybody may write the mark."""

    def put_comment(self, pull: OpenPull, text: str, replacing: Comment | None) -> None: ...

    def starts_ci(self) -> bool:
        """False if a pull request opened with this token gets no CI until a person acts."""

    def rerun(self, run: Run, jobs: Sequence[Job]) -> None:
        """Run `jobs` again, which must be all that failed in it."""

    def cancel(self, run: Run) -> Stopped | None:
        """None if there was nothing to stop, or this forge cannot."""

    def pause_schedule(self, run: Run) -> Stopped | None:
        """Pause what scheduled `run`. None if no schedule did, or it is paused already."""

    def close(self) -> None: ...
