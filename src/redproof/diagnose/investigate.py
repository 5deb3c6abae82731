"""Diagnose one symptom: write the hypotheses down, test them in turn, prove one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from redproof.diagnose.causes.base import Candidate, Family, Ruling
from redproof.diagnose.causes.code.timeline import subject_of
from redproof.diagnose.causes.environment.needs import with_needed_variables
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
    signs: dict[Hypothesis, str] = field(default_factory=dict)
    out_of_budget: bool = False
    since: int = 0  # earlier runs were for another symptom
    until: int | None = None  # later runs are the proof

    def run(self) -> Diagnosis:
        self.inquiry.experiments.verdict_of = self.inquiry.verdict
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
        self.signs = {lead.hypothesis: lead.sign for _, lead in leads if lead.sign}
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
                    if hypothesis.family != "environment":
                        self._name_needed_variables(*self.proof)
                    return
                found = Ruling(
                    "inconclusive",
                    f"switching the suspect off and on gave {switched.transcript}",
                    "Only green, red, green proves it; steady the loop and run again.",
                )
            self.rulings[hypothesis] = found

    def _name_needed_variables(
        self, hypothesis: Hypothesis, found: Candidate, switched: Toggle
    ) -> None:
        with suppress(OutOfBudget):
            if needs := with_needed_variables(self.inquiry, found):
                self.proof = hypothesis, needs[0], switched
                self.rulings |= {h: needs[1] for _, h in self.leads if h.family == "environment"}

    def _ruling(self, family: Family, hypothesis: Hypothesis) -> Ruling:
        """The family's word, as far as the runs bear it out."""
        ruling = self.rulings.get(hypothesis)
        if ruling is None:
            ruling = (
                family.dismiss(self.inquiry) if self.proof else Ruling("untested", OUT_OF_BUDGET)
            )
        shown = tuple(r for r in ruling.refuted if all(map(self.inquiry.bears_out, r.witnesses)))
        if ruling.result == "rejected" and not shown:
            return Ruling("untested", "too few runs agree to rule it out")
        return Ruling(ruling.open_as, ruling.reason, ruling.would_prove, shown)

    def _diagnosis(self) -> Diagnosis:
        inquiry, hypotheses, rejected = self.inquiry, [], []
        for family, hypothesis in self.leads:
            if self.proof and hypothesis == self.proof[0]:
                transcript = self.proof[2].transcript
                hypotheses.append(replace(hypothesis, result="proven", reason=transcript))
                continue
            ruling = self._ruling(family, hypothesis)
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
        return self._unproven(diagnosis)

    def _still_points(self, hypothesis: Hypothesis) -> bool:
        """Runs outweigh what the error seems to say: a passing commit, or a failed trial."""
        ruling = self.rulings.get(hypothesis)
        was_tried = ruling is not None and ruling.result == "untested" and bool(ruling.refuted)
        return not (self.inquiry.last_green or was_tried)

    def _unproven(self, diagnosis: Diagnosis) -> Diagnosis:
        signs = {h: sign for h, sign in self.signs.items() if self._still_points(h)}
        standing = sorted(
            (h for h in diagnosis.hypotheses if h.result != "rejected"),
            key=lambda h: (_as_written(h) not in signs, h.result != "inconclusive"),
        )
        strongest = next(iter(standing), None)
        sign = signs.get(_as_written(strongest)) if strongest else None
        cause = strongest and f"{strongest.claim}, perhaps: {strongest.reason}."
        if strongest and strongest.result == "untested":
            cause = f"Nothing points to a cause. Not ruled out: {strongest.claim.lower()}."
            cause = f"{strongest.claim}, perhaps: {sign}." if sign else cause
        rate = self.inquiry.rate
        if rate and rate.red < rate.runs and not self.out_of_budget:
            strongest = next((h for h in standing if h.family == "chance"), strongest)
            cause = f"It is flaky: with nothing changed it is {describe(rate)}."
        ruling = self.rulings.get(_as_written(strongest)) if strongest else None
        advice = ruling.would_prove if ruling else None
        if self.out_of_budget:
            advice = "Run again with a larger --budget, a --good commit or a narrower command."
        return replace(
            diagnosis,
            family=strongest.family
            if strongest and (sign or strongest.result == "inconclusive")
            else None,
            cause=cause,
            stop_reason="budget" if self.out_of_budget else "unproven",
            would_prove=advice
            or "Give `redproof probe` a patch or a variable that turns it green.",
        )


def _as_written(hypothesis: Hypothesis) -> Hypothesis:
    return replace(hypothesis, result="untested", reason="")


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
        notes=candidate.notes,
        toggle=switched.steps,
        values=switched.values,
        narrowed=tuple(fact for fact in base.narrowed if candidate.cause not in fact),
    )
