"""Packages and their versions, named as the lab names them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from redproof.loop.toolchains.node_packages import PREFIX

# A lock file may hold a package in several versions: for other Pythons, or nested.
Versions = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Drift:
    """One package that differs between a green set and the red one. None: it is absent."""

    name: str
    green: str | None
    red: str | None

    @property
    def package(self) -> str:
        return self.name.removeprefix(PREFIX)

    @property
    def is_npm(self) -> bool:
        return self.name.startswith(PREFIX)

    @property
    def is_downgrade(self) -> bool:
        green, red = parsed(self.green), parsed(self.red)
        return bool(green and red and red < green)

    def pin(self, version: str) -> str:
        return f"{self.package}{'@' if self.is_npm else '=='}{version}"


def parsed(version: str | None) -> Version | None:
    try:
        return Version(version or "")
    except InvalidVersion:
        return None


def among(version: str | None, versions: Iterable[str]) -> bool:
    return any((parsed(each) or each) == (parsed(version) or version) for each in versions)


def drifts(green: Versions, installed: Mapping[str, str]) -> list[Drift]:
    """How the installed packages differ, in the ecosystems that both sets cover."""
    shared = {n.startswith(PREFIX) for n in green} & {n.startswith(PREFIX) for n in installed}
    return [
        Drift(name, _nearest(green.get(name, ()), installed.get(name)), installed.get(name))
        for name in sorted({*green, *installed})
        if name.startswith(PREFIX) in shared and not among(installed.get(name), green.get(name, ()))
    ]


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
