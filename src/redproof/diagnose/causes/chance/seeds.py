"""Find a seed that is always red and one that is always green."""

from collections.abc import Callable
from dataclasses import dataclass

from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import in_parallel
from redproof.loop.world import World
from redproof.model.diagnosis import Verdict

MIN_SEEDS, MAX_SEEDS = 10, 60
# Runs in a row that each seed must give its answer in. A failure that only alternates would pass
# the toggle, whose runs alternate too.
REPEATS = 2


@dataclass(frozen=True)
class Seeds:
    red: int | None
    green: int | None
    tried: int
    steady: bool = True  # False: one seed gave both answers, so the seed does not decide it


def search_seeds(
    inquiry: Inquiry, seeded: Callable[[int], World], what: str, *, need_red: bool = True
) -> Seeds:
    def fresh(seed: int) -> Verdict:
        return inquiry.verdict(inquiry.experiments.run(seeded(seed), f"{what} {seed}"))

    def first_answer(seed: int) -> Verdict:
        return next(iter(inquiry.verdicts(seeded(seed))), None) or fresh(seed)

    wanted: list[Verdict] = ["red", "green"] if need_red else ["green"]
    found: dict[Verdict, int] = {}
    jobs, tried = inquiry.experiments.jobs, 0
    while tried < _enough(inquiry) and not all(verdict in found for verdict in wanted):
        batch = range(tried + 1, tried + 1 + jobs)
        for seed, verdict in zip(batch, in_parallel(first_answer, batch, jobs), strict=True):
            found.setdefault(verdict, seed)
        tried += jobs
    steady = not all(verdict in found for verdict in wanted) or all(
        fresh(found[verdict]) == verdict for verdict in wanted for _ in range(REPEATS)
    )
    return Seeds(found.get("red"), found.get("green"), tried, steady)


def _enough(inquiry: Inquiry) -> int:
    """Five times what it takes, on average, to see the rarer answer."""
    # A seed would have to suit every repeat of a run, which few do.
    rate = inquiry.rate if inquiry.repeats == 1 else None
    rarer = min(rate.red, rate.runs - rate.red) if rate else 0
    return min(max(MIN_SEEDS, 5 * rate.runs // rarer), MAX_SEEDS) if rate and rarer else MIN_SEEDS
