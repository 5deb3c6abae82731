"""A dependency cause in words: what changed, and the pin that turns the loop green."""

from collections.abc import Collection, Sequence

from redproof.diagnose.causes.dependency.releases import FirstBad

# Each client silently ignores the others' field, or may.
_OVERRIDES = {
    "package-lock.json": "`overrides` for npm",
    "pnpm-lock.yaml": "`pnpm.overrides` for pnpm",
    "yarn.lock": "`resolutions` for Yarn",
}


def cause(turns: Sequence[FirstBad], surface: str) -> str:
    parts = [_change(turn) for turn in turns]
    if len(parts) == 1:
        return f"The dependency {parts[0]} breaks {surface}{_range(turns[0])}."
    return f"The dependencies {', '.join(parts[:-1])} and {parts[-1]} together break {surface}."


def _change(turn: FirstBad) -> str:
    package = turn.drift.package
    if turn.fails is None:
        return f"{package}, by no longer being installed,"
    if turn.passes is None:
        return f"{package}, by being installed,"
    return f"{package} {turn.fails}"


def _range(turn: FirstBad) -> str:
    if turn.passes is None or turn.fails is None:
        return ""
    if turn.doubt:
        return f", which passes with {turn.passes}"
    side = "after" if turn.drift.is_downgrade else "before"
    return f", which passes with {turn.passes}, the release {side} it"


def suggestion(
    pins: Sequence[tuple[FirstBad, str | None]], files: Collection[str], copies: Collection[str]
) -> str:
    wanted = [f"`{turn.drift.pin(version)}`" for turn, version in pins if version]
    unwanted = [f"`{turn.drift.package}`" for turn, version in pins if not version]
    actions = [f"pin {' and '.join(wanted)}"] if wanted else []
    actions += [f"uninstall {' and '.join(unwanted)}"] if unwanted else []
    text = ", and ".join(actions)
    installed = [t.drift.pin(t.drift.red) for t, version in pins if version and t.drift.red]
    notes = [f"Installed now: {', '.join(installed)}."] if installed else []
    if any(turn.drift.is_npm and version for turn, version in pins):
        names = {path.rpartition("/")[2] for path in files}
        fields = [field for lock, field in _OVERRIDES.items() if lock in names]
        where = ", ".join(fields or _OVERRIDES.values())
        notes.append(f"An indirect dependency is pinned in package.json, under {where}.")
    notes += [
        f"Leave the other installed versions of {turn.drift.package} as they are."
        for turn, version in pins
        if version and any(copy.startswith(f"{turn.drift.listed_as}@") for copy in copies)
    ]
    notes += [
        f"The first bad release of {turn.drift.package} is not known: {turn.doubt}."
        for turn, _ in pins
        if turn.doubt
    ]
    return " ".join([f"{text[0].upper()}{text[1:]}.", *notes])
