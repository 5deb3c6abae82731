"""node-tap. It nests each file's tests as subtests, and their assertions within those."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from redproof.ecosystems.events import Event, failure_of
from redproof.ecosystems.node.runners.tape import status_of, with_files
from redproof.ecosystems.runner import Error, Report, Result, Runner, Status, Tally
from redproof.shell.edits import ArgumentEdit
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "tap"
MAX_ERRORS = 20  # of one test
TOP_LEVEL = "(top level)"

_START = re.compile(r"^TAP version 1[34]\n(?=# Subtest: \S+\.[cm]?[jt]sx?\n)", re.MULTILINE)
_TIMED = re.compile(r"^(?:not )?ok \d+ - \S+ # time=", re.MULTILINE)
_PLAN = re.compile(r"^1\.\.\d", re.MULTILINE)
_POINT = re.compile(
    r"^((?: {4})*)(?:# Subtest: (.*)|(not )?ok \d+(?: - (.*?))?( # (?:SKIP|TODO|time=).*)?$"
    r"((?:\n\1 {2}(?! {2}(?:# Subtest|(?:not )?ok \d)).*)*))",
    re.MULTILINE,
)
_VALUES = re.compile(r"^ *(?:(?:found|wanted|actual|expected): .*|[-+](?![-+]).*)", re.MULTILINE)
_FILE = re.compile(r"^ +file(?:Name)?: (.+)", re.MULTILINE)
_LINE = re.compile(r"^ +line(?:Number)?: (\d{1,9})$", re.MULTILINE)


@dataclass
class _Test:
    names: tuple[str, ...]  # its file first
    assertions: list[tuple[str, Status]] = field(default_factory=list)
    errors: list[Event] = field(default_factory=list)
    has_failed_within: bool = False

    @property
    def result(self) -> Result | None:
        status, file = status_of(self.assertions), self.names[0]
        names = self.names[1:] or (TOP_LEVEL,)
        return status and Result(names, status, file, subtests=tuple(self.assertions), source=file)


def read(text: str) -> Report | None:
    start = _START.search(text) if "# time=" in text else None
    if start is None or not _TIMED.search(text, start.end()):
        return None
    broken: list[str] = []
    tests = list(_tests(text[start.end() :], broken))
    results = [result for test in tests if (result := test.result)]
    ended = _PLAN.search(text, start.end())
    return Report(
        runner=NAME,
        tally=Tally.of(result.status for result in results) if ended else None,
        results=tuple(results),
        broken=tuple(broken),
        errors=tuple(
            Error(failure_of(NAME, event), event.error, event.detail, event.subtest)
            for test in tests
            for event in test.errors[:MAX_ERRORS]
        ),
    )


def _tests(text: str, broken: list[str]) -> Iterator[_Test]:
    """Adds to `broken` the files that failed with no failed assertion, as in a crash."""
    opened: list[_Test] = []
    for indent, subtest, failed, name, note, detail in _POINT.findall(text):
        depth = len(indent) // 4
        if subtest:
            del opened[depth:]
            opened.append(_Test((*(opened[-1].names if opened else ()), subtest)))
            yield opened[-1]
        elif len(opened) > depth:  # the verdict on a subtest
            if failed and not depth and not opened[0].has_failed_within:
                broken.append(opened[0].names[0])
            del opened[depth:]
        elif opened:
            is_skipped = note.startswith((" # SKIP", " # TODO"))
            status: Status = "skipped" if is_skipped else "failed" if failed else "passed"
            opened[-1].assertions.append((name, status))
            if status == "failed":
                opened[0].has_failed_within = True
                opened[-1].errors.append(_event(opened[-1].names, name, detail))


def _event(names: tuple[str, ...], assertion: str, detail: str) -> Event:
    said = re.split(r"\n +(?:at|stack|source):", detail)[0]
    values = ", ".join(each.strip() for each in _VALUES.findall(said))
    file, line = _FILE.search(detail), _LINE.search(detail)
    *groups, test = names[1:] or (TOP_LEVEL,)
    return Event(
        "failed",
        test,
        tuple(groups),
        file=names[0],
        subtest=assertion,
        error=": ".join(filter(None, [assertion, values])) or "failed",
        detail=detail,
        path=file[1] if file else None,
        line=int(line[1]) if line else None,
    )


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    given = [word for word in arguments if word.text != "run"]
    return None if ordered else with_files(given, tests, r"-[JCb]|--(no|disable|allow)-[\w-]+")


RUNNER = Runner(
    name=NAME,
    read=read,
    find=lambda words: after(words, "tap"),
    select=select,
    replaces=("tap", "node"),
    names_by_file=True,
)
