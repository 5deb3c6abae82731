"""go test. Without -v it counts only packages."""

import re
from collections.abc import Sequence

from redproof.ecosystems.runner import ArgumentEdit, Report, Result, Status, Tally, any_of, option
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "go"

_TEST = re.compile(r" *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)")
_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)[\t ](.*)")
_WORDS: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


def read(text: str) -> Report | None:
    results: list[Result] = []
    pending: list[tuple[str, str]] = []
    packages: list[Status] = []
    broken = []
    for line in text.splitlines():
        if test := _TEST.fullmatch(line):
            pending.append((test[2], test[1]))
        elif package := _PACKAGE.fullmatch(line):
            results += [Result((name,), _WORDS[word], package[2]) for name, word in pending]
            if package[1] == "FAIL" and all(word != "FAIL" for _, word in pending):
                broken.append(package[2])
            pending = []
            status: Status = "failed" if package[1] == "FAIL" else "passed"
            packages.append("skipped" if "[no test" in package[3] else status)
    if not packages:
        return None
    verbose = "=== RUN " in text
    statuses = [result.status for result in results] if verbose else packages
    return Report(
        runner=NAME,
        tally=Tally(statuses.count("passed"), statuses.count("failed"), statuses.count("skipped")),
        results=tuple(results),
        broken=tuple(broken),
        verbose="-v",
        unit="tests" if verbose else "packages",
    )


def find(words: Sequence[str]) -> int | None:
    at = after(words, "go")
    return at + 1 if at is not None and "test" in words[at : at + 1] else None


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    if ordered:
        return None
    paths = [test.names[0].split("/") for test in tests]
    # -run has one pattern for each level of subtests.
    pattern = "/".join(any_of(level) for level in zip(*paths, strict=False))
    everything = [word for word in arguments if word.text == "./..."]
    packages = list(dict.fromkeys(test.file for test in tests)) if everything else []
    return ArgumentEdit(
        drop=[*option(arguments, "-run", "--run"), *everything],
        first=["-v", "-run", pattern, *packages],
    )
