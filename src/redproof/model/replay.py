"""What ties a diagnosis to a CI job: the log that it must match, and how the job is set up here."""

from typing import Literal

import msgspec

from redproof.model.diagnosis import Evidence
from redproof.model.triage import Failure


class Logged(msgspec.Struct, frozen=True, kw_only=True):
    """The control. A run that does not show one of these errors proves nothing."""

    options: tuple[str, ...]  # that ask for the same again, as `--run URL`
    implied: tuple[tuple[str, str], ...] = ()  # further options, which those find by themselves
    failures: tuple[Failure, ...] = ()
    exit_code: int | None = None
    timed_out: bool = False
    versions: dict[str, tuple[str, ...]] = {}  # of the packages that the job installed
    differences: tuple[str, ...] = ()  # what the job had, and a run here lacks


class Obstacle(msgspec.Struct, frozen=True):
    problem: str
    advice: str
    is_denial: bool = False


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """Where in a workflow file the replay's steps are."""

    forge: Literal["github", "gitlab", "gitea"]
    commit: str = ""
    path: str = ""
    github: dict[str, str] = {}  # what the run tells of that context
    cell: int = 0  # among the definitions that have the job's name
    steps: tuple[int, ...] = ()  # those that ran, with composite actions spelt out


class Edit(msgspec.Struct, frozen=True, kw_only=True):
    """The job's steps were others when it last passed."""

    path: str
    command: str  # as it was then
    without_installs: str
    commit: str | None = None  # that changed them, if only one did
    evidence: Evidence | None = None


class Replay(msgspec.Struct, frozen=True, kw_only=True):
    """No run of it gets a token, or a file that git ignores other than installed packages."""

    job: str = ""
    origin: Origin | None = None
    passed: str | None = None  # the commit of the last run that passed the job
    edit: Edit | None = None
    obstacle: Obstacle | None = None  # then nothing is run
    variables: dict[str, str] = {}  # those that the runner sets
    withheld: tuple[str, ...] = ()  # the job's secrets, which the user may have too
    notes: tuple[str, ...] = ()
    # Where a run with these does not show the log's error, the user's own are tried.
    setup: str = ""  # the job's installs
    tools: dict[str, str] = {}  # its versions of Python, Node and so on; empty: any
    without_installs: str = ""  # the command for that second try
