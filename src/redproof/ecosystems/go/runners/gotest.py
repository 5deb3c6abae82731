"""go test, by itself or under gotestsum. Without -v it counts only packages."""

import re
from collections.abc import Mapping, Sequence

from redproof.ecosystems.go.wrappers import without_json
from redproof.ecosystems.runner import (
    CRASHED,
    STOPS,
    FailedCall,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    any_of,
    keeps_order,
)
from redproof.ecosystems.site import Site
from redproof.shell.edits import ArgumentEdit, operands, option, switch
from redproof.shell.launchers import after
from redproof.shell.words import Word

NAME = "go"

_EVENTS = "gotestsum.json"
_TEST = re.compile(r" *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)")
_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)[\t ](.*)")
_PASSED_THEN_FAILED = re.compile(r"^PASS\n(?:(?!ok  \t|PASS$).*\n)*?FAIL\t", re.MULTILINE)
_SHUFFLED = re.compile(r"-test\.shuffle (\d+)")
_ENDED = re.compile(r"^FAIL\n(?:coverage: .*\n)?(?:exit status 1\n)?\Z", re.MULTILINE)
_WORDS: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_FLAGS = r"--?(?:v|race|short|cover|failfast|json|trimpath|fullpath|[am]san|benchmem|[ax])"


def read(text: str) -> Report | None:
    results: list[Result] = []
    pending: list[re.Match[str]] = []
    packages: list[Status] = []
    broken, seed, switches, is_empty = [], "", [], False
    for line in text.splitlines():
        if test := _TEST.fullmatch(line):
            pending.append(test)
        elif shuffled := _SHUFFLED.fullmatch(line):
            seed = shuffled[1]
        elif line == "testing: warning: no tests to run":
            is_empty = True  # with no package named, the line below does not say so
        elif package := _PACKAGE.fullmatch(line):
            results += _results(pending, package[2])
            status: Status = "failed" if package[1] == "FAIL" else "passed"
            if status == "failed" and all(test[1] != "FAIL" for test in pending):
                broken.append(package[2])
            elif status == "failed" and seed:
                switches.append(f"-shuffle={seed}")
            is_empty = status == "passed" and (is_empty or "[no test" in package[3])
            packages.append("skipped" if is_empty else status)
            pending, seed, is_empty = [], "", False
    if not packages:
        return None
    counts_tests = "=== RUN " in text or set(packages) == {"skipped"}
    return Report(
        runner=NAME,
        tally=Tally.of([r.status for r in results if not r.group] if counts_tests else packages),
        results=tuple(results),
        broken=tuple(broken),
        # TestMain may fail a package whose tests all passed, as a check for leaks does.
        broke_late=0 < len(broken) <= len(_PASSED_THEN_FAILED.findall(text)),
        unit="tests" if counts_tests else "packages",
        switches=tuple(switches[:1]),
    )


def _results(tests: list[re.Match[str]], package: str) -> list[Result]:
    """A test that ends as its subtests do only sums them up."""
    above = {
        (test[2][: cut.start()], test[1]) for test in tests for cut in re.finditer("/", test[2])
    }
    return [
        Result(
            (test[2],),
            _WORDS[test[1]],
            package,
            group=(test[2], test[1]) in above,
        )
        for test in tests
    ]


def attach(site: Site, env: Mapping[str, str]) -> Mapping[str, str]:
    is_free = "GOTESTSUM_JSONFILE" not in env and site.has("go.mod")
    return {"GOTESTSUM_JSONFILE": str(site.folder / _EVENTS)} if is_free else {}


def collect(site: Site, _: Report | None) -> list[Report] | None:
    report = read(without_json(site.read(site.folder / _EVENTS)))
    return [report] if report else None


def find(words: Sequence[str]) -> int | None:
    if after(words, "gotestsum") and "--" in words:
        return words.index("--") + 1
    at = after(words, "go")
    return at + 1 if at is not None and "test" in words[at : at + 1] else None


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    """Tests run in the order of their source, or of a shuffle's seed, each package by itself."""
    packages = list(dict.fromkeys(test.file for test in tests))
    if ordered and (len(packages) > 1 or not keeps_order(tests, report)):
        return None
    listed = [
        word
        for word in operands(arguments, _FLAGS)
        if word.text.startswith(("./", "$(go list")) or word.text.endswith("...")
    ]
    replaced = option(arguments, "-run", "--run") + switch(arguments, "-v")
    seeds = report.switches if ordered else ()
    return ArgumentEdit(
        drop=[*replaced, *listed, *(option(arguments, "-shuffle", "--shuffle") if seeds else [])],
        first=["-v", *seeds, "-run", _pattern(tests, report), *(packages if listed else [])],
    )


def _pattern(tests: Sequence[Result], report: Report) -> str:
    """-run takes alternatives, each with one pattern for each level of subtests."""
    chosen = {test.names[0] for test in tests}
    others = {r.names[0] for r in report.results if r.file == tests[0].file and not r.group}
    split = {name.partition("/")[0] for name in others - chosen}
    levels: dict[str, list[str]] = {}
    for name in (test.names[0] for test in tests):
        top = name.partition("/")[0]
        # Only a run that named every subtest shows that all of a test's are chosen.
        is_whole = len(tests) > 1 and report.names_passes and top not in split
        parent, _, own = (top if is_whole else name).rpartition("/")
        levels.setdefault(parent, []).append(own)
    return "|".join(
        "/".join([*(any_of([each]) for each in parent.split("/") if parent), any_of(names)])
        for parent, names in levels.items()
    )


def as_variable(arguments: Sequence[str]) -> tuple[str, str]:
    """Every go command reads it, and only `go test` knows the flags by these names."""
    flags = " ".join(arguments).replace("-run ", "-run=").split()
    return "GOFLAGS", " ".join(f"-test.{flag[1:]}" for flag in flags)


def why_partial(call: FailedCall) -> str | None:
    """A package's tests end with a bare FAIL, unless one of them panicked or exited."""
    if call.is_told(r"-(test\.)?failfast|--max-fails", variable="GOFLAGS"):
        return STOPS
    events = without_json(call.site.read(call.site.folder / _EVENTS))
    *packages, _ = re.split(r"(?m)^FAIL\t.*", events or call.output)
    return None if all(_ENDED.search(output[-500:]) for output in packages) else CRASHED


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    attach=attach,
    collect=collect,
    select=select,
    name_all=lambda arguments: ArgumentEdit(first=["-v"]),
    as_variable=as_variable,
    why_partial=why_partial,
    uncached={"GOFLAGS": "-count=1"},
    groups_only_sum_up=True,
    names_are_unique=True,
)
