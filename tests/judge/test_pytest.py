import pytest

from redproof.loop.judge import judge
from redproof.loop.narrowing import in_order, narrow
from redproof.loop.symptom import symptoms
from support import PYTEST, PYTHON

TWO = "def test_ours(): assert {} == 4\ndef test_unrelated(): raise OSError('no')\n"


def test_a_wrong_value_is_exact_and_an_unrelated_failure_does_not_spoil_green(run):
    command = f"{PYTEST} --tb=no"
    red = run(command, {"test_a.py": TWO.format(3)})
    ours, unrelated = symptoms(red, None)
    assert ours.text == "test_a.py::test_ours: assert 3 == 4"
    assert judge(ours, run(command, {"test_a.py": "\n\n" + TWO.format(3)})).verdict == "red"
    assert judge(ours, run(command, {"test_a.py": TWO.format(5)})).verdict == "other"
    fixed = run(command, {"test_a.py": TWO.format(4)})
    assert [judge(each, fixed).verdict for each in (ours, unrelated)] == ["green", "red"]
    assert judge(ours, run(f"{command} -k unrelated")).verdict == "other"


def test_another_assertion_with_the_same_message_is_another_error(run):
    test = "a, b = {}\ndef test_x():\n assert a\n assert b\n"
    [symptom] = symptoms(run(PYTEST, {"test_a.py": test.format("True, False")}), None)
    assert judge(symptom, run(PYTEST, {"test_a.py": test.format("False, True")})).verdict == "other"


def test_one_error_groups_tests_and_a_handful_are_run(run):
    tests = """
        import pytest
        @pytest.mark.parametrize("n", ["a b", "it's", "é", "x::y", "$HOME", *range({})])
        def test_many(n): {}
        def test_one(): assert False
        def test_two(): assert False
    """
    red = run(PYTEST, {"test_a.py": tests.format(3, "raise OSError('no')")})
    many, *rest = symptoms(red, None)
    assert [len(each.tests) for each in (many, *rest)] == [8, 1, 1]
    fixed = run(narrow(many), {"test_a.py": tests.format(3, "pass")})
    assert fixed.order == many.focus
    assert judge(many, fixed).verdict == "green"
    assert judge(many, run(PYTEST, {"test_a.py": tests.format(2, "pass")})).verdict == "other"


def test_expected_text_must_be_the_error_and_not_a_quoted_line(run):
    test = "def test_x():\n {}\n raise OSError('out of ' + 'paper')  # out of paper\n"
    red = run(PYTEST, {"test_a.py": test.format("pass")})
    assert symptoms(red, "out of ink") == []
    [symptom] = symptoms(red, "out of paper")
    assert symptom.tests == ("test_a.py::test_x",)
    assert judge(symptom, red).verdict == "red"
    other = run(PYTEST, {"test_a.py": test.format("1 / 0  # out of paper")})
    assert judge(symptom, other).verdict == "other"


def test_only_the_runner_is_rewritten_wherever_its_rootdir_is(run):
    files = {"pytest.ini": "[pytest]", "pkg/tests/test_a.py": TWO.format(3)}
    line = (
        'echo  >> n; cd pkg && FOO="1 2" ' + PYTEST + ' --rootdir .. -k "ours or unrelated"{} 2>&1'
    )
    red = run(line.format(" tests/test_*.py"), files)
    symptom = symptoms(red, None)[0]
    narrowed = narrow(symptom)
    assert narrowed == line.format(" tests/test_a.py::test_ours")
    assert run(narrowed).order == symptom.tests


def test_an_option_keeps_a_value_that_equals_a_path(run):
    red = run(f"{PYTEST} tests --confcutdir tests", {"tests/test_a.py": TWO.format(3)})
    line = narrow(symptoms(red, None)[0])
    assert line == f"{PYTEST} --confcutdir tests tests/test_a.py::test_ours"


def test_workers_are_recorded_once_and_switched_off(run):
    red = run(f"{PYTEST} -p xdist -n 1", {"test_a.py": TWO.format(3)})
    assert len(red.reports) == 1
    line = in_order(red.order[::-1], red)
    assert " -n0 " in line
    assert run(line).order == ("test_a.py::test_unrelated", "test_a.py::test_ours")


def test_thousands_of_tests_run_in_the_order_asked(run):
    tests = "import pytest\n@pytest.mark.parametrize('n', range(2000))\ndef test_{}(n): pass"
    red = run(PYTEST, {"test_a.py": tests.format("long_name" * 8)})
    wanted = red.order[:0:-1]
    assert sum(map(len, wanted)) > 128 << 10
    assert run(in_order(wanted, red)).order == wanted


def test_sessions_started_by_a_test_are_left_alone(run):
    outer = """
        import subprocess, sys, pytest
        def test_outer():
            assert pytest.main(["inner.py"]) == 1
            for env in (None, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}):
                assert subprocess.call([sys.executable, "-Bm", "pytest", "inner.py"], env=env) == 1
    """
    outcome = run(PYTEST, {"test_a.py": outer, "inner.py": TWO.format(3)})
    assert (outcome.exit_code, outcome.order) == (0, ("test_a.py::test_outer",))


def test_other_pythons_do_not_load_pytest(run):
    outcome = run(f"{PYTHON} -c 'import sys; print([m for m in sys.modules if \"pytest\" in m])'")
    assert outcome.text == "['redproof_pytest']\n"


def test_without_the_reporter_tallies_decide(run):
    command = PYTEST.replace(" -m ", " -I -B -m ")
    ours, _ = symptoms(run(command, {"test_a.py": TWO.format(3)}), None)
    assert judge(ours, run(command, {"test_a.py": TWO.format(4)})).verdict == "green"
    assert judge(ours, run(command, {"test_a.py": TWO.split("\n")[1]})).verdict == "other"


def test_a_hang_is_known_by_its_test(run):
    tests = "import time\ndef test_a(): time.sleep({})\ndef test_b(): time.sleep({})\n"
    command = f"exec {PYTEST}"
    red = run(command, {"test_a.py": tests.format(0, 60)}, timeout=5)
    [symptom] = symptoms(red, None)
    assert (symptom.hang, symptom.tests) == (True, ("test_a.py::test_b",))
    assert judge(symptom, red).verdict == "red"
    assert judge(symptom, run(command, {"test_a.py": tests.format(0, 0)})).verdict == "green"


def test_a_crash_is_known_by_its_test(run):
    tests = "import os\ndef test_a(): {}\ndef test_b(): {}\n"
    die = "os.kill(os.getpid(), 9)"
    red = run(PYTEST, {"test_a.py": tests.format("pass", die)})
    [symptom] = symptoms(red, None)
    assert judge(symptom, red).verdict == "red"
    assert judge(symptom, run(PYTEST, {"test_a.py": tests.format(die, "pass")})).verdict == "other"


@pytest.mark.parametrize("path", ["test_a.py", "conftest.py"])
def test_an_import_error_is_not_cured_by_running_nothing(run, path):
    files = {"test_a.py": "def test_a(): pass", "test_b.py": "def test_b(): pass"}
    [symptom] = symptoms(run(PYTEST, {**files, path: "import absent"}), None)
    assert "absent" in symptom.text
    assert judge(symptom, run(PYTEST, {path: "import os; os._exit(0)"})).verdict == "other"
    assert judge(symptom, run(PYTEST, {"conftest.py": "", **files})).verdict == "green"


def test_tests_outside_the_rootdir_keep_their_ids(run):
    red = run(
        f"{PYTEST} -c ci/pytest.ini tests", {"ci/pytest.ini": "", "tests/test_a.py": TWO.format(3)}
    )
    symptom = symptoms(red, None)[0]
    assert run(narrow(symptom)).order == ("tests/test_a.py::test_ours",)


@pytest.mark.parametrize(
    "command", [PYTEST, f"{PYTHON} -m unittest -v"], ids=["pytest", "unittest"]
)
def test_skipping_the_failing_subtest_is_not_green(run, command):
    test = """
        import unittest
        class T(unittest.TestCase):
            def test_a(self):
                print("noise", flush=True)
                with self.subTest(): {}
    """
    symptom = symptoms(run(command, {"test_a.py": test.format("1 / 0")}), None)[0]
    for body, verdict in {"self.skipTest('')": "other", "pass": "green"}.items():
        outcome = run(command, {"test_a.py": test.format(body)})
        assert judge(symptom, outcome).verdict == verdict
    assert outcome.passed == set(symptom.tests)
