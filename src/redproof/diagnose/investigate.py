"""Diagnose one symptom: write the hypotheses down, test them in turn, prove one."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from redproof.diagnose.aftermath import start_ahead
from redproof.diagnose.causes.base import Candidate, Family, Lead, Ruling
from redproof.diagnose.causes.code.timeline import subject_of
from redproof.diagnose.causes.environment import family as environment
from redproof.diagnose.causes.environment.hooks import pasteable
from redproof.diagnose.causes.environment.needs import with_needed_variables
from redproof.diagnose.experiments import OutOfBudget
from redproof.diagnose.inquiry import Inquiry, Unsteady
from redproof.diagnose.reproduce import build_loop
from redproof.diagnose.sources import Sources
from redproof.diagnose.toggle import Toggle, toggle
from redproof.diagnose.trail import trail
from redproof.diagnose.unproven import Standing, unfinished, with_best_lead
from redproof.diagnose.whose import ask_first
from redproof.loop.symptom import HANDFUL
from redproof.model.diagnosis import Diagnosis, Hypothesis

OUT_OF_BUDGET = "the budget ran out"
MAX_AT_ONCE = 5  # hypotheses; the less promising ones wait until these have been tested


@dataclass
class Investigation:
    inquiry: Inquiry
    families: Sequence[Family]
    leads: list[tuple[Family, Lead]] = field(default_factory=list)
    rulings: dict[Hypothesis, Ruling] = field(default_factory=dict)
    suspect: tuple[Hypothesis, Candidate] | None = None  # while its proof runs
    proof: tuple[Hypothesis, Candidate, Toggle] | None = None
    out_of_budget: bool = False
    since: int = 0  # earlier runs were for another symptom
    until: int | None = None  # later runs are the proof

    def run(self) -> Diagnosis:
        try:
            with self.inquiry.experiments.judged_by(self.inquiry.verdict):
                self._investigate()
        except OutOfBudget:
            self.out_of_budget = True
        return self._diagnosis()

    def _investigate(self) -> None:
        build_loop(self.inquiry)
        self._write_down()
        try:
            ask_first(self.inquiry)
            self._test_with_fresh_runs()
        except Unsteady:
            self.leads, self.rulings, self.suspect = [], {}, None
            self.inquiry.measure()
            self._write_down()
            self._test_in_turn()

    def _write_down(self) -> None:
        written = [family for family, _ in self.leads]
        unwritten = (family for family in self.families if family not in written)
        new = [(family, lead) for family in unwritten if (lead := family.lead(self.inquiry))]
        new = sorted(new, key=lambda pair: -pair[1].promise)[:MAX_AT_ONCE]
        for number, (_, lead) in enumerate(new, len(written) + 1):
            self.inquiry.experiments.watcher.found(f"Hypothesis {number}: {lead.hypothesis.claim}.")
        self.leads += new

    def _leads_in_turn(self) -> Iterator[tuple[Family, Lead]]:
        """Testing the first hypotheses may give grounds for more."""
        written = len(self.leads)
        yield from self.leads[:written]
        self._write_down()
        yield from self.leads[written:]

    def _test_with_fresh_runs(self) -> None:
        """Whatever the answer rests on is run again if it was only remembered."""
        inquiry, learnt = self.inquiry, len(self.inquiry.narrowed)
        self._test_in_turn()
        for refutation in (each for ruling in self.rulings.values() for each in ruling.refuted):
            for world, _ in refutation.witnesses:
                inquiry.confirm(world)
        recalled = [world for _, world, trial in inquiry.experiments.log if trial.remembered]
        if recalled and not self.proof:
            inquiry.confirm(recalled[0])
        if inquiry.experiments.misled and not self.proof:
            inquiry.experiments.watcher.found("A remembered run went otherwise, so none is used.")
            inquiry.experiments.forget()
            self.rulings, inquiry.last_green, inquiry.commits = {}, None, {}
            del inquiry.narrowed[learnt:]
            self._test_in_turn()

    def _test_in_turn(self) -> None:
        experiments = self.inquiry.experiments
        for family, lead in self._leads_in_turn():
            hypothesis = lead.hypothesis
            self.rulings[hypothesis] = Ruling("inconclusive", f"{OUT_OF_BUDGET} while testing it")
            found = family.investigate(self.inquiry)
            if isinstance(found, Candidate):
                self.suspect = hypothesis, found
                experiments.watcher.found(f"The suspect: {found.cause}")
                self._confirm_boundary(found)
                if experiments.misled:
                    self.suspect = None
                    return
                searched = len(experiments.log)
                start_ahead(self.inquiry, found)
                switched = toggle(self.inquiry, found)
                self.suspect = None
                if switched.holds:
                    self.until = searched
                    self.proof = hypothesis, found, switched
                    self.inquiry.cured = found.off
                    if hypothesis.family != "environment":
                        self._name_needed_variables(*self.proof)
                    return
                experiments.lookahead.drop_all(but_free=True)
                self.inquiry.learn(f"A suspect whose proof failed: {found.cause}")
                found = Ruling(
                    "inconclusive",
                    f"switching the suspect off and on gave {switched.transcript}",
                    "Only green, red, green proves it; steady the loop and run again.",
                )
            self.rulings[hypothesis] = found
            if found.is_final:
                return

    def _confirm_boundary(self, found: Candidate) -> None:
        """The proof does not show which commit, release or day was the first bad one."""
        inquiry = self.inquiry
        recalled = [(world, t) for _, world, t in inquiry.experiments.log if t.remembered]
        reds = [world for world, trial in recalled if inquiry.verdict(trial) == "red"]
        ends = (inquiry.last_green, found.commit)
        firsts = [next((w for w, _ in recalled if w.commit == end), None) for end in ends]
        for world in filter(None, firsts if found.commit else [*firsts, *reds[-1:]]):
            inquiry.confirm(world)

    def _name_needed_variables(
        self, hypothesis: Hypothesis, found: Candidate, switched: Toggle
    ) -> None:
        with suppress(OutOfBudget):
            if needs := with_needed_variables(self.inquiry, found):
                self.proof = hypothesis, needs[0], switched
                self.rulings[environment.HYPOTHESIS] = needs[1]

    def _ruling(self, family: Family, hypothesis: Hypothesis) -> Ruling:
        """The family's word, as far as the runs bear it out."""
        ruling = self.rulings.get(hypothesis)
        if ruling is None:
            why = OUT_OF_BUDGET if self.out_of_budget else "what is missing comes first"
            ruling = family.dismiss(self.inquiry) if self.proof else Ruling("untested", why)
        shown = tuple(r for r in ruling.refuted if all(map(self.inquiry.bears_out, r.witnesses)))
        if ruling.result == "rejected" and not shown:
            return Ruling("untested", "too few runs agree to rule it out")
        return dataclasses.replace(ruling, refuted=shown)

    def _diagnosis(self) -> Diagnosis:
        inquiry, hypotheses, rejected = self.inquiry, [], []
        standings: list[Standing] = []
        for family, lead in self.leads:
            hypothesis = lead.hypothesis
            if self.proof and hypothesis == self.proof[0]:
                transcript = self.proof[2].transcript
                hypotheses.append(replace(hypothesis, result="proven", reason=transcript))
                continue
            ruling = self._ruling(family, hypothesis)
            standings.append(Standing(lead, ruling))
            claims = [each.claim or hypothesis.claim for each in ruling.refuted]
            rejected += [f"{c}: {r.reason}" for c, r in zip(claims, ruling.refuted, strict=True)]
            claim = claims[0] if ruling.result == "rejected" else hypothesis.claim
            hypotheses.append(
                replace(hypothesis, claim=claim, result=ruling.result, reason=ruling.reason)
            )
        diagnosis = Diagnosis(
            status="unproven",
            loop_built=True,
            loop=inquiry.red.command,
            command=inquiry.suite.command,
            symptom=inquiry.symptom.text,
            tests=inquiry.symptom.tests,
            fingerprints=inquiry.symptom.fingerprints[:HANDFUL],
            steady_wording=inquiry.symptom.steady,
            last_green=inquiry.last_green,
            scenario=inquiry.scenario,
            search=trail(inquiry, self.since, self.until),
            rate=inquiry.rate,
            hypotheses=tuple(hypotheses),
            rejected=tuple(rejected),
            untested=tuple(f"{h.claim}: {h.reason}" for h in hypotheses if h.result == "untested"),
            narrowed=inquiry.known(),
        )
        if self.proof:
            hypothesis, candidate, switched = self.proof
            return replace(
                proven(diagnosis, inquiry, candidate, switched), family=hypothesis.family
            )
        if self.out_of_budget:
            suspect = self.suspect and (self.suspect[0].family, self.suspect[1])
            return unfinished(diagnosis, inquiry, standings, suspect)
        return with_best_lead(diagnosis, inquiry, standings)


def proven(base: Diagnosis, inquiry: Inquiry, candidate: Candidate, switched: Toggle) -> Diagnosis:
    commit = candidate.commit
    return replace(
        base,
        status="proven",
        loop=(candidate.on or inquiry.red).command,
        cause=candidate.cause,
        cause_key=candidate.key,
        commit=commit,
        commit_subject=subject_of(inquiry.experiments.workspace.git, commit) if commit else None,
        uncommitted=candidate.uncommitted,
        related_commits=candidate.related_commits,
        evidence=candidate.evidence,
        patch=candidate.patch,
        package=candidate.package,
        first_bad=candidate.first_bad,
        suggestion=candidate.suggestion,
        notes=(*_on_its_rate(inquiry, candidate, switched), *candidate.notes),
        toggle=switched.steps,
        values=switched.values,
    )


def _on_its_rate(inquiry: Inquiry, candidate: Candidate, switched: Toggle) -> tuple[str, ...]:
    if candidate.pinned:
        return (f"To see it fail: `{pasteable(candidate.on or inquiry.red, Sources(inquiry))}`",)
    if switched.rates and switched.rates.after.red:
        return (f"It is flaky without this change too, though less so: {switched.transcript}.",)
    return ()
