"""A new release of a package that nothing pins broke it."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.code.carry import Check
from redproof.diagnose.causes.dependency import describe, earlier
from redproof.diagnose.causes.dependency.candidate import candidate
from redproof.diagnose.causes.dependency.culprits import Culprits, undone
from redproof.diagnose.causes.dependency.freeze import green_versions
from redproof.diagnose.causes.dependency.inventory import Inventory
from redproof.diagnose.causes.dependency.mentions import Mentions, is_runner
from redproof.diagnose.causes.dependency.versions import Drift
from redproof.diagnose.inquiry import Inquiry
from redproof.ecosystems.packages import any_copy, bare
from redproof.loop.calls import scripts
from redproof.loop.packages import Unreachable
from redproof.model.diagnosis import Hypothesis

HYPOTHESIS = Hypothesis(
    "dependency",
    claim="A new release of a package broke it",
    prediction="today's code is green with an earlier release, and red again with today's",
)
# Commits may have gone on after the release, so the dates before the last one are tried too.
FURTHER_BACK = (timedelta(days=30), timedelta(days=365))
# Each release that is tried is an install and a run.
MAX_WALKED = 4
MAX_UNTESTABLE = 2


def lead(inquiry: Inquiry) -> Lead | None:
    """After the code, which asks `own_day` before it blames a commit."""
    search = _Search(inquiry)
    if search.pointed_at:
        return Lead(HYPOTHESIS, 0.55, search.sign)
    if not search.floating:
        return None
    return Lead(HYPOTHESIS, 0.3 if search.is_declared_and_new() else 0.08)


def dismiss(inquiry: Inquiry) -> Ruling:
    if passed := inquiry.passed_at(inquiry.last_green):
        return describe.older_code_passes(passed[0])
    return Ruling("untested", "no earlier release was tried")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    ruling = dismiss(inquiry)
    return ruling if ruling.result == "rejected" else _Search(inquiry).run()


class _Search:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._workspace = inquiry, inquiry.experiments.workspace
        self._inventory, self._mentions = Inventory.of(inquiry), Mentions(inquiry)
        self._culprits = Culprits(inquiry, self._mentions.weight)
        self._tried: list[Sequence[Drift]] = []
        self._dated: list[Sequence[Drift]] = []  # those of them that a date gave
        inventory, request = self._inventory, inquiry.experiments.request
        self._known = {any_copy(name) for name in green_versions(request)}
        words = set(re.findall(r"[\w@/-]+", " ".join(_launch_lines(inquiry))))
        self._used = [
            name
            for name, package in inventory.installed.items()
            if inventory.is_foreign(name)
            and (name in inventory.imports or package.was_loaded or bare(name) in words)
        ]
        self._declared = [d.name for d in inventory.declared if d.name in inventory.installed]
        self.pointed_at = self._open(inventory.with_needs(self._mentions.pointed_at))
        self.floating = self._open(inventory.with_needs([*self._used, *self._declared]))

    def _open(self, names: Sequence[str]) -> list[str]:
        """Those that neither a lock file nor a green run's versions speak for."""
        return [n for n in names if self._inventory.floats(n) and any_copy(n) not in self._known]

    @property
    def sign(self) -> str | None:
        first = self._mentions.pointed_at[0]
        version = self._inventory.installed[first].version
        loose = "which nothing pins" if first in self.pointed_at else "whose own needs nothing pins"
        return f"the error points at {bare(first)} {version}, {loose}"

    def is_declared_and_new(self) -> bool:
        return earlier.is_newer_than(self._inventory, self._declared, self._green_date())

    def run(self) -> Candidate | Ruling:
        has_sign = self.pointed_at or any(self._culprits.seen_green(self._inventory.floats))
        if not has_sign and (why := self._why_not_search()):
            return Ruling("untested", why)
        try:
            for drifts in self._suspects():
                self._tried.append(drifts)
                if found := self._culprits.among(drifts, was_green=False):
                    return candidate(self._inquiry, found, None)
                if self._culprits.offline:
                    raise Unreachable
        except Unreachable:
            return self._open_ruling(describe.NO_INDEX, describe.TRY_AGAIN)
        return self._not_found()

    def _why_not_search(self) -> str | None:
        inquiry, workspace = self._inquiry, self._workspace
        if inquiry.rate and inquiry.rate.red < inquiry.rate.runs:
            return "it is flaky, and the error points at no package"
        check, head = Check(inquiry), workspace.head
        if workspace.dirty and (not check.is_as_today_in(head) or check.has_grown_since(head)):
            return "the check is new or changed, and the error points at no package"
        return None

    def _suspects(self) -> Iterator[Sequence[Drift]]:
        """Sets of versions to try, the likeliest and cheapest first."""
        inventory, when = self._inventory, self._green_date()
        yield from self._culprits.seen_green(inventory.floats)
        yield from self._as_of(when)
        yield from self._walk([n for n in self.pointed_at if n in self._mentions.pointed_at])
        start = self._date_of("--max-parents=0", self._workspace.head)
        if not self._inquiry.experiments.request.good_date:
            for date in dict.fromkeys(max(when - step, start) for step in FURTHER_BACK):
                # Where one day's packages do not even run, older ones will not.
                if date < when and all(map(self._culprits.rules_out, self._dated[-1:])):
                    yield from self._as_of(date)
        dated = {drift.name for drifts in self._tried for drift in drifts}
        imported = [name for name in inventory.imports if not is_runner(name)]
        rest = self._open(inventory.with_needs([*self.pointed_at, *imported]))
        yield from self._walk([name for name in rest if name not in dated and not is_runner(name)])

    def _as_of(self, when: datetime) -> Iterator[Sequence[Drift]]:
        """What the error points at, then what the loop uses, then all that is declared."""
        inventory, pointed = self._inventory, self._mentions.pointed_at
        groups = (pointed, [*pointed, *self._used], [*pointed, *self._used, *self._declared])
        for roots in dict.fromkeys(tuple(earlier.roots_of(inventory, each)) for each in groups):
            since = earlier.released_since(inventory, roots, when)
            since = [drift for drift in since if self._open([drift.name])]
            for drifts in ([each for each in since if each.name in pointed], since):
                if drifts and drifts not in self._tried:
                    self._dated.append(drifts)
                    yield drifts

    def _walk(self, names: Sequence[str]) -> Iterator[Sequence[Drift]]:
        for name in names[:MAX_WALKED]:
            untestable = 0
            for drift in earlier.older_releases(self._inventory, name):
                yield [drift]
                untestable += self._culprits.verdict_on([drift]) == "other"
                if untestable == MAX_UNTESTABLE:
                    break

    def _green_date(self) -> datetime:
        request = self._inquiry.experiments.request
        return request.good_date or self._date_of(request.good or self._workspace.head)

    def _date_of(self, *selection: str) -> datetime:
        listed = self._workspace.git.text("rev-list", "--timestamp", "-1", *selection)
        return datetime.fromtimestamp(int(listed.split()[0]), UTC)

    def _not_found(self) -> Ruling:
        red = [drifts for drifts in self._tried if self._culprits.rules_out(drifts)]
        if not self._tried:
            return self._open_ruling("no earlier release that the project allows was found")
        if len(red) < len(self._tried):
            return self._open_ruling("no earlier release that could be tried turns it green")
        widest = max(reversed(red), key=len)
        named = describe.listed([drift.pin(drift.green or "") for drift in widest])
        reason = f"it fails the same way with {'those' if widest[1:] else 'that one'}"
        world = undone(self._inquiry.red, widest)
        return ruled_out(f"A release since {named} broke it", reason, (world, "red"))

    def _open_ruling(self, reason: str, advice: str = describe.GIVE_A_FREEZE) -> Ruling:
        if self.pointed_at:
            return Ruling("inconclusive", f"{self.sign}, but {reason}", advice)
        return Ruling("untested", reason, advice)


def _launch_lines(inquiry: Inquiry) -> list[str]:
    """The command, and the package scripts that it was seen to run."""
    command, red = inquiry.suite.command, inquiry.symptom.red
    return [command, *scripts(command, red.text)]
