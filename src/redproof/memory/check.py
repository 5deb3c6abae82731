"""Compare the append-only files with their history in git."""

import io
import re
from collections.abc import Iterator
from typing import Literal

import msgspec

from redproof.git.command import Git
from redproof.memory import jsonl
from redproof.memory.store import INCIDENTS, JOURNAL, Memory
from redproof.model.incident import read_incident
from redproof.redact import redact
from redproof.text import one_line

_CHANGE = re.compile(r"^:\d+ \d+ (\w+) \w+ [MDT]\t.*\n+[\d-]+\t([\d-]+)\t", re.MULTILINE)


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    kind: Literal["unreadable", "rewritten", "deleted"]
    path: str
    line: int | None  # in the file as it is now
    id: str | None
    message: str
    fingerprint: str


def check(memory: Memory, git: Git) -> list[Problem]:
    """What is wrong and not acknowledged. Order, spacing and encoding may change freely."""
    acknowledged = memory.acknowledged()
    found = (problem for path in (INCIDENTS, JOURNAL) for problem in _check(memory, git, path))
    return [problem for problem in found if problem.fingerprint not in acknowledged]


def _check(memory: Memory, git: Git, path: str) -> Iterator[Problem]:
    accounted: set[str] = set()
    lines: dict[str | None, int] = {}
    is_sparse = git.text("ls-files", "-t", "--", path).startswith("S")
    for entry in memory.lines(path) if is_sparse else jsonl.scan(memory.root / path):
        accounted.add(entry.fingerprint)
        if entry.record is None:
            yield _problem("unreadable", path, entry, entry.line, f"{entry.problem}.")
        elif name := _id(entry):
            lines[name] = entry.line
    for blob in _versions(git, path):
        for entry in jsonl.read_entries(io.BytesIO(git.run("cat-file", "blob", blob))):
            if entry.fingerprint in accounted:
                continue
            accounted.add(entry.fingerprint)
            line = lines.get(_id(entry))
            kind: Literal["rewritten", "deleted"] = "rewritten" if line else "deleted"
            what = f"{_id(entry) or 'a line'} was {kind}"
            yield _problem(
                kind, path, entry, line, f"{what}; see line {entry.line} of `git show {blob[:12]}`."
            )


def _versions(git: Git, path: str) -> list[str]:
    """The committed version, and each older one that a commit or a merge took a line from."""
    if not git.find_commit("HEAD"):
        return []
    log = git.text(
        *("-c", "log.follow=false", "-c", "log.diffMerges=separate", "log", "--full-history", "-m"),
        *("--raw", "--numstat", "--no-abbrev", "--no-renames", "--no-textconv", "--no-color"),
        *("--no-show-signature", "--format=", "HEAD", "--", path),
    )
    head = git.attempt("rev-parse", "--verify", "--quiet", f"HEAD:{path}").stdout.decode().split()
    older = [blob for blob, removed in _CHANGE.findall(log) if removed != "0"]
    return list(dict.fromkeys(head + older))


def _id(entry: jsonl.StoredLine) -> str | None:
    return read_incident(entry.record or {}).id or None


def _problem(
    kind: Literal["unreadable", "rewritten", "deleted"],
    path: str,
    entry: jsonl.StoredLine,
    line: int | None,
    message: str,
) -> Problem:
    place = f"{path} line {line}" if line else path
    name = _id(entry)
    return Problem(
        kind=kind,
        path=path,
        line=line,
        id=name and redact(name),
        message=one_line(redact(f"{place}{'' if kind == 'unreadable' else ':'} {message}"), 400),
        fingerprint=entry.fingerprint,
    )
