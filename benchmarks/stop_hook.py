"""How often the Stop hook asks, over commits that their authors prefixed, as with `fix:`.

Usage: stop_hook.py [--commits N] REPOSITORY...

Each commit is one turn, and each hunk is an Edit. It is replayed with three prompts: its whole
subject, which says what kind of work it is; its subject less the prefix and scope; and none.
A commit counts if it changes code outside the tests and at most 30 files. The repositories are
only read. Commits run no commands, so what a failing command tells is not measured.
"""

import argparse
import contextlib
import difflib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from redproof.agents import hook
from redproof.agents.shape.languages import language_of
from redproof.code.paths import is_test

PREFIX = re.compile(r"(fix|feat|refactor|perf|chore|style|docs|build|ci|test)(?:\(.*?\))?!?: *(.+)")
MAX_FILES, MAX_LINES = 30, 5000
PROMPTS = ("whole subject", "no prefix", "no prompt")

Event = dict[str, Any]


class Commit(NamedTuple):
    is_fix: bool
    prompts: tuple[str, ...]  # as in PROMPTS
    files: list[tuple[str, str, str]]  # the path, and its text before and after


def git(repository: str, *words: str) -> str:
    done = subprocess.run(["git", "-C", repository, *words], capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def commits(repository: str) -> Iterator[Commit]:
    log = git(
        repository, "log", "--no-merges", "--no-renames", "--raw", "--no-abbrev", "--format=%x00%s"
    )
    for entry in log.split("\0")[1:]:
        subject, *rows = filter(None, entry.split("\n")) if entry.strip() else [""]
        changes = [(row.partition("\t")[2], *row.split()[2:4]) for row in rows]
        kept = [change for change in changes if change[2].strip("0")]  # an Edit deletes no file
        code = any(language_of(path) and not is_test(path) for path, _, _ in kept)
        if (prefix := PREFIX.fullmatch(subject)) and code and len(changes) <= MAX_FILES:
            with contextlib.suppress(subprocess.CalledProcessError):  # a blob is missing
                files = [
                    (path, *(text(repository, path, b) for b in blobs)) for path, *blobs in kept
                ]
                yield Commit(prefix[1] == "fix", (subject, prefix[2], ""), files)


def text(repository: str, path: str, blob: str) -> str:
    """The hooks read only the names of files that are not code."""
    return (
        git(repository, "cat-file", "blob", blob) if language_of(path) and blob.strip("0") else ""
    )


def edits(path: str, before: str, after: str) -> Iterator[Event]:
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    if not old or len(old) > MAX_LINES:
        response = {"originalFile": before} if old else {"type": "create"}
        given = {"file_path": path, "content": after}
        yield {"tool_name": "Write", "tool_input": given, "tool_response": response}
        return
    for hunk in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(3):
        start, end, new_start, new_end = hunk[0][1], hunk[-1][2], hunk[0][3], hunk[-1][4]
        strings = {
            "old_string": "".join(old[start:end]),
            "new_string": "".join(new[new_start:new_end]),
        }
        response = {"originalFile": "".join(new[:new_start] + old[start:])}
        given = {"file_path": path, **strings}
        yield {"tool_name": "Edit", "tool_input": given, "tool_response": response}


def send(event: Event) -> str:
    sys.stdin = io.TextIOWrapper(io.BytesIO(json.dumps(event).encode()))
    with contextlib.redirect_stdout(io.StringIO()) as output:
        hook.main()
    return output.getvalue()


def is_blocked(commit: Commit, folder: Path, session: str, prompt: str) -> bool:
    common = {"session_id": session, "cwd": str(folder)}
    if prompt:
        send(common | {"hook_event_name": "UserPromptSubmit", "prompt": prompt})
    for path, before, after in commit.files:
        for edit in edits(str(folder / path), before, after):
            send(common | {"hook_event_name": "PostToolUse"} | edit)
    return bool(send(common | {"hook_event_name": "Stop"}))


def row(name: str, asked: dict[tuple[str, bool], list[bool]]) -> str:
    cells = [asked[kind, fix] for kind in PROMPTS for fix in (True, False)]
    shares = (f"{sum(cell)} of {len(cell)} ({sum(cell) / max(len(cell), 1):.1%})" for cell in cells)
    return " | ".join([name, *shares])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=200, help="the latest, of each repository")
    parser.add_argument("repositories", nargs="+")
    options = parser.parse_args()
    print("project", *(f"{kind}: fixes | other work" for kind in PROMPTS), sep=" | ")
    everywhere = defaultdict(list)
    for repository in options.repositories:
        asked = defaultdict(list)
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(TMPDIR=folder, REDPROOF_CACHE=folder)
            for number, commit in enumerate(islice(commits(repository), options.commits)):
                for at, (kind, prompt) in enumerate(zip(PROMPTS, commit.prompts, strict=True)):
                    blocked = is_blocked(commit, Path(folder).resolve(), f"{number}-{at}", prompt)
                    asked[kind, commit.is_fix].append(blocked)
                    everywhere[kind, commit.is_fix].append(blocked)
        print(row(repository, asked), flush=True)
    print(row("all", everywhere))


if __name__ == "__main__":
    main()
