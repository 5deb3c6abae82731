"""Drive the real `git`."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from redproof.errors import BadInput, RedproofError

# Inside a git hook these are set, and would override the folder we name.
REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
)
_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.quotePath=false", "-c", "gc.auto=0")
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",  # or `git status` rewrites the user's index
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}


def commit_id(text: str | None) -> str:
    """It will be an argument of git, so it is hexadecimal or nothing."""
    return text.lower() if text and re.fullmatch(r"[0-9a-fA-F]{4,64}", text) else ""


class GitError(RedproofError):
    """git refused; the message carries its own words."""


@dataclass(frozen=True)
class Git:
    root: Path

    @classmethod
    def discover(cls, folder: Path) -> "Git":
        """The repository whose working tree holds `folder`."""
        done = cls(folder).attempt("rev-parse", "--show-toplevel")
        if done.returncode == 0:
            return cls(Path(os.fsdecode(done.stdout.rstrip(b"\r\n"))))
        if b"not a git repository" in done.stderr:
            raise BadInput(
                f"{folder} is not in a git repository.", "Run redproof from your project's folder."
            )
        raise GitError(f"git cannot use {folder}: {os.fsdecode(done.stderr).strip()}")

    def attempt(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        inherited = {k: v for k, v in os.environ.items() if k not in REPOSITORY_VARIABLES}
        try:
            return subprocess.run(
                ["git", "-C", str(self.root), *_OPTIONS, *args],
                input=stdin,
                env={**inherited, **_ENVIRONMENT, **(env or {})},
                capture_output=True,
                check=False,
                timeout=timeout,
            )
        except FileNotFoundError:
            raise BadInput("git is not installed.", "Install it and put it on PATH.") from None

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode:
            raise GitError(f"git {args[0]} failed: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env)).rstrip("\n")

    def fields(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return [os.fsdecode(field) for field in self.run(*args).split(b"\0") if field]

    def succeeds(self, *args: str) -> bool:
        return self.attempt(*args).returncode == 0

    def find_commit(self, revision: str) -> str | None:
        done = self.attempt(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
        )
        return done.stdout.decode().strip() if done.returncode == 0 else None

    def commit(self, revision: str) -> str:
        """The full id of the commit that a user named."""
        if found := self.find_commit(revision):
            return found
        if revision == "HEAD":
            raise BadInput("This repository has no commit yet.", "Commit your work first.")
        raise BadInput(
            f"{revision!r} is not a commit in this repository.",
            "Pick one from `git log --oneline`, or fetch it first.",
        )

    def read(self, revision: str, path: str) -> bytes | None:
        """A file's bytes in a commit or tree, or None if it is not there."""
        done = self.attempt("cat-file", "blob", f"{revision}:{path}")
        return done.stdout if done.returncode == 0 else None

    def common_dir(self) -> Path:
        """The `.git` folder that all worktrees share; no stash or branch switch touches it."""
        return (self.root / self.text("rev-parse", "--git-common-dir")).resolve()
