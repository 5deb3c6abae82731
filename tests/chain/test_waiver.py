import pytest
from msgspec.structs import replace

from redproof.gate.decide import Facts, decide
from redproof.model.gate import Radius
from redproof.model.repair import Waiver

SHOWN = Radius(
    reasons=("1 caller",),
    files=("a.py",),
    callers=("b.py:1",),
    what_changes="",
    what_could_trigger="",
)


@pytest.mark.parametrize(
    ("radius", "facts", "stop_reason"),
    [
        ({}, {}, None),
        ({"files": ("a.py", "c.py")}, {}, "high-radius"),
        ({"callers": ("c.py:1",)}, {}, "high-radius"),
        ({"reasons": ("it changes a schema",)}, {}, "high-radius"),
        ({"fenced": ("1 caller",)}, {}, "fence"),
        ({}, {"proven": False}, "unproven"),
        ({}, {"breaker_tripped": True}, "breaker"),
        ({}, {"unreadable": ("line 3",)}, "unreadable-memory"),
        ({}, {"waiver": Waiver("Ada")}, "high-radius"),
        ({}, {"waiver": None}, "novel"),
    ],
)
def test_an_approval_waives_novelty_and_the_radius_shown_and_no_more(radius, facts, stop_reason):
    approved = {"cause": "It rounds.", "proven": True, "waiver": Waiver("Ada", (SHOWN,))}
    decision = decide(Facts(radius=replace(SHOWN, **radius), **approved | facts))
    assert decision.stop_reason == stop_reason
    assert (decision.decision == "proceed") == (stop_reason is None)
