"""A named person as reviewer. They have read the diff in the report, and answer for both axes."""

from dataclasses import dataclass

from redproof.model.incident import by_person
from redproof.repair.reviewers.base import Review, ReviewRequest


@dataclass(frozen=True)
class PersonReviewer:
    by: str
    patch: str  # the one that they read; their verdict holds for no other
    answer: Review

    @property
    def name(self) -> str:
        return by_person(self.by)

    def review(self, request: ReviewRequest) -> Review:
        return self.answer
