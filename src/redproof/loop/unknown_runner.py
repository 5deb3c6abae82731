"""Did a test run and pass, under a runner that we cannot read? Most print much the same."""

import re
from collections.abc import Sequence

from redproof.ecosystems.ids import TestId
from redproof.ecosystems.runner import counted, labelled
from redproof.loop.outcome import Outcome

_SUMMARY_LINES = 25
_SKIPS = ("skip(?:ped)?", "pending", "ignored", "todo", "disabled", "excluded")
_SKIPPED = re.compile(rf"(?i)\b(?:{'|'.join(_SKIPS)})\b|^\s*[-○↓»] ")
_PASSES = re.compile(r"^\s*(?:[✓✔√] |ok \d|\(pass\) )|\.\.\. ok\b", re.MULTILINE)
_NOUN = "(?:(?:tests?|specs?|examples?) )?"
_RAN = (("pass(?:ed|ing)?", "fail(?:ed|ing)?"), ("tests?", "specs?", "examples?"))


def doubt_about_unknown(tests: Sequence[str], red: Outcome, now: Outcome) -> str | None:
    if now.exit_code != 0:
        return f"nothing shows that {tests[0]} passed"
    before, after = red.text, now.text
    for test in tests:
        title = TestId.parse(test).name
        was, lines = (
            [line.replace(title, "") for line in text.splitlines() if title in line]
            for text in (before, after)
        )
        if sum(map(_is_skip, lines)) > sum(map(_is_skip, was)):
            return f"{test} was skipped"
        if was and not lines and (_PASSES.search(before) or _PASSES.search(after)):
            return f"{test} did not run"
    return _doubt_about_counts(red, now)


def _doubt_about_counts(red: Outcome, now: Outcome) -> str | None:
    if red.command != now.command:
        return None
    was, since = (outcome.text[-20_000:].splitlines()[-_SUMMARY_LINES:] for outcome in (red, now))
    if _count(since, _SKIPS) > _count(was, _SKIPS):
        return "more tests were skipped than in the red run"
    labels = next((each for each in _RAN if _count(since, each)), None)
    if labels and _count(since, labels) < _count(was, labels):
        return "fewer tests ran than in the red run"
    return None


def _is_skip(line: str) -> bool:
    return _SKIPPED.search(line) is not None


def _count(lines: list[str], labels: Sequence[str]) -> int:
    lowered = [line.lower() for line in lines]
    after_label = [re.sub(r"^# (\w+) +", r"\1: ", line) for line in lowered]
    return labelled(after_label, *labels) or counted(lowered, *(_NOUN + each for each in labels))
