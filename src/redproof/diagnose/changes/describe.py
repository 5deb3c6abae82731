"""Put a proven change into words, quoted lines and a key."""

from collections.abc import Sequence
from dataclasses import dataclass

from redproof.code.hunks import hunks_between
from redproof.code.statements import Statement
from redproof.diagnose.changes.delta import Delta
from redproof.diagnose.changes.hints import RAN, Hints, changed_statements, reach
from redproof.diagnose.changes.units import FileUnits, Unit, units_of
from redproof.diagnose.keys import cause_key
from redproof.loop.trees import GITLINK
from redproof.model.diagnosis import Evidence
from redproof.text import common_start, count, one_line

MAX_QUOTE_LINES = 16
MAX_EVIDENCE_LINES = 64
MAX_CODE_CHARS = 90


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
    cause = _sentence(units[0], hints)
    if others := units[1:]:
        places = list(dict.fromkeys(_surface(unit) for unit in others))
        listed = ", ".join(places[:3]) + (" and elsewhere" if len(places) > 3 else "")
        cause += f", together with {count(len(others), 'more change')} in {listed}"
    key = cause_key("code", sorted(map(_identity, files), key=repr))
    return Description(f"{cause}.", key, _evidence(units, hints), tuple(units))


def _surface(unit: Unit) -> str:
    green, red = changed_statements(unit)
    scope = next((s.scope for s in (*red, *green, *unit.red, *unit.green)), "")
    whole = unit.difference.kind != "lines"
    return f"`{scope}` ({unit.file.path})" if scope and not whole else unit.file.path


def _sentence(unit: Unit, hints: Hints) -> str:
    change, kind = unit.file.change, unit.difference.kind
    if kind == "move":
        return f"{change.old_path} was renamed to {change.new_path}"
    if not change.old or not change.new:
        return f"{change.new_path} was {'added' if change.new else 'deleted'}"
    if kind == "mode":
        now = "now" if change.new.mode == "100755" else "no longer"
        return f"{change.new_path} is {now} executable"
    if kind == "file":
        if change.new.mode == GITLINK:
            return f"The submodule {change.new_path} was moved to another commit"
        return f"The content of {change.new_path} was replaced"
    was, now = _code_on_each_side(unit, hints)
    where = f"In {_surface(unit)},"
    if was == now:
        return f"{where} the order, nesting or layout of `{_short(now)}` changed"
    if was and now:
        was, now = _around_the_difference(was, now)
        return f"{where} `{was}` became `{now}`"
    return f"{where} `{_short(was or now)}` was {'added' if now else 'removed'}"


def _code_on_each_side(unit: Unit, hints: Hints) -> tuple[str, str]:
    green, red = changed_statements(unit)
    if not green and not red:
        old, new = _hunk_lines(unit)
        return " ".join(" ".join(old).split()), " ".join(" ".join(new).split())
    path = unit.file.path
    # Of a long change, tell the part that ran.
    green = [s for s in green if reach(s, hints.green, path) >= RAN] or green
    red = [s for s in red if reach(s, hints.red, path) >= RAN] or red
    return _spelt(green, unit.file.green, path), _spelt(red, unit.file.red, path)


def _spelt(statements: Sequence[Statement], lines: Sequence[bytes], path: str) -> str:
    if path.endswith(".py"):
        texts = [statement.behaviour[1] for statement in statements]
        return " ".join(t if t.endswith(":") else f"{t};" for t in texts).removesuffix(";")
    numbers = sorted({number for statement in statements for number in statement.lines})
    return " ".join(b" ".join(lines[n] for n in numbers).decode(errors="replace").split())


def _around_the_difference(was: str, now: str) -> tuple[str, str]:
    if max(len(was), len(now)) <= MAX_CODE_CHARS:
        return was, now
    same = len(common_start(was, now))
    start = was.rfind(" ", 0, max(same - 25, 0)) + 1
    lead = "…" if start else ""
    return _short(lead + was[start:]), _short(lead + now[start:])


def _short(code: str) -> str:
    return one_line(code, MAX_CODE_CHARS)


def _hunk_lines(unit: Unit) -> tuple[list[str], list[str]]:
    hunks, file = unit.difference.hunks, unit.file
    return (
        [file.green[n].decode(errors="replace") for hunk in hunks for n in hunk.old],
        [file.red[n].decode(errors="replace") for hunk in hunks for n in hunk.new],
    )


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
        lines = [_hunk_lines(unit) for unit in each.units]
        return [*identity, [[_normal(" ".join(side)) for side in pair] for pair in lines]]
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
