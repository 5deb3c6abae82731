"""How often an innocent commit is blamed when the test is flaky, beside plain bisection.

    python benchmarks/flaky_histories.py [--histories 1000] [--seed 1]

The diagnosis and its git repository are the real ones. Only the test's answer is simulated: it
fails at the history's flake rate (0 to 30%) everywhere, with the same error as the real break. In
60% of histories a commit also breaks it, always or (a quarter of those) half of the time.
"""

import argparse
import random
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from redproof.config import Settings
from redproof.diagnose.engine import diagnose_in
from redproof.diagnose.experiments import Experiments, OutOfBudget, Trial
from redproof.git.command import Git
from redproof.loop.snapshot import Snapshot
from redproof.loop.workspace import Workspace
from redproof.model.request import Request, Unwatched

COMMITS = 64
MAX_RUNS = 900  # the default budget, for a test that takes a second
COMMAND = 'test -z "$FAIL" || { echo "Error: the total is wrong"; exit 1; }'


@dataclass
class History:
    rng: random.Random
    flake: float
    culprit: int | None
    strength: float

    @classmethod
    def draw(cls, rng):
        culprit = None if rng.random() < 0.4 else rng.randrange(1, COMMITS)
        flake = rng.choice([0, 0.01, 0.05, 0.1, 0.2, 0.3][culprit is None :])
        return cls(random.Random(rng.random()), flake, culprit, rng.choice([1, 1, 1, 0.5]))

    def is_red(self, changes):
        broken = self.culprit in changes and self.rng.random() < self.strength
        return broken or self.rng.random() < self.flake


class SimulatedTrials(Experiments):
    def __init__(self, workspace, request, history, answers):
        super().__init__(workspace, request, Unwatched())
        self._history, self._answers = history, answers

    def run(self, world, what, inject=None):
        if self.count >= MAX_RUNS:
            raise OutOfBudget
        self.count += 1
        trial = self._answers[self._history.is_red(changes_in(self.workspace.git, world.tree))]
        self._past[replace(world, commit="")].append(trial)
        return trial


@cache
def changes_in(git, tree):
    return {
        int(name.partition(".")[0]) for name in git.fields("ls-tree", "--name-only", "-z", tree)
    }


def make_repository(folder):
    git, commits = Git(folder), []
    git.run("init", "--quiet")
    for number in range(COMMITS):
        (folder / f"{number}.c").write_text(f"int part_{number};\n")
        git.run("add", "--all")
        git.run("-c", "user.name=-", "-c", "user.email=-", "commit", "-qm", f"Change {number}")
        commits.append(git.commit("HEAD"))
    return git, commits


def bisect(history):
    green, red = 0, COMMITS - 1
    while red - green > 1:
        middle = (green + red) // 2
        green, red = (green, middle) if history.is_red(range(middle + 1)) else (middle, red)
    return red


def grade(history, blamed):
    if blamed is None:
        return "no commit named"
    return "the culprit named" if blamed == history.culprit else "an innocent commit blamed"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, tally = random.Random(options.seed), Counter()
    with tempfile.TemporaryDirectory() as name:
        git, commits = make_repository(Path(name))
        # Waiting for a red run makes it harder: giving up on a green one would blame nobody.
        request = Request(command=COMMAND, good=commits[0], tries=MAX_RUNS)
        with (
            Snapshot.take(git, git.root) as snapshot,
            Workspace.open(snapshot, COMMAND, Settings()) as workspace,
        ):
            real = Experiments(workspace, request, Unwatched())
            answers: dict[bool, Trial] = {
                False: real.run(workspace.red, "green"),
                True: real.run(replace(workspace.red, env=(("FAIL", "1"),)), "red"),
            }
            for _ in range(options.histories):
                history = History.draw(rng)
                found = diagnose_in(SimulatedTrials(workspace, request, history, answers))
                blamed = commits.index(found.commit) if found.commit else None
                kind = "no culprit" if history.culprit is None else "culprit"
                kind += ", flaky before" if history.flake else ", clean before"
                tally["redproof", kind, grade(history, blamed)] += 1
                tally["bisection", kind, grade(history, bisect(history))] += 1
                if found.status == "proven" and found.family != "code":
                    tally["redproof", kind, f"a false {found.family} cause proven"] += 1
    for row, number in sorted(tally.items()):
        print(f"{number:5}  {' | '.join(row)}")


if __name__ == "__main__":
    main()
