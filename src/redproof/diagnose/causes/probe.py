"""Somebody's own hypothesis, as a family of one: the same red loop, and the same toggle."""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from redproof.code.patch import FileChange
from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.code.delta import Delta
from redproof.diagnose.causes.code.describe import describe as describe_change
from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.hints import hints_for
from redproof.diagnose.causes.code.reduce import Reducer
from redproof.diagnose.causes.environment import describe
from redproof.diagnose.causes.environment.variables import Setting, changed
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.keys import cause_key
from redproof.diagnose.search import minimal
from redproof.diagnose.sources import Sources
from redproof.diagnose.trace import INJECT
from redproof.ecosystems.ids import file_of
from redproof.git.patches import patch_between
from redproof.git.trees import Entry, edit_tree, write_blob
from redproof.loop.world import World
from redproof.model.diagnosis import Hypothesis
from redproof.redact import MASK

_PLAIN, _EXECUTABLE = "100644", "100755"
_MIN_SECRET = 4
_STEADY_RUNS = 12

# A setting, or the patched tree.
Switch = Setting | str


@dataclass(frozen=True)
class Probe:
    changes: tuple[FileChange, ...]  # what the patch does to the red state
    settings: tuple[Setting, ...]
    claim: str
    # How the tests in a patched tree ask less than the red state's, were the failure a flake.
    weakenings: Callable[[Inquiry, str], list[str]]

    def lead(self, inquiry: Inquiry) -> Lead:
        claim = self.claim.strip().rstrip(".") or f"It passes {self._words}"
        prediction = f"it is green {self._words}, and red again without"
        return Lead(Hypothesis("code" if self.changes else "environment", claim, prediction), 1)

    def dismiss(self, inquiry: Inquiry) -> Ruling:
        return Ruling("untested", "it was not tried")

    def investigate(self, inquiry: Inquiry) -> Candidate | Ruling:
        sources = Sources(inquiry)
        frozen = [
            change.path for change in self.changes if _is_frozen(inquiry, sources, change.path)
        ]
        cheats = self._cheats(inquiry, sources) if frozen else []
        if frozen and not cheats and _is_flaky(inquiry):
            return self._fix_of_a_flake(inquiry, sources, frozen)
        kept = [change for change in self.changes if change.path not in frozen]
        switches: list[Switch] = [
            *self.settings,
            *([_patched(inquiry, sources, kept)] if kept else []),
        ]
        left_out = f"a change to the test ({', '.join(frozen[:3])}) proves nothing"
        advice = "Give a patch that leaves the failing test as it is."
        if cheats and inquiry.rate:
            left_out = f"the patch may make the test ask less ({cheats[0]})"
            advice = "Give a patch that leaves the failing test's assertions as they are."
        if not switches:
            return Ruling("inconclusive", left_out, advice)
        if frozen:
            inquiry.learn(f"Left out of the patch: {', '.join(frozen)}. Tests stay as they are.")

        def is_green(chosen: Collection[Switch]) -> bool:
            world = _world(inquiry, chosen)
            if inquiry.probe(world, "the hypothesis", traced=True) != "green":
                return False
            return not describe.leaves_early(inquiry, sources, world)

        if not is_green(switches):
            ruling = self._failed(inquiry, _world(inquiry, switches))
            if frozen and ruling.result == "rejected":
                return Ruling("inconclusive", f"{left_out}, and the rest leaves it red", advice)
            return ruling
        needed = minimal(switches, is_green, jobs=inquiry.experiments.jobs) or switches
        return _candidate(inquiry, sources, [switch for switch in switches if switch in needed])

    def _cheats(self, inquiry: Inquiry, sources: Sources) -> list[str]:
        return self.weakenings(inquiry, _patched(inquiry, sources, list(self.changes)))

    def _fix_of_a_flake(
        self, inquiry: Inquiry, sources: Sources, tests: list[str]
    ) -> Candidate | Ruling:
        """It is taken whole, since trying each part of it would take a rate each."""
        git, red = inquiry.experiments.workspace.git, inquiry.red.tree
        off = _world(inquiry, [*self.settings, _patched(inquiry, sources, list(self.changes))])
        inquiry.experiments.run(off, "the hypothesis", INJECT if inquiry.can_trace else None)
        if "other" in inquiry.verdicts(off) or describe.leaves_early(inquiry, sources, off):
            return self._failed(inquiry, off)
        return Candidate(
            off=off,
            off_label=self._words,
            partial=True,
            cause=f"{describe.subject(inquiry)} fails by chance, and less often with a change to "
            f"{', '.join(tests[:3])} that keeps its assertions.",
            key=cause_key("chance", "test", describe.surface(inquiry, sources)),
            evidence=describe_change(Delta(git, off.tree, red), hints_for(inquiry)).evidence,
            patch=patch_between(git, red, off.tree),
        )

    @property
    def _words(self) -> str:
        parts = [*(["the patch"] if self.changes else []), *map(str, self.settings)]
        return f"with {' and '.join(parts)}"

    def _failed(self, inquiry: Inquiry, world: World) -> Ruling:
        verdicts = inquiry.verdicts(world)
        if "red" in verdicts:
            return ruled_out(None, f"it fails the same way {self._words}", (world, "red"))
        why = inquiry.why(world) if "other" in verdicts else "the test left before its check"
        for setting in self.settings:
            if setting.value and len(setting.value) >= _MIN_SECRET and not setting.is_public:
                why = why.replace(setting.value, MASK)
        return Ruling(
            "inconclusive",
            f"{self._words} it is neither red nor green: {why}",
            "Only a run in which the failing test is tried, and passes, can prove it.",
        )


def _is_flaky(inquiry: Inquiry) -> bool:
    """One green run raises Unsteady, and we are asked again once the rate is known."""
    while inquiry.rate is None and len(inquiry.fresh_verdicts(inquiry.red)) < _STEADY_RUNS:
        inquiry.rerun(inquiry.red, "is it red every time?")
    return inquiry.rate is not None and inquiry.rate.red < inquiry.rate.runs


def _is_frozen(inquiry: Inquiry, sources: Sources, path: str) -> bool:
    """Tests stay as they are, but for other test files when it is other tests that break ours."""
    own = [sources.from_root(file) for file in map(file_of, inquiry.symptom.tests) if file]
    if own and inquiry.alone == "green" and posixpath.basename(path).startswith("test_"):
        return path in own
    return path in FrozenTests.of(inquiry)


def _patched(inquiry: Inquiry, sources: Sources, changes: list[FileChange]) -> str:
    git = inquiry.experiments.workspace.git
    edits: dict[str, Entry | None] = {}
    for change in changes:
        entry = sources.files.get(change.path)
        was_executable = entry is not None and entry.mode == _EXECUTABLE
        mode = _EXECUTABLE if was_executable != change.mode_changed else _PLAIN
        edits[change.path] = (
            None if change.new is None else Entry(mode, write_blob(git, change.new))
        )
    return edit_tree(git, inquiry.red.tree, edits)


def _world(inquiry: Inquiry, switches: Collection[Switch]) -> World:
    tree = next((switch for switch in switches if isinstance(switch, str)), inquiry.red.tree)
    return changed(inquiry.with_tree(tree), *(s for s in switches if isinstance(s, Setting)))


def _candidate(inquiry: Inquiry, sources: Sources, switches: list[Switch]) -> Candidate:
    settings = [switch for switch in switches if isinstance(switch, Setting)]
    unpatched, off = _world(inquiry, settings), _world(inquiry, switches)
    found = [describe.on_variable(inquiry, sources, setting) for setting in settings]
    if off == unpatched:
        return describe.candidate(inquiry, sources, off, found)
    code = _smallest_patch(inquiry, unpatched, off)
    if not found:
        return code
    around = describe.candidate(inquiry, sources, off, found)
    return replace(
        code,
        off_label=f"{code.off_label} and {around.off_label}",
        cause=f"{code.cause[:-1]}, and undoing that only helps {around.off_label}.",
        key=cause_key("joint", code.key, around.key),
        evidence=code.evidence + around.evidence,
        suggestion=around.suggestion,
    )


def _smallest_patch(inquiry: Inquiry, red: World, green: World) -> Candidate:
    git, hints = (
        inquiry.experiments.workspace.git,
        replace(hints_for(inquiry), green=inquiry.trace_of(green)),
    )
    off = replace(
        green, tree=Reducer(inquiry, green.tree, red, hints).smallest_undo() or green.tree
    )
    described = describe_change(
        Delta(git, off.tree, red.tree), replace(hints, green=inquiry.trace_of(off))
    )
    return Candidate(
        off=off,
        off_label="with the patch",
        cause=described.cause,
        key=described.key,
        evidence=described.evidence,
        patch=patch_between(git, red.tree, off.tree),
    )
