"""Green must mean that the failure is gone, and red that it is the user's."""

import pytest

from diagnose_support import UNITTEST, assert_cures, diagnosis_of
from redproof.errors import BadInput
from support import PYTEST, Repo

TEST = """
    import os, unittest

    class Cases(unittest.TestCase):
        @unittest.skipIf("SKIP" in os.environ, "")
        def test_it(self):
            self.assertEqual(open("state").read(), "on")

        @unittest.skipIf("SKIP" in os.environ, "")
        def test_other(self):
            self.assertEqual(open("other").read(), "on")
"""


@pytest.fixture
def red(repo):
    repo.commit({"state": "on", "other": "on", "test_it.py": TEST})
    repo.culprit = repo.commit({"state": "off"})
    return repo


def test_a_pipe_does_not_hide_a_failing_test(red):
    found = diagnosis_of(red, f"{UNITTEST} 2>&1 | cat")
    assert (found["status"], found["commit"]) == ("proven", red.culprit)


@pytest.mark.parametrize(
    ("loop", "said"),
    [(f"SKIP=1 {UNITTEST}", "it skipped 2 tests"), (f"{UNITTEST} || true", "its tests fail")],
)
def test_exit_code_0_is_not_green_unless_the_tests_passed(red, loop, said):
    found = diagnosis_of(red, loop, tries=1)
    assert (found["status"], found["loop_built"]) == ("unproven", False)
    assert said in found["narrowed"][0]


def test_a_wrong_value_is_a_symptom_whatever_the_exit_code(red):
    found = diagnosis_of(red, "cat state", expect="off")
    assert (found["status"], found["commit"]) == ("proven", red.culprit)
    assert diagnosis_of(red, "cat state", expect="broken")["status"] == "green"


def test_one_lucky_run_of_a_quick_command_is_not_green(red, tmp_path):
    loop = f"test ! -e '{tmp_path}/ran' && touch '{tmp_path}/ran'"
    assert diagnosis_of(red, loop)["status"] == "unproven"


@pytest.mark.parametrize("program", ["python", PYTEST, "sh"])
def test_a_misspelt_script_is_bad_input(red, program):
    with pytest.raises(BadInput, match=r"chek\.py was not found"):
        diagnosis_of(red, f"{program} chek.py")


def test_a_failure_behind_the_proven_one_is_reported(red):
    red.commit({"other": "off"})
    found = diagnosis_of(red, f"{UNITTEST} --failfast")
    assert found["commit"] == red.culprit
    assert found["patch_breaks"] is None
    assert "goes on to another failure: test_it.Cases.test_other" in found["notes"][0]


@pytest.mark.parametrize("phase", ["setup", "build"])
def test_the_budget_ends_setup_and_build_too(red, phase, tmp_path):
    red.commit({"redproof.toml": f"[loop]\n{phase} = 'sleep 30; touch {tmp_path}/done'\n"})
    found = diagnosis_of(red, "false", budget_minutes=0.01)
    assert (found["stop_reason"], found["loop_built"]) == ("budget", False)
    assert not (tmp_path / "done").exists()


def test_the_patch_for_a_submodule_applies(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.commit({"state": "on\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "my lib")
    repo.commit()
    library.commit({"state": "off\n"})
    repo.git("-C", "my lib", "pull", "--quiet")
    culprit = repo.commit()
    found = diagnosis_of(repo, "grep -q on 'my lib/state'")
    assert found["commit"] == culprit
    assert library.git("rev-parse", "HEAD~")[:10] in found["suggestion"]
    assert_cures(repo, found, "grep -q on 'my lib/state'")


def test_a_secret_on_the_line_before_stays_out_of_the_patch(repo):
    secret = "ghp_" + "a1B2" * 9
    repo.commit({"state": f"a\n{secret}\nstate on\nz\n"})
    repo.commit({"state": f"a\n{secret}\nstate off\nz\n"})
    found = diagnosis_of(repo, "grep -q 'state on' state")
    assert secret not in found["patch"]
    assert_cures(repo, found, "grep -q 'state on' state")
