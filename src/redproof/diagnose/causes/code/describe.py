"""Put a proven change into words, quoted lines and a key."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import dropwhile, pairwise, product

from redproof.code.hunks import hunks_between
from redproof.code.statements import Statement
from redproof.diagnose.causes.code.delta import Delta
from redproof.diagnose.causes.code.hints import (
    COMMENT,
    RAN,
    Hints,
    changed_statements,
    only_comments,
    reach,
)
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
MAX_QUOTED_STATEMENTS = 4
MAX_COMPARED = 12
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Description:
    cause: str
    key: str
    evidence: tuple[Evidence, ...]
    units: tuple[Unit, ...]  # the likeliest first


def describe(
    delta: Delta, hints: Hints, only_moved: Callable[[Unit], bool] = lambda _: False
) -> Description:
    """`delta` leads from the cured tree to the red one, so it may show one end of a move."""
    files = [units_of(delta, file) for file in delta.files]
    units = sorted((u for each in files for u in each.units), key=hints.of_unit, reverse=True)
    key = cause_key("code", sorted(map(_identity, files), key=repr))
    cause = sentence(units, hints, only_moved(units[0]))
    return Description(cause, key, _evidence(units, hints), tuple(units))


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


def sentence(units: Sequence[Unit], hints: Hints, moved: bool) -> str:
    """`units` are jointly needed, the likeliest first."""
    first, *others = units
    said = _of_lines(first, hints, moved) if first.difference.kind == "lines" else _of_file(first)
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


def _of_lines(unit: Unit, hints: Hints, moved: bool) -> str:
    path, where = unit.file.path, f"In {_surface(unit)},"
    green, red = ([], []) if only_comments(unit) else changed_statements(unit)
    if not (green and red) and (only := green or red) and _is_one_function(only) and not moved:
        return f"`{only[0].scope}` was {'added to' if red else 'removed from'} {path}"
    if len(green) + len(red) > MAX_QUOTED_STATEMENTS and (said := _one_word(unit, green, red)):
        return f"{where} {said}"
    rest = ""
    if (green or red) and not _is_inside_a_table(unit, green, red):
        was, now, rest = _quotes(unit, hints, green, red)
    else:
        was, now = _changed_text(unit, green, red)
    if was == now:
        return f"{where} the order, nesting or layout of `{_short(now)}` changed"
    if was and now:
        return f"{where} {contrast(was, now)}{rest}"
    done = "added" if now else "removed"
    if moved:
        done = "moved there" if now else "moved away"
    comment = "the comment " if unit.parsed and only_comments(unit) else ""
    return f"{where} {comment}`{_short(was or now)}` was {done}{rest}"


def _one_word(unit: Unit, green: list[Statement], red: list[Statement]) -> str | None:
    """Where many lines were rearranged, and one name came or went."""
    was, now = ({w for s in side for w in _WORD.findall(s.behaviour[1])} for side in (green, red))
    if len(was ^ now) != 1 or not (green and red):
        return None
    (word,) = was ^ now
    lines = (" ".join(line.split()) for line in unit.text[word in now].splitlines())
    line = next((line for line in lines if word in _WORD.findall(line)), None)
    done = "added to" if word in now else "removed from"
    return line and f"`{word}` was {done} `{_short(line)}`"


def _quotes(
    unit: Unit, hints: Hints, green: list[Statement], red: list[Statement]
) -> tuple[str, str, str]:
    """Each side as it is written, and words for what the quotes leave out."""
    file = unit.file
    was, now = _written(green, file.green), _written(red, file.red)
    if was is not None and now is not None and len(green) + len(red) <= MAX_QUOTED_STATEMENTS:
        is_long = max(len(was), len(now)) > MAX_CODE_CHARS and len(green) == len(red) == 1
        return (*(_changed_text(unit, green, red) if is_long else (was, now)), "")
    # Lines that do not read as one are not joined: the two that say the most stand for them.
    renested = {s.text for s in green} & {s.text for s in red}
    sides = ([s for s in side if s.text not in renested] or side for side in (green, red))
    ran = [
        [s for s in side if reach(s, trace, file.path) >= RAN] or side
        for side, trace in zip(sides, (hints.green, hints.red), strict=True)
    ]
    raised = {line - 1 for name, line in hints.places if name == file.path.rpartition("/")[2]}
    ran[1] = [s for s in ran[1] if not raised.isdisjoint(s.lines)] or ran[1]
    chosen = [side[:1] for side in ran]
    if green and red:
        pairs = product(*(side[:MAX_COMPARED] for side in ran))
        best = max(pairs, key=lambda p: SequenceMatcher(None, p[0].text, p[1].text).ratio())
        chosen = [[best[0]], [best[1]]]
    size = max(sum(len(getattr(h, side)) for h in unit.difference.hunks) for side in ("old", "new"))
    was, now = _written(chosen[0], file.green), _written(chosen[1], file.red)
    return was or "", now or "", f", in a change of {count(size, 'line')}"


def _changed_text(unit: Unit, green: list[Statement], red: list[Statement]) -> tuple[str, str]:
    """The changed lines. Within one long statement, the line at which it first acts otherwise."""
    sides = [[" ".join(line.split()) for line in side.splitlines()] for side in unit.text]
    if green or red:
        sides = [list(dropwhile(COMMENT.match, side)) for side in sides]
    if len(green) == len(red) == 1 and max(map(len, sides)) > 1:
        same = common_start(green[0].behaviour[1], red[0].behaviour[1])
        for word in _WORD.findall(same)[-1:]:
            at = [[line for line in side if word in _WORD.findall(line)] for side in sides]
            if len(at[0]) == len(at[1]) == 1 and at[0] != at[1]:
                return at[0][0], at[1][0]
    was, now = (" ".join(filter(None, side)) for side in sides)
    return was, now


def _is_inside_a_table(unit: Unit, green: Sequence[Statement], red: Sequence[Statement]) -> bool:
    """Whether a few lines of one long statement changed: then they say more than it does."""
    is_long = len(green) == len(red) == 1 and len(red[0].lines) > LONG_STATEMENT_LINES
    return is_long and sum(len(hunk.new) for hunk in unit.difference.hunks) < len(red[0].lines) / 2


def _is_one_function(statements: Sequence[Statement]) -> bool:
    head = statements[0]
    inside = head.function or range(0)
    return head.role == "function" and all(s.lines.start in inside for s in statements)


def _written(statements: Sequence[Statement], lines: Sequence[bytes]) -> str | None:
    """On one line. None if that would skip some code, or run two statements together."""
    numbers = sorted({number for statement in statements for number in statement.lines})
    if not numbers:
        return ""
    span = range(numbers[0], min(numbers[-1] + 1, len(lines)))
    texts = {n: " ".join(lines[n].decode(errors="replace").split()) for n in span}
    code = [n for n in span if not COMMENT.match(texts[n]) or n == numbers[0]]
    starts = {statement.lines.start for statement in statements}
    if len(statements) > 1 and any(
        (b not in numbers and texts[b] != "}") or (b in starts and texts[a][-1:] not in ";{}:")
        for a, b in pairwise(code)
    ):
        return None
    if len(statements) > 1 and any(texts[n] and n not in code for n in range(code[0], code[-1])):
        return None  # a comment would seem to run on
    return " ".join(filter(None, (texts[n] for n in range(code[0], code[-1] + 1))))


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
