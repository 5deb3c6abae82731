"""What a proven patch does to the rest of the command."""

from diagnose_support import UNITTEST, assert_cures, cases, diagnosis_of

CODEC = """\
def pack(items):
    return ",".join(items)


def name():
    return "codec"


def unpack(text):
    return text.split(",")
"""
IMPORT = "from codec import *"
STORED = "assert pack('ab') == 'a,b'"


def test_both_ends_of_a_changed_format_are_undone_and_the_key_is_of_one(repo):
    round_trip = "assert unpack(pack('ab')) == ['a', 'b']"
    repo.commit({"codec.py": CODEC, "test_it.py": cases(IMPORT, stored=STORED, trip=round_trip)})
    repo.commit({"codec.py": CODEC.replace('","', '";"').replace('"codec"', '"Codec"')})

    found = diagnosis_of(repo, UNITTEST)
    alone = diagnosis_of(repo, f"{UNITTEST} -k stored")

    assert (found["patch_breaks"], found["patch_undoes"]) == ((), {"lines": 4, "of": 6})
    assert alone["patch_undoes"] == {"lines": 2, "of": 6}
    assert found["cause_key"] == alone["cause_key"]
    assert_cures(repo, found, UNITTEST)


def test_a_wider_patch_is_preferred_if_it_breaks_only_some_of_the_same_tests(repo):
    tests = {"stored": STORED, "trip": "assert unpack(pack('ab')) == ['a', 'b']"}
    tests |= {f"trip{n}": tests["trip"] for n in range(4)}  # the first few lead the search
    repo.commit({"codec.py": CODEC, "test_it.py": cases(IMPORT, **tests)})
    tests["wants_it"] = "assert pack('xy') == 'x;y'"
    repo.commit({"codec.py": CODEC.replace('","', '";"'), "test_it.py": cases(IMPORT, **tests)})
    assert diagnosis_of(repo, UNITTEST)["patch_breaks"] == ("test_it.Cases.test_wants_it",)


def test_a_test_that_needs_the_change_is_listed_though_the_red_run_never_reached_it(repo):
    repo.commit({"codec.py": CODEC, "test_it.py": cases(IMPORT, a=STORED)})
    tests = cases(IMPORT, a=STORED, b="assert pack('xy') == 'x;y'")
    repo.commit({"codec.py": CODEC.replace('","', '";"'), "test_it.py": tests})
    found = diagnosis_of(repo, f"{UNITTEST} --failfast")
    assert (found["status"], found["patch_breaks"]) == ("proven", ("test_it.Cases.test_b",))
    assert any("may break tests that it did not reach" in note for note in found["notes"])


def test_a_test_that_failed_once_is_not_put_down_to_the_cause(repo, tmp_path):
    once = f"import os\nif not os.path.isdir('{tmp_path}/warm'):\n    os.mkdir('{tmp_path}/warm')\n"
    tests = cases(IMPORT, a=STORED, b=f"{once}    assert False", c="assert ',' in pack('xy')")
    repo.commit({"codec.py": CODEC, "test_it.py": tests})
    repo.commit({"codec.py": CODEC.replace('","', '";"')})
    found = diagnosis_of(repo, UNITTEST)
    assert found["tests"] == ("test_it.Cases.test_a", "test_it.Cases.test_c")
    assert "test_b" in found["notes"][0]
    assert not found["others"]
