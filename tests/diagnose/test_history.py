"""Carrying a check back, and what is said when the commit that turns red is not the whole story."""

from datetime import date, timedelta

import pytest

from diagnose_support import UNITTEST, assert_cures, cases, diagnosis_of
from redproof.diagnose.causes.code import history
from redproof.git.moves import moves
from support import needs

PRICE = "def price(n):\n    return n * 2\n"
CAPPED = "def price(n):\n    return min(n * 2, 18)\n"
TAX = "\n\ndef tax(n):\n    return n // 10\n"
BULK = "self.assertEqual(price(10), 20)"


def related(found):
    return [(each["commit"], each["role"]) for each in found["related_commits"]]


def test_a_test_is_carried_past_newer_neighbours_and_a_move_to_src(repo):
    repo.commit({"shop/__init__.py": PRICE})
    culprit = repo.commit({"shop/__init__.py": CAPPED})
    repo.commit({"shop/__init__.py": None, "src/shop/__init__.py": CAPPED + TAX})
    head = "import sys\nsys.path[0] = 'src'\nfrom shop import price, tax"
    repo.commit({"test_shop.py": cases(head, bulk=f"assert tax(10) == 1\n{BULK}", tax="tax(1)")})
    found = diagnosis_of(repo, UNITTEST)
    assert found["commit"] == culprit
    assert_cures(repo, found, UNITTEST)


@needs("go")
def test_a_go_test_is_carried_to_commits_from_before_modules(repo):
    source = "package shop\n\nfunc Price() int { return %d }\n"
    test = (
        'package shop\nimport "testing"\nfunc TestP(t *testing.T) { if Price() > 1 { t.Fail() } }'
    )
    repo.commit({"shop.go": source % 1})
    culprit = repo.commit({"shop.go": source % 2})
    repo.commit({"go.mod": "module example.test/shop\n", "shop_test.go": test})
    found = diagnosis_of(repo, "go test -v -vet=off")
    assert (found["status"], found["commit"]) == ("proven", culprit)
    assert f"turns that commit green. {found['cause']}" in "\n".join(found["narrowed"])


@needs("cc", "make")
def test_a_new_assertion_in_a_c_program_of_any_name_leads_to_the_older_fault(repo):
    main = "#include <assert.h>\nint price(int);\nint main(void) {\n%s  return 0;\n}\n"
    source = "int price(int n) {\n  return n * %d;\n}\n"
    files = {"Makefile": b"all:\n\tcc -o run drive.c shop.c && ./run\n", ".gitignore": "run\n"}
    repo.commit({**files, "drive.c": main % "", "shop.c": source % 2})
    culprit = repo.commit({"shop.c": source % 3})
    repo.commit({"drive.c": main % "  assert(price(1) == 2);\n"})
    assert diagnosis_of(repo, "make -s")["commit"] == culprit


@needs("cmake", "make", "cc")
def test_only_the_failing_target_is_built_and_its_framework_stays_whole(repo):
    lists = """
        cmake_minimum_required(VERSION 3.10)
        project(shop C)
        enable_testing()
        foreach(name prices other)
          add_executable(${name} tests/${name}.c tests/frame.c shop.c)
          add_test(NAME ${name}.check COMMAND ${name})
        endforeach()
    """
    test = '#include "frame.h"\nstatic void test_tax(void) { tax(); }\n'
    test += "static void test_price(void) {\n"
    test += "  CHECK(price() == 2);\n}\nint main(void) {\n  test_tax();\n  test_price();\n}\n"
    files = {
        ".gitignore": "build\n",
        "CMakeLists.txt": lists,
        "tests/other.c": "int main(void) { return 0; }\n",
        "tests/prices.c": "int main(void) { return 0; }\n",
        "tests/frame.h": "int price(void), tax(void);\nvoid fail(const char *, int);\n"
        "#define CHECK(x) if (!(x)) fail(__FILE__, __LINE__)\n",
        "tests/frame.c": "#include <stdio.h>\n#include <stdlib.h>\n"
        'void fail(const char *f, int n) { printf("%s:%d: failed\\n", f, n); exit(1); }\n',
    }
    repo.commit({**files, "shop.c": "int price(void) { return 2; }\n"})
    culprit = repo.commit({"shop.c": "int price(void) { return 3; }\n"})
    repo.commit({"shop.c": "int price(void) { return 3; }\n\nint tax(void) { return 0; }\n"})
    repo.write({"tests/prices.c": test})
    found = diagnosis_of(repo, "cmake -B build && cmake --build build && ctest --test-dir build")
    assert (found["status"], found["commit"]) == ("proven", culprit)
    assert "cmake --build build --target prices &&" in found["loop"]
    assert not [step for step in found["search"] if "steps" in step["what"]]


def test_a_case_that_was_only_let_in_has_not_passed_and_its_oldest_failure_is_named(repo):
    case = "if 'test_bulk' not in LEFT_OUT:\n    " + BULK
    head = "from shop import price\nLEFT_OUT = [\n%s]"
    repo.commit({"shop.py": "def price(n):\n    raise KeyError\n"})
    oldest = repo.commit({"shop.py": CAPPED, "test_shop.py": "\n"})
    repo.commit({"test_shop.py": cases(head % "    'test_bulk',\n", bulk=case)})
    repo.write({"test_shop.py": cases(head % "", bulk=case)})
    found = diagnosis_of(repo, UNITTEST)
    assert (found["status"], found["patch"]) == ("unproven", None)
    assert found["cause"].startswith("This check has not been seen to pass")
    assert f"It fails this way as far back as {oldest[:10]}. At " in found["cause"]


def test_a_new_line_that_fails_is_a_new_check_whatever_it_calls(repo):
    head = "from shop import price\ndef costs(n, m):\n    assert price(n) == m"
    repo.commit({"shop.py": CAPPED, "test_shop.py": cases(head, bulk="costs(1, 2)")})
    repo.write({"test_shop.py": cases(head, bulk="costs(1, 2)\ncosts(10, 20)")})
    found = diagnosis_of(repo, UNITTEST)
    assert (found["status"], found["patch"]) == ("unproven", None)
    assert "has not been seen to pass" in found["cause"]

    repo.write({"test_shop.py": cases(head, bulk="open('missing')\ncosts(1, 2)")})
    assert diagnosis_of(repo, UNITTEST)["cause"].startswith("Only the test's own change")


def test_a_cure_of_the_failing_assertion_is_told_though_a_later_one_never_passed(repo):
    repo.commit({"shop.py": PRICE})
    culprit = repo.commit({"shop.py": CAPPED})
    bulk = f"{BULK}\nself.assertEqual(price(-1), 0)"
    repo.write({"test_shop.py": cases("from shop import price", bulk=bulk)})
    found = diagnosis_of(repo, UNITTEST)
    assert (found["status"], found["patch"]) == ("unproven", None)
    assert found["cause"].startswith(
        f"The failing assertion turns red with {culprit[:10]}. In `price`"
    )
    assert found["cause"].endswith("AssertionError: -2 != 0.")


def test_the_search_goes_on_past_commits_at_which_the_test_runs_and_fails_otherwise(repo):
    green = [repo.commit({"shop.py": f"{PRICE}# {number}\n"}) for number in range(20)][-1]
    for number in range(12):
        repo.commit({"shop.py": f"def price(n):\n    raise KeyError\n# {number}\n"})
    repo.commit({"shop.py": CAPPED})
    repo.write({"test_shop.py": cases("from shop import price", bulk=BULK)})
    found = diagnosis_of(repo, UNITTEST)
    assert (found["status"], found["last_green"]) == ("proven", green)


def test_commits_between_two_that_lack_the_same_name_are_not_tried(repo):
    for number in range(40):
        repo.commit({"shop.py": f"{PRICE}\nVERSION = {number}\n"})
    repo.commit({"shop.py": PRICE + TAX})
    repo.write({"test_shop.py": cases("from shop import tax", tax="tax(1)\nassert tax(10) == 2")})
    found = diagnosis_of(repo, UNITTEST)
    assert found["cause"].startswith("Old commits cannot run this check")
    assert sum(step["what"].startswith("commit") for step in found["search"]) <= 6


@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [
        ("pkg/a.py pkg/old.py setup.py", "src/pkg/a.py setup.py", {"pkg": "src/pkg"}),
        ("lib/a.js lib/b.js", "src/a.js src/b.js", {"lib": "src"}),
        ("a.go go.mod", "shop/a.go go.mod", {"a.go": "shop/a.go"}),
        ("x/a.c x/b.c", "y/a.c x/b.c", {"x/a.c": "y/a.c"}),
        ("a/index.js", "b/index.js c/index.js", {}),
    ],
)
def test_moves_are_told_by_name(then, now, expected):
    assert moves(set(then.split()), set(now.split())) == expected


def test_never_passed_and_could_not_be_run_are_different_answers(repo):
    repo.commit({"shop.py": CAPPED})
    repo.commit({"shop.py": CAPPED + TAX})
    repo.write({"test_shop.py": cases("from shop import price", bulk=BULK)})
    assert "is new and has never passed" in diagnosis_of(repo, UNITTEST)["cause"]

    repo.write({"test_shop.py": cases("from shop import tax", tax="assert tax(10) == 2")})
    found = diagnosis_of(repo, UNITTEST)
    assert found["cause"].startswith("Old commits cannot run this check")
    assert (found["commit"], found["last_green"]) == (None, None)

    repo.write({"test_shop.py": cases("import shop", tax="assert shop.tax(10) == 2")})
    assert diagnosis_of(repo, UNITTEST)["cause"].startswith("No commit was found that passes")


@pytest.mark.parametrize("check", [BULK, "assert price(10) == 20"], ids=["loud", "silent"])
def test_an_expectation_edited_later_is_blamed_and_the_earlier_commit_named(repo, check):
    old, new = (cases("from shop import *", bulk=check.replace("20", n)) for n in ("20", "18"))
    repo.commit({"shop.py": PRICE, "test_shop.py": old})
    earlier = repo.commit({"shop.py": CAPPED, "test_shop.py": new})
    edit = repo.commit({"test_shop.py": old})
    found = diagnosis_of(repo, UNITTEST)
    assert (found["commit"], related(found)) == (edit, [(earlier, "earlier")])
    assert_cures(repo, found, UNITTEST)


def test_a_test_that_was_only_made_stricter_shows_the_older_fault(repo):
    lax = cases("from shop import *", bulk="self.assertEqual(price(1), 2)")
    repo.commit({"shop.py": PRICE, "test_shop.py": lax})
    culprit = repo.commit({"shop.py": CAPPED})
    repo.commit({"test_shop.py": cases("from shop import *", bulk=BULK)})
    assert diagnosis_of(repo, UNITTEST)["commit"] == culprit


def test_a_commit_that_passes_on_its_own_day_is_not_blamed(repo, monkeypatch):
    paid = date.today() - timedelta(100)
    check = f"import datetime, shop\nassert shop.is_kept({paid!r})\n"
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{paid + timedelta(5)}T12:00:00")
    repo.commit({"shop.py": "def is_kept(day):\n    return True\n", "check.py": check})
    repo.commit({"shop.py": "def is_kept(day):\n    return (day.today() - day).days < 30\n"})
    found = diagnosis_of(repo, "python check.py")
    assert (found["status"], found["family"], found["commit"]) == ("proven", "environment", None)


def test_a_check_of_the_commit_message_blames_no_line(repo):
    repo.commit({"rate": "7\n"}, "fix: set the rate")
    repo.commit({"rate": "19\n"}, "Raise it")
    found = diagnosis_of(repo, "git log -1 --format=%s | grep -q ^fix:")
    assert (found["patch"], found["commit"]) == (None, None)
    assert "reads the commit itself" in found["cause"]


def test_history_is_searched_past_the_first_list_and_past_a_fork(repo, monkeypatch):
    monkeypatch.setattr(history, "MAX_COMMITS", 2)
    repo.commit({"state": "on\n"})
    culprit = repo.commit({"state": "off\n"})
    repo.commit({"notes.md": "a\n"})
    repo.git("branch", "mine")
    mended = repo.commit({"state": "on\n"})
    repo.git("switch", "--quiet", "mine")
    repo.commit({"notes.md": "b\n"})
    assert diagnosis_of(repo, "grep -q on state", good=mended)["commit"] == culprit


def test_commits_that_wrote_a_line_that_ran_are_tried_first(repo):
    repo.commit(
        {"shop.py": PRICE + TAX, "check.py": "from shop import *\nassert price(10) == 20\n"}
    )
    commits = [
        repo.commit({"shop.py": (PRICE if n < 5 else CAPPED) + TAX.replace("10", str(n))})
        for n in range(24)
    ]
    found = diagnosis_of(repo, "python check.py")
    assert found["commit"] == commits[5]
    assert sum(step["what"].startswith("commit") for step in found["search"]) <= 4


def test_a_squashed_caller_of_a_renamed_function_names_both_commits(repo):
    repo.commit({"shop.py": PRICE})
    rename = repo.commit({"shop.py": PRICE.replace("price", "cost")})
    bill = "import shop\n\n\ndef bill():\n    return shop.price(1)\n"
    caller = repo.commit({"bill.py": bill, "test_bill.py": cases("import bill", it="bill.bill()")})
    found = diagnosis_of(repo, UNITTEST)
    assert (found["commit"], related(found)) == (caller, [(rename, "clash")])
    assert_cures(repo, found, UNITTEST)


@pytest.mark.parametrize("merged", [True, False])
def test_two_changes_that_each_pass_an_old_check_are_both_named(repo, merged):
    repo.commit({"a": "off\n", "b": "off\n"})
    if merged:
        repo.git("switch", "--quiet", "--create", "topic")
    first = repo.commit({"a": "on\n"})
    repo.commit({"c": "later\n"})
    repo.git("switch", "--quiet", "main")
    second = repo.commit({"b": "on\n"})
    if merged:
        repo.git("merge", "--quiet", "--no-edit", "topic")
    found = diagnosis_of(repo, "test $(cat a b | grep -c on) -lt 2")
    assert found["commit"] == repo.git("rev-parse", "HEAD")
    assert related(found) == [(c, "clash") for c in ([second, first] if merged else [first])]
