"""Read what the reporters in loop/inject record: one file a session, and one event a line."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from redproof.ecosystems.runner import Error, Report, Result, Status, Tally
from redproof.ecosystems.site import Site
from redproof.model.triage import Failure
from redproof.redact import redact, redactor
from redproof.text import one_line
from redproof.triage.signature import mask, sign

SESSIONS = "*.events"
# Set while a session is recorded, so that the sessions which its tests start are not.
RECORDING = "REDPROOF_RECORDING"

_STATUSES: dict[str, Status] = {"passed": "passed", "skipped": "skipped", "failed": "failed"}
_FRAME = re.compile(r"^\s*at .*", re.MULTILINE)


class Event(msgspec.Struct):
    """One of: session, started, passed, failed, skipped, broken, alias, finished."""

    event: str
    test: str = ""
    groups: tuple[str, ...] = ()
    file: str = ""  # where it is part of the test's name
    source: str = ""
    subtest: str = ""
    error: str = ""
    detail: str = ""
    statement: str = ""
    path: str | None = None
    line: int | None = None
    folder: str | None = None
    targets: tuple[str, ...] | None = None
    switches: tuple[str, ...] = ()
    stops_at_failure: bool = False
    planned: int = 0  # the tests that it meant to run

    @property
    def result(self) -> Result:
        return Result((*self.groups, self.test), "unfinished", self.file, source=self.source)


def parse(lines: Iterable[bytes]) -> Iterator[Event]:
    for line in lines:
        try:
            yield msgspec.json.decode(line, type=Event)
        except (msgspec.MsgspecError, ValueError):
            return  # torn by a kill or a full disk: the session counts as unfinished


def failure_of(runner: str, event: Event) -> Failure:
    message = redact(" ".join(_FRAME.split(event.error)[0].split()) or "failed")
    test = event.result.id
    return Failure(
        tool=runner,
        kind="test",
        message=one_line(message, 500),
        signature=sign(runner, test, "", mask(message)),
        test=test,
        path=event.path or event.file or None,
        line=event.line,
    )


def sessions(
    runner: str, site: Site, describe: Callable[[str, Event], Failure] = failure_of
) -> list[Report]:
    """The runner's recorded sessions, in the order that they started."""
    every = (_events(file, site) for file in sorted(site.folder.glob(f"{runner}-{SESSIONS}")))
    started = (events for events in every if any(each.event == "session" for each in events))
    return [_report(runner, events, describe) for events in started]


def collector(runner: str) -> Callable[[Site, Report | None], list[Report] | None]:
    return lambda site, read: sessions(runner, site) or None


def with_broken(recorded: list[Report], read: Report | None) -> list[Report] | None:
    """The sessions, with what the output says could not start."""
    if recorded and read:
        recorded[-1] = replace(recorded[-1], broken=read.broken, broke_late=read.broke_late)
    return recorded or None


def _events(file: Path, site: Site) -> list[Event]:
    if not site.holds(file):
        return []
    with file.open("rb") as lines:
        events = list(parse(lines))
    names: dict[str, str] = {}
    mask = redactor()
    for event in events:
        for name in (event.test, event.subtest, *event.groups):
            if name not in names:
                names[name] = mask(site.relative(name))
        event.test, event.subtest = names[event.test], names[event.subtest]
        event.groups = tuple(names[group] for group in event.groups)
        for field in ("source", "error", "detail", "path", "folder"):
            if text := getattr(event, field):
                setattr(event, field, site.relative(text))
    return events


def _report(runner: str, events: list[Event], describe: Callable[[str, Event], Failure]) -> Report:
    session = next(event for event in events if event.event == "session")
    results = _results(events)
    tally = Tally.of(result.status for result in results)
    aliases = [replace(e.result, status="passed", group=True) for e in events if e.event == "alias"]
    errors = [
        Error(describe(runner, event), event.error, event.detail, event.subtest)
        for event in events
        if event.event in ("failed", "broken") and event.error
    ]
    stops = any(event.stops_at_failure or event.planned > len(results) for event in events)
    return Report(
        runner=runner,
        tally=tally if events[-1].event == "finished" else None,
        results=(*results, *aliases),
        broken=tuple(dict.fromkeys(e.result.id for e in events if e.event == "broken")),
        errors=tuple(errors),
        folder=session.folder,
        targets=session.targets,
        switches=session.switches,
        stopped_at_failure=stops and tally.failed > 0,
    )


def _results(events: list[Event]) -> list[Result]:
    """Tests may share a name. Only after a start do several events speak of one test."""
    results: list[Result] = []
    started: dict[Result, int] = {}
    subtests: dict[int, list[tuple[str, Status]]] = {}
    for event in events:
        status, test = _STATUSES.get(event.event), event.result
        at = started.get(test)
        if event.event == "started" and (at is None or results[at].status != "unfinished"):
            started[test] = len(results)
            results.append(test)
        elif status and at is None:
            results.append(replace(test, status=status))
        elif status and at is not None:
            if event.subtest:
                subtests.setdefault(at, []).append((event.subtest, status))
            if results[at].status != "failed" and (status == "failed" or not event.subtest):
                results[at] = replace(test, status=status)
    for at, parts in subtests.items():
        results[at] = replace(results[at], subtests=tuple(parts))
    return results
