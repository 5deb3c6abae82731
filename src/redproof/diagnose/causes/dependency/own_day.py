"""Try a commit with the packages of its own day before it is blamed.

Undoing the first use of a package also turns the loop green when it is the package that changed.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain

from redproof.diagnose.causes.base import Ruling, ruled_out
from redproof.diagnose.causes.code.timeline import Revision, line_between
from redproof.diagnose.causes.dependency import describe, earlier
from redproof.diagnose.causes.dependency.culprits import Culprits, undone
from redproof.diagnose.causes.dependency.inventory import Inventory
from redproof.diagnose.causes.dependency.locks import is_lock, is_manifest
from redproof.diagnose.causes.dependency.mentions import Mentions, is_runner
from redproof.diagnose.causes.dependency.versions import Drift
from redproof.diagnose.inquiry import Inquiry
from redproof.ecosystems.packages import every_format
from redproof.git.trees import list_tree
from redproof.loop.packages import Unreachable
from redproof.loop.world import World
from redproof.text import decode


def last_commit_passed(inquiry: Inquiry) -> Ruling | None:
    """Where the error points at a package, one run may spare the search of history."""
    workspace, pointed = inquiry.experiments.workspace, Mentions(inquiry).pointed_at
    if workspace.dirty or not pointed:
        return None
    last = line_between(workspace.git, None, workspace.head, 1)[0]
    tries = _of_its_day(inquiry, pointed, last)
    return _passes(inquiry, last, inquiry.red, tries, "The code alone is at fault")


def passed_with_its_packages(inquiry: Inquiry, culprit: Revision, world: World) -> Ruling | None:
    if culprit.uncommitted:
        return _only_moved_versions(inquiry, culprit)
    suspects = [*Mentions(inquiry).pointed_at, *_used_in(inquiry, culprit)]
    tries = chain(
        _of_its_day(inquiry, suspects, culprit, or_older=True), _as_it_asked(inquiry, culprit)
    )
    passed = _passes(inquiry, culprit, world, tries, f"Commit {culprit.name} broke it")
    return passed or _only_moved_versions(inquiry, culprit)


def _passes(
    inquiry: Inquiry, revision: Revision, world: World, tries: Iterator[Sequence[Drift]], claim: str
) -> Ruling | None:
    culprits = Culprits(inquiry, Mentions(inquiry).weight, world)
    with suppress(Unreachable):
        for drifts in tries:
            if cure := culprits.cure(drifts):
                named = describe.listed(sorted(each.pin(each.green or "") for each in cure))
                reason = f"{revision.name} passes with the earlier {named}"
                return ruled_out(claim, reason, (undone(world, cure), "green"))
    return None


def _of_its_day(
    inquiry: Inquiry, suspects: Sequence[str], revision: Revision, *, or_older: bool = False
) -> Iterator[Sequence[Drift]]:
    """`or_older`: where the index gives no times, the error's package may have been any older."""
    inventory, when = Inventory.of(inquiry), datetime.fromtimestamp(revision.time, UTC)
    since = earlier.released_since(inventory, earlier.roots_of(inventory, suspects), when)
    yield [each for each in since if each.name in suspects]
    yield since
    for name in Mentions(inquiry).pointed_at[:1] if or_older and not since else ():
        may_be_new = inventory.floats(name) and earlier.is_newer_than(inventory, [name], when)
        if may_be_new and not earlier.has_release_times(inventory, name):
            yield from ([each] for each in earlier.older_releases(inventory, name))


def _as_it_asked(inquiry: Inquiry, culprit: Revision) -> Iterator[Sequence[Drift]]:
    """What its files import, where its own manifest does not allow today's version."""
    inventory, git = Inventory.of(inquiry), inquiry.experiments.workspace.git
    imports = inventory.imports
    used = {name for name in imports if any(e.path in culprit.paths for e in imports[name])}
    every = list_tree(git, culprit.tree) if used else {}
    paths = [path for path in every if is_manifest(path) or is_lock(path)]
    files = {path: decode(git.read(culprit.tree, path) or b"") for path in paths}
    drifts = []
    for formats in every_format():
        for asked in (each for each in formats.declared(files) if each.name in used):
            today = inventory.installed[asked.name].version
            if not (is_runner(asked.name) or formats.allows(asked.versions, today)):
                fit = [
                    v for v in inventory.published(asked.name) if formats.allows(asked.versions, v)
                ]
                drifts += [Drift(asked.name, version, today) for version in fit[-1:]]
    yield drifts


def _used_in(inquiry: Inquiry, culprit: Revision) -> list[str]:
    """The imported packages that its added lines name."""
    inventory, git = Inventory.of(inquiry), inquiry.experiments.workspace.git
    imported = [name for name in inventory.imports if not is_runner(name)]
    if not (imported and culprit.parents):
        return []
    diff = git.attempt("diff-tree", "-p", "-U0", culprit.parents[0], culprit.commit).stdout
    added = b" ".join(re.findall(rb"^\+.*", diff, re.MULTILINE)).decode(errors="replace")
    words = set(re.findall(r"(?:@[\w-]+/)?[\w-]+", added))
    return [name for name in imported if words.intersection(inventory.installed[name].modules)]


def _only_moved_versions(inquiry: Inquiry, culprit: Revision) -> Ruling | None:
    """A lock file is searched as code first for Go and Cargo, and for a check that is newer."""
    mentions, moved = Mentions(inquiry), Inventory.of(inquiry).locks.moved_by(culprit)
    moved = [d for d in moved if d.formats.builds_from_its_lock or d.name in mentions.in_use]
    if not Culprits(inquiry, mentions.weight).cure(moved):
        return None
    named = describe.listed([each.package for each in moved])
    return Ruling("inconclusive", f"it turns red at {culprit.name}, which moved {named}")
