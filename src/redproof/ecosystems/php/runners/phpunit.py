"""PHPUnit. It names a passing test only in a log, such as the one for TeamCity."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from redproof.ecosystems.runner import (
    FailedCall,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    counted,
    labelled,
)
from redproof.ecosystems.site import Site
from redproof.loop.injection import INJECT
from redproof.shell.edits import ArgumentEdit, option
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "phpunit"

_PASSED = re.compile(r"^OK \(\d+ tests?, \d+ assertions?\)", re.MULTILINE)
_SUMMARY = re.compile(r"^Tests: \d+, Assertions: \d+.*", re.MULTILINE)
_EVENT = re.compile(r"##teamcity\[test(Started|Failed|Ignored|Finished) (.*)")
_LOCATION = re.compile(r"locationHint='php_qn://.*?::\\((?:[^|']|\|.)*)'")
_METHOD = re.compile(r"(?:\w+\\)*(\w+::\w+)")
_MARKS: dict[str, Status] = {"Failed": "failed", "Ignored": "skipped"}


def read(text: str) -> Report | None:
    clean, lines = _PASSED.findall(text), _SUMMARY.findall(text)
    if not clean and not lines:
        return None
    failed, skipped = (
        labelled(lines, "Failures", "Errors"),
        labelled(lines, "Skipped", "Incomplete"),
    )
    passed = counted(clean, "tests?") + labelled(lines, "Tests") - failed - skipped
    return Report(
        runner=NAME,
        tally=Tally(passed, failed, skipped),
        results=tuple(_logged(text)),
        counts_only=True,
    )


def attach(site: Site, env: Mapping[str, str]) -> Mapping[str, str]:
    """PHP prepends one file, which may be the user's own, so a run in place goes without."""
    if site.in_place or not site.has(".php"):
        return {}
    return {
        # An empty entry stands for the usual folder.
        "PHP_INI_SCAN_DIR": f"{env.get('PHP_INI_SCAN_DIR', '')}{os.pathsep}{INJECT / 'php'}",
        "REDPROOF_PHP_HOOK": str(INJECT / "php/redproof_phpunit.php"),
    }


def collect(site: Site, read: Report | None) -> list[Report] | None:
    logs = [site.relative(site.read(log)) for log in sorted(site.folder.glob("*.teamcity"))]
    if not any(logs) or (read and read.results):
        return None
    results = tuple(_logged("".join(logs)))
    return [Report(runner=NAME, tally=read.tally if read else None, results=results)]


def _logged(text: str) -> Iterator[Result]:
    name = ""
    for event, rest in _EVENT.findall(text):
        if event == "Started":
            place = _LOCATION.search(rest)
            name = re.sub(r"\|(.)", r"\1", place[1]) if place else ""
        elif name:
            yield Result((name,), _MARKS.get(event, "passed"))
            name = ""


def find(words: Sequence[str]) -> int | None:
    return after(words, r"phpunit(?:\.phar)?")


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    # Each method with all its data sets, whose spelling varies by version.
    methods = [found[1] for test in tests if (found := _METHOD.match(test.id))]
    if ordered or len(methods) < len(tests):
        return None
    return ArgumentEdit(
        drop=option(arguments, "--filter", "--log-teamcity"),
        first=[
            *("--filter", rf"/\b({'|'.join(dict.fromkeys(methods))})\b/"),
            *("--log-teamcity", "php://stdout"),
        ],
    )


def why_partial(call: FailedCall) -> str | None:
    return None if "(100%)" in call.output else "its progress does not show that every test ran"


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    attach=attach,
    collect=collect,
    why_partial=why_partial,
)
