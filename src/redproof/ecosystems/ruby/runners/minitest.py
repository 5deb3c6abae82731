"""Minitest, and Rails's runner on top of it. As with RSpec, the tally is a fallback.

It has no program of its own: any script or rake task may load it. See wrappers.py.
"""

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from redproof.ecosystems.events import collector
from redproof.ecosystems.ruby.wrappers import runs_minitest
from redproof.ecosystems.runner import (
    STOPS,
    FailedCall,
    Report,
    Result,
    Runner,
    Tally,
    any_of,
    counted,
)
from redproof.ecosystems.site import Site
from redproof.loop.injection import INJECT
from redproof.shell.edits import ArgumentEdit
from redproof.shell.launchers import after
from redproof.shell.words import Word

NAME = "minitest"

_SUMMARY = re.compile(
    r"^\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips", re.MULTILINE
)


def read(text: str) -> Report | None:
    lines = _SUMMARY.findall(text)
    if not lines:
        return None
    failed, skipped = counted(lines, "failures", "errors"), counted(lines, "skips")
    passed = counted(lines, "runs", "tests") - failed - skipped
    return Report(runner=NAME, tally=Tally(passed, failed, skipped))


def attach(site: Site, env: Mapping[str, str]) -> Mapping[str, str]:
    """Minitest loads every plug-in on the load path."""
    paths = filter(None, (env.get("RUBYLIB"), str(INJECT / "ruby")))
    return {"RUBYLIB": os.pathsep.join(paths)} if site.has(".rb") else {}


def select(
    arguments: Sequence[Word], tests: Sequence[Result], report: Report, ordered: bool
) -> ArgumentEdit | None:
    # In one word, since rake's loader takes any word without a dash for a file.
    return None if ordered else ArgumentEdit(last=[f"--name=/{any_of(t.id for t in tests)}/"])


def is_itself(words: Sequence[str], site: Site, output: str) -> bool:
    """Or rake, where it says that the task which failed is the only one that it was given."""
    at = after(words, "rake")
    tasks = re.findall(r"^Tasks: TOP => (.*)", output, re.MULTILINE)
    return runs_minitest(words) or (at is not None and [*words[at:]] == tasks == ["test"])


def why_partial(call: FailedCall) -> str | None:
    return STOPS if "Interrupted. Exiting..." in call.output else None


RUNNER = Runner(
    name=NAME,
    read=read,
    attach=attach,
    collect=collector(NAME),
    select=select,
    is_itself=is_itself,
    why_partial=why_partial,
    as_variable=lambda arguments: ("TESTOPTS", shlex.join(arguments)),
)
