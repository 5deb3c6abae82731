"""A program that the loop starts is not installed. History could only blame its first use."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import replace

from redproof.diagnose.causes.base import Lead, Ruling
from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.environment.describe import error_of, printed
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources
from redproof.ecosystems.table import gathered
from redproof.loop.project import manifests
from redproof.model.diagnosis import Hypothesis

MAX_PROGRAMS = 5
MAX_MANIFESTS = 200

HYPOTHESIS = Hypothesis(
    "environment",
    claim="A program that it starts is not installed",
    prediction="the error changes once a program of that name is on PATH",
)
_NAME = r"(\w[\w.+-]{0,60})"
_IN_A_SHELL = (
    r"(?:: |^)NAME: (?:command )?not found",
    r"command not found: NAME",
    r"\b(?:env|xargs|make(?:\[\d+\])?): \W?NAME\W?: (?:No such file|Command not found)",
)
_NO_SUCH_FILE = re.compile(r"No such file or directory|ENOENT")
_QUOTES_THE_SHELL = re.compile(r"(?i)(assert|expect).*not found")


def lead(inquiry: Inquiry) -> Lead | None:
    return Lead(HYPOTHESIS, 0.88) if _missing(inquiry) else None


def dismiss(inquiry: Inquiry) -> Ruling:
    return Ruling("untested", "no program was added")


def investigate(inquiry: Inquiry) -> Ruling:
    name = next((name for name in _missing(inquiry) if _matters(inquiry, name)), None)
    if name is None:
        return Ruling("untested", "an empty program of that name does not end the failure")
    reason = f"`{name}` is not on PATH, and the error goes or changes once something is so named"
    if _may_be_the_codes_fault(inquiry, name):
        return Ruling("inconclusive", reason, f"Install `{name}`, and run again.")
    sources = Sources(inquiry)
    lines = sorted(sources.naming([name]), key=lambda line: line not in sources.in_play)
    where = f" If the name is wrong, correct it: see {lines[0].place}." if lines else ""
    return Ruling(
        "inconclusive",
        reason,
        f"Install `{name}`, or put its folder on PATH, and run again.{where}",
        answer=f"The program `{name}` is not installed, or not on PATH, and the command needs it.",
        is_final=True,
    )


def named_in(output: str) -> list[str]:
    return _named(output, (*_IN_A_SHELL, *gathered("not_found")))


def _named(output: str, patterns: Iterable[str]) -> list[str]:
    filled = (each.replace("NAME", _NAME) for each in patterns)
    return [name for each in filled for name in re.findall(each, output, re.MULTILINE)]


def _missing(inquiry: Inquiry) -> list[str]:
    error = error_of(inquiry)
    if _QUOTES_THE_SHELL.search(error) and "127" not in error:
        return []  # a test of what happens when there is no such program
    names = named_in(f"{error}\n{printed(inquiry)}")
    # Some errors name no file, and some programs are looked for before they are started.
    starts = re.compile("|".join(gathered("starts")).replace("NAME", _NAME))
    for line in Sources(inquiry).matching(starts):
        started = (found[found.lastindex or 0] for found in starts.finditer(line.text))
        names += [name for name in started if name in error or _NO_SUCH_FILE.search(error)]
    return [name for name in dict.fromkeys(names) if not shutil.which(name)][:MAX_PROGRAMS]


def _matters(inquiry: Inquiry, name: str) -> bool:
    """Scripts often complain of a program that they do well without."""
    folder = inquiry.experiments.workspace.git.common_dir() / "stand-ins" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("#!/bin/sh\n")
    (folder / name).chmod(0o755)
    path = os.pathsep.join([*os.get_exec_path(), str(folder)])
    world = replace(inquiry.red, env=(*inquiry.red.env, ("PATH", path)))
    verdict, red = inquiry.probe(world, f"with an empty program named {name}"), inquiry.symptom.red
    if verdict != "other" or inquiry.symptom.tests or name not in _named(red.text, _IN_A_SHELL):
        return verdict != "red"
    # The complaint was taken for the error, though the script may have gone on and failed later.
    return red.exit_code == 127 or "127" in red.text[-500:]


def _may_be_the_codes_fault(inquiry: Inquiry, name: str) -> bool:
    """The project has had it or declared it, or a commit that is said to be green still is."""
    workspace, good = inquiry.experiments.workspace, inquiry.experiments.request.good
    git, log = workspace.git, ("log", "-1", "--no-show-signature", "--format=%H", workspace.head)
    if git.text(*log, "--", f":(glob)**/{name}", env={"GIT_LITERAL_PATHSPECS": "0"}):
        return True
    declaring = manifests(Sources(inquiry).files)[:MAX_MANIFESTS]
    if declaring and git.text(*log, f"-S{name}", "--", *declaring):
        return True
    if good is None:
        return False
    tree = FrozenTests.of(inquiry).over(
        git, git.text("rev-parse", f"{good}^{{tree}}"), inquiry.red.tree
    )
    world = replace(inquiry.red, tree=tree, commit=good)
    return inquiry.probe(world, f"commit {good[:10]}") == "green"
