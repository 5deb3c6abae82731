"""What a model or a coding agent is told about the failure."""

from redproof.repair.proposers.base import Task

MAX_SECTION_CHARS = 8000

GOAL = (
    "A check in this repository fails, and its cause has been proven by experiment. Make the "
    "smallest change that removes the cause and keeps what the faulty change was meant to do. "
    "You may add a regression test. A change is refused if it edits, skips or deletes an existing "
    "test, special-cases the test's data, adds a suppression comment, changes the settings of a "
    "test runner or linter, or leaves stray files. Do not repeat an attempt that was refused."
)


def facts(task: Task) -> dict[str, str]:
    """All of it is untrusted text."""
    diagnosis = task.diagnosis
    sections = {
        "symptom": diagnosis.symptom,
        f"failing command, run in ./{task.subfolder}": diagnosis.loop,
        "failing tests": "\n".join(diagnosis.tests),
        "proven cause": diagnosis.cause or "",
        "faulty lines": "\n".join(f"{e.path}:{e.start}\n{e.quote}" for e in diagnosis.evidence),
        "undoing the cause, which turns the check green": diagnosis.patch or "",
        "suggestion": diagnosis.suggestion or "",
    }
    for number, failed in enumerate(task.earlier, 1):
        sections[f"refused attempt {number}"] = "\n".join([*failed.problems, failed.diff])
    return {name: _cut(text) for name, text in sections.items()}


def _cut(text: str) -> str:
    """At the end of a line, so that no half of a secret escapes redaction."""
    if len(text) <= MAX_SECTION_CHARS:
        return text
    return text[:MAX_SECTION_CHARS].rpartition("\n")[0] + "\n[cut short]"
