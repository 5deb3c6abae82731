"""Ask reviewers about a diff, telling them nothing of how it came about."""

import re
from collections.abc import Sequence

from redproof.code.statements import statements_of
from redproof.config import Settings
from redproof.git import Git
from redproof.model.diagnosis import Diagnosis
from redproof.redact import redact
from redproof.repair.failing_tests import short_names, test_files
from redproof.repair.reviewers.base import AXES, Review, Reviewer, ReviewRequest, combined
from redproof.text import decode

MAX_SHOWN = 5
MAX_TEST_LINES = 150
_NO_REVIEWER = Review("ABSENT", ("No reviewer is set under [review].",))


def review(
    reviewers: Sequence[Reviewer], *, symptom: str, loop: str, diff: str, test: str
) -> Review:
    facts = {"symptom": symptom, "loop": loop, "diff": diff, "test": test}
    # A byte that is not UTF-8 would stop a request from being encoded.
    told = {name: redact(text).encode(errors="replace").decode() for name, text in facts.items()}
    answers = []
    for reviewer in reviewers:
        for axis, question in AXES.items():
            answers.append(
                reviewer.review(ReviewRequest(version=1, axis=axis, question=question, **told))
            )
            if answers[-1].verdict == "ABSENT":
                break
    return combined(answers or [_NO_REVIEWER])


def is_same_mind(builder: str | None, reviewer: str) -> bool:
    """Whether both name one model, through whichever provider, or one person."""

    def bare(name: str) -> str:
        return (name.partition(":")[2] or name).rpartition("/")[2].strip().casefold()

    return builder is not None and bare(builder) == bare(reviewer)


def source_of_tests(git: Git, tree: str, diagnosis: Diagnosis, settings: Settings) -> str:
    """The failing tests' names, and their source as it is in the red state."""
    if not diagnosis.tests:
        return ""
    names = short_names(diagnosis)[:MAX_SHOWN]
    sources = (
        f"{path}:\n{_excerpt(path, git.read(tree, path) or b'', names)}"
        for path in test_files(git, tree, diagnosis, settings)[:MAX_SHOWN]
    )
    return "\n".join([*diagnosis.tests, *sources])


def _excerpt(path: str, source: bytes, names: list[str]) -> str:
    """A short file whole; of a long one, the named tests."""
    lines = decode(source).split("\n")
    if len(lines) <= MAX_TEST_LINES:
        return "\n".join(lines)
    statements, spans = statements_of(path, source) or (), []
    for name in names:
        word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        at = next((number for number, line in enumerate(lines) if word.search(line)), None)
        if at is not None:
            around = (each.function for each in statements if at in each.lines)
            spans.append(next(filter(None, around), range(at, len(lines)))[:MAX_TEST_LINES])
    return "\n…\n".join("\n".join(lines[s.start : s.stop]) for s in dict.fromkeys(spans))
