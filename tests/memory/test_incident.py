import re
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from redproof.errors import BadInput
from redproof.model.incident import (
    CHAIN,
    FORMAT_VERSION,
    Incident,
    as_record,
    by_person,
    could_make_known,
    is_persons_fix,
    new_incident,
    read_incident,
    strict_record,
    withdrawn_ids,
)
from redproof.model.moment import parse_time

UNSAID = Incident(id="", ts="", outcome="", cause_proven=None, version=0)
PLAIN = Incident(id="a", ts="2026-03-01T14:05:00Z")


@pytest.fixture
def far_from_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "XYZ-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="cannot change the time zone")
def test_a_new_incident_is_named_and_dated_in_utc(far_from_utc):
    made = new_incident(datetime.fromisoformat("2026-03-02T01:05:00+11:00"), fixed_by=CHAIN)
    assert re.fullmatch("INC-20260301T140500Z-[0-9a-f]{8}", made.id)
    assert (made.ts, made.fixed_by, made.version, FORMAT_VERSION) == (PLAIN.ts, "chain", 1, 1)


@pytest.mark.parametrize(
    ("record", "fields"),
    [
        ({}, {}),
        ({"symptom": None, "cause_proven": None}, {}),
        ({"ticket": 7, "extra": 1}, {"extra": {"ticket": 7, "extra": 1}}),
        ({" Cause  Proven": True, "fixed-by": "x"}, {"cause_proven": True, "fixed_by": "x"}),
        ({"cause": "a", "Cause": "b"}, {"cause": "a", "extra": {"Cause": "b"}}),
        ({"rejected": "a", "approaches": "", "cause": "b"}, {"rejected": ("a",), "cause": "b"}),
        ({"evidence": ["a:1", 2], "rejected": ["b"]}, {"evidence": "a:1, 2", "rejected": ("b",)}),
        ({"evidence": "a:1", "x": 1}, {"evidence": "a:1", "extra": {"x": 1}}),
    ],
)
def test_a_record_kept_by_hand_is_read_as_it_was_meant(record, fields):
    assert read_incident(record) == replace(UNSAID, **fields)


@pytest.mark.parametrize(
    ("name", "value", "nearest"),
    [
        ("verified", "yes", False),
        ("cause_proven", 1, False),
        ("attempts", "two", 0),
        ("attempts", "2", 2),
        ("attempts", 2.0, 2),
        ("attempts", "\udcff", 0),
        ("rejected", [{"é": 1}, "b"], ('{"é": 1}', "b")),
        ("rejected", 7, ("7",)),
        ("outcome", ["fixed", "late"], "fixed, late"),
        ("corrects", ["a", "b"], "a, b"),
        ("cause", ["é"], '["é"]'),
        ("evidence", 7, "7"),
    ],
)
def test_a_value_of_the_wrong_type_is_kept_and_read_cautiously(name, value, nearest):
    found = read_incident({name: value})
    assert found == replace(UNSAID, **{name: nearest}, extra={name: value})
    with pytest.raises(BadInput, match=f"`{name}` has the wrong type"):
        strict_record(found)


def test_every_documented_value_can_be_written():
    choices = {
        "classification": "known novel",
        "blast_radius": "low high",
        "reviewer_verdict": "PASS FAIL ABSENT",
        "outcome": "fixed gave-up stopped-at-gate breaker-tripped",
    }
    for name, values in choices.items():
        for value in values.split():
            assert strict_record(replace(PLAIN, verified=True, **{name: value}))[name] == value
        with pytest.raises(BadInput, match=name):
            strict_record(replace(PLAIN, **{name: "other"}))


@pytest.mark.parametrize(
    ("name", "value"), [("id", " "), ("ts", "today"), ("attempts", -1), ("outcome", "fixed")]
)
def test_a_record_that_breaks_a_rule_is_refused_by_name(name, value):
    with pytest.raises(BadInput, match=f"`({name}|{value})` is"):
        strict_record(replace(PLAIN, **{name: value}))


def test_what_was_not_said_about_proof_is_not_written():
    assert "cause_proven" not in strict_record(replace(PLAIN, cause_proven=None))
    assert strict_record(PLAIN)["cause_proven"] is False


def test_only_a_named_origin_is_a_persons_fix():
    origins = [by_person("Ada: on call"), "person", "personal agent", "chain", None]
    found = [is_persons_fix(replace(PLAIN, fixed_by=origin)) for origin in origins]
    assert found == [True, True, False, False, False]


@pytest.mark.parametrize(
    "wrong",
    [{"verified": "true"}, {"verified": 1}, {"reviewer_verdict": ["PASS"]}, {"cause_proven": "no"}],
)
def test_no_wrong_type_makes_a_cause_known(wrong):
    good = {"verified": True, "reviewer_verdict": "PASS"}
    assert could_make_known(read_incident(good))
    assert not could_make_known(read_incident(good | wrong))
    assert as_record(read_incident(good | wrong)).items() >= wrong.items()


def test_what_is_missing_differs_from_false():
    assert read_incident({}).cause_proven is None
    assert read_incident({"cause_proven": False}).cause_proven is False


def test_a_correction_may_name_several():
    assert withdrawn_ids(read_incident({"corrects": [" a ", " ", 7]})) == ("a", "7")
    assert withdrawn_ids(read_incident({"corrects": "a"})) == ("a",)
    assert withdrawn_ids(PLAIN) == ()


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(Incident.__struct_fields__), VALUES))
def test_any_object_is_read(record):
    found = read_incident(record)
    parse_time(found.ts)
    assert found.verified is (record.get("verified") is True)
