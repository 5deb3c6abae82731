"""Maven's Surefire and Failsafe. They name a passing test only in their plain format."""

import re
from collections.abc import Iterator, Sequence

from redproof.ecosystems.jvm.logs import SUREFIRE_CLASS, qualified
from redproof.ecosystems.jvm.runners.filed import with_filed
from redproof.ecosystems.runner import (
    CRASHED,
    STOPS,
    FailedCall,
    Report,
    Result,
    Runner,
    Tally,
)
from redproof.ecosystems.site import Site
from redproof.model.triage import Failure
from redproof.shell.edits import ArgumentEdit
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "maven"

_SUMMARY = re.compile(
    r"Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$",
    re.MULTILINE,
)
_PASSED = re.compile(r"(?:\[\w+\] )?+(?!Tests run:)(\S.*?) (?: |-- )Time elapsed: [\d.,]+ s(?:ec)?")
# Not nested classes: some versions report their tests as the outer class's.
_METHOD = re.compile(r"([\w.]+)\.(\w+)(?:[(\[{].*)?")
_SKIPS = re.compile(r"-D(?:skipTests|maven\.test\.skip)\b(?!=false)")
_GOAL = re.compile(
    r"test|package|(pre-|post-)?integration-test|verify|install|deploy|site|\w[\w.-]*:\S+"
)
_NARROWED = (
    "-Dsurefire.failIfNoSpecifiedTests=false",  # the other modules do not have it
    "-DfailIfNoTests=false",
    "-Dsurefire.reportFormat=plain",
    "-Dsurefire.useFile=false",
)


def read(text: str) -> Report | None:
    rows = [map(int, row) for row in _SUMMARY.findall(text)]
    if not rows:
        return None
    ran, failures, errors, skipped = map(sum, zip(*rows, strict=True))
    failed = failures + errors
    plugin = "failsafe" if re.search(r"failsafe(?:-plugin)?:\d", text) else "surefire"
    return Report(
        runner=NAME,
        tally=Tally(ran - failed - skipped, failed, skipped),
        results=tuple(_passed(text)),
        task=plugin,
        counts_only=True,
    )


def _passed(text: str) -> Iterator[Result]:
    owner = ""
    for line in text.splitlines():
        if heading := SUREFIRE_CLASS.match(line):
            owner = heading["owner"]
        elif test := _PASSED.fullmatch(line):
            yield Result((qualified(test[1], owner),), "passed")


def collect(site: Site, read: Report | None) -> list[Report] | None:
    return with_filed(NAME, site, read, r"pom\.xml", "target/*-reports/TEST-*.xml")


def may_have_no_tests(failures: Sequence[Failure], text: str) -> bool:
    """Taking the tests away cannot be what cured an error in the main sources."""
    paths = [failure.path for failure in failures if failure.path]
    in_main = bool(paths) and all("src/main/" in path for path in paths)
    return in_main and "[INFO] No tests to run." in text


def find(words: Sequence[str]) -> int | None:
    """Only where tests are surely meant: a project with none is packaged and installed too."""
    at = after(words, "mvnw?")
    if at is None or any(map(_SKIPS.match, words)):
        return None
    return at if {"test", "verify"} & set(words[at:]) else None


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    methods = [method for test in tests if (method := _METHOD.fullmatch(test.id))]
    if ordered or report.task != "surefire" or len(methods) < len(tests):
        return None
    chosen = ",".join(dict.fromkeys(f"{method[1]}#{method[2]}" for method in methods))
    ours = [f"-Dtest={chosen}", *_NARROWED]
    replaced = tuple(setting.partition("=")[0] + "=" for setting in ours)
    return ArgumentEdit(
        drop=[word for word in arguments if word.text.startswith(replaced)], last=ours
    )


def why_partial(call: FailedCall) -> str | None:
    """A failed test ends the build, so neither a phase nor a module may have been due after it."""
    if [word for word in call.words if _GOAL.fullmatch(word)][-1] != "test":
        return "the phases after `test` did not run"
    if "The forked VM terminated" in call.output:
        return CRASHED
    modules = re.findall(r"^\[INFO\] .* (SUCCESS|FAILURE|SKIPPED)\b", call.output, re.MULTILINE)
    has_modules = call.is_told("<module>", files=r"pom\.xml")
    if "SKIPPED" in modules or (has_modules and not modules):
        return "the modules after the one that failed may not have run"
    return STOPS if call.is_told("skipAfterFailureCount", files=r"pom\.xml|maven\.config") else None


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    collect=collect,
    why_partial=why_partial,
    passes_silently=lambda text: "[INFO]" not in text,
    may_have_no_tests=may_have_no_tests,
)
