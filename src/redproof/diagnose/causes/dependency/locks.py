"""The versions that the repository pins, now and at earlier commits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from redproof.diagnose.causes.code.timeline import Revision, main_line
from redproof.diagnose.causes.dependency.versions import Drift, all_copies, among, drifts
from redproof.diagnose.experiments import Experiments
from redproof.ecosystems.packages import Files, Versions, any_copy, every_format, versions_in
from redproof.ecosystems.table import gathered, named
from redproof.git.trees import changed_entries, list_tree, read_blobs
from redproof.text import decode

# How many changes to the pinned versions are read, from the latest back.
MAX_CHANGES = 30

_LOCK, _MANIFEST = named(gathered("locks")), named(gathered("manifests"))
_NOT_THE_PROJECTS = re.compile(r"(^|/)(examples?|docs?|fixtures|testdata|node_modules)/")


def is_lock(path: str) -> bool:
    return bool(_LOCK.search(path)) and not _NOT_THE_PROJECTS.search(path)


def is_manifest(path: str) -> bool:
    return bool(_MANIFEST.search(path)) and not _NOT_THE_PROJECTS.search(path)


@dataclass(frozen=True)
class Bump:
    """A revision that changed pinned versions."""

    revision: Revision
    before: Revision
    drifts: tuple[Drift, ...]  # from the versions before it to those installed
    is_partial: bool = False  # only those of them that the source imports


class Locks:
    def __init__(self, experiments: Experiments, tree: str) -> None:
        self._lab, self._red, self._good = experiments.workspace, tree, experiments.request.good

    @cached_property
    def files(self) -> dict[str, str]:
        """Today's manifests and lock files, with their text."""
        tree = list_tree(self._lab.git, self._red)
        oids = {path: e.oid for path, e in tree.items() if is_lock(path) or is_manifest(path)}
        blobs = read_blobs(self._lab.git, oids.values())
        return {path: decode(blobs[oid]) for path, oid in oids.items()}

    @cached_property
    def own(self) -> set[str]:
        return {name for formats in every_format() for name in formats.own(self.files)}

    def pins(self, name: str) -> bool:
        """A pin that the environment does not follow may be meant for another one."""
        return among(self._installed.get(name), self._every_pin.get(any_copy(name), ()))

    @cached_property
    def _installed(self) -> dict[str, str]:
        return self._lab.installed()

    def moved_by(self, revision: Revision) -> list[Drift]:
        """The packages whose pins it changed, from their versions before it to those installed."""
        if not (revision.parents and any(map(is_lock, revision.paths))):
            return []
        before, after = self._pinned(revision.parents[0]), self._pinned(revision.tree)
        drifted = self.drifts_from(before)
        return [d for d in drifted if before.get(d.listed_as) != after.get(d.listed_as)]

    def drifts_from(self, green: Versions) -> list[Drift]:
        """An old release of the project itself would cure a code change, so it is never one."""
        found = drifts(green, self._installed, every_copy=True)
        # Go and Cargo themselves add and remove whatever the other versions need.
        found = [d for d in found if (d.green and d.red) or not d.formats.builds_from_its_lock]
        return [each for each in found if each.listed_as not in self.own]

    def unheeded(self) -> list[Drift]:
        """Packages that are installed at another version than today's files pin."""
        changed = (each for each in self.drifts_from(self.today) if each.green and each.red)
        return [each for each in changed if not self._follows_the_pin(each)]

    def bumps(self) -> Iterator[Bump]:
        """Latest first. Only pins that the loop's environment follows count."""
        if not self.today:
            return
        steps = pairwise(main_line(self._lab, self._good))
        changes = [step for step in steps if any(map(is_lock, step[1].paths))]
        later: tuple[Drift, ...] = ()
        standing = self.drifts_from(self.today) if changes else []  # no bump explains these
        for before, revision in reversed(changes[-MAX_CHANGES:]):
            pinned = self._pinned(before.tree)
            moved = (each for each in self.drifts_from(pinned) if each not in standing)
            found = tuple(filter(self._follows_the_pin, moved))
            if found and found != later:
                yield Bump(revision, before, found)
            later = found

    def changed_since(self, commit: str) -> bool:
        changes = changed_entries(self._lab.git, commit, self._red)
        return any(is_lock(change.new_path) for change in changes)

    def _follows_the_pin(self, drift: Drift) -> bool:
        pinned = self._every_pin.get(drift.listed_as, ())
        return among(drift.red, pinned) if pinned else drift.green is not None

    @cached_property
    def today(self) -> Versions:
        return self._pinned(self._red)

    @cached_property
    def _every_pin(self) -> Versions:
        return all_copies(self.today)

    def _pinned(self, tree: str) -> Versions:
        files = list_tree(self._lab.git, tree).items()
        oids = [e.oid for path, e in files if is_lock(path)]
        found: dict[str, tuple[str, ...]] = {}
        for data in read_blobs(self._lab.git, oids).values():
            for name, versions in _read(data).items():
                found[name] = found.get(name, ()) + versions
        manifests = {path: e.oid for path, e in files if is_manifest(path)}
        blobs = read_blobs(self._lab.git, manifests.values())
        return direct_apart(found, {path: decode(blobs[oid]) for path, oid in manifests.items()})


def direct_apart(pinned: Versions, manifests: Files) -> Versions:
    """The project may move to a version that was there already, and others keep its old one."""
    direct: dict[str, set[str]] = {}
    for formats in (each for each in every_format() if each.has_copies):
        for wanted in formats.declared(manifests):
            fitting = (v for v in pinned.get(wanted.name, ()) if formats.allows(wanted.versions, v))
            direct.setdefault(wanted.name, set()).update(fitting)
    found = dict(pinned)
    for name, versions in direct.items():
        if versions:
            found |= {f"{name}@{v}": (v,) for v in pinned[name] if v not in versions}
            found[name] = tuple(sorted(versions))
    return found


@lru_cache(maxsize=16)
def _read(data: bytes) -> Versions:
    return versions_in(decode(data))
