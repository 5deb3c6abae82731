"""What the sweeper has seen, and what it says about it. Text from a forge is stored redacted."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from redproof.model.diagnosis import Diagnosis
from redproof.model.journal import JournalEntry
from redproof.model.quarantine import Notice, Retried
from redproof.model.triage import Failure, Kind

FORMAT_VERSION = 1
MAX_RUNS, MAX_TOKENS, QUIET_BEATS = 40, 300_000, 3

Class = Literal["real", "unknown", "infrastructure", "flaky"]
RANKS: tuple[Class, ...] = ("real", "unknown", "infrastructure", "flaky")
Level = Literal["L1", "L2"]
Stop = Literal["success", "quiet", "run-limit", "token-limit", "paused", "unverified", "error"]
# What a later or earlier pass of a job did about the check that had failed. See sweep/passes.py.
Check = Literal["ran", "removed", "nothing", "skipped", "missing", "tolerated", "unread"]


class Reading(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the logs with one signature say."""

    kind: Kind
    summary: str
    transient: bool = False
    vague: bool = False  # it names no error, so it cannot be told from another like it
    failures: tuple[Failure, ...] = ()
    complete: bool = True  # `failures` holds them all
    excerpt: tuple[str, ...] = ()
    command: str | None = None  # from the log: shown to a person, and never run
    script: tuple[str, ...] = ()  # of the failed step, where no command could be made of it
    edition: int = 0  # of the readers that made it


class SeenJob(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: int
    name: str
    result: Literal["passed", "failed", "neither"]
    attempt: int = 1
    url: str = ""
    step: str = ""
    reason: str = ""
    infrastructure: bool = False  # says the forge
    signature: str | None = None  # names its reading
    problem: str = ""  # why its log was not read
    tries: int = 0  # lookups of its log that have failed
    drift: tuple[str, ...] | None = None  # packages that differ from the last green run's
    skipped: tuple[str, ...] = ()  # the steps that it did not run
    passed: tuple[str, ...] = ()  # the steps that a failed job got past, by name and by `script`
    script: str = ""  # a digest of what the failed step ran, by its log
    folder: str = ""  # in which that ran
    tally: tuple[int, int, int] | None = None  # tests that passed, failed and were skipped
    checks: dict[str, Check] = {}  # by the signature of another attempt's failure
    ending: Literal["", "cancelled", "time-limit", "unpaid"] = ""  # where the forge ended it
    tolerated: bool | None = None  # whether it may fail without failing its run; None: not known
    needs: tuple[str, ...] | None = None  # those that it waited for and that did not pass
    retried: tuple[Retried, ...] | None = None  # by `redproof run`; None: its log was not read


class SeenRun(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: int  # a later run has a higher one
    key: str  # new for each rerun
    commit: str
    result: Literal["passed", "failed", "neither"]
    attempt: int = 1
    workflow: str = ""
    workflow_id: str = ""
    path: str = ""  # of the workflow's file
    event: str = ""
    url: str = ""
    title: str = ""
    started: str = ""
    created: str = ""  # when the first of several attempts began
    cancelled: bool = False
    blocked: bool = False  # it waits for a person, so only its jobs tell how it went
    defect: str = ""  # what is wrong with the workflow's file, if the run could not start
    removed: dict[str, bool] = {}  # for failed jobs that it lacks: whether its file does too
    jobs: tuple[SeenJob, ...] = ()
    looked_up: bool = False  # `jobs` is the forge's whole list for `key`
    wanted: bool = False  # its jobs may hold a failure
    old: bool = False  # it was there at the first look, so a failure that is over is no news
    recovered: tuple[str, ...] = ()  # tests that, by its JUnit files, passed on a second try
    problem: str = ""  # why its jobs are not known
    tries: int = 0


class Work(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was done about an entry. It is claimed first, so that no other runner repeats it."""

    level: Level
    sighting: str  # ties it to one spell of red
    command: str = ""  # a digest of the loop that it ran
    tries: int = 1
    done: bool = False
    note: str = ""
    diagnosis: Diagnosis | None = None
    incident: str | None = None


class Offer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What became of a delivered fix."""

    cause: str  # its key
    branch: str
    url: str | None = None
    note: str = ""
    settled: bool = False
    tries: int = 0


class Containment(msgspec.Struct, frozen=True, kw_only=True):
    entry: str
    ts: str
    what: str
    undo: str


class Blame(msgspec.Struct, frozen=True, kw_only=True):
    """A commit, and the place in it."""

    commit: str
    subject: str = ""
    path: str | None = None
    line: int | None = None

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """One failure, in however many jobs and runs."""

    class_: Class = msgspec.field(name="class")
    jobs: tuple[str, ...]
    summary: str
    id: str
    status: Literal["open", "closed"] = "open"
    new: bool = False  # no earlier beat has reported it
    verified: bool = False
    objections: tuple[str, ...] = ()  # the verifier's
    why: str = ""
    evidence: str = ""  # for its class
    fix: str = ""
    diagnose: str = ""
    kind: Kind = "other"
    signature: str | None = None
    errors: tuple[str, ...] = ()  # the signatures of its failures, one by one
    tests: tuple[str, ...] = ()
    excerpt: tuple[str, ...] = ()
    script: tuple[str, ...] = ()  # of the failed step, where `diagnose` has a placeholder
    workflows: tuple[str, ...] = ()
    sightings: tuple[str, ...] = ()  # RUN/JOB/ATTEMPT of each failed job
    followers: tuple[str, ...] = ()  # jobs that failed only because these did
    follower_sightings: tuple[str, ...] = ()
    url: str = ""
    history: str = ""
    last_green: str | None = None
    first_red: str | None = None
    last_red: str | None = None
    since: str | None = None  # the last commit that is known not to fail like this
    outdated: bool = False  # its jobs now fail in another way
    paths: tuple[str, ...] = ()
    suspect: str | None = None  # in words, until there is a culprit
    suspects: tuple[Blame, ...] = ()  # the likeliest commits; not proven
    culprit: Blame | None = None  # proven
    dependencies: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    diagnosis: Diagnosis | None = None
    incident: str | None = None
    pull_request: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def runs(self) -> list[int]:
        """Oldest first."""
        return sorted({int(key.partition("/")[0]) for key in self.sightings})


class Watch(msgspec.Struct, kw_only=True):
    """One branch of one repository."""

    source: str  # the repository on its forge, or "" where a command is run instead
    branch: str
    is_default: bool = False
    aside: bool = False  # the shared report is another branch's
    cursor: int = 0  # listing may stop here: no earlier run is awaited
    floor: int = 0  # earlier runs were forgotten, and are not news
    named: str = ""  # the day on which the forge last said that it is the default branch
    looked: str | None = None  # when a look last changed anything
    last_run_seen: str | None = None
    ignore: tuple[str, ...] = ()
    runs: dict[int, SeenRun] = {}
    readings: dict[str, Reading] = {}
    told: dict[str, str] = {}  # for each failed job, the entry that reported it
    entries: tuple[Entry, ...] = ()  # open after the last look
    closed: tuple[Entry, ...] = ()  # the latest few, newest first
    quiet: int = 0  # beats in a row with no new failure
    problem: str = ""  # why the last look failed
    work: dict[str, Work] = {}  # by entry
    revisions: list[str] = []  # the commits on which L2 started chains
    offers: dict[str, Offer] = {}  # by incident
    contained: list[Containment] = []
    reruns: dict[int, str] = {}  # by run: what became of its one rerun


class Lease(msgspec.Struct, frozen=True):
    """One beat at a time runs commands, on all runners together."""

    machine: str
    until: float  # epoch seconds
    version: int = FORMAT_VERSION


class State(msgspec.Struct, kw_only=True):
    version: int = FORMAT_VERSION
    watches: list[Watch] = []  # the one swept last comes last
    beats: dict[str, str] = {}  # when each recent beat began; the run log can be stashed or lost


class Beat(msgspec.Struct, frozen=True, kw_only=True):
    failures: tuple[Entry, ...]
    stop: Stop
    report: str
    reason: str  # `stop`, in a sentence
    repository: str | None = None
    branch: str = ""
    level: Level = "L1"
    ts: str = ""
    run_id: str | None = None  # None: a tick, which is not logged and spends none of the runs
    last_run_seen: str | None = None  # None: no finished run of the branch was ever found
    closed: tuple[Entry, ...] = ()  # those that this look found green again
    cancelled: tuple[str, ...] = ()  # workflows whose last run was, so that it gave no verdict
    flakes: tuple[Notice, ...] = ()
    actions: tuple[str, ...] = ()
    contained: tuple[Containment, ...] = ()
    problems: tuple[str, ...] = ()
    tripped: bool = False  # the breaker holds a promoted sweeper at L1
    demoted: bool = False  # it has tripped since the promotion, and may have been reset
    waiting: bool = False  # work is due, and another runner holds the lease
    retry_at: float | None = None  # epoch seconds, if the forge's rate limit was reached
    requests: int = 0


class LogLine(msgspec.Struct, frozen=True, kw_only=True):
    """A line of the run log. The defaults are for lines that another tool wrote."""

    run_id: str = ""
    pattern: str = "ci-sweeper"
    duration_s: float = 0
    items_found: int = 0
    actions_taken: int = 0
    escalations: int = 0
    tokens_estimate: int = 0
    outcome: str = ""
    ts: str = ""
    level: str = "L1"
    unverified: int = 0
    version: int = FORMAT_VERSION


def pauses(journal: Iterable[JournalEntry]) -> list[JournalEntry]:
    """The pauses in force. Lifting one names it, so no clock or merge can reorder the two."""
    decisions = list(journal)
    lifted = {name for each in decisions if each.action == "unpause" for name in each.subjects}
    return [each for each in decisions if each.action == "pause" and each.id not in lifted]


class FlakyTest(msgspec.Struct, frozen=True, kw_only=True):
    name: str  # a test, or a job whose log names none
    flips: int  # commits on which it both failed and passed
    failures: int  # on those commits
    runs: int  # those failures, and every remembered pass; a retry is a run
    errors: tuple[str, ...] = ()  # the signatures with which it failed there
    last_seen: str = ""


class SweeperStatus(msgspec.Struct, frozen=True, kw_only=True):
    """Where the sweeper stands, from what is stored."""

    entries: tuple[Entry, ...] = ()  # the open ones, ranked
    level: Level = "L1"
    demoted: bool = False  # it was promoted, and the breaker has tripped since
    paused: bool = False
    resting: bool = False
    runs_today: int = 0
    tokens_today: int = 0
    last_beat: LogLine | None = None
    last_run_seen: str | None = None  # when a finished run of the branch was last new
    repository: str | None = None
    branch: str | None = None  # None: it has never swept
    newest: tuple[SeenRun, ...] = ()  # the last finished run of each workflow
    looked: str | None = None  # when it last looked
    problem: str = ""  # why that look failed; `newest` is then out of date
    flaky: tuple[FlakyTest, ...] = ()
    beats: tuple[LogLine, ...] = ()  # the latest 200, oldest first
