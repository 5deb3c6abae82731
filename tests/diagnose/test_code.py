"""The code family, on real repositories."""

import pytest

from diagnose_support import UNITTEST, assert_cures, cases, diagnosis_of
from support import Repo, needs

CART = """\
RATE = 2


def total(prices):
    subtotal = sum(prices)
    return subtotal + RATE


def label(name):
    return name.title()
"""
BROKEN = CART.replace("subtotal + RATE", "subtotal - RATE")
CHECK = "from cart import total\n\nassert total([1, 2]) == 5, total([1, 2])\n"
LOOP = "python check.py"
IMPORT, TOTAL = "from cart import *", "assert total([1, 2]) == 5"
TEST = cases(IMPORT, total=TOTAL)


@pytest.fixture
def shop(repo):
    repo.good = repo.commit({"cart.py": CART, "check.py": CHECK, ".gitignore": "__pycache__\n"})
    repo.commit({"README.md": "A shop\n"})
    return repo


def changed_lines(found):
    lines = found["patch"].splitlines()
    return [line for line in lines if line.startswith(("+", "-")) and line[1:3] not in ("++", "--")]


def test_the_culprit_is_cut_down_to_the_one_hunk_and_proven(shop):
    noisy = BROKEN.replace("title", "upper").replace("RATE = 2", "RATE = 1 + 1")
    culprit = shop.commit({"cart.py": noisy, "other.py": "X = 1\n"}, "Tidy the cart")
    shop.commit({"README.md": "A better shop\n"})

    found = diagnosis_of(shop, LOOP)

    assert (found["family"], found["commit"]) == ("code", culprit)
    assert found["cause"] == (
        "In `total` (cart.py), `return subtotal + RATE` became `return subtotal - RATE`."
    )
    quote = "    return subtotal - RATE"
    assert found["evidence"] == ({"path": "cart.py", "start": 6, "end": 6, "quote": quote},)
    assert changed_lines(found) == [f"-{quote}", "+    return subtotal + RATE"]
    assert {"place": "total", "name": "(result)", "red": "1", "green": "5"} in found["values"]
    assert 3 <= len(found["hypotheses"]) <= 5
    assert all(h["claim"] and h["prediction"] and h["reason"] for h in found["hypotheses"])
    assert found["runs"] <= 12
    assert_cures(shop, found, LOOP)


@pytest.mark.parametrize("jobs", [1, 3])
def test_jointly_needed_hunks_are_one_cause(shop, jobs):
    both = BROKEN.replace("RATE = 2", "RATE = 3").replace("title", "upper")
    shop.commit({"cart.py": both})
    found = diagnosis_of(shop, LOOP, good=shop.good, jobs=jobs)
    assert sorted(evidence["start"] for evidence in found["evidence"]) == [1, 6]
    assert_cures(shop, found, LOOP)


LATER = {
    "moved down": {"cart.py": "import os\n\n\n" + BROKEN},
    "line edited": {"cart.py": BROKEN.replace("subtotal", "amount")},
    "file renamed": {
        "cart.py": None,
        "basket.py": BROKEN,
        "check.py": CHECK,
        "cart/__init__.py": "from basket import total\n",
    },
    "rewritten": {"cart.py": "def total(prices):\n    return -2 + sum(p for p in prices)\n"},
}


@pytest.mark.parametrize("later", LATER)
def test_a_culprit_that_later_commits_changed_is_proven_on_todays_state(shop, later):
    culprit = shop.commit({"cart.py": BROKEN})
    shop.commit(LATER[later])
    found = diagnosis_of(shop, LOOP, good=shop.good)
    assert found["commit"] == culprit
    assert later == "rewritten" or len(changed_lines(found)) == 2
    assert_cures(shop, found, LOOP)


def test_a_break_that_was_fixed_and_came_back_blames_the_later_commit(shop):
    for number in range(4):
        shop.commit({"cart.py": f"{BROKEN}# {number}\n"})
    shop.commit({"cart.py": CART})
    again = shop.commit({"cart.py": CART.replace("RATE = 2", "RATE = -2")})
    found = diagnosis_of(shop, LOOP, good=shop.good)
    assert found["commit"] == again
    assert_cures(shop, found, LOOP)


def test_uncommitted_changes_are_part_of_the_red_state(shop):
    shop.write({"cart.py": BROKEN, "notes.txt": "untracked\n"})
    before = shop.git("status", "--porcelain")
    found = diagnosis_of(shop, LOOP)
    assert (found["commit"], found["uncommitted"]) == (None, True)
    assert shop.git("status", "--porcelain") == before
    assert_cures(shop, found, LOOP)


def test_the_commit_inside_a_merged_branch_is_named(shop):
    shop.git("switch", "--quiet", "--create", "topic")
    culprit = shop.commit({"cart.py": BROKEN})
    shop.commit({"cart.py": BROKEN.replace("title", "upper")})
    shop.git("switch", "--quiet", "main")
    shop.commit({"README.md": "Elsewhere\n"})
    shop.git("merge", "--quiet", "--no-edit", "topic")
    assert diagnosis_of(shop, LOOP, good=shop.good)["commit"] == culprit


def test_among_commits_that_do_not_build_the_lines_name_the_culprit(shop):
    shop.commit({"cart.py": CART + "def (\n"})
    culprit = shop.commit({"cart.py": BROKEN + "def (\n"})
    shop.commit({"cart.py": BROKEN})
    found = diagnosis_of(shop, LOOP, good=shop.good)
    assert found["commit"] == culprit
    assert_cures(shop, found, LOOP)


def test_a_test_younger_than_most_of_history_still_finds_its_green_commit(repo):
    for number in range(9):
        repo.commit({"cart.py": f"VERSION = {number}\n"})
    repo.commit({"cart.py": CART, "check.py": CHECK})
    culprit = repo.commit({"cart.py": BROKEN})
    for number in range(4):
        repo.commit({"cart.py": f"{BROKEN}VERSION = {number}\n"})
    assert diagnosis_of(repo, LOOP)["commit"] == culprit


@pytest.mark.parametrize(
    ("name", "green", "red"),
    [
        ("data file.bin", b"\0good\n", b"\0bad\n"),
        ("dos file.txt", b"one\r\ngood\r\nthree", b"one\r\nbad\r\nthree"),
        ("légal.txt", b"caf\xe9\ngood\n", b"caf\xe9\nbad\n"),
        ("deleted.txt", b"good\n", None),
    ],
)
def test_any_kind_of_file_can_be_the_cause(repo, name, green, red):
    check = f"grep -qs good '{name}' || exit 1"
    repo.commit({name: green, "kept": "x\n"})
    repo.commit({name: red, "kept": "y\n"})
    found = diagnosis_of(repo, check)
    assert [evidence["path"] for evidence in found["evidence"]] == [name]
    assert_cures(repo, found, check)
    assert (repo.root / name).read_bytes() == green


def test_a_rename_can_be_the_cause(shop):
    shop.commit({"cart.py": None, "basket.py": CART})
    found = diagnosis_of(shop, LOOP)
    assert found["cause"] == "cart.py was renamed to basket.py."
    assert_cures(shop, found, LOOP)


def test_a_test_edited_with_the_break_is_held_and_the_source_is_blamed(repo):
    repo.commit({"cart.py": CART, "test_cart.py": TEST})
    repo.commit({"cart.py": BROKEN, "test_cart.py": TEST.replace("[1, 2]) == 5", "[3]) == 5")})
    found = diagnosis_of(repo, UNITTEST)
    assert "test_cart.py" not in found["patch"]
    assert_cures(repo, found, UNITTEST)


def test_a_tests_own_change_is_said_to_be_so(repo):
    repo.commit({"cart.py": CART, "test_cart.py": TEST})
    culprit = repo.commit({"test_cart.py": TEST.replace("== 5", "== 6")})
    found = diagnosis_of(repo, UNITTEST)
    assert (found["status"], found["commit"]) == ("proven", culprit)
    assert found["cause"].startswith("Only the test's own change explains the failure")


@pytest.mark.parametrize("before", [{}, {"total": "self.skipTest('')"}], ids=["absent", "skipped"])
def test_deleting_or_skipping_the_test_again_proves_nothing(repo, before):
    repo.commit({"cart.py": BROKEN, "test_cart.py": cases(IMPORT, other="pass", **before)})
    repo.commit({"test_cart.py": cases(IMPORT, other="pass", total=TOTAL)})
    found = diagnosis_of(repo, UNITTEST)
    assert (found["status"], found["commit"], found["patch"]) == ("unproven", None, None)
    assert found["would_prove"]


def test_a_break_that_came_with_a_renamed_function_is_found_in_the_source(repo):
    repo.commit({"cart.py": CART, "test_cart.py": TEST})
    renamed = {"cart.py": BROKEN, "test_cart.py": TEST}
    repo.commit({name: text.replace(" total", " amount") for name, text in renamed.items()})
    found = diagnosis_of(repo, UNITTEST)
    assert len(changed_lines(found)) == 2
    assert_cures(repo, found, UNITTEST)


def test_independent_failures_become_two_diagnoses_and_a_shared_cause_one(repo):
    tests = cases(IMPORT, a=TOTAL, b="assert total([]) == 2", c="assert label('ab') == 'Ab'")
    repo.commit({"cart.py": CART, "test_cart.py": tests})
    first = repo.commit({"cart.py": BROKEN})
    second = repo.commit({"cart.py": BROKEN.replace("title", "upper")})

    found = diagnosis_of(repo, UNITTEST)

    assert found["tests"] == ("test_cart.Cases.test_a", "test_cart.Cases.test_b")
    assert found["loop"].endswith("test_cart.Cases.test_a")
    assert [each["commit"] for each in (found, *found["others"])] == [first, second]


def test_no_commit_is_blamed_when_the_good_one_is_red_too(shop):
    shop.commit({"cart.py": CART.replace("title", "upper")})
    found = diagnosis_of(shop, "echo broken outside; exit 1", good=shop.good)
    assert (found["status"], found["loop_built"], found["commit"]) == ("unproven", True, None)
    assert any("the commit given as green" in text for text in found["rejected"])


def test_a_hang_is_a_symptom(shop):
    culprit = shop.commit({"delay": "600\n"})
    loop = "sleep $(cat delay 2>/dev/null || echo 0)"
    found = diagnosis_of(shop, loop, timeout_seconds=1)
    assert (found["symptom"], found["commit"]) == ("Timed out", culprit)


def test_running_out_of_budget_reports_no_cause_and_no_hang(shop):
    shop.commit({"cart.py": BROKEN, "check.py": f"import time\ntime.sleep(1)\n{CHECK}"})
    found = diagnosis_of(shop, LOOP, budget_minutes=0.05, timeout_seconds=60)
    assert (found["status"], found["stop_reason"]) == ("unproven", "budget")
    assert not found["rejected"]
    assert "Timed out" not in found["symptom"]


def key_of(folder, green, red, name="cart.py", loop=LOOP, check=CHECK):
    repo = Repo(folder)
    repo.commit({name: green, "check.py": check})
    repo.commit({name: red})
    found = diagnosis_of(repo, loop)
    assert found["status"] == "proven"
    return found["cause_key"]


def test_the_key_survives_moved_lines_and_reformatting_and_nothing_more(tmp_path):
    def reformatted(text):
        spread = text.replace("return subtotal", "return (\n        subtotal\n       ")
        return "# A shop.\n\n" + spread.replace(" RATE\n\n\ndef l", " RATE\n    )\n\n\ndef l")

    key = key_of(tmp_path / "first", CART, BROKEN)
    other_symptom = CHECK.replace("[1, 2]", "[3]")
    moved = key_of(tmp_path / "moved", reformatted(CART), reformatted(BROKEN), check=other_symptom)
    assert moved == key
    assert key_of(tmp_path / "same symptom", CART, CART.replace("= 2", "= -2")) != key
    assert key_of(tmp_path / "same line", CART, CART.replace("+ RATE", "* RATE")) != key
    # Stored keys must match for ever.
    assert key == "k1:code:d83c025cfa80b271d9138bbd"


@needs("node")
def test_javascript_needs_no_trace(repo):
    source = "exports.name = () => 'cart';\n\nexports.total = (a, b) => {\n  return a + b;\n};\n"
    test = "const t = require('node:test'), assert = require('node:assert');\n"
    test += "t('adds', () => assert.equal(require('./cart').total(1, 2), 3));\n"
    repo.commit({"cart.js": source, "cart.test.js": test})
    repo.commit({"cart.js": source.replace("+", "-").replace("'cart'", '"cart"')})
    found = diagnosis_of(repo, "node --test")
    assert "`return a + b;` became `return a - b;`" in found["cause"]
    assert_cures(repo, found, "node --test")


def test_an_old_flake_does_not_clear_a_commit_that_made_it_fail_always(repo, tmp_path):
    good = repo.commit({"state": "fine\n"})
    culprit = repo.commit({"state": "broken\n"})
    count = f"'{tmp_path}/runs'"
    loop = f"grep -q fine state && echo >> {count} && test $(($(wc -l < {count}) % 3)) != 1"
    found = diagnosis_of(repo, f"({loop})", good=good)
    assert (found["status"], found["commit"], found["family"]) == ("proven", culprit, "code")
    assert "flaky without this change too" in found["notes"][0]


def test_an_innocent_edit_on_the_next_line_is_neither_undone_nor_named(shop):
    tidied = BROKEN.replace("sum(prices)", "sum(prices, 0)")
    shop.commit({"cart.py": tidied})
    found = diagnosis_of(shop, LOOP, good=shop.good)
    assert changed_lines(found) == ["-    return subtotal - RATE", "+    return subtotal + RATE"]
    assert "sum(" not in found["cause"]


def test_only_the_guilty_row_of_a_table_is_undone_and_named(repo):
    def table(**rates):
        rows = "".join(f'    "c{n}": {rates.get(f"c{n}", n)},\n' for n in range(12))
        return f"RATES = {{\n{rows}}}\n"

    check = "from rates import RATES\n\nassert RATES['c5'] == 5\n"
    good = repo.commit({"rates.py": table(), "check.py": check})
    repo.commit({"rates.py": table(c1=10, c5=50, c9=90)})
    found = diagnosis_of(repo, LOOP, good=good)
    assert found["cause"] == 'In rates.py, `"c5": 5,` became `"c5": 50,`.'
    assert_cures(repo, found, LOOP)
    assert (repo.root / "rates.py").read_text() == table(c1=10, c9=90)
