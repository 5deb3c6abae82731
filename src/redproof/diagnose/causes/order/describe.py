"""Put an order dependence into words, quoted lines and a key."""

from collections.abc import Sequence

from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.causes.order.reading import SharedState
from redproof.diagnose.causes.order.suite import Suite
from redproof.diagnose.keys import cause_key
from redproof.diagnose.sources import SourceLine, quoted
from redproof.diagnose.trace import Trace
from redproof.ecosystems.ids import file_of
from redproof.loop.world import World
from redproof.model.diagnosis import Evidence
from redproof.text import one_line

MAX_QUOTE_LINES = 12


def pollution(
    suite: Suite, reading: SharedState, run: Sequence[str], imported: Sequence[str], trace: Trace
) -> Candidate:
    """`run` pollute by running. Of `imported`, it is enough that their files are loaded."""
    sources = reading.sources
    files = list(dict.fromkeys(map(file_of, imported)))
    owned = [reading.body(test) for test in run]
    owned += [_at_import(sources.lines(sources.from_root(file)), trace) for file in files]
    writes = [reading.write_among(own, trace) for own in owned]
    for at in range(len(run), len(owned)):  # of a whole file, one line is enough
        owned[at] = [line for line in owned[at] if line == writes[at]] or owned[at][:1]
    names = [*(f"`{test}`" for test in run), *(f"importing {file}" for file in files)]
    subject = " and ".join(names)
    leaves = "leaves" if len(names) == 1 else "together leave"
    how = " and ".join(_shown(write) for write in dict.fromkeys(writes) if write)
    surface = [*map(sources.test_name, run), *map(sources.from_root, files)]
    fix = "Move that change out of import time and into" if files else "Make that change in"
    return Candidate(
        off=suite.with_only(()),
        off_label="the test alone",
        on=suite.with_only({*run, *imported}),
        on_label=f"with {subject}",
        cause=f"{subject[0].upper()}{subject[1:]} {leaves} shared state behind"
        f"{f' (probably by {how})' if how else ''}, which breaks `{suite.victim}`.",
        key=cause_key("order", sorted(surface), sources.test_name(suite.victim)),
        evidence=_evidence(owned, writes),
        suggestion=f"{fix} a fixture or hook that undoes it afterwards, or have `{suite.victim}` "
        "set up the state that it needs. It passes when run alone.",
    )


def reliance(
    suite: Suite, reading: SharedState, needed: Sequence[str], helped: World, trace: Trace
) -> Candidate:
    owned = [reading.body(test) for test in needed]
    writes = [reading.write_among(own, trace) for own in owned]
    names = " and ".join(f"`{test}`" for test in needed)
    name = reading.sources.test_name
    return Candidate(
        off=helped,
        off_label=f"after {names}",
        on_label="the test alone",
        cause=f"`{suite.victim}` relies on state left behind by {names}, and fails unless that "
        "has run first.",
        key=cause_key("order", "needs", sorted(map(name, needed)), name(suite.victim)),
        evidence=_evidence(owned, writes),
        suggestion=f"Give `{suite.victim}` its own set-up for what {names} leaves behind.",
    )


def _at_import(lines: list[SourceLine], trace: Trace) -> list[SourceLine]:
    if lines and (ran := trace.imported.get(lines[0].path)):
        return [line for line in lines if line.number in ran]
    return [line for line in lines if line.text[:1].strip()]


def _shown(line: SourceLine) -> str:
    return f"`{one_line(line.text, 80)}` in {line.path}"


def _evidence(
    owned: list[list[SourceLine]], writes: list[SourceLine | None]
) -> tuple[Evidence, ...]:
    found = []
    for own, write in zip(owned, writes, strict=True):
        if own:
            start = max(own.index(write) + 1 - MAX_QUOTE_LINES, 0) if write in own else 0
            found.append(quoted(*own[start : start + MAX_QUOTE_LINES]))
        if write and write not in own:
            found.append(quoted(write))
    return tuple(dict.fromkeys(found))
