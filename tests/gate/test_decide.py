from dataclasses import replace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.gate.decide import Facts, decide
from redproof.model.gate import Radius, Similar
from redproof.model.incident import Incident

CAUSE = "total() in cart.py: tax is added twice"
LOW = Radius(reasons=(), what_changes="cart.py", what_could_trigger="nothing")
HIGH = msgspec.structs.replace(LOW, reasons=("a schema",))
FENCED = msgspec.structs.replace(LOW, reasons=("own file",), fenced=("own file",))


def record(**fields):
    fixed = {"cause": CAUSE, "cause_proven": True, "verified": True, "reviewer_verdict": "PASS"}
    return Incident(**{"id": "INC-1", "ts": "", **fixed, **fields})


OPEN = Facts(radius=LOW, cause=CAUSE, proven=True, incidents=(record(),))
CORRECTION = record(id="INC-2", cause="something else", corrects="INC-1")


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"cause": f"  {CAUSE.upper().replace(' ', '   ')}. "},
        {"incidents": (record(cause_proven=None),)},
        {"incidents": (record(), record(id="INC-2", verified=False))},
        {"cause_key": "k"},
        {"cause_key": "k", "incidents": (record(cause_key="k", cause="other words"),)},
        {"rejected": ("the time zone: red in UTC too",)},
        {"reasoning": "This adjusts justification."},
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
    ],
)
def test_each_rule_stops(change, classification, stop_reason):
    decision = decide(replace(OPEN, **change))
    assert decision.decision == "stop"
    assert (decision.classification, decision.stop_reason) == (classification, stop_reason)


def test_the_breaker_comes_first():
    decision = decide(replace(OPEN, breaker_tripped=True, radius=FENCED, proven=False))
    assert (decision.decision, decision.stop_reason) == ("halt", "breaker")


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
