"""Make a race or a timing failure show more often, without touching the code."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import replace

from redproof.diagnose.causes.environment.hooks import SWITCH, pasteable
from redproof.diagnose.causes.environment.variables import Setting, changed
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import Sample, describe, rate_of, total
from redproof.diagnose.search import in_parallel
from redproof.diagnose.sources import Sources
from redproof.loop.world import World

RUNS = 12
_THREADS = re.compile(r"[Tt]hread")
_TIMING = re.compile(
    r"(?i)thread|sleep|time_?out|deadline|monotonic|perf_counter|performance\.now|\bgo func|elapsed"
)
# It ends with the shell that started it, however that ends.
_BUSY = "while kill -0 $$; do :; done >/dev/null 2>&1 &"


def raise_rate(inquiry: Inquiry, sources: Sources, usual: float) -> str | None:
    """The command that fails more often than `usual`, if any pressure clearly does that."""
    for how, world in _pressures(inquiry.red, sources):

        def run(_: int, world: World = world) -> Sample:
            return inquiry.sample(inquiry.experiments.run(world, "under pressure"))

        seen = total(in_parallel(run, range(RUNS), inquiry.experiments.jobs))
        rate = rate_of(seen.red, max(seen.judged, RUNS), inquiry.repeats)
        if rate.low > usual:
            inquiry.learn(f"{how}, it is {describe(rate)}, which points to a race or a time limit.")
            return f"`{pasteable(world, sources)}` is {rate}."
        inquiry.learn(f"{how}, it is not clearly redder: {rate}.")
    return None


def _pressures(world: World, sources: Sources) -> Iterator[tuple[str, World]]:
    if sources.is_written_in(".py") and sources.matching(_THREADS):
        often = changed(world, Setting(SWITCH, "1e-6"))
        yield "With `sys.setswitchinterval(1e-6)`", often
    if sources.matching(_TIMING) and shutil.which("taskset") and hasattr(os, "sched_getaffinity"):
        # One core only, so that the rest of the machine stays usable.
        core = str(max(os.sched_getaffinity(0)))
        line = shlex.join(["taskset", "-c", core, "sh", "-c", f"{_BUSY} {world.command}"])
        yield "On a busy core", replace(world, command=line)
