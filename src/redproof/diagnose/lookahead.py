"""Start runs on idle cores before anything asks for them.

The search asks the same questions as it would without them, in the same order.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace

from redproof.loop.load import IdleMeter
from redproof.loop.outcome import Outcome
from redproof.loop.patience import Patience
from redproof.loop.world import World

Inject = Mapping[str, str]
WATCHED = {"redproof_reach": "note"}
_CONFINED = {"redproof_reach": "stop"}  # it ends just before it would reach out


def is_contained(outcome: Outcome) -> bool:
    """Whether it was watched, and reached nothing that another run could."""
    return (outcome.folder / "contained").exists()


@dataclass(frozen=True, eq=False)
class _Early:
    world: World
    inject: Inject
    is_guess: bool
    is_confined: bool
    unwanted: threading.Event
    outcome: Future[Outcome]


class Lookahead:
    def __init__(self, execute: Callable[[World, Inject, Patience], Outcome]) -> None:
        self.unused = 0  # runs that began, and whose answers nothing used
        self.idle_cores = 0.0  # during the latest run that was not started ahead
        # If set, of the runs that go on at once all but one are confined to their checkouts.
        self.confines = False
        self._execute = execute
        self._pool: ThreadPoolExecutor | None = None
        self._guess: Callable[[], None] | None = None
        self._is_in_turn = False
        self._waiting: list[_Early] = []
        self._dropped: list[Future[Outcome]] = []
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._pool is not None

    def open(self, cores: int, *, confines: bool) -> None:
        self._pool, self.confines = ThreadPoolExecutor(cores), confines

    def close(self) -> None:
        self.drop_all()
        if self._pool:
            self._pool.shutdown(wait=False)
        self._pool, self.confines = None, False

    @contextmanager
    def guessing(self, guess: Callable[[], None]) -> Iterator[None]:
        """`guess` may start a later run. It is called while the first run in the block goes on."""
        self._guess = guess if self.confines else None
        try:
            yield
        finally:
            self._guess = None

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """The block's runs begin when they are asked for, though like ones were started ahead."""
        self._is_in_turn = True
        try:
            yield
        finally:
            self._is_in_turn = False

    def start(
        self, world: World, inject: Inject, patience: Patience, *, is_guess: bool, is_free: bool
    ) -> None:
        """A guess that has not been asked for gives way. A free run may reach anywhere."""
        with self._lock:
            if self._pool is None or (is_guess and self._find(world, inject)):
                return
            if is_free and self._has_a_free_run():
                return
            for early in [each for each in self._waiting if each.is_guess]:
                self._drop(early)
            is_confined, unwanted = self.confines and not is_free, threading.Event()
            modules = {**inject, **_CONFINED} if is_confined else inject
            outcome = self._pool.submit(
                self._execute, world, modules, replace(patience, unwanted=unwanted)
            )
            self._waiting.append(_Early(world, inject, is_guess, is_confined, unwanted, outcome))

    def run(self, world: World, inject: Inject, patience: Patience) -> Outcome:
        if early := self._take(world, inject):
            outcome, is_confined = early.outcome.result(), early.is_confined
        else:
            is_confined = self._has_a_free_run()
            guess, self._guess, meter = self._guess, None, IdleMeter()
            with _beside(guess):
                modules = {**inject, **_CONFINED} if is_confined else inject
                outcome = self._execute(world, modules, patience)
                self.idle_cores = meter.cores()
        if not is_confined or is_contained(outcome) or outcome.phase != "loop":
            return outcome
        # The loop reaches out after all. A free run has had the outside to itself, and stands.
        free = [each for each in self._waiting if not each.is_confined]
        self._waiting = [each for each in self._waiting if each.is_confined]
        wait(each.outcome for each in free)
        self.close()
        self._waiting, self.unused = free, self.unused + 1
        return self._execute(world, inject, patience)

    def drop_all(self, *, but_free: bool = False) -> None:
        """Returns once none of them is running."""
        with self._lock:
            for early in list(self._waiting):
                if not (but_free and self.confines and not early.is_confined):
                    self._drop(early)
            dropped, self._dropped = self._dropped, []
        wait(dropped)

    def _has_a_free_run(self) -> bool:
        running = (each for each in self._waiting if not each.outcome.done())
        return self.confines and not all(each.is_confined for each in running)

    def _take(self, world: World, inject: Inject) -> _Early | None:
        """One that is still waiting for a core is better made at once."""
        with self._lock:
            if self._is_in_turn or (early := self._find(world, inject)) is None:
                return None
            self._waiting.remove(early)
            return None if early.outcome.cancel() else early

    def _find(self, world: World, inject: Inject) -> _Early | None:
        return next((e for e in self._waiting if (e.world, e.inject) == (world, inject)), None)

    def _drop(self, early: _Early) -> None:
        self._waiting.remove(early)
        if early.is_confined:  # any other might leave a lock or a table half made
            early.unwanted.set()
        if not early.outcome.cancel():
            self.unused += 1
            self._dropped.append(early.outcome)


@contextmanager
def _beside(work: Callable[[], None] | None) -> Iterator[None]:
    """It has ended before the caller goes on, so it may read the search's state."""
    if work is None:
        yield
        return
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
        yield
        done.result()
