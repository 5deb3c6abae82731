"""Which runs may go on at once, if the user has not said."""

import os
import re
from dataclasses import replace

from redproof.diagnose.causes.environment import hooks
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.lookahead import is_contained
from redproof.diagnose.sources import Sources
from redproof.shell.steps import steps

# A run alone must have left this much of another core idle. More than two seldom have work.
MIN_IDLE, MAX_SPARE_CORES = 0.7, 2
# Below this, a second checkout costs more than it saves.
MIN_RUN_SECONDS = 0.08
# A first run that took this much longer than a later one was warming something up.
WARM_UP = 1.5

# Compiled drivers reach their servers unseen.
_SERVICE = re.compile(
    r"(?i)\b(docker|postgres\w*|psycopg\w*|mysql\w*|redis|\w*mongo\w*|sqlalchemy|django|prisma"
    r"|grpc|zmq|\w*odbc|\w*kafka)\b"
)
_SERVICE_VARIABLE = re.compile(r"DATABASE|_DSN|REDIS|MYSQL|MONGO|^PG[A-Z]+$|^DB_")
# Where no run shows what the loop reaches, these are signs of something outside its checkout.
_SHARED = re.compile(
    r"(?i)localhost|127\.0\.0\.1|0\.0\.0\.0|\b(bind|listen|connect|serve_forever|createServer)\("
    r"""|["'](/(tmp|var|dev/shm|run|home|Users|opt|srv)\b|~/)|gettempdir|tmpdir\(|temp_?dir\("""
    r"|expanduser|home(dir)?\("
)
_SHARED_IN_COMMAND = re.compile(
    r"(>|\btee( -a)?|\btouch|\bmkdir( -p)?) *['\"]?(/(?!dev/null)|~|\$)"
)
_ONLY_PREPARES = re.compile(r"(cd|export|set|(source|\.) \S*/activate)\b[^>`]*$")
# What a busier machine could change.
_TIMING = re.compile(
    r"(?i)perf_counter|monotonic|process_time|timeit|hrtime|performance\.now|elapsed|deadline"
    r"|\bsleep\(|\b(time|now)\(\) *- *[a-z_]+\b(?![(.])"
)
_CLOCK = re.compile(r"(?i)\b(now|utcnow|today|time)\(")


def use_idle_cores(inquiry: Inquiry) -> None:
    """Called once the loop has been seen to be red.

    If that run showed that it stays in its checkout, any run may start ahead, and is held to
    that. If it merely seems to, only the proof's may, since their answers are known.
    """
    experiments, lookahead = inquiry.experiments, inquiry.experiments.lookahead
    if jobs := experiments.settings.diagnose.jobs:
        if jobs > 1:
            lookahead.open(jobs - 1, confines=False)
        return
    cores, sources = spare_cores(lookahead.idle_cores), Sources(inquiry)
    if not cores or not _pays(inquiry, sources) or _uses_a_service(inquiry, sources):
        return
    if inquiry.symptom.hang or sources.matching(_TIMING):
        return
    if _was_contained(inquiry):
        lookahead.open(cores, confines=True)
    elif not _seems_to_share(inquiry, sources):
        lookahead.open(cores, confines=False)


def _was_contained(inquiry: Inquiry) -> bool:
    """The shell hands its process over to its last command, so earlier ones go unwatched."""
    every = steps(inquiry.red.command) or []
    if not every or not all(_ONLY_PREPARES.match(step.text) for step in every[:-1]):
        return False
    places = (inquiry.red, replace(inquiry.red, place="tree"))
    runs = (trial for each in places for trial in inquiry.experiments.past(each))
    return any(is_contained(trial.outcome) for trial in runs)


def spare_cores(idle: float) -> int:
    return min(int(idle + 1 - MIN_IDLE), MAX_SPARE_CORES)


def reads_the_clock(inquiry: Inquiry) -> bool:
    """Then two runs at the same moment could agree by the same luck."""
    if inquiry.trace_of(inquiry.red).read_clock or _CLOCK.search(inquiry.red.command):
        return True
    return bool(Sources(inquiry).matching(_CLOCK))


def _pays(inquiry: Inquiry, sources: Sources) -> bool:
    first = inquiry.experiments.past(inquiry.suite)[0].outcome
    seconds = min(trial.outcome.duration for trial in inquiry.experiments.past(inquiry.red))
    preparation = sum(first.seconds.values()) - first.duration
    # A compiled language may build inside the loop, and would do so afresh in a second checkout.
    is_cold = not hooks.reaches(sources) and first.duration > WARM_UP * seconds
    return seconds >= max(MIN_RUN_SECONDS, preparation / 2) and not is_cold


def _uses_a_service(inquiry: Inquiry, sources: Sources) -> bool:
    return bool(
        _SERVICE.search(inquiry.red.command)
        or any(map(_SERVICE_VARIABLE.search, os.environ))
        or sources.matching(_SERVICE)
    )


def _seems_to_share(inquiry: Inquiry, sources: Sources) -> bool:
    command = inquiry.red.command
    return bool(
        _SHARED.search(command) or _SHARED_IN_COMMAND.search(command) or sources.matching(_SHARED)
    )
