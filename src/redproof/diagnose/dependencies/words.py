"""A dependency cause in words: what changed, and the pin that turns the loop green."""

from collections.abc import Sequence

from redproof.diagnose.dependencies.releases import Turn


def cause(turns: Sequence[Turn], surface: str) -> str:
    parts = [_change(turn) for turn in turns]
    if len(parts) == 1:
        return f"The dependency {parts[0]} breaks {surface}{_range(turns[0])}."
    return f"The dependencies {', '.join(parts[:-1])} and {parts[-1]} together break {surface}."


def _change(turn: Turn) -> str:
    package = turn.drift.package
    if turn.fails is None:
        return f"{package}, by no longer being installed,"
    if turn.passes is None:
        return f"{package}, by being installed,"
    return f"{package} {turn.fails}"


def _range(turn: Turn) -> str:
    if turn.passes is None or turn.fails is None:
        return ""
    if turn.doubt:
        return f", which passes with {turn.passes}"
    side = "after" if turn.drift.is_downgrade else "before"
    return f", which passes with {turn.passes}, the release {side} it"


def suggestion(pins: Sequence[tuple[Turn, str | None]]) -> str:
    wanted = [f"`{turn.drift.pin(version)}`" for turn, version in pins if version]
    unwanted = [f"`{turn.drift.package}`" for turn, version in pins if not version]
    actions = [f"pin {' and '.join(wanted)}"] if wanted else []
    actions += [f"uninstall {' and '.join(unwanted)}"] if unwanted else []
    text = ", and ".join(actions)
    installed = [t.drift.pin(t.drift.red) for t, version in pins if version and t.drift.red]
    notes = [f"Installed now: {', '.join(installed)}."] if installed else []
    if any(turn.drift.is_npm and version for turn, version in pins):
        notes.append("An indirect dependency is pinned under `overrides`.")
    notes += [
        f"The first bad release of {turn.drift.package} is not known: {turn.doubt}."
        for turn, _ in pins
        if turn.doubt
    ]
    return " ".join([f"{text[0].upper()}{text[1:]}.", *notes])
