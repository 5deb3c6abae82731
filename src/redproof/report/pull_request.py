"""What a pull request shows of a diagnosis: annotations on its lines, and one comment."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from redproof.model.diagnosis import Diagnosis, Evidence
from redproof.model.job_result import MAX_FINDINGS, Finding
from redproof.report.document import Code, Facts, Heading, Paragraph, Part, safe
from redproof.report.markdown import markdown
from redproof.report.whose import whose_line
from redproof.text import count, one_line

MARK = "<!-- redproof -->"
MAX_ANNOTATIONS = 10  # GitHub keeps no more of one step's
MAX_JOB_NAMES = 3


@dataclass(frozen=True)
class Annotation:
    text: str
    is_ours: bool  # False: the branch did not cause it, so it is only a notice
    place: Evidence | None = None

    def as_command(self) -> str:
        """For the runner of GitHub or Gitea."""
        where = {"title": "redproof"}
        if place := self.place:
            where |= {"file": place.path, "line": str(place.start), "endLine": str(place.end)}
        properties = ",".join(
            f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in where.items()
        )
        return f"::{'error' if self.is_ours else 'notice'} {properties}::{_escaped(self.text)}"

    def as_code_quality(self) -> dict[str, object] | None:
        """For GitLab, which takes none without a line."""
        if (place := self.place) is None:
            return None
        return {
            "description": safe(self.text),
            "check_name": "redproof",
            "fingerprint": hashlib.sha256(ascii(self).encode()).hexdigest(),
            "severity": "major" if self.is_ours else "info",
            "location": {"path": safe(place.path), "lines": {"begin": place.start}},
        }


def annotations(diagnosis: Diagnosis) -> list[Annotation]:
    """Only a proven cause points at a line."""
    found: list[Annotation] = []
    for each in (each for each in (diagnosis, *diagnosis.others) if each.loop_built):
        is_proven = each.status == "proven"
        said = [
            f"Failure: {each.symptom}",
            f"Cause: {each.cause}" if is_proven else "No cause was proven.",
            whose_line(each.whose, each.whose_reason),
        ]
        text, is_ours = "\n".join(filter(None, said)), each.whose in ("branch", "clash", None)
        places = [place for place in each.evidence if is_proven and place.start]
        found += [Annotation(text, is_ours, place) for place in places[:3]]
        found += [] if places else [Annotation(text, is_ours)]
    return found[:MAX_ANNOTATIONS]


def moved_to(place: Evidence, text: str) -> Evidence | None:
    """The quoted lines in another version of their file, where they are nearest."""
    lines, quoted = text.splitlines(), place.quote.splitlines()
    starts = [at + 1 for at in range(len(lines)) if lines[at : at + len(quoted)] == quoted]
    if not (quoted and starts):
        return None
    start = min(starts, key=lambda at: abs(at - place.start))
    return Evidence(place.path, start, start + place.end - place.start, place.quote)


def comment_text(commit: str, failed: Mapping[str, Sequence[Finding]], *, passes: bool) -> str:
    """`failed` has each failed job's findings, by its name."""
    return f"{MARK}\n{markdown(_comment_parts(commit[:10], failed, passes))}"


def _comment_parts(
    commit: str, failed: Mapping[str, Sequence[Finding]], passes: bool
) -> Iterator[Part]:
    if not failed:
        state = "passes" if passes else "has no failed job so far"
        yield Paragraph(f"redproof: commit `{commit}` {state}.")
        return
    jobs: dict[Finding, list[str]] = {}
    for name, findings in failed.items():
        for finding in findings:
            jobs.setdefault(finding, []).append(name)
    yield Paragraph(f"redproof: this is what the failed jobs of commit `{commit}` report.")
    for finding in list(jobs)[:MAX_FINDINGS]:
        yield from _finding_parts(finding, jobs[finding])
    if (more := len(jobs) - MAX_FINDINGS) > 0:
        yield Paragraph(f"The jobs' logs have {count(more, 'more failure')}.")
    if silent := [name for name, findings in failed.items() if not findings]:
        yield Paragraph(f"Failed with no diagnosis: {_names(silent)}")


def _finding_parts(found: Finding, jobs: Sequence[str]) -> Iterator[Part]:
    yield Heading(one_line(found.symptom, 150))
    rows = {
        "Whose": whose_line(found.whose, found.whose_reason),
        "Cause": found.cause or "None was proven. The job's log says what was ruled out.",
        "Where": found.place and f"`{found.place}`",
        "Commit": found.commit,
        "Job": _names(jobs),
    }
    yield Facts(tuple((name, text) for name, text in rows.items() if text))
    if found.patch:
        yield Code(found.patch, "diff")
        if found.patch_breaks is None:
            effect = "Whether it breaks other tests is not known."
        else:
            broken = ", ".join(f"`{test}`" for test in found.patch_breaks)
            effect = f"Among the tests that it breaks: {broken}" if broken else "It breaks no test."
        yield Paragraph(f"This patch turns it green. {effect}")
    elif found.patch_chars:
        yield Paragraph("Its patch is too long for here, or holds a secret. See the job's log.")


def _names(jobs: Sequence[str]) -> str:
    shown = ", ".join(f"`{one_line(safe(name), 100)}`" for name in jobs[:MAX_JOB_NAMES])
    return shown + (f" and {len(jobs) - MAX_JOB_NAMES} more" if jobs[MAX_JOB_NAMES:] else "")


def _escaped(text: str) -> str:
    return safe(text).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
