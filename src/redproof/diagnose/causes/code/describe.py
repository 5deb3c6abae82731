"""Put a proven change into words, quoted lines and a key."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from redproof.code.hunks import hunks_between
from redproof.code.statements import Statement
from redproof.diagnose.causes.code.delta import Delta
from redproof.diagnose.causes.code.hints import RAN, Hints, changed_statements, reach
from redproof.diagnose.causes.code.units import FileUnits, Unit, units_of
from redproof.diagnose.keys import cause_key
from redproof.git.trees import GITLINK
from redproof.model.diagnosis import Evidence
from redproof.redact import redact
from redproof.text import common_start, count, one_line

MAX_QUOTE_LINES = 16
MAX_EVIDENCE_LINES = 64

MAX_CODE_CHARS = 90
CONTEXT_CHARS = 24
LONG_STATEMENT_LINES = 6
_WORD = re.compile(r"\w+")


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


def sentence(units: Sequence[Unit], hints: Hints) -> str:
    """`units` are jointly needed, the likeliest first."""
    first, *others = units
    said = _of_lines(first, hints) if first.difference.kind == "lines" else _of_file(first)
    if len(others) == 1 and others[0].difference.kind != "lines":
        return f"{said}, and {_of_file(others[0])}."
    if others:
        places = list(dict.fromkeys(map(_surface, others)))
        listed = ", ".join(places[:2]) + (" and elsewhere" if len(places) > 2 else "")
        where = "there" if places == [_surface(first)] else f"in {listed}"
        said += f", together with {count(len(others), 'more change')} {where}"
    return f"{said}."


def _surface(unit: Unit) -> str:
    green, red = changed_statements(unit)
    scope = next((s.scope for s in (*red, *green, *unit.red, *unit.green)), "")
    in_scope = scope and unit.difference.kind == "lines"
    return f"`{scope}` ({unit.file.path})" if in_scope else unit.file.path


def _of_file(unit: Unit) -> str:
    change, kind = unit.file.change, unit.difference.kind
    if kind == "move":
        return f"{change.old_path} was renamed to {change.new_path}"
    if not change.old or not change.new:
        return f"{change.new_path} was {'added' if change.new else 'deleted'}"
    if kind == "mode":
        now = "now" if change.new.mode == "100755" else "no longer"
        return f"{change.new_path} is {now} executable"
    if change.new.mode == GITLINK:
        return f"The submodule {change.new_path} was moved to another commit"
    return f"The content of {change.new_path} was replaced"


def _of_lines(unit: Unit, hints: Hints) -> str:
    path, where = unit.file.path, f"In {_surface(unit)},"
    green, red = changed_statements(unit)
    if not (green and red) and (only := green or red) and _is_one_function(only):
        return f"`{only[0].scope}` was {'added to' if red else 'removed from'} {path}"
    if (green or red) and not _is_inside_a_table(unit, green, red):
        # Of a long change, tell the part that ran.
        green = [s for s in green if reach(s, hints.green, path) >= RAN] or green
        red = [s for s in red if reach(s, hints.red, path) >= RAN] or red
        was, now = _spelt(green, unit.file.green, path), _spelt(red, unit.file.red, path)
    else:
        was, now = (" ".join(side.split()) for side in unit.text)
    if was == now:
        return f"{where} the order, nesting or layout of `{_short(now)}` changed"
    if was and now:
        return f"{where} {contrast(was, now)}"
    return f"{where} `{_short(was or now)}` was {'added' if now else 'removed'}"


def _is_inside_a_table(unit: Unit, green: Sequence[Statement], red: Sequence[Statement]) -> bool:
    """Whether a few lines of one long statement changed: then they say more than it does."""
    is_long = len(green) == len(red) == 1 and len(red[0].lines) > LONG_STATEMENT_LINES
    return is_long and sum(len(hunk.new) for hunk in unit.difference.hunks) < len(red[0].lines) / 2


def _is_one_function(statements: Sequence[Statement]) -> bool:
    head = statements[0]
    inside = head.function or range(0)
    return head.role == "function" and all(s.lines.start in inside for s in statements)


def _spelt(statements: Sequence[Statement], lines: Sequence[bytes], path: str) -> str:
    if path.endswith(".py"):
        texts = [statement.behaviour[1] for statement in statements]
        return " ".join(t if t.endswith(":") else f"{t};" for t in texts).removesuffix(";")
    numbers = sorted({number for statement in statements for number in statement.lines})
    return " ".join(b" ".join(lines[n] for n in numbers).decode(errors="replace").split())


def contrast(was: str, now: str) -> str:
    """Two versions of some code; if they are long, only the parts that tell them apart."""
    if max(len(was), len(now)) <= MAX_CODE_CHARS:
        return f"`{was}` became `{now}`"
    was, now = redact(was), redact(now)  # a piece of a secret would not be recognised
    start = len(common_start(was, now))
    end = len(common_start(was[start:][::-1], now[start:][::-1]))
    if max(len(was), len(now)) - start - end > MAX_CODE_CHARS:
        lost, gained = _first_word_not_in(was, now), _first_word_not_in(now, was)
        if word := (gained if not lost else lost if not gained else None):
            around = _around(word.string, word.start(), word.end())
            return f"`{word[0]}` was {'added to' if gained else 'removed from'} `{around}`"
    was, now = (_around(code, start, len(code) - end) for code in (was, now))
    return f"`{was}` became `{now}`"


def _first_word_not_in(code: str, other: str) -> re.Match[str] | None:
    known = set(_WORD.findall(other))
    return next((word for word in _WORD.finditer(code) if word[0] not in known), None)


def _around(code: str, start: int, stop: int) -> str:
    left = code.rfind(" ", 0, max(start - CONTEXT_CHARS // 2, 0)) + 1
    left = max(left, start - CONTEXT_CHARS * 2)
    right = code.find(" ", stop + CONTEXT_CHARS // 2)
    piece = code[left:] if right < 0 else f"{code[left:right]} …"
    return _short(f"… {piece}" if left else piece)


def _short(code: str) -> str:
    return one_line(code, MAX_CODE_CHARS)
