"""A dependency cause in words: what changed, and the pin that turns the loop green."""

from collections.abc import Sequence

from redproof.diagnose.causes.base import Ruling, ruled_out
from redproof.diagnose.causes.dependency.releases import FirstBad
from redproof.ecosystems.packages import Constraint, bare, formats_of, pin
from redproof.loop.symptom import Symptom
from redproof.loop.world import World

GIVE_A_FREEZE = "Give --good-freeze the `pip freeze`, `npm ls --all` or log of a green run."
TRY_AGAIN = "Run again when the package index can be reached."
NO_INDEX = "the package index could not be reached"
_MAX_LISTED = 3


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _MAX_LISTED
    *first, last = [*names[:_MAX_LISTED], f"{rest} more"] if rest > 1 else names
    return f"{', '.join(first)} and {last}" if first else last


def surface(symptom: Symptom) -> str:
    paths = [f.path for f in symptom.failures if f.path and not f.path.startswith(("/", ".."))]
    return next(iter([*symptom.tests, *paths]), "the command")


def older_code_passes(world: World) -> Ruling:
    reason = f"the code of {world.commit[:10]} passes with them"
    return ruled_out("It fails with today's packages whatever the code", reason, (world, "green"))


def cause(turns: Sequence[FirstBad], surface: str) -> str:
    guilty = [turn for turn in turns if not turn.is_in_the_way] or turns
    parts = [_change(turn) for turn in guilty]
    said = f"The dependency {parts[0]} breaks {surface}{_range(guilty[0])}."
    if parts[1:]:
        said = f"The dependencies {', '.join(parts[:-1])} and {parts[-1]} together break {surface}."
    if others := [turn.drift.package for turn in turns if turn not in guilty]:
        said += f" To pass, it also needs {listed(others)} as before, or another error follows."
    return said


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
    if turn.first_bad is None:
        return f", which passes with {turn.passes}"
    side = "after" if turn.drift.is_downgrade else "before"
    return f", which passes with {turn.passes}, the release {side} it"


def suggestion(
    pins: Sequence[tuple[FirstBad, str | None]],
    constraints: Sequence[Constraint],
    in_the_patch: Sequence[Constraint],
    patched: Sequence[str],
    install_line: str | None,
) -> str:
    """`patched` are the files of the patch, which cures nothing until it is installed from."""
    said = []
    if patched:
        spelt = " and ".join(f"`{formats_of(each.name).spell(each)}`" for each in in_the_patch)
        tested = (
            "" if spelt == _passing(in_the_patch) else f", which gives {_passing(in_the_patch)}"
        )
        said.append(f"Require {spelt}{tested}: the patch does that in {listed(patched)}.")
        said += [f"Apply it, then run `{install_line}`."] if install_line else []
    if rest := [each for each in constraints if not (patched and each in in_the_patch)]:
        said.append(f"{'It also needs' if patched else 'Install'} {_passing(rest)}.")
    if unwanted := [f"`{turn.drift.package}`" for turn, version in pins if not version]:
        said.append(f"Uninstall {' and '.join(unwanted)}.")
    if installed := [pin(each.name, each.installed) for each in constraints if each.installed]:
        said.append(f"Installed now: {', '.join(installed)}.")
    said += [
        f"Leave the other installed versions of {bare(each.name)} as they are."
        for each in constraints
        if not each.is_only_copy
    ]
    said += [
        f"The first bad release of {turn.drift.package} is not known: {turn.doubt}."
        for turn, _ in pins
        if turn.doubt
    ]
    return " ".join(said)


def _passing(constraints: Sequence[Constraint]) -> str:
    return " and ".join(f"`{pin(each.name, each.passes)}`" for each in constraints)
