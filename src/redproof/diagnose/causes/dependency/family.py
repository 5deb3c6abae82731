"""A dependency's version broke it, and a green run or a lock file says what it was before."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.code.carry import Check
from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.timeline import Revision
from redproof.diagnose.causes.dependency import describe, floating
from redproof.diagnose.causes.dependency.candidate import candidate
from redproof.diagnose.causes.dependency.culprits import Culprits, undone
from redproof.diagnose.causes.dependency.freeze import green_versions
from redproof.diagnose.causes.dependency.inventory import Inventory
from redproof.diagnose.causes.dependency.locks import Bump
from redproof.diagnose.causes.dependency.mentions import Mentions
from redproof.diagnose.causes.dependency.versions import Drift
from redproof.diagnose.inquiry import Inquiry
from redproof.ecosystems.packages import Versions
from redproof.loop.world import World
from redproof.model.diagnosis import Hypothesis
from redproof.text import count

HYPOTHESIS = Hypothesis(
    "dependency",
    claim="A dependency's version broke it",
    prediction="today's code is green with a green run's versions, and red again with today's",
)


def lead(inquiry: Inquiry) -> Lead | None:
    if green_versions(inquiry.experiments.request):
        return Lead(HYPOTHESIS, 0.95)
    locks = Inventory.of(inquiry).locks
    if (bump := next(_suspect_bumps(inquiry), None)) is None:
        is_spoken_for = not locks.unheeded() and floating.lead(inquiry)
        return None if is_spoken_for else Lead(HYPOTHESIS, 0.2)
    drifts, pointed = bump.drifts, Mentions(inquiry).pointed_at
    # Before the code family, which would take a lock file's lines for the cause. Where a build
    # follows the lock, that search finds the commit sooner, and `own_day` hands it over.
    is_first = any(
        each.name in pointed or not (each.formats.builds_from_its_lock or bump.is_partial)
        for each in drifts
    )
    return Lead(HYPOTHESIS, 0.7 if is_first else 0.55)


def _suspect_bumps(inquiry: Inquiry) -> Iterator[Bump]:
    """Each is an install. A check that came later never passed with the tools from before it."""
    check, is_vouched_for = Check(inquiry), inquiry.experiments.request.good is not None
    mentions, tried = Mentions(inquiry), tuple[Drift, ...]()
    for bump in Inventory.of(inquiry).locks.bumps():
        if not (is_vouched_for or check.is_as_today_in(bump.before.tree)):
            used = tuple(drift for drift in bump.drifts if drift.name in mentions.in_use)
            bump = replace(bump, drifts=used, is_partial=True)
        if bump.drifts and bump.drifts != tried:
            yield bump
        tried = bump.drifts


def dismiss(inquiry: Inquiry) -> Ruling:
    green = inquiry.last_green
    passed = inquiry.passed_at(green)
    if green and passed and not Inventory.of(inquiry).locks.changed_since(green):
        return describe.older_code_passes(passed[0])
    return Ruling("untested", "no green run's versions were tried", describe.GIVE_A_FREEZE)


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    if green := green_versions(inquiry.experiments.request):
        return _Search(inquiry).from_green(green)
    ruling = dismiss(inquiry)
    return ruling if ruling.result == "rejected" else _Search(inquiry).from_locks() or ruling


def _unless_partial(ruling: Ruling, drifts: Sequence[Drift]) -> Ruling:
    """A plain `pip freeze` leaves out setuptools, and a plain `npm ls` all that is indirect."""
    if ruling.result != "rejected" or not drifts:
        return ruling
    return Ruling(
        "inconclusive",
        f"{ruling.reason}, but it leaves out {count(len(drifts), 'installed package')}, "
        f"such as {drifts[0].package}",
        "Give --good-freeze a green run's lock file, `pip freeze --all`, `npm ls --all` or "
        "`pnpm ls --depth Infinity`.",
    )


class _Search:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._locks, self._mentions = Inventory.of(inquiry).locks, Mentions(inquiry)
        self._culprits = Culprits(inquiry, self._mentions.weight)

    def from_green(self, green: Versions) -> Candidate | Ruling:
        if green.keys().isdisjoint(self._inquiry.experiments.workspace.installed()):
            reason = "the loop's environment has none of the packages in the green set"
            return Ruling("untested", reason, describe.GIVE_A_FREEZE)
        drifts = self._locks.drifts_from(green)
        found = self._culprits.among(drifts, was_green=True)
        if not found:
            ruling = self._not_found(drifts, "in the green set")
            return _unless_partial(ruling, list(filter(self._may_be_unlisted, drifts)))
        blamed = self._blame(found, list(self._locks.bumps()))
        return candidate(self._inquiry, found, None if isinstance(blamed, Ruling) else blamed)

    def _may_be_unlisted(self, drift: Drift) -> bool:
        """An installer is no suspect unless the loop uses it."""
        if drift.green or not drift.red:
            return False
        if drift.package not in drift.formats.installers:
            return drift.formats.has_copies
        is_loaded = Inventory.of(self._inquiry).installed[drift.name].was_loaded
        return is_loaded or drift.name in self._mentions.pointed_at

    def from_locks(self) -> Candidate | Ruling | None:
        bumps, unheeded = list(_suspect_bumps(self._inquiry)), self._locks.unheeded()
        for drifts in self._culprits.seen_green(self._locks.pins) if bumps else ():
            if found := self._culprits.among(drifts, was_green=False):
                return self._with_its_commit(found, bumps)
        if bumps and (ruling := self._passes_after(bumps[0])):
            return ruling
        if unheeded and (found := self._culprits.among(unheeded, was_green=False)):
            self._inquiry.learn("The installed versions are not those that the project pins.")
            return candidate(self._inquiry, found, None)
        # The latest, the 2nd, 4th, 8th..., and the oldest.
        tried = [b for n, b in enumerate(bumps, 1) if n.bit_count() == 1 or n == len(bumps)]
        for bump in tried:
            if found := self._culprits.among(bump.drifts, was_green=False):
                return self._with_its_commit(found, bumps)
        if not tried:
            return None
        which = "that the source imports, " if tried[-1].is_partial else ""
        ruling = self._not_found(tried[-1].drifts, f"{which}pinned at {tried[-1].before.name}")
        if ruling.result == "rejected" and not self._inquiry.experiments.request.good:
            return Ruling(
                "untested", f"{ruling.reason}, which may never have passed", describe.GIVE_A_FREEZE
            )
        return ruling

    def _with_its_commit(self, found: Sequence[Drift], bumps: Sequence[Bump]) -> Candidate | Ruling:
        blamed = self._blame(found, bumps)
        return blamed if isinstance(blamed, Ruling) else candidate(self._inquiry, found, blamed)

    def _at(self, revision: Revision) -> World:
        return replace(self._inquiry.red, tree=revision.tree, commit=revision.commit)

    def _passes_after(self, bump: Bump) -> Ruling | None:
        """If it still passed once the versions had changed, something later is to blame."""
        inquiry, revision = self._inquiry, bump.revision
        # With its own tests, it may pass only for want of the one that fails.
        git, world = inquiry.experiments.workspace.git, self._at(revision)
        world = replace(world, tree=FrozenTests.of(inquiry).over(git, world.tree, inquiry.red.tree))
        if inquiry.probe(world, f"commit {revision.name}") != "green":
            return None
        inquiry.last_green = revision.commit
        return describe.older_code_passes(world)

    def _blame(self, found: Sequence[Drift], bumps: Sequence[Bump]) -> Revision | Ruling | None:
        """The bump that its own code fails with, and passes without."""
        inquiry, names = self._inquiry, {drift.name for drift in found}
        later: list[Drift] = []
        for bump in bumps:
            before = [drift for drift in bump.drifts if drift.name in names]
            moved, later = before != later, before
            if not moved or inquiry.probe(undone(inquiry.red, before), "older pins") != "green":
                continue
            world, what = self._at(bump.revision), f"commit {bump.revision.name}"
            verdict = inquiry.probe(world, what)
            if verdict == "green":
                claim = f"The versions that {what} brought broke it then"
                return ruled_out(claim, "that commit passes", (world, "green"))
            if verdict == "red" and inquiry.probe(undone(world, before), what) == "green":
                return bump.revision
            break
        return None

    def _not_found(self, drifts: Sequence[Drift], origin: str) -> Ruling:
        culprits = self._culprits
        if culprits.rules_out(drifts):
            changed = [drift for drift in drifts if drift.green and drift.red]
            reason = f"it fails the same way with the versions {origin}"
            reason = reason if changed else f"no installed version differs from those {origin}"
            claim = f"A new version of a package {origin} broke it"
            return ruled_out(claim, reason, (undone(self._inquiry.red, changed), "red"))
        if culprits.offline:
            return Ruling("untested", describe.NO_INDEX, describe.TRY_AGAIN)
        if pins := sorted(drift.pin(drift.green or "") for drift in culprits.uninstallable):
            advice = "Use the green run's Python or Node, and an index that has those versions."
            return Ruling("untested", f"{', '.join(pins)} could not be installed", advice)
        return Ruling(
            "inconclusive",
            f"{count(len(drifts), 'package')} differ from those {origin}, and none of the sets "
            "tried turns it green",
            "Give --good-freeze the versions of a more recent green run.",
        )
