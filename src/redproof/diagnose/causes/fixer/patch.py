"""Of all that a fixer changed, keep what one rule's findings need."""

from collections.abc import Collection, Sequence

from redproof.diagnose.causes.code.delta import Delta, Difference
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import minimal
from redproof.model.diagnosis import Evidence
from redproof.model.triage import Failure

MAX_QUOTES = 5
MAX_QUOTE_LINES = 8


def needed(
    inquiry: Inquiry, delta: Delta, findings: Sequence[Failure], *, one_rule: bool
) -> list[Difference] | None:
    """The fixer's edits that cure the loop. With `one_rule`, it made no edit for another rule."""

    def is_green(chosen: Collection[Difference]) -> bool:
        world = inquiry.with_tree(delta.tree_without(chosen))
        return inquiry.probe(world, "with the fixer's edits") == "green"

    every = [edit for edits in delta.files.values() for edit in edits if edit.kind == "lines"]
    in_files = [edit for edit in every if any(_is_in(edit, each) for each in findings)] or every
    at_lines = [edit for edit in in_files if any(_is_at(edit, each) for each in findings)]
    if not one_rule and at_lines and is_green(at_lines):
        return at_lines
    if not in_files or not is_green(in_files):
        return None
    if one_rule:
        return in_files
    found = minimal(
        in_files,
        is_green,
        weight=lambda edit: 10 if edit in at_lines else 1,
        jobs=inquiry.experiments.jobs,
    )
    return [edit for edit in in_files if edit in (found or in_files)]


def _is_in(edit: Difference, finding: Failure) -> bool:
    """Tools name files from the folder that they ran in."""
    return f"/{edit.file.path}".endswith(f"/{(finding.path or '').removeprefix('./')}")


def _is_at(edit: Difference, finding: Failure) -> bool:
    lines = edit.hunks[0].new
    line = (finding.line or 0) - 1
    return _is_in(edit, finding) and (line in lines or (not lines and line == lines.start))


def quotes(edits: Sequence[Difference]) -> tuple[Evidence, ...]:
    found = []
    for edit in edits[:MAX_QUOTES]:
        lines, text = edit.hunks[0].new, edit.file.red
        start = max(min(lines.start, len(text) - 1), 0)
        shown = text[start : start + min(len(lines) or 1, MAX_QUOTE_LINES)]
        quote = b"".join(shown).decode(errors="replace").replace("\r\n", "\n").removesuffix("\n")
        found.append(Evidence(edit.file.path, start + bool(shown), start + len(shown), quote))
    return tuple(found)
