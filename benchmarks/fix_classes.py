"""How well the edit hook knows a fix again, beside keyword matching.

    python benchmarks/fix_classes.py FOLDER                  # the held-out projects
    python benchmarks/fix_classes.py FOLDER --split tuning   # the only ones to tune on

FOLDER keeps the packages that `fix_pairs.py` fetches; it needs uv and npm.

Each project is classified against a library made only from the split's other projects. One rule
in five is kept out of that library, so its fixes must not be KNOWN; nor must any unrelated edit.
A KNOWN is right only if it names the fix's own rule. A fix that is not detected is a miss.
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from fix_pairs import build, read

from redproof.agents.scoring import DEFAULT_THRESHOLDS, classify_edit
from redproof.agents.shape.detect import Detected, detect
from redproof.agents.shape.fragments import Version
from redproof.agents.shape.languages import LANGUAGES
from redproof.agents.shape.signature import signature

MIN_PROJECTS = 3  # for a rule to be a class
UNTAUGHT = 0.2
# Rules that make the very same edit, for reasons outside the changed lines, are one class.
SAME_EDIT = dict.fromkeys(("RET505", "RET506", "RET507", "RET508", "PLW0120"), "drop-else")
SAME_EDIT |= dict.fromkeys(("B007", "RUF059"), "mark-unused")


@dataclass
class Pair:
    language: str
    project: str
    rule: str | None
    code: str | None  # the rule, before SAME_EDIT
    forward: Detected
    reverse: Detected
    keywords: frozenset[str]


@dataclass
class Answer:
    pair: Pair
    taught: bool
    score: float
    match: str | None

    @property
    def right(self) -> bool:
        return self.taught and self.match == self.pair.rule


Library = dict[str, list[Pair]]
Scorer = Callable[[Pair], tuple[float, str | None]]


def load(folder: Path, split: str) -> list[Pair]:
    pairs = []
    for record in (record for record in build(folder) if record["split"] == split):
        before = after = read(record["file"])
        for start, end, text in sorted(record["splices"], reverse=True):
            after = after[:start] + text + after[end:]
        language = LANGUAGES[record["language"]]
        both = [detect([Version(*sides)], language) for sides in ((before, after), (after, before))]
        rule = SAME_EDIT.get(record["rule"], record["rule"])
        words = changed_words(before, after)
        pairs.append(Pair(language.name, record["project"], rule, record["rule"], *both, words))
    return pairs


def changed_words(before: str, after: str) -> frozenset[str]:
    old, new = (Counter(text.splitlines()) for text in (before, after))
    old, new = (
        Counter(re.findall(r"[a-z_]\w+", " ".join(lines.elements()).lower()))
        for lines in (old - new, new - old)
    )
    return frozenset([*(f"-{word}" for word in old - new), *(f"+{word}" for word in new - old)])


def by_shape(library: Library, direction: str = "forward") -> Scorer:
    entries = [
        (rule, pair.language, signature(change))
        for rule, pairs in library.items()
        for pair in pairs
        for change in pair.forward.fixes or pair.forward.doubtful
    ]

    def score(pair: Pair) -> tuple[float, str | None]:
        verdict = classify_edit(getattr(pair, direction), entries, (0, 0))
        return (verdict.score, verdict.class_id) if verdict else (0, None)

    return score


def by_keywords(library: Library) -> Scorer:
    """The baseline: the share of added and removed words in common with an example."""

    def score(pair: Pair) -> tuple[float, str | None]:
        words = pair.keywords
        return max(
            (2 * len(words & other.keywords) / (len(words) + len(other.keywords) or 1), rule)
            for rule, examples in library.items()
            for other in examples
        )

    return score


def answers(
    pairs: list[Pair], examples: int, method: Callable[[Library], Scorer]
) -> Iterator[Answer]:
    by_rule = defaultdict(list)
    for pair in pairs:
        if pair.rule:
            by_rule[pair.rule].append(pair)
    for project, language in sorted({(pair.project, pair.language) for pair in pairs}):
        library = {}
        for rule, fixes in sorted(by_rule.items()):
            chance = random.Random(f"{project} {rule}")
            common = len({fix.project for fix in fixes}) >= MIN_PROJECTS
            if fixes[0].language == language and common and chance.random() >= UNTAUGHT:
                others = [fix for fix in fixes if fix.project != project]
                library[rule] = chance.sample(others, len(others))[:examples]
        score = method(library)
        for pair in pairs:
            if pair.project == project:
                yield Answer(pair, pair.rule in library, *score(pair))


def measure(found: list[Answer], threshold: float) -> tuple[float, float]:
    known = [answer for answer in found if answer.score >= threshold]
    right = sum(answer.right for answer in known)
    return right / (len(known) or 1), right / (sum(answer.taught for answer in found) or 1)


def summary(found: list[Answer], threshold: float) -> str:
    curve = [measure(found, step / 100) for step in range(1, 101)]
    at_recall = max((f"{p:.3f}" for p, r in curve if r >= 0.8), default="never")
    at_precision = max((r for p, r in curve if p >= 0.97), default=0)
    precision, recall = measure(found, threshold)
    return f"{precision:9.3f} {recall:7.3f} {at_recall:>12} {at_precision:13.3f}"


def report(pairs: list[Pair]) -> None:
    known, similar = DEFAULT_THRESHOLDS
    fixes = [pair for pair in pairs if pair.rule]
    detected = sum(bool(pair.forward.fixes) for pair in fixes)
    print(f"{len(fixes)} fixes of {len({pair.rule for pair in fixes})} rules,", end=" ")
    print(f"{len(pairs) - len(fixes)} unrelated edits; {detected} fixes detected with no library")
    flagged = sum(bool(pair.forward.fixes) for pair in pairs if not pair.rule)
    print(f"{flagged} unrelated edits are taken for fixes; nobody has said which of them are")
    print(f"\n{f'threshold {known}':32} precision  recall  P at R>=0.8  R at P>=0.97")
    for examples in (1, 3):
        found = list(answers(pairs, examples, by_shape))
        print(f"{f'shape, {examples} examples a class':32}", summary(found, known))
        for language in sorted({pair.language for pair in pairs}):
            own = [answer for answer in found if answer.pair.language == language]
            print(f"{f'  {language} ({sum(a.taught for a in own)})':32}", summary(own, known))
        print(f"{'  keywords':32}", summary(list(answers(pairs, examples, by_keywords)), known))
        apart = list(answers([replace(p, rule=p.code) for p in pairs], examples, by_shape))
        print(f"{'  shape, without SAME_EDIT':32}", summary(apart, known))
        print(f"  KNOWN or SIMILAR to its own class: {measure(found, similar)[1]:.3f}")
        band = [answer.right for answer in found if similar <= answer.score < known]
        print(f"  SIMILAR names the fix's own class: {sum(band)} of {len(band)}")
    back = answers(fixes, examples, lambda library: by_shape(library, "reverse"))
    print(f"\nWith {examples} examples a class:")
    reverses = Counter(a.pair.rule for a in back if a.right and a.score >= known)
    print("Reverses KNOWN as their fix:", reverses.total(), reverses.most_common())
    wrong = [a for a in found if a.score >= known and not a.right]
    missed = [a for a in found if a.taught and not (a.right and a.score >= known)]
    print("Wrong:", Counter(f"{a.pair.rule or 'edit'} as {a.match}" for a in wrong).most_common(8))
    print("Missed:", Counter(a.pair.rule for a in missed).most_common(8))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=("tuning", "held-out"), default="held-out")
    arguments = parser.parse_args()
    report(load(arguments.folder.resolve(), arguments.split))
