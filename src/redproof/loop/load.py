"""How many of the cores that we may use stood idle for a while."""

import os
import time

import psutil


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


class IdleMeter:
    def __init__(self) -> None:
        self._started, self._idle = time.monotonic(), _idle_seconds()

    def cores(self) -> float:
        """On average, since it was made."""
        return (_idle_seconds() - self._idle) / max(time.monotonic() - self._started, 0.01)


def _idle_seconds() -> float:
    times = psutil.cpu_times(percpu=True)
    return float(sum(times[core].idle for core in usable_cores() if core < len(times)))
