"""Diagnose one symptom: write the hypotheses down, test them in turn, prove one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from redproof.diagnose.causes.base import Candidate, Family, Ruling
from redproof.diagnose.causes.code.timeline import subject_of
from redproof.diagnose.experiments import OutOfBudget
from redproof.diagnose.inquiry import Inquiry, Unsteady
from redproof.diagnose.rates import describe
from redproof.diagnose.reproduce import build_loop
from redproof.diagnose.toggle import Toggle, toggle
from redproof.diagnose.trail import trail
from redproof.model.diagnosis import Diagnosis, Hypothesis

OUT_OF_BUDGET = "the budget ran out"


@dataclass
class Investigation:
    inquiry: Inquiry
    families: Sequence[Family]
    leads: list[tuple[Family, Hypothesis]] = field(default_factory=list)
    rulings: dict[Hypothesis, Ruling] = field(default_factory=dict)
    proof: tuple[Hypothesis, Candidate, Toggle] | None = None
    out_of_budget: bool = False
    since: int = 0  # earlier runs were for another symptom
    until: int | None = None  # later runs are the proof

    def run(self) -> Diagnosis:
        try:
            build_loop(self.inquiry)
            self._write_down()
            try:
                self._test_in_turn()
            except Unsteady:
                self.rulings.clear()
                self.inquiry.measure()
                self._test_in_turn()
        except OutOfBudget:
            self.out_of_budget = True
        return self._diagnosis()

    def _write_down(self) -> None:
        leads = [(f, lead) for f in self.families if (lead := f.lead(self.inquiry))]
        leads.sort(key=lambda pair: -pair[1].promise)
        self.leads = [(family, lead.hypothesis) for family, lead in leads]
        for number, (_, hypothesis) in enumerate(self.leads, 1):
            self.inquiry.experiments.watcher.found(f"Hypothesis {number}: {hypothesis.claim}.")

    def _test_in_turn(self) -> None:
        for family, hypothesis in self.leads:
            self.rulings[hypothesis] = Ruling("inconclusive", f"{OUT_OF_BUDGET} while testing it")
            found = family.investigate(self.inquiry)
            if isinstance(found, Candidate):
                self.inquiry.learn(f"The suspect: {found.cause}")
                searched = len(self.inquiry.experiments.log)
                switched = toggle(self.inquiry, found)
                if switched.holds:
                    self.until = searched
                    self.proof = hypothesis, found, switched
                    self.inquiry.cured = found.off
                    return
                found = Ruling(
                    "inconclusive",
                    f"switching the suspect off and on gave {switched.transcript}",
                    "Only green, red, green proves it; steady the loop and run again.",
                )
            self.rulings[hypothesis] = found

    def _judged(self, family: Family, hypothesis: Hypothesis) -> Hypothesis:
        if self.proof and hypothesis == self.proof[0]:
            return replace(hypothesis, result="proven", reason=self.proof[2].transcript)
        fallback = family.dismiss(self.inquiry) if self.proof else Ruling("untested", OUT_OF_BUDGET)
        ruling = self.rulings.get(hypothesis, fallback)
        return replace(hypothesis, result=ruling.result, reason=ruling.reason)

    def _diagnosis(self) -> Diagnosis:
        inquiry = self.inquiry
        hypotheses = tuple(self._judged(*lead) for lead in self.leads)
        diagnosis = Diagnosis(
            status="unproven",
            loop_built=True,
            loop=inquiry.red.command,
            command=inquiry.suite.command,
            symptom=inquiry.symptom.text,
            tests=inquiry.symptom.tests,
            last_green=inquiry.last_green,
            scenario=inquiry.scenario,
            search=trail(inquiry, self.since, self.until),
            rate=inquiry.rate,
            hypotheses=hypotheses,
            rejected=tuple(f"{h.claim}: {h.reason}" for h in hypotheses if h.result == "rejected"),
            untested=tuple(f"{h.claim}: {h.reason}" for h in hypotheses if h.result == "untested"),
            narrowed=tuple(inquiry.narrowed),
        )
        if self.proof:
            hypothesis, candidate, switched = self.proof
            return replace(
                proven(diagnosis, inquiry, candidate, switched), family=hypothesis.family
            )
        return self._unproven(diagnosis)

    def _unproven(self, diagnosis: Diagnosis) -> Diagnosis:
        standing = [h for h in diagnosis.hypotheses if h.result == "inconclusive"]
        standing += [h for h in diagnosis.hypotheses if h.result == "untested"]
        strongest = next(iter(standing), None)
        cause = strongest and f"{strongest.claim}, perhaps: {strongest.reason}."
        if strongest and strongest.result == "untested":
            cause = f"Nothing points to a cause. Not ruled out: {strongest.claim.lower()}."
        rate = self.inquiry.rate
        if rate and rate.red < rate.runs and not self.out_of_budget:
            strongest = next((h for h in standing if h.family == "chance"), strongest)
            cause = f"It is flaky: with nothing changed it is {describe(rate)}."
        ruling = (
            self.rulings.get(replace(strongest, result="untested", reason=""))
            if strongest
            else None
        )
        advice = ruling.would_prove if ruling else None
        if self.out_of_budget:
            advice = "Run again with a larger --budget, a --good commit or a narrower command."
        return replace(
            diagnosis,
            family=strongest.family if strongest and strongest.result == "inconclusive" else None,
            cause=cause,
            stop_reason="budget" if self.out_of_budget else "unproven",
            would_prove=advice
            or "Give `redproof probe` a patch or a variable that turns it green.",
        )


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
        evidence=candidate.evidence,
        patch=candidate.patch,
        package=candidate.package,
        first_bad=candidate.first_bad,
        suggestion=candidate.suggestion,
        notes=candidate.notes,
        toggle=switched.steps,
        values=switched.values,
        narrowed=tuple(fact for fact in base.narrowed if candidate.cause not in fact),
    )
