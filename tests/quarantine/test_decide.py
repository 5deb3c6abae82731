from datetime import date, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from redproof.model.quarantine import Quarantined, Retried, Sighted, TestError
from redproof.quarantine.add import named_errors
from redproof.quarantine.decide import decide

TODAY = date(2030, 1, 15)


def error(signature, shape=""):
    return TestError(message=signature, signature=signature, shape=shape)


def entry(test, days=0, errors=None):
    until = TODAY + timedelta(days)
    return Quarantined(test=test, by="Ada", reason="A race.", until=until, errors=errors)


@st.composite
def excused_runs(draw):
    """Entries, and failures that they all cover."""
    names = draw(st.lists(st.sampled_from(["a", "a[1]", "ab", "b"]), min_size=1, unique=True))
    entries, failed = [], []
    for name in names:
        known = draw(st.lists(st.sampled_from("xyz"), min_size=1, unique=True))
        errors = tuple(error(each, draw(st.sampled_from(["", f"like {each}"]))) for each in known)
        entries.append(entry(name, draw(st.integers(0, 30)), errors))
        shown = draw(st.lists(st.sampled_from(known), min_size=1))
        seen = tuple(error(each, f"like {each}") for each in shown)
        failed.append(
            Retried(test=name, errors=seen, failures=draw(st.integers(1, 5)), passed=True)
        )
    return entries, failed


FAULTS = [
    "new error",
    "no error",
    "steady",
    "another assertion",
    "unlisted",
    "expired",
    "another's error",
    "partial",
]


@settings(max_examples=300)
@given(excused_runs(), st.sets(st.sampled_from(FAULTS)), st.integers(1, 255), st.randoms())
def test_one_fault_among_any_excused_flakes_keeps_the_exit_code(run, faults, code, random):
    entries, failed = run
    x = (error("x", "like x"),)
    for fault in faults - {"partial"}:
        listed = {"expired": [entry(fault, -1, x)], "unlisted": []}.get(fault, [entry(fault, 0, x)])
        elsewhere = (TestError(message="x", signature="x", check="line 2"),)
        if fault == "another assertion":
            listed = [entry(fault, 0, (TestError(message="x", signature="x", check="line 1"),))]
        errors = {
            "another assertion": elsewhere,
            "new error": (*x, error("new")),
            "no error": (),
            "another's error": (error("y"),),
        }
        entries += listed
        failed.append(Retried(test=fault, errors=errors.get(fault, x), passed=fault != "steady"))
    random.shuffle(failed)
    random.shuffle(entries)

    verdict = decide(code, "partial" not in faults, failed, entries, TODAY)

    assert verdict.exit_code == (code if faults else 0)


def test_a_failure_with_no_failed_test_is_not_excused():
    assert decide(1, True, [], [entry("a", 0, (error("x"),))], TODAY).exit_code == 1


def test_an_error_covers_other_values_only_once_its_own_have_varied():
    def covered(*seen):
        flakes = [Sighted(test="a", errors=(error(s, s[0]),), ts="", commit="") for s in seen]
        once = entry("a", 0, named_errors([], flakes[:1]))
        again = entry("a", 0, named_errors([once], flakes))
        return [
            name for name in ("t1", "t2", "t3", "u1", "u2") if again.names(error(name, name[0]))
        ]

    assert covered("t1", "t1", "u1") == ["t1", "u1"]
    assert covered("t1", "u1", "t2") == ["t1", "t2", "t3", "u1"]
