"""Set the user's Python's clock to REDPROOF_DATE: a day, and hours from now (2026-03-01 -6)."""

from __future__ import annotations

import datetime
import gc
import os
import time

from redproof_sightings import StandIn, note  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _shift(seconds: int) -> None:
    real, real_ns, localtime, strftime = time.time, time.time_ns, time.localtime, time.strftime

    def now() -> float:
        return real() + seconds

    def at_now(convert: Any) -> Any:
        return lambda moment=None: convert(now() if moment is None else moment)

    instead = {
        "time": now,
        "time_ns": lambda: real_ns() + seconds * 10**9,
        "strftime": lambda form, moment=None: strftime(form, moment or localtime(now())),
        **{name: at_now(getattr(time, name)) for name in ("localtime", "gmtime", "ctime")},
    }
    for name, function in instead.items():
        setattr(time, name, StandIn("date", time, name, function))

    def local(cls: Any, tz: Any = None) -> Any:
        note("date")
        return cls.fromtimestamp(now()) if tz is None else cls.fromtimestamp(now(), tz)

    def utc(cls: Any) -> Any:
        return local(cls, datetime.timezone.utc).replace(tzinfo=None)

    # Subclasses would fail `type(x) is datetime` and upset C extensions, so the types are edited.
    # Nothing has looked these methods up yet, so no cache holds the old ones.
    gc.get_referents(datetime.date.__dict__)[0]["today"] = classmethod(local)
    methods = gc.get_referents(datetime.datetime.__dict__)[0]
    methods.update(now=classmethod(local), utcnow=classmethod(utc))


if os.environ.get("REDPROOF_DATE") and "." not in __name__:
    _day, _hours = os.environ["REDPROOF_DATE"].split()
    _days = (datetime.date.fromisoformat(_day) - datetime.date(*time.localtime()[:3])).days
    _shift((24 * _days + int(_hours)) * 3600)
