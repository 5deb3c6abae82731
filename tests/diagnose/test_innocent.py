"""Histories in which the commit where the loop turns red is not the one to blame."""

import pytest

from diagnose_support import assert_cures, diagnosis_of
from support import PYTHON, needs

GOOD = "def add(a, b):\n    return a + b\n"
BAD = GOOD.replace("+", "-")
CHECK = "from calc import add\nassert add(2, 3) == 5, add(2, 3)\n"
LOOP = "python check.py"
OWN_CHANGE = "Only the test's own change explains the failure"


@pytest.mark.parametrize("committed", [True, False])
def test_the_same_line_broken_twice_blames_the_second_time(repo, committed):
    good = repo.commit({"state": "on\n"})
    for number in range(6):
        repo.commit({"state": f"off\n\n{number}\n"})
    repo.commit({"state": "on\n\n5\n"})
    repo.write({"state": "off\n\n5\n"})
    again = repo.commit() if committed else None
    found = diagnosis_of(repo, "grep -q on state", good=good)
    assert (found["commit"], found["uncommitted"]) == (again, not committed)


def test_a_commit_that_only_changes_the_wrong_value_is_not_blamed(repo):
    repo.commit({"size": "5\n"})
    culprit = repo.commit({"size": "10\n"})
    for size in range(11, 19):
        repo.commit({"size": f"{size}\n"})
    loop = '(read n < size; test $n = 5 || { echo "Error: the size is $n"; exit 1; })'
    found = diagnosis_of(repo, loop)
    assert (found["status"], found["commit"]) == ("proven", culprit)


SWITCHED_ON = [
    pytest.param(
        "make -s test",
        {"Makefile": b"test:\n\techo ok\n", "check.sh": "grep -q on state\n"},
        {"Makefile": b"test:\n\techo ok\n\tsh check.sh\n"},
        id="a step in a Makefile",
        marks=needs("make"),
    ),
    pytest.param(
        "sh all.sh",
        {"all.sh": "sh verify.sh\n", "verify.sh": "echo ok\n"},
        {"verify.sh": "echo ok\ngrep -q on state\n"},
        id="an assertion behind a wrapper",
    ),
]


@pytest.mark.parametrize(("loop", "before", "after"), SWITCHED_ON)
def test_a_new_check_is_tried_on_older_source_and_never_switched_off(repo, loop, before, after):
    repo.commit({"state": "on\n", **before})
    culprit = repo.commit({"state": "off\n"})
    repo.commit(after)
    found = diagnosis_of(repo, loop)
    assert (found["commit"], [e["path"] for e in found["evidence"]]) == (culprit, ["state"])
    assert_cures(repo, found, loop)

    repo.git("checkout", "--quiet", "--", ".")
    found = diagnosis_of(repo, loop, good=culprit)
    assert (found["status"], found["patch"], found["commit"]) == ("unproven", None, None)
    assert "only switching the check off" in found["cause"]


def test_an_assertion_added_to_the_program_itself_leads_to_the_older_fault(repo):
    repo.commit({"app.py": f"{GOOD}\n\nprint(1)\n"})
    culprit = repo.commit({"app.py": f"{BAD}\n\nprint(1)\n"})
    repo.commit({"app.py": f"{BAD}\n\nprint(1)\nassert add(2, 3) == 5\n"})
    found = diagnosis_of(repo, "python app.py")
    assert (found["commit"], found["evidence"][0]["start"]) == (culprit, 2)


def test_rust_tests_inside_the_source_are_tests(repo):
    lib = "pub fn add(a: u8, b: u8) -> u8 {\n    a + b\n}\n\n#[cfg(test)]\nmod tests {\n"
    lib += "    #[test]\n    fn adds() {\n        assert_eq!(super::add(2, 0), 2);\n    }\n}\n"
    repo.commit({"lib.rs": lib})
    repo.commit({"lib.rs": lib.replace("0), 2)", "0), 3)")})
    # Reading the test in place of compiling it keeps this quick.
    assert diagnosis_of(repo, "grep -q '0), 2)' lib.rs")["cause"].startswith(OWN_CHANGE)


def test_a_scripts_own_change_is_said_to_be_so(repo):
    repo.commit({"calc.py": GOOD, "check.py": CHECK})
    culprit = repo.commit({"check.py": CHECK.replace("== 5", "== 6")})
    found = diagnosis_of(repo, LOOP)
    assert (found["status"], found["commit"]) == ("proven", culprit)
    assert found["cause"].startswith(OWN_CHANGE)


@pytest.mark.parametrize(
    "before",
    [
        pytest.param({"calc.py": "", "check.py": "import calc\n"}, id="the assertion is new"),
        pytest.param({"calc.py": f"raise SystemExit\n{BAD}", "check.py": CHECK}, id="early exit"),
    ],
)
def test_a_script_that_never_passed_its_assertion_has_no_culprit(repo, before):
    repo.commit(before)
    repo.commit({"calc.py": BAD, "check.py": CHECK})
    found = diagnosis_of(repo, LOOP)
    assert (found["status"], found["commit"], found["patch"]) == ("unproven", None, None)


def test_a_patch_that_needs_two_commits_undone_names_both(repo):
    repo.commit({"a": "on\n", "b": "on\n"})
    commits = [repo.commit({name: "off\n"}) for name in "ab"]
    loop = "(grep -q on a && grep -q on b)"
    found = diagnosis_of(repo, loop)
    assert all(commit[:10] in found["notes"][0] for commit in commits)
    assert_cures(repo, found, loop)


RUFF = f"{PYTHON} -m ruff check --no-cache ."


def test_a_rule_that_was_switched_on_is_said_to_be_so(repo):
    repo.commit({"a.py": "print(y)\n", "ruff.toml": '[lint]\nselect = ["F401"]\n'})
    repo.commit({"ruff.toml": '[lint]\nselect = ["F"]\n'})
    assert diagnosis_of(repo, RUFF)["cause"].startswith("Only a change to the checker's rules")


def test_the_same_finding_in_two_files_is_two_failures(repo):
    repo.commit({"a.py": "x = 1\n", "b.py": "z = 1\n"})
    commits = [repo.commit({name: "print(y)\n"}) for name in ("a.py", "b.py")]
    found = diagnosis_of(repo, RUFF)
    every = (found, *found["others"])
    assert [each["commit"] for each in every] == commits
    assert [[e["path"] for e in each["evidence"]] for each in every] == [["a.py"], ["b.py"]]


# A stand-in for `mvn -q test`, which prints nothing when it passes and always files its results.
MAVEN = """
    mkdir -p target/surefire-reports
    file() {
        echo "<testsuite><testcase classname='a.CartTest' name='adds'>$1</testcase></testsuite>" \\
            > target/surefire-reports/TEST-a.CartTest.xml
    }
    case $(cat state) in
        passes) file ;;
        skipped) file "<skipped/>" ;;
        fails)
            file "<failure/>"
            echo "[ERROR] Failures: "
            echo "[ERROR]   CartTest.adds:9 expected:<5> but was:<-1>"
            echo "[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0"
            exit 1
    esac
"""


@pytest.mark.parametrize("before", ["passes", "skipped", "excluded"])
def test_a_quiet_maven_is_green_only_if_its_files_show_the_test_passing(repo, before):
    repo.commit({"mvnw": MAVEN, "pom.xml": "<project/>\n", "state": f"{before}\n"})
    repo.commit({"state": "fails\n"})
    found = diagnosis_of(repo, "sh mvnw -q test")
    assert found["status"] == ("proven" if before == "passes" else "unproven")


def test_a_patch_to_a_lock_file_comes_with_the_advice_to_install(repo):
    repo.commit({"yarn.lock": "dep from the first fork\n", "check.sh": "grep first yarn.lock\n"})
    repo.commit({"yarn.lock": "dep from the second fork\n"})
    found = diagnosis_of(repo, "sh check.sh")
    assert (found["status"], found["family"]) == ("proven", "code")
    assert "yarn.lock" in found["suggestion"] and "install" in found["suggestion"]


def test_a_commit_that_only_carries_a_stray_tag_is_not_suspected(repo):
    repo.commit({"check.sh": "git describe --tags --abbrev=0 | grep -q ^v\n"})
    repo.git("tag", "v1")
    repo.git("tag", "preview", repo.commit({"notes": "a\n"}))
    repo.commit({"notes": "b\n"})
    found = diagnosis_of(repo, "sh check.sh")
    assert (found["status"], found["commit"], found["rate"]) == ("proven", None, None)
    assert "preview" in found["cause"]
