"""A diagnosis for a tired reader: what broke, where, how we know, and the patch."""

from collections.abc import Iterator, Sequence

from redproof.model.diagnosis import Diagnosis, Evidence, ToggleStep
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
from redproof.report.whose import whose_line
from redproof.text import count, one_line

# What a brief report shows of each, so that it fits on one screen. A whole one has them all.
BRIEF_PATCH_LINES = 8
BRIEF_ITEMS = 3
BRIEF_CHARACTERS = 300
# What a checkout takes from the user's tree is the same every time, and would crowd out a warning.
_ROUTINE = ("borrowed, ", "copied, ")
_FILE_CHANGES = ("new ", "deleted ", "old mode", "rename from", "Binary ", "GIT binary")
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
    if not whole:
        yield Facts((*brief_facts(diagnosis), *_brief_findings(diagnosis)))
        yield from _patch(diagnosis, whole)
        return
    yield Facts((*_facts(diagnosis, tests=BRIEF_ITEMS), *_loop_facts(diagnosis)))
    yield from _where(diagnosis)
    yield from _how_we_know(diagnosis)
    yield from _hypotheses(diagnosis)
    yield from _patch(diagnosis, whole)
    if diagnosis.notes:
        yield Heading("Notes")
        yield Bullets(diagnosis.notes)


def findings_parts(found: Diagnosis, *, whole: bool) -> Iterator[Part]:
    """Every failure of one run. In brief, those after the first get only their answer."""
    every = (found, *found.others)
    for number, each in enumerate(every, 1):
        title = title_of(each)
        which = f"Failure {number} of {len(every)}. " if found.others else ""
        yield Title(which + title.text, title.tone)
        if whole or each is found:
            yield from diagnosis_parts(each, whole=whole)
        else:
            patch = [("Patch", _side_effects(each, whole))] if each.patch else []
            yield Facts((*brief_facts(each), *patch))


def brief_facts(diagnosis: Diagnosis) -> Iterator[tuple[str, str]]:
    """What broke, and why."""
    yield from ((name, _short(text)) for name, text in _facts(diagnosis, tests=1))
    if not (diagnosis.cause or diagnosis.loop_built):
        yield from (("Found", _short(text)) for text in diagnosis.narrowed[:1])


def _brief_findings(diagnosis: Diagnosis) -> Iterator[tuple[str, str]]:
    if diagnosis.evidence:
        yield "Where", _first_few([place_of(each) for each in diagnosis.evidence])
    if diagnosis.status == "proven" and diagnosis.toggle:
        yield "Proof", _switches(diagnosis.toggle)
    elif diagnosis.loop_built:
        # The last facts are the narrowest.
        yield from _rows("Known", diagnosis.narrowed[-BRIEF_ITEMS:])
    if diagnosis.would_prove:
        yield "To prove" if diagnosis.loop_built else "To do", diagnosis.would_prove
    yield from _rows("Note", [note for note in diagnosis.notes if not note.startswith(_ROUTINE)])


def _switches(toggle: Sequence[ToggleStep]) -> str:
    sides = []
    for world in dict.fromkeys(step.world for step in toggle):
        steps = [step for step in toggle if step.world == world]
        runs, red = sum(step.runs for step in steps), sum(step.red_runs for step in steps)
        result = "green in" if not red else "red in" if red == runs else f"red in {red} of"
        sides.append(f"{world}: {result} {count(runs, 'run')}")
    return "; ".join(sides)


def _rows(name: str, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    for number, text in enumerate(texts[:BRIEF_ITEMS]):
        yield "" if number else name, _short(text)
    if texts[BRIEF_ITEMS:]:
        yield "", f"… and {len(texts) - BRIEF_ITEMS} more"


def _short(text: str) -> str:
    return text if len(text) <= BRIEF_CHARACTERS else one_line(text, BRIEF_CHARACTERS)


def _first_few(names: Sequence[str], most: int = BRIEF_ITEMS) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _facts(diagnosis: Diagnosis, tests: int) -> Iterator[tuple[str, str]]:
    proven = diagnosis.status == "proven"
    if diagnosis.symptom:
        yield "Failure", diagnosis.symptom
    if more := diagnosis.tests[1:]:
        yield "Also", _first_few(more, tests)
    if diagnosis.whose_reason:
        yield "Whose", whose_line(diagnosis.whose, diagnosis.whose_reason)
    if diagnosis.cause:
        lead = "So far" if diagnosis.stop_reason == "budget" else "Best lead"
        yield "Cause" if proven else lead, diagnosis.cause
    if diagnosis.commit:
        yield "Commit", f"{diagnosis.commit[:10]} {one_line(diagnosis.commit_subject or '', 100)}"
    elif diagnosis.uncommitted:
        yield "Commit", "None yet: the cause is in your uncommitted changes."
    elif proven:
        may_be_one = diagnosis.family in ("code", "chance")  # some commit brought the draw
        yield "Commit", "No one commit can be named." if may_be_one else "No commit is to blame."
    for related in diagnosis.related_commits:
        yield _ROLES[related.role], f"{related.commit[:10]} {one_line(related.subject, 100)}"


def _loop_facts(diagnosis: Diagnosis) -> Iterator[tuple[str, str]]:
    yield "Loop", f"`{diagnosis.loop}`"
    if diagnosis.scenario and diagnosis.status == "proven":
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
            (step.world, _answer(step), f"{count(step.runs, 'run')}, {step.seconds:.1f} s")
            for step in diagnosis.toggle
        )
        yield Table(("switch", "loop", "took"), rows)
        if rate := diagnosis.rate:
            yield Paragraph(f"Left alone, the loop is {rate}.")
    elif diagnosis.narrowed:
        yield Heading(f"What is known ({cost})")
        yield Bullets(diagnosis.narrowed)


def _answer(step: ToggleStep) -> str:
    return f"red in {step.red_runs}" if 0 < step.red_runs < step.runs else step.verdict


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
    effect = "lowers its rate" if diagnosis.stays_flaky else "turns it green"
    yield Heading(f"The patch that {effect}")
    yield diff_part(diagnosis.patch, whole=whole)
    if redact(diagnosis.patch) != diagnosis.patch:
        yield Paragraph("A secret in the patch was masked, so make this change by hand.")
    yield Paragraph(_side_effects(diagnosis, whole))
    if whole and diagnosis.patch_breaks:
        yield Bullets(diagnosis.patch_breaks)


def diff_part(patch: str, *, whole: bool) -> Code:
    """In brief, only each file's name and its changed lines."""
    if whole:
        return Code(patch.rstrip("\n"), "diff")
    lines: list[str] = []
    in_hunk = False
    # Masked first: a secret is known by the lines around it, too.
    for line in redact(patch).rstrip("\n").split("\n"):
        if line.startswith("diff --git "):
            in_hunk = False
            lines.append(line.rpartition(" b/")[2] or line)
        elif line.startswith("@@"):
            lines += ["…"] * in_hunk
            in_hunk = True
        elif line.startswith(("+", "-") if in_hunk else _FILE_CHANGES):
            lines.append(line if len(line) <= BRIEF_CHARACTERS else f"{line[:BRIEF_CHARACTERS]}…")
    if len(lines) > BRIEF_PATCH_LINES:
        kept = BRIEF_PATCH_LINES - 1
        lines[kept:] = [f"… and {len(lines) - kept} more lines"]
    return Code("\n".join(lines), "diff")


def _side_effects(diagnosis: Diagnosis, whole: bool) -> str:
    said, broken = [], diagnosis.patch_breaks
    if share := diagnosis.patch_undoes:
        source = "your uncommitted changes" if diagnosis.uncommitted else "the commit"
        said.append(f"It undoes {share.lines} of {count(share.of, 'changed line')} in {source}.")
    if broken is None:
        said.append("Whether it breaks other tests is not known.")
    elif not broken:
        said.append("It breaks no test of this command.")
    else:
        said.append("It breaks these tests:" if whole else f"It breaks {_first_few(broken)}.")
    return " ".join(said)
