"""The one search behind every family. It learns about the world only through a probe.

Weights say where to look first. They change the number of probes, never what counts as an answer.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import accumulate, pairwise
from typing import TypeVar

T = TypeVar("T", bound=Hashable)
A = TypeVar("A")
B = TypeVar("B")

# After this many untestable positions, stop looking for testable ones in between them.
MAX_UNTESTABLE = 6
LONG_STREAK = 3

# Undoes the given differences. If that is green, it answers with what it really undid, which may
# be more than it was asked to: some differences only work together. Otherwise None.
Cure = Callable[[frozenset[T]], frozenset[T] | None]


def in_parallel(work: Callable[[A], B], items: Sequence[A], jobs: int) -> list[B]:
    if jobs == 1 or len(items) < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(jobs)
    try:
        return list(pool.map(work, items))
    finally:
        # On Ctrl-C the workspace kills the runs; waiting for them here would hold that up.
        pool.shutdown(wait=False, cancel_futures=True)


class _Unanswered(Exception):
    pass


def looking_ahead(
    search: Callable[[Callable[[T], A]], B],
    answer: Callable[[T, Callable[[A], T | None]], A],
) -> B:
    """Run a search that learns only through its answers.

    With each question, `answer` gets a way to tell which one would follow, were it answered so.
    """
    known: dict[T, A] = {}

    def following(question: T, supposed: A) -> T | None:
        answers, asked = {**known, question: supposed}, []

        def recall(each: T) -> A:
            if each not in answers:
                asked.append(each)
                raise _Unanswered
            return answers[each]

        with suppress(_Unanswered):
            search(recall)
        return next(iter(asked), None)

    def ask(question: T) -> A:
        known[question] = answer(question, partial(following, question))
        return known[question]

    return search(ask)


def boundary(
    weights: Sequence[float], is_past: Callable[[int], bool | None], jobs: int = 1
) -> tuple[int, int]:
    """The last position before a change and the first one past it.

    Position 0 is before and `len(weights)` is past; `weights[i]` is the belief that the change
    is the step from i to i + 1. `is_past` answers None where it cannot tell, and only then can
    the two positions be more than one step apart.
    """
    belief = [0.0, *accumulate(weights)]
    low, high = 0, len(weights)
    untestable: set[int] = set()
    while positions := _next_positions(belief, low, high, untestable, jobs):
        answers = dict(zip(positions, in_parallel(is_past, positions, jobs), strict=True))
        high = min((at for at, past in answers.items() if past), default=high)
        low = max((at for at, past in answers.items() if past is False and at < high), default=low)
        untestable.update(at for at, past in answers.items() if past is None)
    return low, high


def _next_positions(
    belief: Sequence[float], low: int, high: int, untestable: set[int], wanted: int
) -> list[int]:
    holes = {at for at in untestable if low < at < high}
    chosen: set[int] = set()
    for _ in range(wanted):
        gaps = [
            (start, end)
            for start, end in pairwise(sorted({low, high} | holes | chosen))
            if end - start > 1 and not (len(holes) >= MAX_UNTESTABLE and {start, end} <= holes)
        ]
        if not gaps:
            break
        start, end = max(gaps, key=lambda gap: belief[gap[1]] - belief[gap[0]])
        middle = (belief[start] + belief[end]) / 2
        chosen.add(min(range(start + 1, end), key=lambda at: abs(belief[at] - middle)))
    return sorted(chosen)


def minimal(
    differences: Iterable[T],
    is_green: Callable[[frozenset[T]], bool],
    *,
    weight: Callable[[T], float] = lambda _: 1.0,
    cure: Cure[T] | None = None,
    jobs: int = 1,
) -> frozenset[T] | None:
    """A set of differences whose undoing is green, and from which no single one can be spared.

    Undoing none is taken to be red. None means that no green set was found, not even all of them.
    """
    attempt = cure or (lambda chosen: chosen if is_green(chosen) else None)
    ranked = sorted(differences, key=weight, reverse=True)
    found = _shortest_prefixes(ranked, attempt, weight, jobs)
    if found is None:
        return None
    return trim([item for item in ranked if item in found], is_green, jobs=jobs)


def trim(
    likeliest_first: Sequence[T],
    is_green: Callable[[frozenset[T]], bool],
    *,
    complete: Callable[[frozenset[T]], frozenset[T]] | None = None,
    jobs: int = 1,
) -> frozenset[T]:
    """Spare what a green set can spare. `complete` adds what a subset cannot do without."""
    kept = frozenset(likeliest_first)
    if complete:
        kept = _spare_runs(list(likeliest_first), is_green, complete)
    return _spare_singles([i for i in reversed(likeliest_first) if i in kept], is_green, jobs)


def _spare_runs(
    untried: list[T],
    is_green: Callable[[frozenset[T]], bool],
    complete: Callable[[frozenset[T]], frozenset[T]],
) -> frozenset[T]:
    """Drop the unlikeliest several at a time: more after a success, fewer after a failure."""
    kept = frozenset(untried)
    size = max(len(untried) // 2, 1)
    while untried:
        smaller = complete(kept.difference(untried[-size:])) & kept
        if smaller == kept or (smaller and is_green(smaller)):
            kept, untried = smaller, untried[:-size]
            size = max(min(size * 2, len(untried) - 1), 1)
        elif size == 1:
            untried.pop()
        else:
            size //= 2
    return kept


def _shortest_prefixes(
    ranked: list[T], cure: Cure[T], weight: Callable[[T], float], jobs: int
) -> frozenset[T] | None:
    """The last difference of the shortest green prefix is needed. Keep it, and search before it."""
    kept: frozenset[T] = frozenset()
    best: frozenset[T] | None = None
    while ranked:
        length, cured = _shortest_prefix(kept, ranked, cure, weight, jobs)
        if cured is None and best is None:
            cured = cure(frozenset(ranked))
            if cured is None:
                return None
        best = cured or best
        kept |= {ranked[length - 1]}
        ranked = ranked[: length - 1]
        if ranked and (cured := cure(kept)):
            return cured
    return best


def _shortest_prefix(
    kept: frozenset[T], ranked: list[T], cure: Cure[T], weight: Callable[[T], float], jobs: int
) -> tuple[int, frozenset[T] | None]:
    cures: dict[int, frozenset[T] | None] = {}

    def is_enough(length: int) -> bool:
        cures[length] = cure(kept.union(ranked[:length]))
        return cures[length] is not None

    _, length = boundary([weight(item) for item in ranked], is_enough, jobs)
    return length, cures.get(length)


def _spare_singles(
    unlikeliest_first: list[T], is_green: Callable[[frozenset[T]], bool], jobs: int
) -> frozenset[T]:
    kept = frozenset(unlikeliest_first)
    untried, streak = list(unlikeliest_first), 0
    while untried and len(kept) > 1:
        # Where one after another could be spared, as many again are tried at once.
        if LONG_STREAK <= streak < min(len(untried), len(kept)):
            if is_green(rest := kept.difference(untried[:streak])):
                kept, untried, streak = rest, untried[streak:], 2 * streak
                untried += [i for i in unlikeliest_first if i in kept and i not in untried]
                continue
            streak = 0
        before = kept
        batch, untried = untried[:jobs], untried[jobs:]
        smaller = [kept - {item} for item in batch]
        for candidate, green in zip(smaller, in_parallel(is_green, smaller, jobs), strict=True):
            if green:
                # Sparing one can free another, so those already tried get another turn, last.
                kept = candidate
                untried += [i for i in unlikeliest_first if i in kept and i not in untried]
                break
        streak = min(streak + 1, len(untried) // 2) if kept != before else 0
    return kept
