"""What a repair starts from, what it tried, and what it showed."""

import msgspec

from redproof.model.gate import Radius


class RedState(msgspec.Struct, frozen=True, kw_only=True):
    """The files that failed. Every later step runs on them, whatever the user's tree holds."""

    commit: str
    tree: str
    dirty: bool = False  # the tree holds changes that the commit does not
    folder: str = ""  # where the loop runs, from the top of the tree


class Attempt(msgspec.Struct, frozen=True, kw_only=True):
    kind: str
    approach: str
    patch: str  # against the red state
    tree: str | None = None  # the red state with the patch; None if it does not apply
    model: str | None = None
    problems: tuple[str, ...] = ()  # why it failed; empty while it stands
    failed_at: str | None = None  # propose, radius, review or verify


class Check(msgspec.Struct, frozen=True):
    """One line of a verification's transcript."""

    what: str
    result: str
    output: str  # the name of the file that keeps it


class Verification(msgspec.Struct, frozen=True, kw_only=True):
    isolation: str
    checks: tuple[Check, ...]
    still_failing: tuple[str, ...] = ()  # tests that fail with and without the fix
    in_suite: bool = True  # the suite, too, shows the failure
    kept: tuple[str, ...] | None = None  # the uncommitted changes that go on the branch, by path


class Approval(msgspec.Struct, frozen=True, kw_only=True):
    """A person lets a novel cause go on to a repair."""

    by: str
    accepted: tuple[str | None, ...] = ()  # the patches whose blast radius they accepted


class Waiver(msgspec.Struct, frozen=True):
    """An approval, as the gate takes it."""

    by: str
    accepted: tuple[Radius, ...] = ()
