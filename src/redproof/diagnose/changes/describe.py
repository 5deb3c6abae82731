"""Put a proven change into words, quoted lines and a key."""

from collections.abc import Sequence
from dataclasses import dataclass

from redproof.code.hunks import hunks_between
from redproof.diagnose.changes.delta import Delta
from redproof.diagnose.changes.hints import Hints, changed_statements, reach
from redproof.diagnose.changes.sentence import sentence
from redproof.diagnose.changes.units import FileUnits, Unit, units_of
from redproof.diagnose.keys import cause_key
from redproof.model.diagnosis import Evidence

MAX_QUOTE_LINES = 16
MAX_EVIDENCE_LINES = 64


@dataclass(frozen=True)
class Description:
    cause: str
    key: str
    evidence: tuple[Evidence, ...]
    units: tuple[Unit, ...]  # the likeliest first


def describe(delta: Delta, hints: Hints) -> Description:
    """`delta` leads from the cured tree to the red one."""
    files = [units_of(delta, file) for file in delta.files]
    units = sorted((u for each in files for u in each.units), key=hints.of_unit, reverse=True)
    key = cause_key("code", sorted(map(_identity, files), key=repr))
    return Description(sentence(units, hints), key, _evidence(units, hints), tuple(units))


def _identity(each: FileUnits) -> list[object]:
    """Path, symbols and normalised change: no line number, layout or commit id."""
    change = each.file.change
    identity: list[object] = [change.old_path, change.new_path]
    identity += [entry and entry.mode for entry in (change.old, change.new)]
    if not (each.file.green or each.file.red):
        return [*identity, *(entry and entry.oid for entry in (change.old, change.new))]
    green, red = (
        [(s.scope, s.depth, _normal(s.text)) for s in side if s.role != "prose"]
        for side in (each.green, each.red)
    )
    if green == red:  # not parsed, or the change is in comments or layout
        return [*identity, [list(map(_normal, unit.text)) for unit in each.units]]
    return identity + [
        [green[h.old.start : h.old.stop], red[h.new.start : h.new.stop]]
        for h in hunks_between(green, red)
    ]


def _normal(code: str) -> str:
    # Python versions differ in the quotes that they write back.
    return " ".join(code.replace('"', "'").split())


def _evidence(units: Sequence[Unit], hints: Hints) -> tuple[Evidence, ...]:
    found: list[Evidence] = []
    for unit in units:
        lines = unit.file.red
        span = _span(unit, hints)
        if found and sum(e.end - e.start + 1 for e in found) + len(span) > MAX_EVIDENCE_LINES:
            break
        quote = b"".join(lines[span.start : span.stop]).decode(errors="replace")
        text = quote.replace("\r\n", "\n").removesuffix("\n")
        # A file with no lines to quote (deleted, or binary) is cited as lines 0 to 0.
        found.append(Evidence(unit.file.path, span.start + bool(span), span.stop, text))
    return tuple(sorted(found, key=lambda evidence: not evidence.start))


def _span(unit: Unit, hints: Hints) -> range:
    hunks, size = unit.difference.hunks, len(unit.file.red)
    if not hunks or not size:
        return range(0)
    start, stop = hunks[0].new.start, hunks[-1].new.stop
    if start == stop:  # something was removed: show the lines on either side of the gap
        return range(max(start - 1, 0), min(stop + 1, size))
    if stop - start > MAX_QUOTE_LINES:
        changed = changed_statements(unit)[1]
        likeliest = max(changed, key=lambda s: reach(s, hints.red, unit.file.path), default=None)
        start = min(max(likeliest.lines.start if likeliest else 0, start), stop - MAX_QUOTE_LINES)
    return range(start, min(stop, start + MAX_QUOTE_LINES))
