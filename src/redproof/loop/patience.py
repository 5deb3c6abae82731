"""When to stop waiting for a run: it has stalled, or it has already shown a failure."""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from redproof.ecosystems.events import SESSIONS, parse
from redproof.ecosystems.runner import Result
from redproof.ecosystems.site import Site
from redproof.loop.world import Pace

_LOOK_SECONDS = 0.5


@dataclass(frozen=True, kw_only=True)
class Wait:
    """Seconds that a run may go without each sign of progress, or any stronger one."""

    test: float = math.inf  # a test starts or ends, where its runner records that
    output: float = math.inf
    process: float = math.inf  # one starts or ends


@dataclass(frozen=True, kw_only=True)
class Patience:
    in_a_test: Wait = Wait()
    elsewhere: Wait = Wait()
    # A run that had long been making progress may then go as long again without it.
    grows: bool = False
    after_failure: float = math.inf  # seconds that it may go on once a test has failed
    expect: str = ""  # only a failure that shows this counts
    unwanted: threading.Event | None = None  # set once nobody waits for its answer


@dataclass(frozen=True)
class Signs:
    """When each sign of progress was last seen, in seconds from the start."""

    test: float = 0
    output: float = 0
    process: float = 0
    is_in_a_test: bool = False


def stalled_for(patience: Patience, signs: Signs, now: float) -> float | None:
    """How long the run has stalled, if that is too long."""
    wait = patience.in_a_test if signs.is_in_a_test else patience.elsewhere
    output = max(signs.test, signs.output)
    for last, limit in (
        (max(output, signs.process), wait.process),
        (output, wait.output),
        (signs.test, wait.test),
    ):
        if now - last > max(limit, last if patience.grows else 0):
            return now - last
    return None


def _paced(pace: Pace, signs: Signs, now: float) -> Pace:
    if signs.is_in_a_test:
        return replace(pace, longest_test=max(pace.longest_test, now - signs.test))
    still = now - max(signs.test, signs.output, signs.process)
    return replace(pace, longest_still=max(pace.longest_still, still))


class Watch:
    """Follows one run. Called with its first process, it says whether to end the run."""

    def __init__(
        self, patience: Patience, site: Site, log: Path, has_printed_failure: Callable[[str], bool]
    ) -> None:
        self.pace = Pace()
        self._patience, self._site, self._log = patience, site, log
        self._has_printed_failure = has_printed_failure
        self._started, self._looked, self._read_output = time.monotonic(), 0.0, 0.0
        self._signs = Signs()
        self._positions: dict[Path, int] = {}
        self._open: set[Result] = set()
        self._size, self._family = 0, frozenset[int]()
        self._failed_at = math.inf

    def __call__(self, pid: int) -> bool:
        if self._patience.unwanted and self._patience.unwanted.is_set():
            return True
        now = time.monotonic() - self._started
        if now - self._looked < _LOOK_SECONDS:
            return False
        self._looked, was = now, self._signs
        size, family = self._log.stat().st_size, _descendants(pid)
        self._signs = Signs(
            now if self._read_events(now) else was.test,
            now if size != self._size else was.output,
            now if family != self._family else was.process,
            bool(self._open),
        )
        self._size, self._family = size, family
        grace = self._patience.after_failure
        # While a runner records its tests, that tells of a failure at a small part of the cost.
        if self._failed_at > now and now - max(self._read_output, self._signs.test) > grace / 3:
            self._read_output = now
            self._failed_at = now if self._has_printed_failure(self._patience.expect) else math.inf
        stalled = stalled_for(self._patience, self._signs, now)
        has_failed = math.isfinite(grace) and self._failed_at <= now
        self.pace = _paced(self.pace, self._signs, now)
        if has_failed and (stalled or now - self._failed_at > grace):
            self.pace = replace(self.pace, cut_short=True)
        elif stalled:
            self.pace = replace(self.pace, stalled=stalled, in_a_test=self._signs.is_in_a_test)
        return self.pace.cut_short or stalled is not None

    def _read_events(self, now: float) -> bool:
        """Whether there were any new ones."""
        lines: list[bytes] = []
        for file in filter(self._site.holds, self._site.folder.glob(SESSIONS)):
            with file.open("rb") as stream:
                stream.seek(self._positions.get(file, 0))
                whole = stream.read().rpartition(b"\n")[0]
            if whole:
                self._positions[file] = self._positions.get(file, 0) + len(whole) + 1
                lines += whole.split(b"\n")
        for event in parse(lines):
            if event.event == "started":
                self._open.add(event.result)
            elif event.event == "finished":
                self._open.clear()
            elif not event.subtest:
                self._open.discard(event.result)
            if event.event == "failed" and self._patience.expect in event.error:
                self._failed_at = min(self._failed_at, now)
        return bool(lines)


def _descendants(pid: int) -> frozenset[int]:
    with contextlib.suppress(psutil.Error):
        return frozenset(child.pid for child in psutil.Process(pid).children(recursive=True))
    return frozenset()
