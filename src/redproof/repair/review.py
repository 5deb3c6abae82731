"""Ask reviewers about a diff, telling them nothing of how it came about."""

from collections.abc import Sequence

from redproof.redact import redact
from redproof.repair.reviewers.base import AXES, Review, Reviewer, ReviewRequest, combined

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
