"""Python's unittest, and Django's runner on top of it."""

import re
from collections.abc import Sequence

from redproof.ecosystems.events import sessions, with_broken
from redproof.ecosystems.python.runners import injecting
from redproof.ecosystems.runner import (
    Report,
    Result,
    Runner,
    Status,
    Tally,
)
from redproof.ecosystems.site import Site
from redproof.shell.edits import ArgumentEdit
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "unittest"

_SUMMARY = re.compile(
    r"^Ran (\d+) tests? in [\d.]+s\n+(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE
)
_NAME = r"(\w+) \(([\w.]+)\)"
_STARTS = re.compile(rf"^{_NAME}(?= \.\.\. |\n.* \.\.\. )", re.MULTILINE)
# What a test prints comes between its name and its result.
_ENDS = re.compile(r"(?:^| \.\.\. )(ok|skipped .*|expected failure)\n*\Z", re.MULTILINE)
_DETAILS = re.compile(r"^(?:={70}|-{70})$", re.MULTILINE)
_FAILED = re.compile(rf"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_NAME}", re.MULTILINE)
_TEAR_DOWNS = {"tearDownClass", "tearDownModule"}
_FIXTURES = {"setUpClass", "setUpModule", *_TEAR_DOWNS}
_FLAGS = re.compile(
    r"-[vqfcb]+|--(?:verbose|quiet|failfast|catch|buffer|locals|keepdb|no-?input|settings=.*)"
)


def read(text: str) -> Report | None:
    summaries = _SUMMARY.findall(text)
    if not summaries:
        return None
    results: dict[str, Result] = {}
    parts = _STARTS.split(text)
    for method, place, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if end := _ENDS.search(_DETAILS.split(rest, maxsplit=1)[0]):
            result = _result(method, place, "passed" if end[1] == "ok" else "skipped")
            results[result.id] = result
    broken, late = [], []
    for method, place in _FAILED.findall(text):
        result = _result(method, place, "failed")
        if method in _FIXTURES or "._FailedTest" in place:
            broken += [method, f"{method} ({place})", place, f"{place}.{method}"]
            late.append(method in _TEAR_DOWNS)
        else:
            results[result.id] = result
    notes = "".join(note for _, note in summaries)
    skipped = sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d+)", notes)))
    # Its own count of failures is of subtests and fixtures too, which `Ran` leaves out.
    failed = sum(result.status == "failed" for result in results.values())
    unloaded = len(re.findall(r"^ERROR: \S+ \(unittest\.loader\._FailedTest", text, re.MULTILINE))
    ran = sum(int(number) for number, _ in summaries)
    return Report(
        runner=NAME,
        tally=Tally(max(ran - skipped - failed - unloaded, 0), failed + unloaded, skipped),
        results=tuple(results.values()),
        broken=tuple(broken),
        broke_late=all(late),
    )


def _result(method: str, place: str, status: Status) -> Result:
    return Result((f"{place.removesuffix('.' + method)}.{method}",), status)


def collect(site: Site, read: Report | None) -> list[Report] | None:
    """Only the output tells what could not be loaded."""
    return with_broken(sessions(NAME, site), read)


def find(words: Sequence[str]) -> int | None:
    at = after(words, r"(?:manage\.py|django|django-admin)")
    return at + 1 if at is not None and "test" in words[at : at + 1] else after(words, "unittest")


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    names = [test.id for test in tests]
    rest = [word for word in arguments if not _FLAGS.fullmatch(word.text)]
    # A recorded run needs no -v, and Django's would want a number.
    verbose = [] if report.folder is not None else ["-v"]
    if rest and rest[0].text == "discover":
        # Discovery may change the import path, so its tests cannot be named as modules.
        reordered = ordered and names != sorted(names, key=lambda name: name.split("."))
        if reordered or any(word.text.startswith("-k") for word in rest):
            return None
        return ArgumentEdit(
            last=[*verbose, *(part for name in names for part in ("-k", f"*{name}"))]
        )
    if any(word.text.startswith("-") for word in rest):
        return None
    return ArgumentEdit(drop=rest, last=[*verbose, *names])


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    attach=injecting("redproof_unittest"),
    collect=collect,
    name_all=lambda arguments: ArgumentEdit(last=["-v"]),
)
