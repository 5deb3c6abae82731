"""Find the commit at which a flaky loop began to fail much more often, or that there is none."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from redproof.diagnose.posterior import Posterior
from redproof.diagnose.rates import Rise, Sample
from redproof.diagnose.search import MAX_UNTESTABLE
from redproof.model.diagnosis import Verdict

SURE = 0.99
SURE_OF_NONE = 0.97
# While older commits are left to try, this is enough: the later ones stay in the search.
LIKELY = 0.5


@dataclass(frozen=True)
class Step:
    """Positions between these two cannot be tested."""

    before: int
    after: int
    rise: Rise


@dataclass
class RiseSearch:
    weights: Sequence[float]  # as for `search.boundary`
    run: Callable[[int], Sample]  # one more run at a position
    today: Sample  # what to expect of the last position
    runs_left: int
    verdicts: dict[int, Verdict] = field(default_factory=dict)  # red: it can be tested
    seen: dict[int, Sample] = field(default_factory=dict)
    is_settled: bool = False

    def find(self, ever_older: Iterable[int]) -> Step | None:
        """Latest first, for long ago today's check may fail every time, for another reason."""
        self.seen[len(self.weights)] = self.today
        for at in ever_older:
            if self._try(at) and (step := self._settle(LIKELY)):
                return step
        return self._settle(SURE_OF_NONE)

    def _settle(self, enough: float) -> Step | None:
        self.is_settled = len(self.seen) == 1
        while not self.is_settled and self.runs_left > 0:
            places = self._testable()
            weights = [sum(self.weights[start:end]) for start, end in pairwise(places)]
            seen = {number: self.seen[at] for number, at in enumerate(places) if at in self.seen}
            belief = Posterior(weights, seen)
            step = belief.likeliest
            if belief.steps[step] >= SURE:
                untried = [at for at in places[step : step + 2] if at not in self.seen]
                if not untried:
                    return Step(places[step], places[step + 1], belief.rises[step])
                self._try(untried[0])
            elif belief.no_step < enough:
                self._try(places[belief.most_telling()])
            elif not seen[0].red:
                self._try(places[0])  # "it was as flaky then" needs a failure there
            else:
                self.is_settled = True
        return None

    def _try(self, at: int) -> bool:
        self.runs_left -= 1
        if (sample := self.run(at)).judged:
            self.seen[at] = self.seen.get(at, Sample()) + sample
        self.verdicts[at] = "red" if at in self.seen else "other"
        return at in self.seen

    def _testable(self) -> list[int]:
        places: list[int] = []
        for start, end in pairwise(sorted(self.seen)):
            holes = [at for at in range(start, end) if at in self.verdicts and at not in self.seen]
            barred = range(holes[0], holes[-1] + 1) if len(holes) >= MAX_UNTESTABLE else holes
            places += [at for at in range(start, end) if at not in barred]
        return [*places, len(self.weights)]
