"""A model as reviewer. Each axis is a conversation of its own, with nothing but the request."""

from dataclasses import dataclass
from typing import Literal

from redproof.config import Settings
from redproof.errors import RedproofError
from redproof.llm import Model, delimited
from redproof.memory.store import Memory
from redproof.redact import redact
from redproof.repair.reviewers.base import Review, ReviewRequest
from redproof.text import one_line, printable

MAX_DIFF_CHARS = 100_000
MAX_CONTEXT_CHARS = 20_000
MAX_FINDINGS = 20
_ANSWER_TOKENS = 4000

_TASK = (
    "You review a diff that is meant to repair a failing check. Judge this alone: {question} "
    "List each fault that you find, in one sentence with its file; do not write a fix, and "
    "leave out matters of taste. The verdict is PASS, with no findings, only if the answer is "
    "clearly yes, and otherwise FAIL."
)


@dataclass
class Judgement:
    findings: list[str]
    verdict: Literal["FAIL", "PASS"]


@dataclass(frozen=True)
class ModelReviewer:
    model: Model

    @property
    def name(self) -> str:
        return self.model.name

    def review(self, request: ReviewRequest) -> Review:
        if len(request.diff) > MAX_DIFF_CHARS:  # a verdict on a part would not be one on the diff
            return Review("ABSENT", (f"The diff is over {MAX_DIFF_CHARS:,} characters long.",))
        context = {"symptom": request.symptom, "command": request.loop, "test": request.test}
        material = {name: text[:MAX_CONTEXT_CHARS] for name, text in context.items()}
        task = _TASK.format(question=request.question)
        try:
            answer = self.model.ask(
                task, delimited({**material, "diff": request.diff}), Judgement, _ANSWER_TOKENS
            )
        except RedproofError as error:
            return Review("ABSENT", (str(error),))
        findings = (printable(one_line(redact(f), 500)) for f in answer.findings[:MAX_FINDINGS])
        faults = tuple(f"{request.axis}: {text}" for text in findings if text)
        if answer.verdict == "PASS" and faults:
            return Review("ABSENT", (f"{self.name} passed the diff, yet found faults.", *faults))
        return Review(answer.verdict, faults)


def from_settings(settings: Settings, memory: Memory) -> ModelReviewer | None:
    review, budget = settings.review, settings.repair.daily_tokens
    if not review.model:
        return None
    return ModelReviewer(Model(review.model, review, review.timeout_seconds, memory, budget))
