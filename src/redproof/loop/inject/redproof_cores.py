"""Tell the user's Python that the machine has REDPROOF_CORES cores."""

import os

if os.environ.get("REDPROOF_CORES") and "." not in __name__:
    _cores = int(os.environ["REDPROOF_CORES"])
    os.cpu_count = lambda: _cores
    if hasattr(os, "sched_getaffinity"):
        os.sched_getaffinity = lambda _: set(range(_cores))
