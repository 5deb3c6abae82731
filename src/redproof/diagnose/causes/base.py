"""What a family of causes must offer. It proposes a switch; only the toggle proves it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from redproof.diagnose.experiments import Trial
from redproof.diagnose.inquiry import Inquiry
from redproof.loop.world import World
from redproof.model.diagnosis import Evidence, Hypothesis, Value


@dataclass(frozen=True)
class Lead:
    hypothesis: Hypothesis
    promise: float  # likelihood for its cost, from 0 to 1; the highest is tried first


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
    cause: str
    key: str
    evidence: tuple[Evidence, ...] = ()
    patch: str | None = None
    commit: str | None = None
    uncommitted: bool = False
    package: str | None = None
    first_bad: str | None = None
    suggestion: str | None = None
    notes: tuple[str, ...] = ()  # what to know before acting on it
    watch: Inspection | None = None


@dataclass(frozen=True)
class Ruling:
    """Rejected needs an experiment that ruled it out; what could not be tried is untested."""

    result: Literal["rejected", "untested", "inconclusive"]
    reason: str
    would_prove: str | None = None


class Family(Protocol):
    def lead(self, inquiry: Inquiry) -> Lead | None:
        """The hypothesis, written before anything is tested. None if it cannot apply."""

    def investigate(self, inquiry: Inquiry) -> Candidate | Ruling:
        """Search. May be called again after the failure turns out to be unsteady."""

    def dismiss(self, inquiry: Inquiry) -> Ruling:
        """What the runs so far say of it, once another cause is proven. Runs nothing."""
