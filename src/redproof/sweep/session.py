"""What all the parts of one beat work with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, TypeVar

from redproof.config import Settings
from redproof.forge.base import Forge
from redproof.git.command import Git
from redproof.memory.remote import Unreachable
from redproof.memory.state_branch import transact
from redproof.memory.state_files import RUN_LOG, SWEEP_REPORT, SWEEP_STATE
from redproof.memory.store import Memory
from redproof.model.request import Watcher
from redproof.model.sweep import Containment, Entry, State, Watch
from redproof.replay.again import is_allowed
from redproof.sweep.lease import LEASE
from redproof.sweep.levels import Promotion
from redproof.sweep.store import STATE, load_state, save_state, watch_of

Result = TypeVar("Result")
# In CI a beat is three jobs, so that the project's code never runs beside a token that may write:
# `look` and `record` hold one and run none of that code, and `prove` runs it and holds none.
Stage = Literal["look", "prove", "record"]

_CUT_OFF = (
    "Until then the sweeper only reports, from this clone's state: it diagnoses and repairs "
    "nothing, and may repeat itself."
)


@dataclass
class Session:
    git: Git
    memory: Memory
    settings: Settings
    forge: Forge | None  # None: the configured command stands in for CI
    watcher: Watcher
    now: datetime
    branch: str = ""
    stage: Stage | None = None  # None: the whole beat
    forgets: bool = False  # a CI runner with no state branch
    not_handed_over: str = ""  # why `record` has nothing from `prove`
    is_aside: bool = False  # the team's shared report is about another branch
    is_cut_off: bool = False  # from the state branch, so it may only look and report
    promotion: Promotion = field(default_factory=Promotion)
    # What the beat has to tell:
    actions: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    contained: list[Containment] = field(default_factory=list)
    retry_at: float | None = None
    waiting: bool = False
    left_to_prove: bool = False

    @property
    def source(self) -> str:
        return self.forge.repository if self.forge else ""

    @property
    def loop(self) -> str | None:
        return self.settings.sweep.command

    def replayed_job(self, entry: Entry) -> str | None:
        """The one among its jobs that diagnoses it, if the owner allows one to."""
        allowed = (job for job in entry.jobs if is_allowed(job, self.settings))
        return next(allowed, None) if self.forge else None

    def watch(self) -> Watch:
        """A copy, as it is stored now."""
        return watch_of(load_state(self.memory), self.source, self.branch)

    def change(self, edit: Callable[[State, Watch], Result], *, pulled: bool = False) -> Result:
        """Edit the latest state, durably. `edit` runs again if another runner got there first."""

        def attempt() -> Result:
            with self._editing() as state:
                watch = watch_of(state, self.source, self.branch)
                watch.aside = self.is_aside
                return edit(state, watch)

        if self.is_cut_off:
            return attempt()
        own = [self.memory.private / name for name in (STATE, LEASE)]
        own += [self.memory.root / name for name in (RUN_LOG, SWEEP_REPORT, SWEEP_STATE)]
        return transact(self.memory, attempt, undo=own, pulled=pulled)

    def report(self, edit: Callable[[State, Watch], Result], *, pulled: bool = False) -> Result:
        """As `change`, but in this clone alone if need be: a red branch must still be told."""
        try:
            return self.change(edit, pulled=pulled)
        except Unreachable as error:
            self.cut_off(error)
            return self.change(edit)

    def cut_off(self, error: Unreachable) -> None:
        self.is_cut_off, self.promotion = True, replace(self.promotion, level="L1")
        self.problems.append(f"{error} {_CUT_OFF}")

    @contextmanager
    def _editing(self) -> Iterator[State]:
        state = load_state(self.memory)
        yield state
        save_state(self.memory, state)
