"""The code breaks a format or lint rule, and the tool's own fixer mends it."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.code.delta import Delta, Difference
from redproof.diagnose.causes.fixer.command import Fix, fix_by_name, fix_in_loop
from redproof.diagnose.causes.fixer.origin import origin
from redproof.diagnose.causes.fixer.patch import needed, quotes
from redproof.diagnose.causes.fixer.table import FIXERS, FORMAT
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.keys import cause_key
from redproof.git.patches import patch_between
from redproof.model.diagnosis import Hypothesis
from redproof.model.triage import Failure
from redproof.text import count, one_line

HYPOTHESIS = Hypothesis(
    "code",
    claim="The code breaks a format or lint rule that the tool can fix",
    prediction="the tool's own safe fix turns it green, and undoing that fix turns it red",
)


def lead(inquiry: Inquiry) -> Lead | None:
    if inquiry.symptom.tests or _fix(inquiry) is None:
        return None
    return Lead(HYPOTHESIS, 0.9 if _findings(inquiry) else 0.65)


def dismiss(inquiry: Inquiry) -> Ruling:
    return Ruling("untested", "another cause was proven first")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    fix, findings = _fix(inquiry), _findings(inquiry)
    if fix is None:
        return Ruling("untested", "no fixer is known for this check")
    fixer, red = fix.fixer, inquiry.red
    rule = (findings[0].rule if findings else None) or FORMAT
    # One rule's fix may break another rule, which the fixer then mends too if it is let.
    for line in dict.fromkeys([fix.line(rule), fix.line()]):
        run, tree = inquiry.experiments.tree_after(
            replace(red, command=line), f"{fixer.tool}'s fixer"
        )
        if tree == red.tree:
            if run.phase != "loop" or run.exit_code not in (0, 1):
                return Ruling("untested", f"`{one_line(line)}` could not be run")
            return ruled_out(None, f"{fixer.tool}'s safe fixes change nothing", (red, "red"))
        delta = Delta(inquiry.experiments.workspace.git, tree, red.tree)
        one_rule = fixer.formats or line != fix.line()
        if edits := needed(inquiry, delta, findings, one_rule=one_rule):
            return _candidate(inquiry, fix, rule, delta.tree_without(edits), edits)
    fixed, reason = inquiry.with_tree(tree), f"{fixer.tool}'s safe fixes do not turn it green"
    if (verdict := inquiry.probe(fixed, "with all the fixer's edits")) == "green":
        return Ruling("inconclusive", f"{fixer.tool} cures it only by editing other files too")
    return ruled_out(None, reason, (fixed, verdict))


def _findings(inquiry: Inquiry) -> list[Failure]:
    """All that the red run reports under the symptom's rule: they share a key, so a patch too."""
    symptom = inquiry.symptom
    if not symptom.failures or not (first := symptom.failures[0]).rule:
        return []
    return [f for f in symptom.red.failures if (f.tool, f.rule) == (first.tool, first.rule)]


def _fix(inquiry: Inquiry) -> Fix | None:
    workspace, symptom, command = (
        inquiry.experiments.workspace,
        inquiry.symptom,
        inquiry.red.command,
    )

    def read(path: str) -> bytes | None:
        inside = posixpath.normpath(posixpath.join(workspace.subfolder, path))
        return workspace.git.read(inquiry.red.tree, inside)

    findings = _findings(inquiry)
    if not findings:
        # Some formatters fail in silence, or print only names or a diff.
        unread = not symptom.hang and not any(failure.tool for failure in symptom.failures)
        formatters = [fixer for fixer in FIXERS if fixer.formats and unread]
        return fix_in_loop(formatters, command, symptom.red.text, read)
    fixers = [fixer for fixer in FIXERS if fixer.mends(findings[0])]
    paths = sorted({finding.path for finding in findings if finding.path})
    found = fix_in_loop(fixers, command, symptom.red.text, read)
    return found or (fix_by_name(fixers[0], command, paths) if fixers and paths else None)


def _candidate(
    inquiry: Inquiry, fix: Fix, rule: str, cured: str, edits: Sequence[Difference]
) -> Candidate:
    paths = list(dict.fromkeys(edit.file.path for edit in edits))
    where = paths[0] + (f" and {count(len(paths) - 1, 'other file')}" if paths[1:] else "")
    tool = fix.fixer.tool
    if fix.fixer.formats:
        cause = f"The code in {where} is not laid out as {tool} formats it."
    else:
        message = one_line(_findings(inquiry)[0].message, 100).rstrip(".")
        cause = (
            f"The code in {where} breaks {tool}'s rule {rule} ({message}), which {tool} can fix."
        )
    culprit = origin(inquiry, cured, paths)
    return Candidate(
        off=inquiry.with_tree(cured),
        off_label=f"with {tool}'s fix",
        cause=cause,
        key=cause_key("fixer", fix.fixer.check, rule),
        evidence=quotes(edits),
        patch=patch_between(inquiry.experiments.workspace.git, inquiry.red.tree, cured),
        commit=culprit.id if culprit else None,
        uncommitted=bool(culprit and culprit.uncommitted),
    )
