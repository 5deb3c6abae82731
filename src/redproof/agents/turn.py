"""Whether a turn, taken as a whole, fixed a bug. Pure."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from redproof.agents.armed import ArmedFix, fixes_of

# What each sign adds to the odds of a fix, as a logarithm. Fitted to the commits of public projects
# (benchmarks/stop_hook.py), except those marked, of which commits have few or none.
WEIGHTS = {
    # The prompt
    "fixes": 3.4,  # not fitted
    "remedy": 1.8,
    "edge": 0.9,
    "fault": 1.3,  # not fitted
    "feature": -0.5,
    "upkeep": -1.7,
    "builds": -1.6,
    "tidies": -1.5,
    "no_prompt": -0.9,
    # The commands; not fitted
    "was_red": 3.4,
    "test_was_red": 0.5,
    # The edits
    "any_fix": 0.4,
    "guards": 0.6,
    "test": 1.2,
    "files": -0.5,
    "added": -0.1,
    "shrinks": -0.7,
    "exports": -0.7,
    "parameters": -0.6,
    "renames": -1.0,
    "other_files": -0.6,
    "aside": -1.6,
}
THRESHOLD = 1.0  # at which a tenth of other work is asked about, in the projects tuned on
_FEW, _SMALL = 3, 8  # changes, and lines

Role = Literal["code", "test", "aside", "other"]  # aside: a script, an example, a tool's settings


@dataclass
class Turn:
    cues: set[str] | None = None  # of its prompts; None if the agent does not pass them on
    files: dict[Role, set[str]] = field(default_factory=lambda: defaultdict(set))
    counts: Counter[str] = field(default_factory=Counter)  # of what it did outside the tests
    doubtful: list[ArmedFix] = field(default_factory=list)
    # For each command that failed before the code was changed, and passed afterwards: whether a
    # test had been changed first, as it also is when a feature is written test first.
    mended: dict[int, bool] = field(default_factory=dict)

    @property
    def has_edits(self) -> bool:
        return any(self.files.values())

    @property
    def has_test(self) -> bool:
        return bool(self.files["test"] or self.counts["tests"])


def read_turn(lines: Iterable[bytes], role_of: Callable[[str], Role]) -> Turn:
    turn = Turn()
    red: dict[int, bool] = {}
    for line in lines:
        try:
            note = json.loads(line)
            if "cues" in note:
                turn.cues = {*(turn.cues or ()), *note["cues"]}
            elif path := note.get("file_path"):
                turn.files[role := role_of(path)].add(path)
                if role != "test":
                    turn.counts.update(note.get("counts"))
                    turn.doubtful += fixes_of(note)
            elif not note["passed"]:
                turn.mended.pop(note["command"], None)
                if not turn.counts:
                    red.setdefault(note["command"], turn.has_test)
            elif note["command"] in red and turn.counts:
                turn.mended[note["command"]] = red[note["command"]]
            else:  # it passed with no change: a flake, or a slip
                red.pop(note["command"], None)
        except (ValueError, TypeError, KeyError, AttributeError):
            continue  # a torn line loses one note, not the turn's
    return turn


def is_fix(turn: Turn) -> bool:
    if turn.cues is None and _is_plain_fix(turn):
        return True
    return sum(WEIGHTS.get(name, 0) * value for name, value in signs(turn).items()) >= THRESHOLD


def signs(turn: Turn) -> dict[str, float]:
    counts, code = turn.counts, turn.files["code"]
    return dict.fromkeys(turn.cues or (), 1.0) | {
        "no_prompt": turn.cues is None,
        "was_red": False in turn.mended.values(),
        "test_was_red": True in turn.mended.values(),
        "any_fix": counts["fixes"] > 0,
        "guards": counts["guards"] > 0,
        "test": turn.has_test and bool(code),
        "files": math.log(max(len(code), 1)),
        "added": math.log1p(counts["added"]),
        "shrinks": counts["removed"] > counts["added"],
        "exports": counts["exports"] > 0,
        "parameters": counts["parameters"] > 0,
        "renames": counts["renames"] > 0,
        "other_files": math.log1p(len(turn.files["other"])),
        "aside": not code,
    }


def _is_plain_fix(turn: Turn) -> bool:
    """A few small changes to the product's code, each shaped like a fix, and nothing besides."""
    counts = turn.counts
    besides = ("doubtful", "definitions", "parameters", "exports", "new_files")
    return (
        bool(turn.files["code"])
        and 0 < counts["fixes"] <= _FEW
        and counts["removed"] <= counts["added"] <= _SMALL
        and not (turn.files["other"] or any(counts[name] > 0 for name in besides))
    )
