"""Mocha. Unrecorded, its default reporter names tests and the others give only a tally."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from redproof.ecosystems.events import sessions
from redproof.ecosystems.node.runners import attach
from redproof.ecosystems.runner import (
    OpenGroups,
    Report,
    Result,
    Runner,
    Status,
    Tally,
    any_of,
    counted,
    keeps_order,
    merged,
)
from redproof.ecosystems.site import Site
from redproof.shell.edits import ArgumentEdit, option
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "mocha"

_SUMMARY = re.compile(
    r"^ {2}\d+ passing \(\w+\)(?:\n {2}\d+ pending)?(?:\n {2}\d+ failing)?$", re.MULTILINE
)
_TEST = re.compile(r"((?: {2})+)([✓✔√-]|\d+\)) (.*?)(?: \(\d+ms\))?")
_SUITE = re.compile(r"((?: {2})+)(\S.*)")
_FAILED = re.compile(r"^ {2}\d+\) ((?:.+\n {7,}+){0,20}?.+):$", re.MULTILINE)
_HOOK = re.compile(r'"(?:before|after) (?:all|each)" hook')


def read(text: str) -> Report | None:
    summaries = _SUMMARY.findall(text)
    if not summaries:
        return None
    listing, _, details = text.partition(summaries[0])
    results, outline = [], OpenGroups()
    for line in listing.splitlines():
        if test := _TEST.fullmatch(line):
            status: Status = "skipped" if test[2] == "-" else "passed"
            status = "failed" if test[2].endswith(")") else status
            results.append(Result((*outline.around(test[1]), test[3]), status))
        elif suite := _SUITE.fullmatch(line):
            outline.enter(suite[1], suite[2])
    titles = [tuple(map(str.strip, title.splitlines())) for title in _FAILED.findall(details)]
    named = merged(results, [Result(names, "failed") for names in titles])
    hooks = [result for result in named if _HOOK.match(result.names[-1])]
    return Report(
        runner=NAME,
        tally=Tally(*(counted(summaries, label) for label in ("passing", "failing", "pending"))),
        results=tuple(result for result in named if result not in hooks),
        broken=tuple(hook.id for hook in hooks),
    )


def collect(site: Site, printed: Report | None) -> list[Report] | None:
    reports = sessions(NAME, site) or ([printed] if printed else [])
    return [
        replace(report, broke_late=all('"after all" hook' in hook for hook in report.broken))
        for report in reports
    ] or None


def find(words: Sequence[str]) -> int | None:
    return after(words, r"_?mocha(?:\.js)?")


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    if ordered and not keeps_order(tests, report):
        return None
    replaced = option(arguments, "-g", "--grep", "-f", "--fgrep", "-R", "--reporter")
    inverts = [word for word in arguments if word.text in ("-i", "--invert")]
    pattern = any_of(" ".join(test.names) for test in tests)
    serial = ["--no-parallel", "--no-bail"] if ordered else []
    return ArgumentEdit(
        drop=[*replaced, *inverts], last=[*serial, "--reporter", "spec", "--grep", pattern]
    )


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    attach=attach,
    collect=collect,
    as_variable=lambda arguments: ("MOCHA_OPTIONS", shlex.join(arguments)),
)
