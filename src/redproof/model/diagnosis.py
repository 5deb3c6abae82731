"""What a diagnosis found, and how it knows."""

from typing import Literal

import msgspec

Family = Literal["code", "dependency", "toolchain", "order", "environment", "chance"]
Verdict = Literal["red", "green", "other"]
Whose = Literal["branch", "base", "stale", "clash", "neither"]
StopReason = Literal["denied", "no-loop", "budget", "unproven"]


class Evidence(msgspec.Struct, frozen=True):
    """Lines of the red state."""

    path: str
    start: int
    end: int
    quote: str


class Hypothesis(msgspec.Struct, frozen=True):
    family: Family
    claim: str
    prediction: str
    result: Literal["proven", "rejected", "untested", "inconclusive"] = "untested"
    reason: str = ""


class ToggleStep(msgspec.Struct, frozen=True):
    """One leg of the proof, or one side of a flake's. It is red if any of its runs was."""

    world: str
    verdict: Verdict
    runs: int
    red_runs: int
    seconds: float


class SearchStep(msgspec.Struct, frozen=True):
    """One experiment on the way to the proof. It is red if any of its runs was."""

    what: str
    verdict: Verdict
    runs: int
    red_runs: int


class Rate(msgspec.Struct, frozen=True):
    """How often the loop is red, with its confidence interval."""

    red: int
    runs: int
    low: float
    high: float
    repeats: int = 1  # how often one run tries the test; `red` and `runs` count those tries

    def __str__(self) -> str:
        return f"red in {self.red} of {self.runs} {'repeats' if self.repeats > 1 else 'runs'}"


class Value(msgspec.Struct, frozen=True):
    """A variable, or a return value, where the cause runs."""

    place: str
    name: str
    red: str | None
    green: str | None


class Share(msgspec.Struct, frozen=True):
    """How many of a commit's changed lines a patch undoes."""

    lines: int
    of: int


class RelatedCommit(msgspec.Struct, frozen=True):
    """`clash`: one of the changes that only fail together. `earlier`: it changed the behaviour
    that an edited expectation asks for again."""

    commit: str
    subject: str
    role: Literal["clash", "earlier"]


class Fingerprint(msgspec.Struct, frozen=True, kw_only=True):
    """Digests by which an error is known again. An empty one is not known."""

    subject: str  # of its tool, and its test or file
    signature: str
    words: str = ""  # of its message's words, in any order
    recorded: str = ""  # the same, of the message that its runner recorded
    check: str = ""  # of the assertion that failed


class Diagnosis(msgspec.Struct, frozen=True, kw_only=True):
    status: Literal["proven", "unproven", "green"]
    loop_built: bool
    loop: str  # the command after minimising
    command: str  # the command as given
    symptom: str = ""
    tests: tuple[str, ...] = ()
    fingerprints: tuple[Fingerprint, ...] = ()  # of the errors that the symptom stands for
    steady_wording: str | None = None  # how their message starts, if the rest of it varies
    family: Family | None = None
    cause: str | None = None
    cause_key: str | None = None
    commit: str | None = None
    commit_subject: str | None = None
    uncommitted: bool = False  # the cause is in changes that no commit holds yet
    related_commits: tuple[RelatedCommit, ...] = ()
    last_green: str | None = None
    base: str | None = None  # the commit that the branch was compared with
    whose: Whose | None = None
    whose_reason: str | None = None  # also why it is not known
    evidence: tuple[Evidence, ...] = ()
    patch: str | None = None
    patch_breaks: tuple[str, ...] | None = None  # tests that it turns red; None: not known
    patch_undoes: Share | None = None
    package: str | None = None
    first_bad: str | None = None
    suggestion: str | None = None  # what to do, where no patch is enough by itself
    search: tuple[SearchStep, ...] = ()
    toggle: tuple[ToggleStep, ...] = ()
    rate: Rate | None = None
    values: tuple[Value, ...] = ()
    hypotheses: tuple[Hypothesis, ...] = ()
    rejected: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()
    scenario: tuple[str, ...] = ()  # the steps and inputs that the failure can do without
    narrowed: tuple[str, ...] = ()  # what is established, also when nothing is proven
    stop_reason: StopReason | None = None  # why nothing is proven
    would_prove: str | None = None
    notes: tuple[str, ...] = ()  # how the checkout was prepared, and what was left out
    own_tools: bool = False  # a replay ran with the user's tools and packages, not the job's
    runs: int = 0
    unused_runs: int = 0  # started ahead on an idle core, and then not needed
    seconds: float = 0
    others: tuple["Diagnosis", ...] = ()  # independent failures of the same run

    @property
    def stays_flaky(self) -> bool:
        """Whether removing the proven cause only lowers the rate."""
        return bool(self.toggle and self.toggle[0].red_runs)

    @property
    def mechanism(self) -> str | None:
        """The middle part of the key, such as `code` or `fixer`."""
        parts = (self.cause_key or "").split(":")
        return parts[1] if len(parts) > 2 else None
