"""What a family of causes must offer. It proposes a switch; only the toggle proves it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from redproof.diagnose.experiments import Trial
from redproof.diagnose.inquiry import Inquiry, Witness
from redproof.loop.world import World
from redproof.model.diagnosis import Evidence, Hypothesis, RelatedCommit, Value


@dataclass(frozen=True)
class Lead:
    hypothesis: Hypothesis
    promise: float  # likelihood for its cost, from 0 to 1; the highest is tried first
    sign: str | None = None  # what in the error itself points here: that leads an unproven answer


@dataclass(frozen=True)
class Inspection:
    """A look inside the two last runs of the proof."""

    inject: Mapping[str, str]
    read: Callable[[Trial, Trial], tuple[Value, ...]]  # red, green


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A cause that awaits the toggle."""

    off: World  # the red state without the cause, and nothing else changed
    off_label: str  # "with the patch"
    on: World | None = None  # None: the inquiry's red world
    on_label: str = "without it"
    pinned: bool = False  # both sides fix what left the failure to chance, so each is steady
    partial: bool = False  # it may only make the failure likelier, so `off` may be red at times
    cause: str
    key: str
    evidence: tuple[Evidence, ...] = ()
    patch: str | None = None
    commit: str | None = None
    uncommitted: bool = False
    related_commits: tuple[RelatedCommit, ...] = ()
    package: str | None = None
    first_bad: str | None = None
    suggestion: str | None = None
    notes: tuple[str, ...] = ()  # what to know before acting on it
    watch: Inspection | None = None


@dataclass(frozen=True)
class Refutation:
    """Runs that would have gone the other way, were the claim true."""

    claim: str | None  # as much of the hypothesis as they reach; None: all of it
    reason: str
    witnesses: tuple[Witness, ...]


@dataclass(frozen=True)
class Ruling:
    """Where a hypothesis stands. Only `ruled_out` rejects one, and it must name the runs."""

    open_as: Literal["untested", "inconclusive"] | None
    reason: str
    would_prove: str | None = None
    refuted: tuple[Refutation, ...] = ()  # of a hypothesis that stays open, the parts ruled out
    answer: str | None = None  # a whole sentence, where this is more than a lead
    is_final: bool = False  # that answer stands without a proof, so nothing else is tried

    @property
    def result(self) -> Literal["rejected", "untested", "inconclusive"]:
        return self.open_as or "rejected"


def ruled_out(claim: str | None, reason: str, witness: Witness, *more: Witness) -> Ruling:
    """The report says so only if fresh runs bear every witness out."""
    return Ruling(None, reason, refuted=(Refutation(claim, reason, (witness, *more)),))


class Family(Protocol):
    def lead(self, inquiry: Inquiry) -> Lead | None:
        """The hypothesis, written before anything is tested. None if it cannot apply."""

    def investigate(self, inquiry: Inquiry) -> Candidate | Ruling:
        """Search. May be called again after the failure turns out to be unsteady."""

    def dismiss(self, inquiry: Inquiry) -> Ruling:
        """What the runs so far say of it, once another cause is proven. Runs nothing."""
