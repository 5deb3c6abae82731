"""pytest: the closing summary names the tests, and the sections above it hold the whole errors."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from redproof.ecosystems.python.logs.sessions import inner_runs
from redproof.triage.finding import Finding
from redproof.triage.log import Log

_ID = r"(?P<test>[^\s:]+\.[\w*]+(?:::[^\s\[]+(?:\[.*?\](?= - |$| +\[| [A-Z]{5}))?)?)"
_SUMMARY = re.compile(
    rf"(?:\[gw\d+\] \[ *\d+%\] )?(?:FAILED|ERROR|SUBFAIL(?:ED)?(?:\[.*?\])? ?(?:\(.*?\))?) "
    rf"(?:\[[\d.]+s\] )?{_ID}(?: - (?P<message>.*)| *)$"
)
_PROGRESS = re.compile(rf"{_ID} (?:<- \S+ )?(?:FAILED|ERROR)\b")
_BANNER = re.compile(r"=+ (?:FAILURES|ERRORS) =+$")
_TITLE = re.compile(r"_+ (?!_ )(?:ERROR (?:at \w+ of|(collecting)) )?(\S.*?) _+$")
_SECTION_END = re.compile(r"={3,} \w.* =+$|!{3,} |\d+ (?:failed|errors?)\b.* in \d")
_SUBTEST = re.compile(r"^\[doctest\] |(?<=\w) [(\[].*[)\]]$")
_ONE_LINE = re.compile(r"\S+:\d+: (.*)")
_WHERE = re.compile(r"\+ +where \w+ = ([\w.]+)")
_CAPTURED = re.compile(r"-+ Captured ")
_PLACE = re.compile(
    r'(?:E? +File ")?(?P<path>[^\s:"]+\.\w+)(?::|", line )(?P<line>\d{1,9})(?::|$|,)'
)
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception|Exit|Failed|Warning|Interrupt)\b(?::|$)")
_COMPARISON = re.compile(r"assert (.+?) (==|!=|<=|>=|<|>|not in|in|is not|is) (.+)")
_DIFFERENCE = re.compile(r"At index \d+ diff|(?:Left|Right) contains (?:one|\d+) more item")
_OPERAND_CHARS = 30  # pytest shortens longer operands, unless it runs with -vv
_SURVIVING_CHARS = 12


def read(log: Log) -> Iterator[Finding]:
    log = log.without(inner_runs(log))
    named = _named_tests(log)
    sections = _sections(log)
    untitled = sections.pop("", [])  # --tb=line: they come in the order of the summary
    failed = [test for test, (index, _) in named.items() if "FAIL" in log.lines[index]]
    if len(untitled) == len(failed):
        sections.update({test: [span] for test, span in zip(failed, untitled, strict=True)})
    errors = {match["test"]: index for index, match in log.grep("ERROR ", _SUMMARY)}
    for test, (index, message) in named.items():
        waiting = sections.get(test) or sections.get(_title(test)) or []
        # A test that failed may have a second section, further up, for its teardown.
        after = [span for span in waiting if " ERROR at teardown of " in log.lines[span.start]]
        during = [span for span in waiting if span not in after] if after else waiting
        has_both = after and during and "FAIL" in log.lines[index]
        own = _take(log, waiting, during if has_both else waiting, test) if waiting else None
        yield _finding(log, test, own, index, message)
        if has_both and test in errors:
            found = _finding(log, test, _take(log, waiting, after, test), errors[test], "")
            yield replace(found, aftermath=True)
    if not named:  # run with -rN, or cut off before the summary
        for title, spans in sections.items():
            yield from (_finding(log, title, span, span.start, "") for span in spans)


def _named_tests(log: Log) -> dict[str, tuple[int, str]]:
    named: dict[str, tuple[int, str]] = {}
    for word in ("FAIL", "ERROR"):
        for index, match in log.grep(word, _SUMMARY):
            if "::" in match["test"] or match["test"].endswith(".py"):
                named.setdefault(match["test"], (index, match["message"] or ""))
    for word in ("FAIL", "ERROR"):
        for index, match in log.grep(f" {word}", _PROGRESS):
            if "::" in match["test"]:
                named.setdefault(match["test"], (index, ""))
    return dict(sorted(named.items(), key=lambda item: item[1]))


def _sections(log: Log) -> dict[str, list[range]]:
    sections = defaultdict(list)
    reached = 0
    for banner in sorted([*log.having("= FAILURES ="), *log.having("= ERRORS =")]):
        if banner < reached or not _BANNER.match(log.lines[banner]):
            continue
        reached = log.until(banner, _SECTION_END, len(log.lines))
        titles = [
            (index, match[2])
            for index in range(banner, reached)
            if log.lines[index].startswith("_") and (match := _TITLE.match(log.lines[index]))
        ]
        for (start, title), (end, _) in zip(titles, [*titles[1:], (reached, "")], strict=False):
            sections[_SUBTEST.sub("", title)].append(range(start, end))
        if not titles:
            ends = [i + 1 for i in range(banner, reached) if _ONE_LINE.match(log.lines[i])]
            sections[""] += map(range, [banner + 1, *ends], ends)
    return sections


def _title(test: str) -> str:
    name, bracket, parameters = test.partition("[")
    return ".".join(name.split("::")[1:]) + bracket + parameters or test


def _take(log: Log, waiting: list[range], spans: list[range], test: str) -> range:
    """Tests of one name in two files share a title: prefer the section that names the file."""
    start = test.partition("::")[0] + ":"
    own = (s for s in spans[:20] if any(log.lines[index].startswith(start) for index in s))
    span = next(own, spans[0]) if len(spans) > 1 else spans[0]
    waiting.remove(span)
    return span


def _finding(log: Log, test: str, span: range | None, named_at: int, message: str) -> Finding:
    index = named_at
    details: list[str] = []
    path, line = test.partition("::")[0] if "::" in test or test.endswith(".py") else None, None
    printed = range(0)
    if span:
        printed = range(log.until(span.start, _CAPTURED, len(span)), span.stop)
        span = range(span.start, printed.start)
        if error := _error(log, span):
            index, message, details = error
        places = [m for i in span if (m := _PLACE.match(log.lines[i]))]
        if own := [m for m in places if m["path"] == path] or places:
            path, line = own[-1]["path"], int(own[-1]["line"])
    return Finding(
        tool="pytest",
        kind="test",
        index=index,
        span=span or range(index, index + 1),
        message=message or "failed",
        essence=_essence(message, details),
        test=test,
        path=path,
        line=line,
        command=("pytest", test) if "::" in test or test.endswith(".py") else (),
        also=(named_at,),
        printed=printed,
    )


def _error(log: Log, span: range) -> tuple[int, str, list[str]] | None:
    """The last exception of a chain: its line, its message, and the explanation below it."""
    marked = [i for i in span if log.lines[i].startswith("E  ") or log.lines[i] == "E"]
    if not marked:
        return _unmarked_error(log, span)
    gaps = [n for n in range(1, len(marked)) if marked[n] != marked[n - 1] + 1]
    marked = marked[max(gaps, default=0) :]
    # --tb=line marks only the first line of the explanation.
    if len(marked) == 1 and not _TITLE.match(log.lines[span.start]):
        marked += takewhile(lambda i: log.lines[i][:1] in " ", range(marked[0] + 1, span.stop))
    texts = [log.lines[i][1:].strip() for i in marked]
    start = 0
    if texts[0].startswith('File "'):  # a syntax error quotes the source first
        start = next((n for n, text in enumerate(texts) if _EXCEPTION.match(text)), 0)
    return marked[start], texts[start], texts[start + 1 :]


def _unmarked_error(log: Log, span: range) -> tuple[int, str, list[str]] | None:
    """With --tb=native, and with --tb=line before pytest 9."""
    if found := log.first(_EXCEPTION, span[::-1]):
        below = [line.strip() for line in log.lines[found[0] + 1 : span.stop]]
        return found[0], log.lines[found[0]].strip(), below
    if found := log.first(_ONE_LINE, span[-1:]):
        return found[0], found[1][1], []
    return None


def _essence(message: str, details: list[str]) -> str:
    """The error, less whatever changes with pytest's verbosity."""
    message = message.replace("AssertionError: assert ", "assert ", 1)
    if message.endswith(":") or message == "AssertionError":  # numpy and mock explain below
        return " ".join([message, *filter(None, details)][:5])
    if message in ("assert False", "assert None") and details:  # say which call was false
        return f"{message} {where[1] if (where := _WHERE.match(details[0])) else ''}"
    if not (match := _COMPARISON.fullmatch(message)):
        return message
    left, operator, right = match.groups()
    if not (_is_long(left) or _is_long(right)):
        return message
    return f"assert {_shortened(left)} {operator} {_shortened(right)} {_difference(details)}"


def _is_long(operand: str) -> bool:
    crowded = operand.count(",") >= (4 if operand.startswith("{") else 6)
    return len(operand) >= _OPERAND_CHARS or "..." in operand or crowded


def _shortened(operand: str) -> str:
    if not _is_long(operand):
        return operand
    # What is left of a path, once pytest has cut out its middle, cannot be masked any more.
    return "<path>" if re.match(r"(?:\w*Path\()?['\"]?/", operand) else operand[:_SURVIVING_CHARS]


def _difference(details: list[str]) -> str:
    for number, text in enumerate(details):
        if match := _DIFFERENCE.match(text):
            return text if text.startswith("At") else match[0]
        if text == "Differing items:":
            return " ".join(details[number + 1 : number + 2])
        if text == "Full diff:":
            return ""
    removed, added = (next((t[2:] for t in details if t[:2] == s), "") for s in ("- ", "+ "))
    if removed.startswith("/") or "where " in added[:8]:
        return ""
    for _ in ("front", "back"):
        shared = sum(1 for _ in takewhile(bool, map(str.__eq__, removed, added)))
        removed, added = removed[shared:][::-1], added[shared:][::-1]
    return f"{removed} {added}"
