from dataclasses import replace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.gate.decide import Facts, decide, failed
from redproof.gate.known import bearing_on, find_match
from redproof.model.gate import Decision, Radius, Similar
from redproof.model.incident import Incident
from redproof.model.repair import Waiver

CAUSE = "total() in cart.py: tax is added twice"
LOW = Radius(reasons=(), what_changes="cart.py", what_could_trigger="nothing")
HIGH = msgspec.structs.replace(LOW, reasons=("a schema",))
FENCED = msgspec.structs.replace(LOW, reasons=("own file",), fenced=("own file",))


def record(**fields):
    fixed = {"cause": CAUSE, "cause_proven": True, "verified": True, "reviewer_verdict": "PASS"}
    return Incident(**{"id": "INC-1", "ts": "", **fixed, **fields})


OPEN = Facts(radius=LOW, cause=CAUSE, proven=True, incidents=(record(),))
CORRECTION = record(id="INC-2", cause="something else", corrects="INC-1")
REWORDED = {"cause_key": "k", "incidents": (record(cause_key="k", cause="other words"),)}


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"cause": f"  {CAUSE.upper().replace(' ', '   ')}. "},
        {"incidents": (record(cause_proven=None),)},
        {"incidents": (record(), record(id="INC-2", verified=False))},
        {"cause_key": "k"},
        REWORDED,
        {"rejected": ("the time zone: red in UTC too",)},
        {"reasoning": "This adjusts justification."},
        {"cause_key": "k", "incidents": (record(cause_key="other", fix_key="k"),)},
        {"reasoning": "It was unjust."},
        {"cause": f"{CAUSE} !"},
        {"incidents": (record(cause_key="k"),)},
        {"rejected": (f"{CAUSE} for books: still red without it",)},
        {"cause_key": "k", "incidents": (record(cause_key="k", cause=""),), "rejected": (": a",)},
    ],
)
def test_proceeds_on_known_and_low(change):
    decision = decide(replace(OPEN, **change))
    assert (decision.decision, decision.matched, decision.stop_reason) == ("proceed", "INC-1", None)


@pytest.mark.parametrize(
    ("change", "classification", "stop_reason"),
    [
        ({"radius": HIGH}, "known", "high-radius"),
        ({"radius": msgspec.structs.replace(LOW, callers=("a.py:1",))}, "known", "high-radius"),
        ({"radius": FENCED}, "known", "fence"),
        ({"reasoning": "It is JUST one line."}, "known", "recheck"),
        ({"unreadable": ("line 7 is torn",)}, "known", "unreadable-memory"),
        ({"proven": False}, "novel", "unproven"),
        ({"cause": None, "incidents": (record(cause=""),)}, "novel", "unproven"),
        ({"cause": ".", "incidents": (record(cause=""),)}, "novel", "novel"),
        ({"incidents": ()}, "novel", "novel"),
        ({"incidents": (), "radius": HIGH}, "novel", "novel"),
        ({"incidents": (), "similar": (Similar("INC-1", CAUSE),)}, "novel", "novel"),
        ({"incidents": (record(verified=False),)}, "novel", "novel"),
        ({"incidents": (record(reviewer_verdict="ABSENT"),)}, "novel", "novel"),
        ({"incidents": (record(cause_proven=False),)}, "novel", "novel"),
        ({"incidents": (record(cause=CAUSE + " for books", symptom=CAUSE),)}, "novel", "novel"),
        ({"cause_key": "k", "incidents": (record(cause_key="other"),)}, "novel", "novel"),
        ({"incidents": (record(), CORRECTION)}, "novel", "novel"),
        ({"incidents": (CORRECTION, record())}, "novel", "novel"),
        ({"rejected": (f"{CAUSE}: still red without it",)}, "novel", "novel"),
        ({"rejected": ("chance: steady", CAUSE)}, "novel", "novel"),
        ({**REWORDED, "rejected": (CAUSE,)}, "novel", "novel"),
        ({**REWORDED, "rejected": ("other words",)}, "novel", "novel"),
        ({"cause": CAUSE + "x"}, "novel", "novel"),
        ({"cause": CAUSE.replace(" ", "")}, "novel", "novel"),
        ({"cause": " ", **REWORDED}, "novel", "unproven"),
        ({"incidents": (record(id=" INC-1 "), CORRECTION)}, "novel", "novel"),
    ],
)
def test_each_rule_stops(change, classification, stop_reason):
    decision = decide(replace(OPEN, **change))
    assert decision.decision == "stop"
    assert (decision.classification, decision.stop_reason) == (classification, stop_reason)


def test_the_breaker_comes_first():
    decision = decide(replace(OPEN, breaker_tripped=True, radius=FENCED, proven=False))
    assert (decision.decision, decision.stop_reason) == ("halt", "breaker")


def test_a_decision_carries_the_radius_and_the_other_similar_records():
    radius = msgspec.structs.replace(LOW, callers=("a.py:1",), tests=("t.py:2",))
    alike = (Similar("INC-1", CAUSE), Similar("INC-2", "much the same"))
    assert decide(replace(OPEN, radius=radius, similar=alike)) == Decision(
        decision="stop",
        classification="known",
        matched="INC-1",
        blast_radius="high",
        what_changes="cart.py",
        what_could_trigger="nothing",
        callers=("a.py:1",),
        reason="The blast radius is high: a.py:1. The cause is known from INC-1.",
        similar=alike[1:],
        tests=("t.py:2",),
        stop_reason="high-radius",
    )
    novel = decide(replace(OPEN, incidents=(), similar=alike))
    assert (novel.similar, novel.matched, novel.blast_radius) == (alike, None, "low")


def test_nothing_is_proven_unless_the_facts_say_so():
    decision = decide(Facts(radius=LOW, cause=CAUSE, incidents=(record(),)))
    assert (decision.stop_reason, "novel" in decision.reason) == ("unproven", False)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, "The cause is known from INC-1. The blast radius is low."),
        ({"incidents": (record(id=""),)}, "known from a record without an id."),
        ({"incidents": (record(), record(id="INC-2"))}, "known from INC-2."),
        ({"incidents": ()}, "novel: no earlier record has this cause."),
        ({"incidents": (record(), CORRECTION)}, "INC-1 has this cause, but a correction withdrew"),
        ({"incidents": (record(id="", verified=False),)}, "novel: a record without an id has"),
        ({"incidents": (record(verified=False),)}, "but no fix for it was verified."),
        ({"incidents": (record(reviewer_verdict="FAIL"),)}, "but its fix did not pass review."),
        ({"incidents": (record(cause_proven=False),)}, "but it was not proven there."),
        ({"rejected": (CAUSE,)}, "INC-1 has a cause that this diagnosis rejected."),
        ({"radius": HIGH}, "high: a schema. The cause is known"),
        ({"radius": FENCED}, "The fence denies the patch: own file. The cause is known"),
        ({"radius": msgspec.structs.replace(FENCED, reasons=("own file", "b"))}, "is high: b."),
        ({"unreadable": tuple("abc")}, "remediation: a; b; c. See"),
        ({"unreadable": tuple("abcd")}, "remediation: a; b; c; and 1 more. See"),
    ],
)
def test_the_reason_names_the_record_or_what_it_lacks(change, reason):
    assert reason in decide(replace(OPEN, **change)).reason


SHOWN = msgspec.structs.replace(HIGH, files=("a.py", "b.py"), callers=("c.py:1", "c.py:2"))
APPROVED = replace(OPEN, incidents=(), waiver=Waiver("Ada", (LOW, SHOWN, FENCED)))


@pytest.mark.parametrize(
    ("change", "stop_reason"),
    [
        ({}, None),
        ({"radius": SHOWN}, None),
        ({"radius": msgspec.structs.replace(SHOWN, files=("a.py",), callers=())}, None),
        ({"radius": msgspec.structs.replace(SHOWN, files=("z.py",))}, "high-radius"),
        ({"radius": msgspec.structs.replace(SHOWN, callers=("z.py:1",))}, "high-radius"),
        ({"radius": msgspec.structs.replace(SHOWN, reasons=("a cron job",))}, "high-radius"),
        ({"radius": HIGH, "waiver": Waiver("Ada")}, "high-radius"),
        ({"radius": FENCED}, "fence"),
        ({"proven": False}, "unproven"),
        ({"breaker_tripped": True}, "breaker"),
    ],
)
def test_an_approval_waives_novelty_and_the_radius_shown_and_nothing_else(change, stop_reason):
    decision = decide(replace(APPROVED, **change))
    assert (decision.decision == "proceed", decision.stop_reason) == (not stop_reason, stop_reason)
    assert decision.classification == "novel"


def test_the_reason_credits_a_person_with_no_more_than_they_decided():
    def reason(**change):
        return decide(replace(APPROVED, **change)).reason

    approved = "The cause is novel, and Ada approved its repair."
    assert reason() == f"{approved} The blast radius is low."
    assert reason(radius=SHOWN) == f"{approved} The blast radius is high, and Ada accepted it."
    assert reason(radius=FENCED).endswith(approved)
    assert "Ada" not in reason(incidents=(record(),))


@pytest.mark.parametrize(
    ("tripped", "decision", "stop_reason", "start"),
    [(False, "stop", "error", ""), (True, "halt", "breaker", "The breaker is tripped. ")],
)
def test_a_gate_that_cannot_finish_stays_shut(tripped, decision, stop_reason, start):
    assert failed("no disk", tripped) == Decision(
        decision=decision,
        classification="novel",
        blast_radius="high",
        what_changes="Not known: the gate could not finish.",
        what_could_trigger="Not known, so anything.",
        reason=f"{start}The gate could not finish: no disk",
        stop_reason=stop_reason,
    )


def test_the_gate_keeps_few_records_however_often_a_cause_recurs():
    stops = [record(id=f"stop-{n}", verified=False) for n in range(500)]
    repairs = [record(id=f"fix-{n}") for n in range(500)]
    reworded = record(id="reworded", cause_key="k", cause="other words")
    correction = record(id="oops", cause="", corrects="reworded")
    history = [record(cause="other"), *stops, *repairs, correction, reworded]
    kept = bearing_on(iter(history), CAUSE, "k")
    assert kept == (stops[0], *repairs[-99:], correction, reworded)
    assert find_match(kept, CAUSE, "k", ()) == (repairs[-1], "")


def mostly(usual, *others):
    """Weighted, so that a fair share of the examples proceed."""
    return st.sampled_from([usual] * 4 * len(others) + list(others))


@given(
    st.builds(
        Facts,
        radius=mostly(LOW, HIGH, FENCED),
        breaker_tripped=mostly(False, True),
        proven=mostly(True, False),
        cause=mostly(CAUSE, "other"),
        incidents=st.lists(
            st.builds(
                record,
                verified=mostly(True, False),
                reviewer_verdict=mostly("PASS", "FAIL", "ABSENT"),
                cause_proven=mostly(True, False, None),
                corrects=mostly(None, "INC-1"),
            ),
            max_size=3,
        ).map(tuple),
    )
)
def test_proceeds_exactly_on_known_and_low(facts):
    known = (
        facts.proven
        and facts.cause == CAUSE
        and not any(i.corrects for i in facts.incidents)
        and any(
            i.verified and i.reviewer_verdict == "PASS" and i.cause_proven is not False
            for i in facts.incidents
        )
    )
    decision = decide(facts)
    assert (decision.classification == "known") == known
    assert (decision.decision == "proceed") == (
        known and facts.radius is LOW and not facts.breaker_tripped
    )
