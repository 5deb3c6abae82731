"""The version of the interpreter or compiler decides it."""

from dataclasses import replace
from datetime import date

from redproof.diagnose.causes.base import Candidate, Lead, Refutation, Ruling, ruled_out
from redproof.diagnose.causes.code.hints import fails_in_the_same_place, places_in
from redproof.diagnose.causes.environment.describe import leaves_early, printed, subject
from redproof.diagnose.causes.toolchain.grounds import Ground, one_a_series, reaches, stand_in
from redproof.diagnose.causes.toolchain.suspicion import Suspicion, suspicions, using
from redproof.diagnose.inquiry import Inquiry, Witness
from redproof.diagnose.keys import cause_key
from redproof.diagnose.search import boundary
from redproof.diagnose.sources import SourceLine, Sources, quoted
from redproof.diagnose.trace import INJECT
from redproof.ecosystems.tools import Install, Version, shifted, spelt
from redproof.loop.world import World
from redproof.model.diagnosis import Hypothesis, Verdict


def lead(inquiry: Inquiry) -> Lead | None:
    found = _suspicion(inquiry)
    if found is None:
        return None
    title = found.tool.title
    hypothesis = Hypothesis(
        "toolchain",
        claim=f"The version of {title} decides it",
        prediction=f"the same code and packages are green on another version of {title}",
    )
    sign = found.says if found.sign else None
    # Before the code, which would blame the first use of whatever has changed. But uncommitted
    # changes were written for this very version.
    is_firm = found.sign or (found.mismatch and found.mismatch.is_firm)
    if found.is_vouched_for or inquiry.experiments.workspace.dirty or not is_firm:
        return Lead(hypothesis, 0.3, sign)
    return Lead(hypothesis, 0.85 if found.sign else 0.62, sign)


def dismiss(inquiry: Inquiry) -> Ruling:
    passed, found = inquiry.passed_at(inquiry.last_green), _suspicion(inquiry)
    if passed and found:
        claim = f"It fails on {found.tool.named(found.running.version)} whatever the code"
        return ruled_out(claim, f"{passed[0].commit[:10]} passes on it", passed)
    return Ruling("untested", "no other version was tried")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    found, ruling = _suspicion(inquiry), dismiss(inquiry)
    is_flaky = inquiry.rate and inquiry.rate.red < inquiry.rate.runs
    if found is None or is_flaky or ruling.result == "rejected":
        return ruling
    return _Search(inquiry, found).run()


def _suspicion(inquiry: Inquiry) -> Suspicion | None:
    workspace = inquiry.experiments.workspace
    time = workspace.git.text("log", "-1", "--no-show-signature", "--format=%ct", workspace.head)
    found = suspicions(inquiry, inquiry.red.tree, date.fromtimestamp(int(time)))
    name, program = inquiry.green_tool or ("", "")
    for each in (each for each in found if each.tool.name == name):
        version = next(
            i.version for i in workspace.installs.every(each.tool) if i.program == program
        )
        said = f"the commit where it turns red passes on {each.tool.named(version)}"
        return replace(each, mismatch=Ground(said, (version,)), is_vouched_for=False)
    found.sort(key=lambda each: not each.sign)
    return next((each for each in found if each.sign or each.mismatch), None)


class _Search:
    def __init__(self, inquiry: Inquiry, suspicion: Suspicion) -> None:
        self._inquiry, self._suspicion, self._sources = inquiry, suspicion, Sources(inquiry)
        self._tool, self._running = suspicion.tool, suspicion.running
        self._installs = inquiry.experiments.workspace.installs.every(self._tool)
        self._doubts: dict[Install, str] = {}

    def run(self) -> Candidate | Ruling:
        tool, running = self._tool, self._running.version
        tried = {v: stand_in(tool, v, running, self._installs) for v in self._suspicion.versions}
        for install in filter(None, tried.values()):
            if self._verdict(install) == "green":
                return self._candidate(*self._turn_after(install))
        return self._ruling(tried)

    def _world(self, install: Install) -> World:
        return using(self._inquiry.red, self._tool, install)

    def _verdict(self, install: Install) -> Verdict:
        inquiry, world = self._inquiry, self._world(install)
        if not inquiry.verdicts(world):  # a remembered run does not show what it ran on
            what = f"on {self._tool.named(install.version)}"
            inquiry.experiments.run(world, what, INJECT if inquiry.can_trace else None)
        verdict = inquiry.probe(world, f"on {self._tool.named(install.version)}")
        if verdict == "other":
            self._doubts[install] = inquiry.why(world).rstrip(".")
        elif not self._tool.was_used(inquiry.experiments.past(world)[-1].outcome.folder, install):
            self._doubts[install] = f"the command chooses its own {self._tool.title}"
        elif verdict == "green" and leaves_early(inquiry, self._sources, world):
            self._doubts[install] = "the test ends before its check"
        return "other" if install in self._doubts else verdict

    def _turn_after(self, green: Install) -> tuple[Install, Install]:
        """The last version that passes on the way to the running one, and the first that fails."""
        tool, running = self._tool, self._running
        side = one_a_series(tool, self._installs, running.version, older=green < running)
        between = [each for each in side if not reaches(tool, each, green.version, running.version)]
        line = [green, *reversed(between), running]
        good, bad = boundary([1] * (len(line) - 1), lambda at: self._fails_on(line[at]))
        return line[good], line[bad]

    def _fails_on(self, install: Install) -> bool | None:
        """Versions word one error differently, so its place will do."""
        if (verdict := self._verdict(install)) != "other":
            return verdict == "red"
        outcome = self._inquiry.experiments.past(self._world(install))[-1].outcome
        is_there = fails_in_the_same_place(self._inquiry.symptom, outcome)
        return (is_there and self._tool.was_used(outcome.folder, install)) or None

    def _candidate(self, good: Install, bad: Install) -> Candidate | Ruling:
        inquiry, tool, running = self._inquiry, self._tool, self._running
        off, passes, fails = self._world(good), tool.named(good.version), tool.named(bad.version)
        # The control is started as the green run was, and has its packages.
        replaced = tool.packages_in(inquiry.experiments.past(off)[-1].outcome.folder)
        pins = ", ".join(f"{name} {version}" for name, version in sorted(replaced.items()))
        control = replace(self._world(running), packages=tuple(sorted(replaced.items())))
        label = f"on {tool.named(running.version)}{f' with {pins}' if pins else ''}"
        if inquiry.probe(control, f"{label}, started in the same way") != "red":
            also = f"with {pins}, which that needs," if pins else "when it is started as that was,"
            reason = f"it passes on {passes}, but {also} it does not fail so on today's either"
            return Ruling("inconclusive", reason, f"Run the command on {passes} yourself.")
        is_patch = tool.series(good.version) == tool.series(bad.version)
        old, new = (each.version if is_patch else tool.series(each.version) for each in (good, bad))
        what = subject(inquiry).replace("The command", "the command")
        notes = [f"On both sides of the proof it had {pins}, as {passes} needs."] if pins else []
        breaker = tool.named(new)
        if shifted(min(old, new), 1) != max(old, new):
            breaker = f"A change in {tool.title} after {spelt(old)}"
            ends = " and ".join(map(spelt, sorted((old, new))))
            notes.append(f"No version between {ends} could be tried here.")
        if good < bad:
            cause = f"{breaker} breaks {what}: it passes on {passes}, and fails on {fails}."
            advice = f"Make it work on {tool.named(new)}, and use {tool.named(old)} until then."
        else:
            cause = f"{tool.named(new)} is too old for {what}, which passes on {passes}."
            advice = f"Use {tool.named(old)} or later, or make it work on {tool.named(new)}."
        mismatch = self._suspicion.mismatch
        lines = [*self._failing_line(), *([mismatch.line] if mismatch and mismatch.line else [])]
        return Candidate(
            off=off,
            off_label=f"on {passes}",
            on=control if pins else None,
            on_label=label,
            cause=cause,
            key=cause_key("toolchain", tool.name, spelt(new), "new" if good < bad else "old"),
            evidence=tuple(map(quoted, lines)),
            package=tool.name,
            first_bad=spelt(new),
            suggestion=advice,
            notes=tuple(notes),
        )

    def _failing_line(self) -> list[SourceLine]:
        lines = {(e.path.rpartition("/")[2], e.number): e for e in reversed(self._sources.in_play)}
        return [lines[place] for place in places_in(printed(self._inquiry)) if place in lines][:1]

    def _ruling(self, tried: dict[Version, Install | None]) -> Ruling:
        suspicion, tool, running = self._suspicion, self._tool, self._running.version
        red = list(dict.fromkeys(i for i in tried.values() if i and i not in self._doubts))
        names = " or ".join(tool.named(each.version) for each in red)
        witnesses: tuple[Witness, ...] = tuple((self._world(each), "red") for each in red)
        parts = (Refutation(f"{names} cures it", "it fails there too", witnesses),) if red else ()
        left = [
            v for v, i in tried.items() if not (i in red and i and reaches(tool, i, v, running))
        ]
        if parts and not left:
            return Ruling(None, parts[0].reason, refuted=parts)
        why, advice = f"{tool.named(left[0])} is not at hand", suspicion.advice(left[0])
        if (install := tried[left[0]]) in self._doubts and install:
            why = f"on {tool.named(install.version)}, {self._doubts[install]}"
            advice = f"Set the project up on {tool.named(install.version)}, and run the command."
        is_lead = suspicion.sign or (not red and suspicion.mismatch and suspicion.mismatch.is_firm)
        reason = f"{suspicion.says}; {why}"
        return Ruling("inconclusive" if is_lead else "untested", reason, advice, parts)
