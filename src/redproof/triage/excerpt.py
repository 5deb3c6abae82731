"""Choose the lines that matter.

Findings, error lines and the ends of failed steps each lend weight to the lines around them, less
with every line of distance. The heaviest lines are shown, in the log's order. The numbers here were
tuned on labelled public logs; only their ratios mean anything.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from redproof.triage.evidence import Discounted, LogEvidence
from redproof.triage.fallback import Grade
from redproof.triage.log import Log
from redproof.triage.steps import LogJob, LogStep

MAX_LINES = 30
_MAX_STEPS = 8

Weights = Iterator[tuple[int, float]]


class _Glow(NamedTuple):
    """How weight spreads from a line: the first share, and what each further line keeps of it."""

    share: float
    fade: float
    reach: int
    blank_fade: float = 1.0
    indented_fade: float | None = None


_FINDING, _FINDING_ELSEWHERE = 10.0, 4.0
_INSIDE_FINDING = _Glow(9.0, 0.975, 45)
_BESIDE_FINDING = _Glow(2.0, 0.7, 10)
_NEXT_FINDING, _INEXACT_FINDING = 0.94, 0.8

_ERROR = {Grade.STRONG: 2.6, Grade.WEAK: 2.0, Grade.ECHO: 1.0}
_AFTER_ERROR = _Glow(0.7, 0.88, 35, blank_fade=0.85, indented_fade=0.97)
_BEFORE_ERROR = _Glow(0.4, 0.75, 12, blank_fade=0.85)
_FIRST_ERROR, _FAILED_CHECK, _PROGRAM_LOGGING, _BESIDE_EXACT = 1.3, 2.0, 0.5, 0.7
_RECENT_LINES = 500

_VERDICT = 5.0
_STEP_END = _Glow(3.0, 0.96, 80)
_STEP_START = _Glow(1.0, 0.96, 30)
_SCRIPT = _Glow(1.0, 0.9, 20)
_NEXT_STEP = 0.88

_AGREEMENT = 0.3  # what a line gets from its other reasons, beside its best one
_BOILERPLATE_SHARE, _LIBRARY_SHARE = 0.3, 0.8
_FREE_REPEATS, _NEXT_REPEAT = 3, 0.92

_PROGRESS = re.compile(
    r"\s*+(?:##\[(?:end)?group|\[command\]|[✓✔√]|ok\s|PASS\b|--- PASS|=== RUN|\[\+\]"
    r"|(?:\[INFO\] )?Download|Compiling |Checking |npm (?:WARN|warn)|test \S+ \.\.\. ok"
    r"|\[INFO\] [-\s]*$|\[INFO\] .* (?:SUCCESS|SKIPPED)|.* PASSED\b|.* (?:OK|ok)$)"
)
_BOILERPLATE = re.compile(r"npm (?:ERR!|error)|\W*(?:warning|WARN)")
_LIBRARY_FRAME = re.compile(
    r"\s+(?:at|❯) .*(?:node_modules|node:internal|/rustc/|\bjava\.base/|reflect\."
    r"|org\.(?:junit|gradle|apache\.maven)\.)"
)
_CHECK = re.compile(r"FAIL|[Aa]ssert|[Ee]xpected|[✖✗✕✘]|not ok|\bfailed\b")
_TIMED = re.compile(r".{0,24}\d\d:\d\d:\d\d")
_DIGITS = re.compile(r"\d+")


def choose(log: Log, job: LogJob, evidence: LogEvidence, discounted: Discounted) -> list[int]:
    """The indexes of at most `MAX_LINES` distinct lines."""
    steps = job.steps[:_MAX_STEPS]
    reasons = [
        _heaviest(_findings(log, steps, evidence)),
        _heaviest(_errors(log, steps, evidence)),
        _heaviest(_endings(log, steps, evidence)),
    ]
    stated = {finding.index for finding in evidence.findings}
    weights = {}
    for index in set().union(*reasons):
        line = log.lines[index]
        each = [reason.get(index, 0.0) for reason in reasons]
        if index not in stated and (discounted(line) or _PROGRESS.match(line)):
            continue
        weights[index] = max(each) + _AGREEMENT * (sum(each) - max(each))
        if index not in stated and _BOILERPLATE.match(line):
            weights[index] *= _BOILERPLATE_SHARE
        if _LIBRARY_FRAME.match(line):
            weights[index] *= _LIBRARY_SHARE
    _fade_repeats(log, weights)
    weights.update(dict.fromkeys(_headlines(steps, evidence), float("inf")))
    chosen: dict[str, int] = {}
    for index in sorted(weights, key=lambda index: (-weights[index], index)):
        chosen.setdefault(" ".join(log.lines[index].split()), index)
        if len(chosen) == MAX_LINES:
            break
    return sorted(index for text, index in chosen.items() if text)


def _fade_repeats(log: Log, weights: dict[int, float]) -> None:
    """Lines that differ only in their numbers must not crowd out the rest."""
    repeats: Counter[str] = Counter()
    for index in sorted(weights, key=lambda index: (-weights[index], index)):
        repeats[shape := _shape(log.lines[index])] += 1
        weights[index] *= _NEXT_REPEAT ** max(repeats[shape] - _FREE_REPEATS, 0)


def _shape(line: str) -> str:
    return _DIGITS.sub("", line[:120])[:60]


def _headlines(steps: tuple[LogStep, ...], evidence: LogEvidence) -> Iterator[int]:
    """However long the first failure is, the next few are named, and so is the closing error."""
    yield from (finding.index for finding in evidence.findings[:5])
    yield from (index for finding in evidence.findings[:3] for index in finding.also[:1])
    closing = steps[0].output[-12:]
    yield from [i for i in closing if evidence.grades.get(i) is Grade.STRONG][-1:]


def _heaviest(weights: Weights) -> dict[int, float]:
    heaviest: dict[int, float] = {}
    for index, weight in weights:
        if weight > heaviest.get(index, 0):
            heaviest[index] = weight
    return heaviest


def _spread(log: Log, way: range, glow: _Glow, scale: float) -> Weights:
    weight = glow.share * scale
    for index in way[: glow.reach]:
        line = log.lines[index]
        if not line.strip():
            weight *= glow.blank_fade
            continue
        yield index, weight
        weight *= glow.indented_fade if glow.indented_fade and line[0].isspace() else glow.fade


def _findings(log: Log, steps: tuple[LogStep, ...], evidence: LogEvidence) -> Weights:
    scale = 1.0 if evidence.exact else _INEXACT_FINDING
    for finding in evidence.findings[:MAX_LINES]:
        span = finding.span
        yield finding.index, _FINDING * scale
        yield from ((index, _FINDING_ELSEWHERE * scale) for index in finding.also)
        yield from _spread(log, span, _INSIDE_FINDING, scale)
        yield from _spread(log, range(finding.index, span.stop), _INSIDE_FINDING, scale)
        output = next((step.output for step in steps if finding.index in step.output), span)
        yield from _spread(log, range(span.start - 1, output.start - 1, -1), _BESIDE_FINDING, scale)
        yield from _spread(log, range(span.stop, output.stop), _BESIDE_FINDING, scale)
        scale *= _NEXT_FINDING


def _errors(log: Log, steps: tuple[LogStep, ...], evidence: LogEvidence) -> Weights:
    scale = _BESIDE_EXACT if evidence.exact else 1.0
    errors = [
        (weight * scale * _NEXT_STEP**order, index, step.output)
        for order, step in enumerate(steps)
        for index, weight in _step_errors(log, step, evidence.grades)
    ]
    for weight, index, output in sorted(errors, key=lambda error: -error[0])[:MAX_LINES]:
        yield index, weight
        yield from _spread(log, range(index + 1, output.stop), _AFTER_ERROR, weight)
        yield from _spread(log, range(index - 1, output.start - 1, -1), _BEFORE_ERROR, weight)


def _step_errors(log: Log, step: LogStep, grades: dict[int, Grade]) -> Weights:
    repeats: Counter[str] = Counter()
    first = True
    for index, grade in grades.items():
        if index not in step.output:
            continue
        line = log.lines[index]
        repeats[shape := _shape(line)] += 1
        recency = 1 / (1 + (step.output.stop - index) / _RECENT_LINES)
        weight = _ERROR[grade] * (1 + recency) / 2 / repeats[shape] ** 0.3
        if _TIMED.match(line):
            weight *= _PROGRAM_LOGGING
        elif first and grade is Grade.STRONG:
            weight, first = weight * _FIRST_ERROR, False
        if grade is not Grade.ECHO and _CHECK.search(line):
            weight *= _FAILED_CHECK
        yield index, weight


def _endings(log: Log, steps: tuple[LogStep, ...], evidence: LogEvidence) -> Weights:
    for order, step in enumerate(steps):
        scale = _NEXT_STEP**order
        if step.verdict is not None:
            yield step.verdict, _VERDICT * scale
        yield from _spread(log, step.output[::-1], _STEP_END, scale)
        if not evidence.exact:
            yield from _spread(log, step.output, _STEP_START, scale)
        if len(step.output) <= 3 and Grade.STRONG not in evidence.grades.values():
            yield from _spread(log, step.script, _SCRIPT, scale)  # it is all there is to show
