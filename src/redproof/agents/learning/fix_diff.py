"""Find the fixes in a unified diff, whether or not it applies to the working tree."""

import re
from dataclasses import dataclass
from pathlib import Path

from redproof.agents.scoring import KNOWN, Verdict
from redproof.agents.shape.changes import MAX_LINES, TokenChange
from redproof.agents.shape.detect import Detected, detect
from redproof.agents.shape.fragments import Version, hunk_version
from redproof.agents.shape.languages import language_of
from redproof.agents.shape.signature import signature
from redproof.agents.table import Table
from redproof.code.patch import MAX_PATCH_BYTES, Unusable, apply_patch
from redproof.code.paths import is_test
from redproof.errors import BadInput
from redproof.text import decode

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+(\d+)")
_HOW = "Give the output of `git diff HEAD`, or of `git show` if the fix is committed."


@dataclass(frozen=True)
class ChangedFile:
    path: str
    versions: list[Version]  # the whole file, or each of its hunks

    def detected(self) -> Detected:
        language = language_of(self.path)
        if language is None:
            return Detected([], [])
        return detect(self.versions, language, is_test(self.path))


def changed_files(root: Path, diff: str) -> list[ChangedFile]:
    """Whole files where the tree holds either side of the diff; otherwise its hunks."""
    if not diff.strip():
        raise BadInput("The diff is empty.", f"{_HOW} A new file needs `git add -N` first.")
    if len(diff) > MAX_PATCH_BYTES:
        raise BadInput(f"The diff is larger than {MAX_PATCH_BYTES >> 20} MiB.", "Give less of it.")
    try:
        return [
            ChangedFile(change.path, [Version(decode(change.old), decode(change.new))])
            for change in apply_patch(root, diff).changes
            if change.old is not None and change.new is not None
        ]
    except Unusable:
        if files := _hunks(diff):
            return files
    raise BadInput("This is not a unified diff: it has no file name followed by a hunk.", _HOW)


def fixes_in(files: list[ChangedFile], line: int | None = None) -> list[tuple[str, TokenChange]]:
    """The changes that make the fix, without the tests and imports that came with it.

    Whoever names a diff as a fix knows better than the detector, so any small change may serve.
    """
    ranked = [
        ((is_test(file.path), doubtful), file.path, change)
        for file in files
        for found in [file.detected()]
        for doubtful, changes in enumerate((found.fixes, found.doubtful))
        for change in changes
    ]
    if not ranked:
        raise BadInput(
            f"The diff has no change of at most {MAX_LINES} lines to existing Python, JavaScript, "
            "TypeScript, Go, Rust or Java code.",
            "Comments, layout, new files and new definitions have no shape to learn.",
        )
    best = min(rank for rank, _, _ in ranked)
    fixes = [(path, change) for rank, path, change in ranked if rank == best]
    return fixes if line is None else [min(fixes, key=lambda fix: abs(fix[1].line - line))]


def classify_diff(root: Path, diff: str, table: Table) -> list[dict[str, object]]:
    """A line for each fix, and for each other change that a class knows."""
    lines = []
    for file in changed_files(root, diff):
        found = file.detected()
        for change in sorted(found.fixes + found.doubtful, key=lambda change: change.line):
            shape = signature(change)
            verdict = Verdict(change.language.name, shape, table.entries, table.thresholds)
            if change in found.fixes or verdict.classification == KNOWN:
                lines.append(verdict.as_line(file.path) | {"line": change.line})
    return lines


def _hunks(diff: str) -> list[ChangedFile]:
    """Line counts are not trusted: people and agents cut hunks down by hand."""
    lines = re.split(r"\r\n|\r|\n", _COLOUR.sub("", diff.removeprefix("\ufeff")))
    found: dict[str, list[tuple[int, list[str]]]] = {}
    path = ""
    body: list[str] | None = None
    for at, line in enumerate(lines):
        if line.startswith("--- ") and "".join(lines[at + 1 : at + 2]).startswith("+++ "):
            path, body = _path(line, lines[at + 1]), None
        elif line.startswith("@@") and path:
            header, body = _HUNK.match(line), []
            found.setdefault(path, []).append((int(header[2][:9]) if header else 0, body))
        elif line == "-- " or line[:1] not in ("", " ", "+", "-", "\\"):  # "-- " ends an email
            body = None
        elif body is not None:
            body.append(line)
    return [
        ChangedFile(name, [hunk_version(body, start) for start, body in hunks])
        for name, hunks in found.items()
    ]


def _path(old: str, new: str) -> str:
    """`diff -u` may name a copy, such as cart.py.orig, on either side."""
    names = [header[4:].partition("\t")[0].strip().strip('"') for header in (new, old)]
    return re.sub(r"^[ab]/", "", next(filter(language_of, names), names[0]))
