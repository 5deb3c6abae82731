"""The files that a git command would change outside a commit. Git is asked, and only reads."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from redproof.agents import places
from redproof.agents.guard import writes
from redproof.agents.guard.calls import UNKNOWN, Arguments, Call, Write
from redproof.git.command import Git
from redproof.text import decode

_WITH_VALUE = ("-b", "-B", "-c", "-C", "-s", "--source", "-e", "--exclude", "-m", "--output")
_READ_BY_CONTENT = ("incidents.jsonl", "pyproject.toml")


def git_writes(call: Call) -> Iterator[Write]:
    """`call` is what follows `git`. Switching, merging and stashing lose nothing, and are free."""
    given = Arguments.of(call.words[1:], _WITH_VALUE)
    if given.has("--dry-run") or (given.has("-n") and call.program in ("rm", "mv", "clean")):
        return
    match call.program:
        case "rm" if given.has("--cached"):
            yield from map(Write, call.paths(given.operands))
        case "rm":
            yield from writes.remove(call)
        case "mv":
            yield from writes.copy(call)
        case "apply" | "am" if not given.has("--check", "--stat", "--numstat"):
            yield from writes.patched(call, given.operands)
        case "stash" if given.operands[:1] == ["push"] or given.has("--"):
            yield from map(Write, call.paths(given.operands))
        case "clean":
            yield from _cleaned(call, given)
        case "checkout" | "restore" | "reset" | "switch":
            yield from _discarded(call, given)
        case "diff" | "show" | "log":
            yield from map(Write, call.paths(given.values("--output")))


def _discarded(call: Call, given: Arguments) -> Iterator[Write]:
    git = Git(Path(call.folder))
    if call.program == "restore":
        if not given.has("--staged", "-S") or given.has("--worktree", "-W"):
            default = "HEAD" if given.has("--staged", "-S") else ""
            source = (given.values("-s", "--source") or [default])[-1]
            yield from _restored(call, source and git.find_commit(source), given.operands)
        return
    forced = given.has("--hard", "-f", "--force", "--discard-changes")
    if call.program != "checkout" and not forced:
        return
    is_path = len(given.operands) == len(given.values("--"))
    commit = None if is_path else git.find_commit(given.operands[0])
    if paths := given.operands[1:] if commit else given.values("--") or given.operands:
        yield from _restored(call, commit, paths)
    elif forced:
        yield from _restored(call, commit or git.find_commit("HEAD"), [":/"])


def _restored(call: Call, commit: str | None, paths: Sequence[str]) -> Iterator[Write]:
    """Without a commit, from the index."""
    root = places.project_root(call.folder)
    source = [commit] if commit else []
    changed = _listed(
        call, "diff", "--name-only", "--no-renames", "--no-relative", *source, "--", *paths
    )
    for path in (*call.paths(paths), *(os.path.join(root, name) for name in changed)):
        text = UNKNOWN
        if path.endswith(_READ_BY_CONTENT):
            name = Path(os.path.relpath(os.path.realpath(path), root)).as_posix()
            text = decode(Git(Path(root)).read(commit or "", name) or b"")
        yield Write(path, text=text)


def _cleaned(call: Call, given: Arguments) -> Iterator[Write]:
    options = [f"--exclude={pattern}" for pattern in given.values("-e", "--exclude")]
    options += [] if given.has("-x") else ["--exclude-standard"]
    options += ["--ignored"] if given.has("-X") else []
    for name in _listed(
        call, "ls-files", "--others", "--directory", *options, "--", *given.operands
    ):
        if given.has("-d") or given.operands or not name.endswith("/"):
            yield Write(call.path(name), "remove")


def _listed(call: Call, action: str, *arguments: str) -> list[str]:
    """Where git refuses to list, it would refuse the command too."""
    as_typed = {"GIT_LITERAL_PATHSPECS": "0"}
    done = Git(Path(call.folder)).attempt(action, "-z", *arguments, env=as_typed)
    return [os.fsdecode(name) for name in done.stdout.split(b"\0") if name]
