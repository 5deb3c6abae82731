"""Read what inject/redproof_pytest.py and the hooks of toolchains/ruby.py recorded."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from redproof.ecosystems.runner import Report, Result, Status, Tally
from redproof.model.triage import Failure
from redproof.redact import redact
from redproof.text import one_line
from redproof.triage.signature import mask, sign

_STATUSES: dict[str, Status] = {
    "started": "unfinished",
    "passed": "passed",
    "skipped": "skipped",
    "failed": "failed",
}


class _Event(msgspec.Struct):
    event: str
    test: str = ""
    error: str = ""
    detail: str = ""
    statement: str = ""
    path: str | None = None
    line: int | None = None
    targets: tuple[str, ...] = ()
    switches: tuple[str, ...] = ()


@dataclass(frozen=True)
class Error:
    """A failure at full length."""

    failure: Failure
    raised: str  # the exception
    printed: str  # its traceback, and what the test printed


def read_sessions(folder: Path, tidy: Callable[[str], str]) -> tuple[list[Report], list[Error]]:
    reports, errors = [], []
    for file in sorted(folder.glob("pytest-*.jsonl")):
        events = list(_events(file))
        if any(event.event == "session" for event in events):
            reports.append(_report(events))
            errors += [_error(e, tidy) for e in events if e.event in ("failed", "broken")]
    for runner in ("rspec", "minitest"):
        for file in sorted(folder.glob(f"{runner}-*.jsonl")):
            reports.append(_ruby_report(runner, list(_events(file)), tidy))
    return reports, list({error.failure.signature: error for error in errors}.values())


def _events(file: Path) -> Iterator[_Event]:
    with file.open("rb") as lines:
        for line in lines:
            try:
                event = msgspec.json.decode(line, type=_Event)
            except msgspec.MsgspecError:
                return  # torn by a kill or a full disk: the session counts as unfinished
            event.test = redact(event.test)
            yield event


def _report(events: list[_Event]) -> Report:
    statuses: dict[str, Status] = {}
    for event in events:
        if event.event in _STATUSES and statuses.get(event.test) != "failed":
            statuses[event.test] = _STATUSES[event.event]
    broken = tuple(dict.fromkeys(event.test for event in events if event.event == "broken"))
    session = next(event for event in events if event.event == "session")
    skips = Counter(event.test for event in events if event.event == "subtest skipped")
    seen = list(statuses.values())
    tally = Tally(seen.count("passed"), seen.count("failed"), seen.count("skipped"))
    return Report(
        runner="pytest",
        tally=tally if events[-1].event == "finished" else None,
        results=tuple(
            Result((test,), status, skipped_subtests=skips[test])
            for test, status in statuses.items()
        ),
        broken=broken,
        targets=session.targets,
        switches=session.switches,
    )


def _ruby_report(runner: str, events: list[_Event], tidy: Callable[[str], str]) -> Report:
    """Examples may share a name, so each event is a result of its own."""
    results = tuple(
        Result((tidy(event.test),), _STATUSES[event.event], source=tidy(event.path or ""))
        for event in events
        if event.event in _STATUSES
    )
    seen = [result.status for result in results]
    tally = Tally(seen.count("passed"), seen.count("failed"), seen.count("skipped"))
    aliases = (Result((tidy(e.test),), "passed", group=True) for e in events if e.event == "alias")
    return Report(
        runner=runner,
        tally=tally if events and events[-1].event == "finished" else None,
        results=(*results, *aliases),
        broken=tuple(tidy(event.test) for event in events if event.event == "broken"),
    )


def _error(event: _Event, tidy: Callable[[str], str]) -> Error:
    raised, file = tidy(event.error), event.test.partition("::")[0]
    first, _, rest = raised.strip().partition("\n")
    message = redact(f"{first} {rest}" if first.rstrip().endswith((":", "Error")) else first)
    path = tidy(event.path) if event.path else file
    # Two assertions of one test may both say `assert False`.
    own = path.endswith(file.rpartition("/")[2]) and message.startswith(("assert", "Assertion"))
    statement = "".join(event.statement.split()).replace("'", '"') if own else ""
    failure = Failure(
        tool="pytest",
        message=one_line(message, 500),
        signature=sign("pytest", event.test, statement, mask(message)),
        test=event.test,
        path=path,
        line=event.line,
    )
    return Error(failure, raised, tidy(event.detail))
