"""Who is blamed when the test is flaky, beside plain bisection and git bayesect.

    pip install git-bayesect
    python benchmarks/flaky_histories.py [--histories 1000] [--drifting 250] [--seed 1]

The diagnosis and its git repository are the real ones. Only the test's answer is simulated: it
fails at the history's flake rate (0 to 30%) everywhere, with the same error as the real break. In
60% of histories a commit also breaks it, always or (a quarter of those) half of the time. In a
drifting history the machine is busy at first, and then quiet and busy by turns, for about 30 runs
each; the flake's rate is 30 or 60% while it is busy, and a tenth of that otherwise.

Each method meets the same histories, with the same random numbers. git bayesect has its defaults.
"""

import argparse
import random
import statistics
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from redproof.config import Settings
from redproof.diagnose.engine import diagnose_in
from redproof.diagnose.experiments import Experiments, OutOfBudget
from redproof.git.command import Git
from redproof.loop.snapshot import Snapshot
from redproof.loop.workspace import Workspace
from redproof.model.request import Request, Unwatched

COMMITS = 64
MAX_RUNS = 900  # the default budget, for a test that takes a second
SPELL = 30
COMMAND = 'test -z "$FAIL" || { echo "Error: the total is wrong"; exit 1; }'


@dataclass(frozen=True)
class History:
    seed: float
    flake: float
    culprit: int | None
    strength: float
    drifts: bool

    @classmethod
    def draw(cls, rng, drifts):
        culprit = None if rng.random() < 0.4 else rng.randrange(1, COMMITS)
        flake = rng.choice([0.3, 0.6] if drifts else [0, 0.01, 0.05, 0.1, 0.2, 0.3][not culprit :])
        return cls(rng.random(), flake, culprit, rng.choice([1, 1, 1, 0.5]), drifts)

    @property
    def kind(self):
        before = "drifting" if self.drifts else "flaky before" if self.flake else "clean before"
        return f"{'culprit' if self.culprit else 'no culprit'}, {before}"


class Test:
    def __init__(self, history):
        self._history, self._rng, self._is_busy = history, random.Random(history.seed), True
        self.runs = 0

    def is_red(self, changes):
        history, draw = self._history, self._rng.random
        self.runs += 1
        self._is_busy ^= history.drifts and draw() < 1 / SPELL
        broken = history.culprit in changes and draw() < history.strength
        return broken or draw() < history.flake * (1 if self._is_busy else 0.1)


class SimulatedTrials(Experiments):
    def __init__(self, workspace, request, test, answers):
        super().__init__(workspace, request, Unwatched())
        self._test, self._answers = test, answers

    def run(self, world, what, inject=None, patience=None):
        if self.count >= MAX_RUNS:
            raise OutOfBudget
        self.count += 1
        is_red = self._test.is_red(changes_in(self.workspace.git, world.tree))
        trial = replace(self._answers[is_red])
        self._past[replace(world, commit="")].append(trial)
        self.log.append((what, world, trial))
        return trial


@cache
def changes_in(git, tree):
    return {
        int(name.partition(".")[0]) for name in git.fields("ls-tree", "--name-only", "-z", tree)
    }


def remember_what_git_says():
    """Every history asks the same questions of the same repository."""
    attempt = Git.attempt
    remembered = cache(attempt)

    def ask(git, *words, env=None, **options):
        return (
            attempt(git, *words, env=env, **options) if env else remembered(git, *words, **options)
        )

    Git.attempt = ask


def make_repository(folder):
    git, commits = Git(folder), []
    git.run("init", "--quiet")
    for number in range(COMMITS):
        (folder / f"{number}.c").write_text(f"int part_{number};\n")
        git.run("add", "--all")
        git.run("-c", "user.name=-", "-c", "user.email=-", "commit", "-qm", f"Change {number}")
        commits.append(git.commit("HEAD"))
    return git, commits


def bisect(test):
    green, red = 0, COMMITS - 1
    while red - green > 1:
        middle = (green + red) // 2
        green, red = (green, middle) if test.is_red(range(middle + 1)) else (middle, red)
    return red


def bayesect(test):
    """What `git bayesect run` does. It counts from the newest commit."""
    import numpy
    from git_bayesect import Bisector

    search = Bisector([1] * COMMITS)
    with numpy.errstate(all="ignore"):
        while search.distribution.max() < 0.95:
            if test.runs >= MAX_RUNS:
                return None
            back = search.select()
            search.record(back, test.is_red(range(COMMITS - back)))
    # The commit that was given as good stands for "no commit since".
    return COMMITS - 1 - int(search.distribution.argmax()) or None


def grade(history, blamed):
    if blamed is None:
        return "no commit named"
    return "the culprit named" if blamed == history.culprit else "an innocent commit blamed"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--drifting", type=int, default=250)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", choices=["redproof", "bisection", "bayesect"])
    options = parser.parse_args()
    rng = random.Random(options.seed)
    drifts = [False] * options.histories + [True] * options.drifting
    histories = [History.draw(rng, each) for each in drifts]
    tallies, runs = defaultdict(Counter), defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        git, commits = make_repository(Path(name))
        # Waiting for a red run makes it harder: giving up on a green one would blame nobody.
        request = Request(command=COMMAND, good=commits[0], tries=MAX_RUNS)
        with (
            Snapshot.take(git, git.root) as snapshot,
            Workspace.open(snapshot, COMMAND, Settings()) as workspace,
        ):
            real = Experiments(workspace, request, Unwatched())
            answers = {
                False: real.run(workspace.red, "green"),
                True: real.run(replace(workspace.red, env=(("FAIL", "1"),)), "red"),
            }

            remember_what_git_says()

            def redproof(test):
                found = diagnose_in(SimulatedTrials(workspace, request, test, answers))
                if found.status == "proven" and found.family != "code":
                    tallies["redproof", history.kind][f"a false {found.family} cause proven"] += 1
                return commits.index(found.commit) if found.commit else None

            methods = {"redproof": redproof, "bisection": bisect, "bayesect": bayesect}
            for history in histories:
                for method in options.only or methods:
                    test = Test(history)
                    tallies[method, history.kind][grade(history, methods[method](test))] += 1
                    runs[method, history.kind].append(test.runs)
    for row, tally in sorted(tallies.items()):
        answers = ", ".join(f"{number} {answer}" for answer, number in sorted(tally.items()))
        cost = f"median {statistics.median(runs[row]):.0f} runs"
        print(f"{' | '.join(row)} | {len(runs[row])} histories | {answers} | {cost}")


if __name__ == "__main__":
    main()
