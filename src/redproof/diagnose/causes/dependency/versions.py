"""Packages and their versions, named as the workspace names them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from redproof.ecosystems.packages import Formats, Versions, any_copy, bare, formats_of, pin


@dataclass(frozen=True)
class Drift:
    """One package that differs between a green set and the red one. None: it is absent."""

    name: str
    green: str | None
    red: str | None

    @property
    def listed_as(self) -> str:
        """Its name in a green set, which does not tell one copy from another."""
        return any_copy(self.name)

    @property
    def package(self) -> str:
        return bare(self.name)

    @property
    def formats(self) -> Formats:
        return formats_of(self.name)

    @property
    def is_downgrade(self) -> bool:
        green, red = parsed(self.green), parsed(self.red)
        return bool(green and red and red < green)

    def pin(self, version: str) -> str:
        return pin(self.name, version)


def parsed(version: str | None) -> Version | None:
    try:
        return Version(version or "")
    except InvalidVersion:
        return None


def among(version: str | None, versions: Iterable[str]) -> bool:
    return any((parsed(each) or each) == (parsed(version) or version) for each in versions)


def drifts(
    green: Versions, installed: Mapping[str, str], *, every_copy: bool = False
) -> list[Drift]:
    """How the installed packages differ, in the ecosystems that both sets cover.

    Only if `installed` holds `every_copy` can a green version be known to have gone.
    """
    shared = set(map(formats_of, green)) & set(map(formats_of, installed))
    held: dict[str, dict[str, str]] = {}
    for copy, version in installed.items():
        held.setdefault(any_copy(copy), {})[copy] = version
    found = []
    known = all_copies(green)
    for name in sorted({*known, *held}):
        if formats_of(name) in shared:
            was, nearest = known.get(name, ()), green.get(name, ())
            found += _drifts_of(name, was, nearest, held.get(name, {}), every_copy)
    return found


def all_copies(versions: Versions) -> Versions:
    found: dict[str, tuple[str, ...]] = {}
    for copy, held in versions.items():
        found[any_copy(copy)] = found.get(any_copy(copy), ()) + held
    return found


def _drifts_of(
    name: str,
    green: tuple[str, ...],
    nearest: tuple[str, ...],
    copies: Mapping[str, str],
    every_copy: bool,
) -> list[Drift]:
    if not (green and copies):
        return [Drift(name, _nearest(green, None), copies.get(name))]
    gone = [version for version in green if not among(version, copies.values())]
    new = {copy: version for copy, version in copies.items() if not among(version, green)}
    if every_copy and gone and not new and formats_of(name).has_copies:
        new = dict(copies)  # what used it has moved to a version that others used already
    found = {copy: _nearest(gone or green, version) for copy, version in new.items()}
    if nearest and name in copies and not among(copies[name], nearest):
        found[name] = _nearest(nearest, copies[name])
    return [Drift(copy, version, copies[copy]) for copy, version in found.items()]


def _nearest(versions: Iterable[str], red: str | None) -> str | None:
    """The newest that is older than the red one; failing that, the newest."""
    zero = Version("0")
    limit = parsed(red) or zero
    return max(
        versions, key=lambda v: ((parsed(v) or zero) < limit, parsed(v) or zero), default=None
    )


def jump(old: str | None, new: str | None) -> float:
    """How likely this step is to break something, by its version numbers alone."""
    before, after = parsed(old), parsed(new)
    if before is None or after is None:
        return 1.0
    if before.major != after.major:
        return 12.0
    if before.minor != after.minor:
        return 4.0 if before.major else 8.0
    return 1.0
