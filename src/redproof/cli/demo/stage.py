"""Run the demo's commands in its repository, and show them as a person would see them."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from redproof.errors import Exit, RedproofError
from redproof.git.command import REPOSITORY_VARIABLES, Git
from redproof.memory.store import Memory
from redproof.model.incident import Incident
from redproof.report.document import Facts, Paragraph
from redproof.report.terminal import show

# The user's own git settings could sign, hook or convert what the demo commits.
_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class WentOtherwise(RedproofError):
    """The real chain did not do what the story says."""

    exit_code = Exit.STOP


@dataclass(frozen=True)
class Stage:
    root: Path
    console: Console

    def scene(self, title: str, story: str) -> None:
        self.console.print()
        self.console.rule(Text(title, "bold"), align="left", style="dim")
        self.say(story)

    def say(self, text: str) -> None:
        show([Paragraph(text)], self.console)

    def git(self, *args: str, shown: bool = False) -> None:
        if shown:
            self._prompt("git", *args)
        Git(self.root).run(*args, env=_PLAIN_GIT)

    def commit(self, message: str, *edits: tuple[str, str]) -> None:
        cart = self.root / "cart.py"
        for old, new in edits:
            cart.write_text(cart.read_text().replace(old, new))
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)

    def in_full(self, *args: str, expect: Exit) -> Incident:
        """Run redproof, show all that it prints, and give the record that it made."""
        self._prompt("redproof", *args)
        width = {"COLUMNS": str(self.console.width), "FORCE_COLOR": "1"}
        args = (args[0], "--brief", *args[1:])  # as on a terminal, though this is a pipe
        output = self._redproof(args, expect, width if self.console.is_terminal else {})
        self.console.print(Text.from_ansi(output), soft_wrap=True)
        return list(Memory.open(Git(self.root)).incidents())[-1]

    def in_brief(self, *args: str, expect: Exit, fields: tuple[str, ...]) -> dict[str, Any]:
        """Run redproof, and show these fields of its JSON."""
        args = (args[0], "--json", *args[1:])
        self._prompt("redproof", *args)
        answer: dict[str, Any] = json.loads(self._redproof(args, expect, {}))
        rows = (*((name, str(answer[name])) for name in fields), ("exit code", str(expect.value)))
        show([Facts(rows)], self.console)
        return answer

    def _prompt(self, *words: str) -> None:
        self.console.print(Text(f"\n$ {shlex.join(words)}", "bold magenta"), soft_wrap=True)

    def _redproof(self, args: tuple[str, ...], expect: Exit, extra: dict[str, str]) -> str:
        env = {k: v for k, v in os.environ.items() if k not in REPOSITORY_VARIABLES}
        with self.console.status("Running experiments"):
            done = subprocess.run(
                [sys.executable, "-P", "-m", "redproof", *args],
                cwd=self.root,
                env={**env, **_PLAIN_GIT, "PYTHONIOENCODING": "utf-8", **extra},
                capture_output=True,
                encoding="utf-8",
                check=False,
            )
        if done.returncode != expect:
            raise WentOtherwise(
                f"`redproof {args[0]}` exited with {done.returncode}, and not {expect.value}:\n"
                f"{(done.stdout or done.stderr)[-3000:]}",
                f"The repository is in {self.root}.",
            )
        return done.stdout
