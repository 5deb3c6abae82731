"""Quarantined tests, and the flakes that are the evidence for them."""

from datetime import date
from typing import Annotated, Literal

import msgspec

FORMAT_VERSION = 1

_Digest = Annotated[str, msgspec.Meta(pattern=r"^(v\d{1,3}:[0-9a-f]{1,64})?$")]


class TestError(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    __test__ = False  # pytest would collect it

    message: str  # redacted, and only for people
    signature: _Digest  # of its message, without times, ids and folders
    check: _Digest = ""  # of the statement that failed, where that is known
    # The same for errors that differ only in their values. An entry has it if two such were seen.
    shape: _Digest = ""

    def covers(self, error: "TestError") -> bool:
        is_same = self.signature == error.signature and self.check in ("", error.check)
        return is_same or (bool(self.shape) and self.shape == error.shape)


class Quarantined(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An entry of the quarantine file."""

    test: str
    by: str
    reason: str
    until: date  # its last day, in UTC
    errors: tuple[TestError, ...]
    added: date | None = None
    commit: str = ""  # the last on which it was seen to fail and pass
    command: str = ""  # runs this test alone
    folder: str = ""  # in which that runs, from the top of the repository

    def has_expired(self, today: date) -> bool:
        return today > self.until

    def names(self, error: TestError) -> bool:
        return any(known.covers(error) for known in self.errors)


class QuarantineFile(msgspec.Struct, frozen=True):
    version: int
    entries: tuple[Quarantined, ...]


class Retried(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A test that failed under `redproof run`, and what its reruns did."""

    test: str
    errors: tuple[TestError, ...]  # of the run and of its reruns
    failures: Annotated[int, msgspec.Meta(ge=1, le=100)] = 1  # the first included
    passed: bool = False  # on its last rerun


class Sighted(msgspec.Struct, frozen=True, kw_only=True):
    """A test that both failed and passed on one state."""

    test: str
    errors: tuple[TestError, ...]
    ts: str
    commit: str
    command: str = ""
    folder: str = ""


class Notice(msgspec.Struct, frozen=True, kw_only=True):
    """What a person should know about a flaky test, and the command that they may want next."""

    kind: Literal["steady", "expired", "expiring", "candidate"]
    test: str
    why: str
    command: str


class Listing(msgspec.Struct, frozen=True):
    entries: tuple[Quarantined, ...] = ()
    notices: tuple[Notice, ...] = ()  # most pressing first


class Release(msgspec.Struct, frozen=True, kw_only=True):
    test: str
    released: bool
    before: str | None = None  # the commit that the working tree was compared with
    rates: str = ""  # as in "before: 6 of 20; after: 0 of 20"
    why: str = ""  # it stays in quarantine
    changes: tuple[str, ...] = ()  # to the test, by which it may ask less
