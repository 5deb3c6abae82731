"""Signs that a command cannot serve as a loop."""

import re
from pathlib import Path

from redproof.ecosystems.table import gathered
from redproof.errors import BadInput
from redproof.loop.injection import INJECT
from redproof.loop.processes import SHELL_NAME
from redproof.loop.project import Project
from redproof.loop.run_setup import OUTSIDE
from redproof.loop.world import Run
from redproof.shell.pieces import pieces
from redproof.text import one_line

_MISSING = re.compile(
    rf"^{SHELL_NAME}: (?:line )?(?:\d+: )?(?:exec: )?(.+?): "
    r"(?:command not found|not found|No such file or directory|cannot execute: .*)$",
    re.MULTILINE,
)
_BAD_SYNTAX = re.compile(
    rf"{SHELL_NAME}: (?:-c: line )?\d+: ((?:[Ss]yntax error|unexpected EOF).*)"
)
_MISSING_RUNNER = re.compile(
    r"(?:/.*/)?\S*python[\d.]*: No module named (pytest|mypy|ruff|tox|nox|flake8|black|coverage)"
    r"|error: Failed to spawn: `(.+)`\s+\S.*No such file.*"
)
_MISSING_SCRIPT = re.compile(
    r"^(?:/.*/)?\S*python[\d.]*: can't open file '(.+)': \[Errno 2\]"
    r"|^ERROR: file or directory not found: (.+)"
    r"|^\S*sh: (?:0: [Cc]an(?:not|'t) open )?([^:\n]+): No such file",
    re.MULTILINE,
)
_GLOBAL_INSTALL = re.compile(rf"\b({'|'.join(gathered('global_installs'))})\b")


class CannotStart(BadInput):
    """The command is no loop on this machine."""


def refuse_global_installs(lines: str) -> None:
    if found := _GLOBAL_INSTALL.search(lines):
        raise CannotStart(
            f"`{one_line(found[0])}` would change your installed environment.",
            "Run that step yourself, and give redproof the rest.",
        )


def refuse_missing_program(run: Run) -> None:
    """Exit code 127 alone proves nothing: a test may return it. Our own shell must complain."""
    if run.exit_code not in (1, 2, 4, 127):
        return
    log = run.log.read_text(errors="replace").strip()
    if unreadable := _BAD_SYNTAX.match(log):
        raise CannotStart(
            f"The shell cannot read the command: {one_line(unreadable[1])}.",
            "Check its quotes and brackets. One word after `--` is a shell line.",
        )
    found = _MISSING.search(log) if run.exit_code == 127 else _MISSING_RUNNER.fullmatch(log)
    found = found or _missing_script(run, log)
    if found:
        name = one_line(found[found.lastindex or 0]).removeprefix(f"{run.site.root}/")
        what = "The command" if run.phase == "loop" else f"The {run.phase} command"
        raise CannotStart(
            f"{what} cannot start: {name} was not found.",
            "Check the spelling, install it or activate its environment. "
            "If git ignores it, list it in [loop] copy.",
        )


def _missing_script(run: Run, log: str) -> re.Match[str] | None:
    """One that the command itself names. What a script in turn misses is a failure to explain."""
    found = _MISSING_SCRIPT.search(log) if log.count("\n") < 3 else None
    named = {Path(word).name for word in pieces(run.world.command)}
    return found if found and Path(found[found.lastindex or 0]).name in named else None


def outside_reason(run: Run, project: Project) -> str | None:
    if run.world.place != "checkout":
        return None
    if (run.folder / OUTSIDE).exists():
        return (run.folder / OUTSIDE).read_text(errors="replace").partition("\n")[0]
    if run.site.tree:
        return None
    # Any language's stack trace gives it away.
    frame = rf"(?<![\w.-]){re.escape(str(project.root))}/([^\n\":]+)(?::\d+|\", line \d+)"
    for path in re.findall(frame, run.log.read_text(errors="replace")):
        if path in project.files and (project.root / path).parent != INJECT:
            return f"Its output points at {path} in your working tree, not in the checkout."
    return None
