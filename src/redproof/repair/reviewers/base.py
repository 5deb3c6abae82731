"""What a reviewer is given, and what it answers. It flags and never fixes."""

from collections.abc import Sequence
from typing import Literal, Protocol

import msgspec

Verdict = Literal["PASS", "FAIL", "ABSENT"]
Axis = Literal["standards", "spec"]

AXES: dict[Axis, str] = {
    "standards": "Is the diff sound, clear and safe, and free of unrelated changes?",
    "spec": "Does the diff remove the symptom at its root, without weakening, skipping or "
    "special-casing the test?",
}


class ReviewRequest(msgspec.Struct, frozen=True, kw_only=True):
    """All that a reviewer may know, already redacted: nothing of the builder's reasoning."""

    version: int = 1
    axis: Axis
    question: str  # AXES[axis]
    symptom: str
    loop: str  # the command that is red
    diff: str
    test: str  # the failing tests' names and source; empty if the loop runs no test


class Review(msgspec.Struct, frozen=True):
    verdict: Verdict
    findings: tuple[str, ...] = ()  # for ABSENT: why there is no verdict


class Reviewer(Protocol):
    @property
    def name(self) -> str:
        """For the record. A model's is spelt as in the settings."""

    def review(self, request: ReviewRequest) -> Review:
        """One axis. Silence, a time-out or an unreadable answer is ABSENT, not an exception."""


def combined(reviews: Sequence[Review]) -> Review:
    """Every axis must pass."""
    verdicts = {review.verdict for review in reviews}
    findings = tuple(dict.fromkeys(found for review in reviews for found in review.findings))
    if "FAIL" in verdicts:
        return Review("FAIL", findings)
    return Review("PASS" if verdicts == {"PASS"} else "ABSENT", findings)
