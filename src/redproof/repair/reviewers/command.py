"""A command as reviewer: the request as JSON on stdin, a verdict and findings on stdout."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from redproof.config import Settings
from redproof.git.command import REPOSITORY_VARIABLES, Git
from redproof.loop.checkout import Checkout
from redproof.loop.injection import MARKER
from redproof.loop.processes import Processes
from redproof.loop.scratch import remove
from redproof.loop.snapshot import Snapshot
from redproof.memory.store import Memory
from redproof.model.journal import CHAIN_VARIABLE
from redproof.repair.reviewers.base import Review, ReviewRequest
from redproof.text import decode, one_line

MAX_ANSWER_BYTES = 1 << 20
MAX_FINDINGS = 50
# The runner captures and caps one stream. That is the answer; of stderr, only the end is kept.
_APART = (
    "exec 3>&1; {{ (eval {line}) <{folder}/request; echo $? >{folder}/code; }} 2>&1 >&3 |"
    " tail -c 300 >{folder}/errors; exit $(cat {folder}/code || echo 1)"
)
_EXPECTED = '{"verdict": "PASS" or "FAIL", "findings": [...]}'

_MEMORY = ".harness"
_BESIDE = re.compile(r"(?<![\w./])\.\./[\w-][\w.-]*")


@dataclass(frozen=True)
class CommandReviewer:
    line: str
    root: Path
    timeout: float

    @property
    def name(self) -> str:
        return f"command:{one_line(self.line)}"

    def review(self, request: ReviewRequest) -> Review:
        with project_copy(self.root, self.line) as (project, folder):
            asked, answer, errors = folder / "request", folder / "answer", folder / "errors"
            asked.write_text(json.dumps(msgspec.to_builtins(request)))
            env = {k: v for k, v in os.environ.items() if k not in REPOSITORY_VARIABLES}
            env |= {CHAIN_VARIABLE: "1", MARKER: str(folder), "REDPROOF_CHECKOUT": str(folder)}
            if (project / ".venv").is_symlink():
                env["UV_NO_SYNC"] = "1"  # or `uv run` would point the user's packages at the copy
            line = _APART.format(line=shlex.quote(self.line), folder=shlex.quote(str(folder)))
            code = Processes().run(line, cwd=project, env=env, log=answer, timeout=self.timeout)
            if code is None:
                return _absent(f"did not answer within {self.timeout:g} s")
            if code:
                said = one_line(decode(_start_of(errors)), 300) if errors.exists() else ""
                return _failed_anyway(answer) or _absent(f"exited with code {code}: {said}")
            return read_answer(_start_of(answer))


def from_settings(settings: Settings, memory: Memory) -> CommandReviewer | None:
    command = settings.review.command
    if not command:
        return None
    line = command if isinstance(command, str) else shlex.join(command)
    return CommandReviewer(line, memory.root, settings.review.timeout_seconds)


def read_answer(data: bytes) -> Review:
    if len(data) > MAX_ANSWER_BYTES:
        return _absent("answered with more than 1 MiB")
    try:
        answer = json.loads(decode(data), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        answer = None
    verdict = answer.get("verdict") if isinstance(answer, dict) else None
    verdict = verdict.strip().upper() if isinstance(verdict, str) else None
    if verdict not in ("PASS", "FAIL"):
        return _absent(f"did not answer {_EXPECTED}")
    findings = answer.get("findings") or []
    items = findings if isinstance(findings, list) else [findings]
    texts = (item if isinstance(item, str) else json.dumps(item) for item in items[:MAX_FINDINGS])
    return Review("PASS" if verdict == "PASS" else "FAIL", tuple(one_line(t, 1000) for t in texts))


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("two verdicts are none")
    return found


def _failed_anyway(answer: Path) -> Review | None:
    """Checkers usually exit with an error when they find something."""
    review = read_answer(_start_of(answer))
    return review if review.verdict == "FAIL" else None


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_ANSWER_BYTES + 1)


def _absent(what: str) -> Review:
    return Review("ABSENT", (f"The review command {what.rstrip(': .')}.",))


@contextmanager
def project_copy(root: Path, line: str) -> Iterator[tuple[Path, Path]]:
    """The copy, for the shell line `line`, and a folder for the caller's own files."""
    with Snapshot.take(Git(root), root) as snapshot:
        folder = snapshot.git.root.parent
        copy = folder / "beside" / (root.name or "project")
        Checkout(snapshot.git, copy, folder / "index").switch(snapshot.red.tree, snapshot.commit)
        remove(copy / _MEMORY)
        # Ignored files hold what the command needs to start: its packages, its keys, or itself.
        lent = [name for name in snapshot.working_tree.ignored if name.partition("/")[0] != _MEMORY]
        kept_there = (f"{_MEMORY}/{path.name}" for path in (root / _MEMORY).glob("*"))
        for name in (*lent, *(name for name in kept_there if name in line), *_BESIDE.findall(line)):
            link = copy / name
            if link.name != "__pycache__" and not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(root / name)
        yield copy, folder
