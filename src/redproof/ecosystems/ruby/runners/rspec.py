"""RSpec. Its tally is read only where its examples could not be recorded."""

import re
import shlex
from collections.abc import Mapping, Sequence

from redproof.ecosystems.events import collector
from redproof.ecosystems.runner import (
    Report,
    Result,
    Runner,
    Tally,
    counted,
)
from redproof.ecosystems.site import Site
from redproof.loop.injection import INJECT
from redproof.shell.edits import ArgumentEdit, operands, option
from redproof.shell.launchers import after
from redproof.shell.steps import Word

NAME = "rspec"

_SUMMARY = re.compile(r"^\d+ examples?, \d+ failures?.*", re.MULTILINE)
_POSITION = re.compile(r"\[[\d:]+\]$")
_FLAGS = r"-[bw]|-f\w+|--(?:no-\S+|backtrace|warnings|colou?r|force-colou?r|tty|fail-fast)"


def read(text: str) -> Report | None:
    lines = _SUMMARY.findall(text)
    if not lines:
        return None
    failed, skipped = counted(lines, "failures?"), counted(lines, "pending")
    passed = counted(lines, "examples?") - failed - skipped
    broken = re.findall(r"^An error occurred while loading (.+)\.$", text, re.MULTILINE)
    return Report(runner=NAME, tally=Tally(passed, failed, skipped), broken=tuple(broken))


def attach(site: Site, env: Mapping[str, str]) -> Mapping[str, str]:
    hook = shlex.quote(str(INJECT / "ruby/redproof_rspec.rb"))
    options = f"--require {hook} {env.get('SPEC_OPTS', '')}".strip()
    return {"SPEC_OPTS": options} if site.has(".rb") else {}


def find(words: Sequence[str]) -> int | None:
    return after(words, "rspec")


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    if ordered or not all(test.source for test in tests):
        return None
    # An example with no name runs with its whole file: another can take its position, and pass.
    named = all(not test.source.endswith("]") for test in tests)
    examples = [part for test in tests for part in ("--example", test.id)] if named else []
    files = (_POSITION.sub("", test.source) for test in tests)
    return ArgumentEdit(
        drop=[
            *operands(arguments, _FLAGS),
            *option(arguments, "-e", "--example", "-E", "--example-matches"),
        ],
        first=[*dict.fromkeys(files), *examples],
    )


RUNNER = Runner(
    name=NAME,
    read=read,
    find=find,
    select=select,
    attach=attach,
    collect=collector(NAME),
    as_variable=lambda arguments: ("SPEC_OPTS", shlex.join(arguments)),
)
