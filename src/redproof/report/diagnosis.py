"""A diagnosis for a tired reader: what broke, where, how we know, and the patch."""

from collections.abc import Iterator

from redproof.model.diagnosis import Diagnosis, Evidence
from redproof.redact import redact
from redproof.report.document import (
    Bullets,
    Code,
    Facts,
    Heading,
    Paragraph,
    Part,
    Table,
    Title,
)
from redproof.text import count, one_line

# On a terminal; a saved report has the whole patch.
MAX_PATCH_LINES = 40
MAX_BROKEN_TESTS = 10
_ROLES = {"clash": "Clashing change", "earlier": "Behaviour changed in"}


def title_of(diagnosis: Diagnosis) -> Title:
    if diagnosis.status == "green":
        return Title(f"Green: the command passes ({count(diagnosis.runs, 'run')})", "good")
    if diagnosis.status == "proven":
        return Title("Cause proven", "good")
    if diagnosis.stop_reason == "budget" and diagnosis.loop_built:
        return Title("Unproven: the budget ran out", "warning")
    return Title("Unproven" if diagnosis.loop_built else "No red loop, so no diagnosis", "warning")


def diagnosis_parts(diagnosis: Diagnosis, *, whole: bool) -> Iterator[Part]:
    yield Facts(tuple(_facts(diagnosis)))
    yield from _where(diagnosis)
    yield from _how_we_know(diagnosis)
    yield from _hypotheses(diagnosis)
    yield from _patch(diagnosis, whole)
    if diagnosis.notes:
        yield Heading("Notes")
        yield Bullets(diagnosis.notes)


def _facts(diagnosis: Diagnosis) -> Iterator[tuple[str, str]]:
    proven = diagnosis.status == "proven"
    if diagnosis.symptom:
        yield "Failure", diagnosis.symptom
    if more := diagnosis.tests[1:]:
        rest = f" and {len(more) - 3} more" if len(more) > 3 else ""
        yield "Also", ", ".join(more[:3]) + rest
    if diagnosis.cause:
        lead = "So far" if diagnosis.stop_reason == "budget" else "Best lead"
        yield "Cause" if proven else lead, diagnosis.cause
    if diagnosis.commit:
        yield "Commit", f"{diagnosis.commit[:10]} {one_line(diagnosis.commit_subject or '', 100)}"
    elif diagnosis.uncommitted:
        yield "Commit", "None yet: the cause is in your uncommitted changes."
    elif proven:
        is_code = diagnosis.family == "code"
        yield "Commit", "No one commit can be named." if is_code else "No commit is to blame."
    for related in diagnosis.related_commits:
        yield _ROLES[related.role], f"{related.commit[:10]} {one_line(related.subject, 100)}"
    yield "Loop", f"`{diagnosis.loop}`"
    if diagnosis.scenario and proven:
        yield "Minimised", " ".join(diagnosis.scenario)


def _where(diagnosis: Diagnosis) -> Iterator[Part]:
    for evidence in diagnosis.evidence:
        if evidence.quote:
            yield Heading(place_of(evidence))
            yield Code(_numbered(evidence))
    if values := diagnosis.values:
        yield Heading(f"Values in `{values[0].place}`")
        rows = tuple((v.name, _value(v.red), _value(v.green)) for v in values)
        yield Table(("", "when red", "when green"), rows)


def place_of(evidence: Evidence) -> str:
    if not evidence.start:
        return evidence.path
    end = f"-{evidence.end}" if evidence.end > evidence.start else ""
    return f"{evidence.path}:{evidence.start}{end}"


def _numbered(evidence: Evidence) -> str:
    width = len(str(evidence.end))
    lines = enumerate(redact(evidence.quote).split("\n"), evidence.start)
    return "\n".join(f"{number:>{width}} | {line[:200]}" for number, line in lines)


def _value(text: str | None) -> str:
    return "not set" if text is None else f"`{text}`"


def _how_we_know(diagnosis: Diagnosis) -> Iterator[Part]:
    cost = f"{count(diagnosis.runs, 'run')} in all"
    if diagnosis.toggle:
        yield Heading(f"Proof, on today's state ({cost})")
        rows = tuple(
            (step.world, step.verdict, f"{count(step.runs, 'run')}, {step.seconds:.1f} s")
            for step in diagnosis.toggle
        )
        yield Table(("switch", "loop", "took"), rows)
        if rate := diagnosis.rate:
            yield Paragraph(f"Left alone, the loop is red in {rate.red} of {rate.runs} runs.")
    elif diagnosis.narrowed:
        yield Heading(f"What is known ({cost})")
        yield Bullets(diagnosis.narrowed)


def _hypotheses(diagnosis: Diagnosis) -> Iterator[Part]:
    still_open = [h for h in diagnosis.hypotheses if h.result == "inconclusive"]
    groups = (
        ("Ruled out", diagnosis.rejected),
        ("Still open", tuple(f"{h.claim}: {h.reason}" for h in still_open)),
        ("Not tested", diagnosis.untested),
    )
    for heading, items in groups:
        if items:
            yield Heading(heading)
            yield Bullets(items)
    if diagnosis.would_prove:
        yield Heading("What would prove it" if diagnosis.loop_built else "What to do")
        yield Paragraph(diagnosis.would_prove)


def _patch(diagnosis: Diagnosis, whole: bool) -> Iterator[Part]:
    if diagnosis.suggestion:
        yield Heading("What turns it green")
        yield Paragraph(diagnosis.suggestion)
    if not diagnosis.patch:
        return
    yield Heading("The patch that turns it green")
    lines = diagnosis.patch.rstrip("\n").split("\n")
    if not whole:
        lines = [line for line in lines if not line.startswith(("diff --git ", "index "))]
    if not whole and len(lines) > MAX_PATCH_LINES:
        lines[MAX_PATCH_LINES:] = [f"… and {len(lines) - MAX_PATCH_LINES} more lines"]
    yield Code("\n".join(lines), "diff")
    if redact(diagnosis.patch) != diagnosis.patch:
        yield Paragraph("A secret in the patch was masked, so make this change by hand.")
    yield from _side_effects(diagnosis)


def _side_effects(diagnosis: Diagnosis) -> Iterator[Part]:
    said, broken = [], diagnosis.patch_breaks
    if share := diagnosis.patch_undoes:
        source = "your uncommitted changes" if diagnosis.uncommitted else "the commit"
        said.append(f"It undoes {share.lines} of {count(share.of, 'changed line')} in {source}.")
    if broken is None:
        said.append("Whether it breaks other tests is not known.")
    else:
        said.append("It breaks these tests:" if broken else "It breaks no test of this command.")
    yield Paragraph(" ".join(said))
    if broken:
        rest = len(broken) - MAX_BROKEN_TESTS
        yield Bullets((*broken[:MAX_BROKEN_TESTS], *([f"and {rest} more"] if rest > 0 else [])))
