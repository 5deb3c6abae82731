"""The commands that messages about a flaky test end with."""

import shlex
from datetime import date, timedelta

USUAL_DAYS = 14


def adding(test: str, today: date) -> str:
    until = today + timedelta(USUAL_DAYS)
    return f"redproof quarantine add {_argument(test)} --until {until} --reason TEXT"


def releasing(test: str) -> str:
    return f"redproof quarantine release {_argument(test)}"


def _argument(test: str) -> str:
    """A name may start like an option. Any part of a name will do, so it goes without."""
    return shlex.quote(test.lstrip("-"))
