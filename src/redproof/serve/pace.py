"""When to sweep: at the start, after a delivery, and at intervals for deliveries that were lost."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from redproof.serve.webhooks import Event

GAP_SECONDS = 2.0  # a burst of deliveries, or one replayed, cannot make beats come faster


@dataclass
class Pace:
    repository: str | None
    interval: float
    branch: str = ""  # empty until a beat has told which one is watched
    _woken: threading.Event = field(default_factory=threading.Event)

    def wake(self, event: Event) -> bool:
        """Any number of events, during a beat or before it, make one more beat."""
        if self.repository and event.repository.lower() != self.repository.lower():
            return False
        if self.branch and event.branch not in (self.branch, ""):
            return False
        self._woken.set()
        return True

    def keep(self, sweep: Callable[[], float | None]) -> None:
        """For ever. `sweep` returns the seconds for which it must not be called, to try again."""
        while True:
            self._woken.clear()  # before the beat, so that an event during it is not lost
            retry = sweep()
            gap = min(GAP_SECONDS, self.interval)
            time.sleep(max(gap, retry or 0))
            if retry is None:
                self._woken.wait(self.interval - gap)
