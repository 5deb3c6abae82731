"""May two runs of one world go at once? They count only if both go as that world did alone."""

import os
import re

import psutil

from redproof.diagnose.causes.environment import hooks
from redproof.diagnose.causes.environment.machine import usable_cores
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources

# Below this, preparing a second checkout costs more than it saves.
MIN_RUN_SECONDS = 0.5
MIN_IDLE_CORES = 1.6
# A first run that took this much longer than a later one was warming something up.
WARM_UP = 1.5

# Signs of something outside the checkout that two runs would share. The clock is one: runs at the
# same moment could agree by the same luck.
_SHARED = re.compile(
    r"(?i)localhost|127\.0\.0\.1|0\.0\.0\.0|\b(bind|listen|connect|serve_forever|createServer)\("
    r"""|["'](/(tmp|var|dev/shm|run|home|Users|opt|srv)\b|~/)|gettempdir|tmpdir\(|temp_?dir\("""
    r"|expanduser|home(dir)?\("
    r"|\b(docker|postgres\w*|psycopg\w*|mysql\w*|redis|\w*mongo\w*"
    r"|sqlalchemy|django|prisma)\b|\b(now|utcnow|today|time)\("
)
_SHARED_IN_COMMAND = re.compile(
    r"(>|\btee( -a)?|\btouch|\bmkdir( -p)?) *['\"]?(/(?!dev/null)|~|\$)"
)
_SERVICE_VARIABLE = re.compile(r"DATABASE|_DSN|REDIS|MYSQL|MONGO|^PG[A-Z]+$|^DB_")


def may_overlap(inquiry: Inquiry) -> bool:
    """As the user says. Failing that, if it pays, nothing seems shared, and a core is idle."""
    if jobs := inquiry.experiments.settings.diagnose.jobs:
        return jobs > 1
    sources = Sources(inquiry)
    return _pays(inquiry, sources) and not _shares(inquiry, sources) and has_idle_cores()


def has_idle_cores() -> bool:
    busy = psutil.cpu_percent(interval=0.1, percpu=True)
    idle = sum(1 - busy[core] / 100 for core in usable_cores() if core < len(busy))
    return idle >= MIN_IDLE_CORES


def _pays(inquiry: Inquiry, sources: Sources) -> bool:
    first = inquiry.experiments.past(inquiry.suite)[0].outcome
    seconds = min(trial.outcome.duration for trial in inquiry.experiments.past(inquiry.red))
    preparation = sum(first.seconds.values()) - first.duration
    # A compiled language may build inside the loop, and would do so afresh in a second checkout.
    is_cold = not hooks.reaches(sources) and first.duration > WARM_UP * seconds
    return seconds >= max(MIN_RUN_SECONDS, preparation) and not is_cold


def _shares(inquiry: Inquiry, sources: Sources) -> bool:
    command = inquiry.red.command
    return bool(
        _SHARED.search(command)
        or _SHARED_IN_COMMAND.search(command)
        or any(map(_SERVICE_VARIABLE.search, os.environ))
        or sources.matching(_SHARED)
    )
