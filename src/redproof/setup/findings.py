"""One thing that `doctor` has looked at."""

from typing import Literal

import msgspec


class Checkup(msgspec.Struct, frozen=True):
    check: str
    status: Literal["ok", "note", "problem"]  # a note is something that you may do without
    text: str
    next_step: str = ""
