"""A dependency's version broke it."""

from collections.abc import Sequence
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.timeline import Revision
from redproof.diagnose.causes.dependency import describe
from redproof.diagnose.causes.dependency.culprits import Culprits, pinned, undone
from redproof.diagnose.causes.dependency.freeze import read_freeze
from redproof.diagnose.causes.dependency.locks import Bump, Locks
from redproof.diagnose.causes.dependency.mentions import Mentions
from redproof.diagnose.causes.dependency.releases import first_bad_releases, reinstalling_cures
from redproof.diagnose.causes.dependency.versions import Drift
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.keys import cause_key
from redproof.loop.world import World
from redproof.model.diagnosis import Hypothesis
from redproof.text import count

HYPOTHESIS = Hypothesis(
    "dependency",
    claim="A dependency's version broke it",
    prediction="today's code is green with a green run's versions, and red again with today's",
)
GIVE_A_FREEZE = "Give --good-freeze the `pip freeze`, `npm ls --all` or log of a green run."
MAX_QUOTED_PACKAGES = 3


def lead(inquiry: Inquiry) -> Lead:
    if inquiry.experiments.request.good_freeze:
        return Lead(HYPOTHESIS, 0.95)
    # Before the code family, which would take a lock file's lines for the cause.
    return Lead(HYPOTHESIS, 0.7 if next(Locks(inquiry).bumps(), None) else 0.2)


def dismiss(inquiry: Inquiry) -> Ruling:
    green = inquiry.last_green
    passed = inquiry.passed_at(green)
    if green and passed and not Locks(inquiry).changed_since(green):
        return _older_code_passes(passed[0])
    return Ruling("untested", "no green run's versions were tried", GIVE_A_FREEZE)


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    if freeze := inquiry.experiments.request.good_freeze:
        return _Search(inquiry).from_freeze(freeze)
    ruling = dismiss(inquiry)
    return ruling if ruling.result == "rejected" else _Search(inquiry).from_locks() or ruling


def _older_code_passes(world: World) -> Ruling:
    reason = f"the code of {world.commit[:10]} passes with them"
    return ruled_out("It fails with today's packages whatever the code", reason, (world, "green"))


def _unless_partial(ruling: Ruling, drifts: Sequence[Drift]) -> Ruling:
    """pnpm's log and a plain `npm ls` name direct dependencies only, and clear no others."""
    unlisted = [drift.package for drift in drifts if drift.is_npm and not drift.green]
    if ruling.result != "rejected" or not unlisted:
        return ruling
    return Ruling(
        "inconclusive",
        f"{ruling.reason}, but it leaves out {count(len(unlisted), 'installed package')}, "
        f"such as {unlisted[0]}",
        "Give --good-freeze a green run's lock file, `npm ls --all` or `pnpm ls --depth Infinity`.",
    )


class _Search:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._locks, self._mentions = Locks(inquiry), Mentions(inquiry)
        self._culprits = Culprits(inquiry, self._mentions.weight)

    def from_freeze(self, path: str) -> Candidate | Ruling:
        green = read_freeze(path)
        if green.keys().isdisjoint(self._inquiry.experiments.workspace.installed()):
            reason = "the loop's environment has none of the packages in the green set"
            return Ruling("untested", reason, GIVE_A_FREEZE)
        drifts = self._locks.drifts_from(green)
        found = self._culprits.among(drifts, was_green=True)
        if not found:
            ruling = self._not_found(drifts, "in the green set")
            return _unless_partial(ruling, drifts)
        blamed = self._blame(found, list(self._locks.bumps()))
        return self._candidate(found, None if isinstance(blamed, Ruling) else blamed)

    def from_locks(self) -> Candidate | Ruling | None:
        bumps, unheeded = list(self._locks.bumps()), self._locks.unheeded()
        if bumps and (ruling := self._passes_after(bumps[0])):
            return ruling
        if unheeded and (found := self._culprits.among(unheeded, was_green=False)):
            self._inquiry.learn("The installed versions are not those that the project pins.")
            return self._candidate(found, None)
        # The latest, the 2nd, 4th, 8th..., and the oldest.
        tried = [b for n, b in enumerate(bumps, 1) if n.bit_count() == 1 or n == len(bumps)]
        for bump in tried:
            if found := self._culprits.among(bump.drifts, was_green=False):
                blamed = self._blame(found, bumps)
                return blamed if isinstance(blamed, Ruling) else self._candidate(found, blamed)
        if not tried:
            return None
        ruling = self._not_found(tried[-1].drifts, f"pinned at {tried[-1].before.name}")
        if ruling.result == "rejected" and not self._inquiry.experiments.request.good:
            return Ruling(
                "untested", f"{ruling.reason}, which may never have passed", GIVE_A_FREEZE
            )
        return ruling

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
        return _older_code_passes(world)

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
            advice = "Run again when the package index can be reached."
            return Ruling("untested", "the package index could not be reached", advice)
        if pins := sorted(drift.pin(drift.green or "") for drift in culprits.uninstallable):
            advice = "Use the green run's Python or Node, and an index that has those versions."
            return Ruling("untested", f"{', '.join(pins)} could not be installed", advice)
        return Ruling(
            "inconclusive",
            f"{count(len(drifts), 'package')} differ from those {origin}, and none of the sets "
            "tried turns it green",
            "Give --good-freeze the versions of a more recent green run.",
        )

    def _candidate(self, found: Sequence[Drift], culprit: Revision | None) -> Candidate | Ruling:
        inquiry = self._inquiry
        names = ", ".join(drift.package for drift in found)
        inquiry.learn(f"It is green with {names} as before.")
        turned = first_bad_releases(inquiry, found)
        if reinstalling_cures(inquiry, turned):
            reason = f"a fresh install of {names} is green at today's version too"
            return Ruling("inconclusive", reason, f"Reinstall {names}, and run again.")
        # Several packages were only seen green together at their old versions.
        pins = [(turn, turn.drift.green if turned[1:] else turn.passes) for turn in turned]
        quoted = [self._mentions.evidence(drift, self._locks.files) for drift in found]
        lines = (line for each in quoted[:MAX_QUOTED_PACKAGES] for line in each)
        label = ", ".join(
            f"with {turn.drift.pin(version)}" if version else f"without {turn.drift.package}"
            for turn, version in pins
        )
        return Candidate(
            off=pinned(inquiry.red, [(turn.drift.name, version) for turn, version in pins]),
            off_label=label,
            on_label="as installed",
            cause=describe.cause(turned, _surface(inquiry)),
            key=cause_key(
                "dependency",
                sorted((t.drift.listed_as, t.fails if t.passes else "any") for t in turned),
            ),
            evidence=tuple(dict.fromkeys(lines)),
            commit=culprit.commit if culprit and not culprit.uncommitted else None,
            uncommitted=bool(culprit and culprit.uncommitted),
            package=found[0].package,
            first_bad=turned[0].first_bad,
            suggestion=describe.suggestion(
                pins, self._locks.files, inquiry.experiments.workspace.installed()
            ),
        )


def _surface(inquiry: Inquiry) -> str:
    symptom = inquiry.symptom
    paths = [f.path for f in symptom.failures if f.path and not f.path.startswith(("/", ".."))]
    return next(iter([*symptom.tests, *paths]), "the command")
