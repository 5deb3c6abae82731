"""Score fixes against the classes, and route them. The gate never reads any of this."""

from redproof.agents.shape.detect import Detected
from redproof.agents.shape.signature import Signature, signature, similarity

KNOWN, SIMILAR, NEW = "KNOWN", "SIMILAR", "NEW"
# Calibrated by benchmarks/fix_classes.py, on its tuning projects.
DEFAULT_THRESHOLDS = (0.7, 0.4)
# A rule does not carry over to another language by itself, so the same shape there is SIMILAR.
_OTHER_LANGUAGE = 0.6
# Comparisons for one edit. Changes beyond them are left to the Stop hook, which has more time.
_MAX_COMPARISONS = 100_000

Thresholds = tuple[float, float]  # known, similar
Entry = tuple[str, str, Signature]  # class id, language, one example's signature


class Verdict:
    def __init__(
        self, language: str, shape: Signature, entries: list[Entry], thresholds: Thresholds
    ) -> None:
        self.score, match = _best_match(language, shape, entries)
        known, similar = thresholds
        self.class_id = match if self.score >= min(known, similar) else None
        self.classification = KNOWN if self.score >= known else SIMILAR
        if self.class_id is None:
            self.classification = NEW

    def as_line(self, file_path: str) -> dict[str, object]:
        line = {"file_path": file_path, "classification": self.classification, "score": self.score}
        return line | ({"matched_class_id": self.class_id} if self.class_id else {})


def classify_edit(
    detected: Detected, entries: list[Entry], thresholds: Thresholds
) -> Verdict | None:
    """The least known of an edit's fixes, so that a known one cannot hide a new one.

    An edit with no evident fix counts only if a class knows one of its changes.
    """
    changes = detected.fixes or detected.doubtful
    affordable = changes[: max(1, _MAX_COMPARISONS // max(1, len(entries)))]
    verdicts = [Verdict(c.language.name, signature(c), entries, thresholds) for c in affordable]
    if detected.fixes:
        return min(verdicts, key=lambda verdict: verdict.score)
    known = [verdict for verdict in verdicts if verdict.classification == KNOWN]
    return max(known, key=lambda verdict: verdict.score, default=None)


def _best_match(language: str, shape: Signature, entries: list[Entry]) -> tuple[float, str | None]:
    best, match = 0.0, None
    for class_id, its_language, example in entries:
        if not shape.isdisjoint(example):
            score = similarity(shape, example) * (
                1 if its_language == language else _OTHER_LANGUAGE
            )
            if score > best:
                best, match = score, class_id
    return round(best, 3), match
