"""A person's decision to quarantine a test, which needs evidence that it is flaky."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import date

from msgspec.structs import replace

from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.model.journal import require_person
from redproof.model.quarantine import Quarantined, Sighted, TestError
from redproof.quarantine import file
from redproof.redact import redact
from redproof.text import one_line, printable

MAX_LISTED = 5


def add(
    git: Git, name: str, seen: Sequence[Sighted], *, by: str, until: str, reason: str, today: date
) -> Quarantined:
    """It takes the place of the test's entry, whose errors it keeps. `seen` is all the evidence."""
    require_person("quarantine a test")
    if not by.strip() or not reason.strip():
        raise BadInput("A quarantine needs an owner and a reason.", "Give --by and --reason.")
    last_day, entries = _last_day(until, today), file.entries(git)
    test = test_meant(name, {each.test for each in seen} | {each.test for each in entries})
    if test is None:
        raise BadInput(
            f"Nothing shows that {one_line(name)} has both failed and passed on one state.",
            "Run the tests with `redproof run -- COMMAND` until it fails and passes on a rerun, "
            "or run `redproof sweep` to read what CI has seen.",
        )
    ours = sorted((each for each in seen if each.test == test), key=lambda each: each.ts)
    old = [entry for entry in entries if entry.test == test]
    # A log does not say how to run the test, and its word could not be trusted.
    known: list[Quarantined | Sighted] = [*old, *ours]
    runnable = next((each for each in reversed(known) if each.command), known[-1])
    entry = Quarantined(
        test=test,
        by=printable(one_line(redact(by), 100)),
        reason=printable(one_line(redact(reason), 500)),
        until=last_day,
        errors=named_errors(old, ours),
        added=today,
        commit=known[-1].commit,
        command=runnable.command,
        folder=runnable.folder,
    )
    file.save(git, [*(each for each in entries if each.test != test), entry])
    return entry


def named_errors(old: Iterable[Quarantined], seen: Iterable[Sighted]) -> tuple[TestError, ...]:
    """An error stands for others with other values only once its own were seen to vary."""
    errors = [error for each in seen for error in each.errors]
    wordings = Counter(shape for shape, _ in {(error.shape, error.signature) for error in errors})
    new = (each if wordings[each.shape] > 1 else replace(each, shape="") for each in errors)
    kept: list[TestError] = []
    every = (*(error for entry in old for error in entry.errors), *new)
    shapes = {replace(error, shape=""): error.shape for error in errors}
    for error in sorted(every, key=lambda error: not error.shape):
        seen_as = replace(error, shape=error.shape or shapes.get(error, ""))
        if not any(known.covers(seen_as) for known in kept):
            kept.append(error)
    return tuple(kept)


def test_meant(name: str, tests: Collection[str]) -> str | None:
    """The test by this name, or the only one whose name holds it."""
    found = [name] if name in tests else sorted(test for test in tests if name.strip() in test)
    if len(found) > 1:
        raise BadInput(
            f"{one_line(name)!r} is in the names of {len(found)} tests.",
            f"Give one in full: {', '.join(found[:MAX_LISTED])}",
        )
    return found[0] if found and name.strip() else None


def _last_day(text: str, today: date) -> date:
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        raise BadInput(f"--until {text!r} is not a date.", "Write it as YYYY-MM-DD.") from None
    if day < today:
        raise BadInput(f"{day} has passed.", "Give the last day of the quarantine, in UTC.")
    return day
