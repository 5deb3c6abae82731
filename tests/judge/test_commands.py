"""Commands that are not test runners, and runners that give only a tally."""

import dataclasses
import shlex

import pytest

from redproof.loop.judge import judge
from redproof.loop.symptom import symptoms
from support import PYTHON


def printed(run, text, code, **options):
    return run(". ./script", {"script": f"printf %s {shlex.quote(text)}; exit {code}"}, **options)


def test_a_passing_run_has_no_symptom_but_the_expected_text(run):
    assert symptoms(run("echo error: none"), None) == symptoms(run("echo x"), "y") == []
    [wrong] = symptoms(run("echo x"), "x")
    lines = ("echo x", "echo y", "echo x; false")
    assert [judge(wrong, run(line)).verdict for line in lines] == ["red", "green", "other"]


def test_a_silent_failure_is_its_exit_code(run):
    command = "grep -q yes answer"
    [symptom] = symptoms(run(command, {"answer": "no"}), None)
    assert symptom.text == "Exit code 1 with no output"
    verdicts = [judge(symptom, run(command, {"answer": a})).verdict for a in ("nay", "yes", None)]
    assert verdicts == ["red", "green", "other"]


def test_a_launcher_does_not_make_two_failures_one(run):
    text = "wanted 3, got {} in {}s\nmake: *** [Makefile:2: check] Error 1\n"
    [symptom] = symptoms(printed(run, text.format(4, 0.2), 2), None)
    assert judge(symptom, printed(run, text.format(4, 0.7), 2)).verdict == "red"
    assert judge(symptom, printed(run, text.format(5, 0.2), 2)).verdict == "other"


def test_a_script_is_red_only_for_its_own_exception(run):
    command = f"{PYTHON} a.py"
    red = run(command, {"a.py": "1 / 0"})
    assert "the project" not in red.text
    [symptom] = symptoms(red, None)
    verdicts = [judge(symptom, run(command, {"a.py": a})).verdict for a in ("\n1 / 0", "", "x")]
    assert verdicts == ["red", "green", "other"]


def test_broken_surroundings_are_other_and_unreached(run):
    red = run("false")
    [symptom] = symptoms(red, None)
    for outcome in (
        run("false", phase="build"),
        run("no-such-program"),
        printed(run, "cp: No space left on device", 1),
    ):
        judgement = judge(symptom, outcome)
        assert (judgement.verdict, judgement.reached) == ("other", False)
    assert judge(symptom, dataclasses.replace(red, exit_code=None)).verdict == "other"


def test_a_failing_build_is_red_when_it_is_the_symptom(run):
    red = run("echo no compiler; false", phase="build")
    [symptom] = symptoms(red, None)
    assert [judge(symptom, each).verdict for each in (red, run("true"))] == ["red", "green"]


def test_a_symptom_is_redacted(run):
    token = "ghp" + "_" + "a1" * 18
    [symptom] = symptoms(printed(run, f"refused {token}", 1), None)
    assert "refused" in symptom.text
    assert token not in symptom.text


def test_a_finding_is_gone_when_its_checker_finished_without_it(run):
    pytest.importorskip("ruff")
    command = f"{PYTHON} -m ruff check --no-cache --isolated --select F a.py && false"
    red = run(command, {"a.py": "import os\nimport re\n"})
    symptom = symptoms(red, None)[0]
    for source, verdict in {
        "import re\n": "green",
        "": "green",
        "\nimport os\n": "red",
        "import os\n(": "other",
    }.items():
        assert judge(symptom, run(command, {"a.py": source})).verdict == verdict, source


UNKNOWN = {
    "failing": "  ✔ first\n  ✘ [fail]: adds up\n\n  1 test passed\n  1 test failed\n",
    "fixed": "  ✔ first\n  ✔ adds up\n\n  2 tests passed\n",
    "skipped": "  ✔ first\n  - [skip] adds up\n\n  1 test passed\n  1 test skipped\n",
    "replaced": "  ✔ first\n  ✔ another\n\n  2 tests passed\n",
}
QUIET = {
    "failing": "1) adds up\n  Message:\n    boom\n\n2 specs, 1 failure\n",
    "fixed": "2 specs, 0 failures\n",
    "skipped": "2 specs, 0 failures, 1 pending spec\n",
    "deleted": "1 spec, 0 failures\n",
}


@pytest.mark.parametrize("outputs", [UNKNOWN, QUIET], ids=["names", "counts"])
def test_a_runner_that_we_do_not_know_must_still_run_the_test(run, outputs):
    runs = [printed(run, text, int(state == "failing")) for state, text in outputs.items()]
    [symptom] = symptoms(runs[0], None)
    assert [judge(symptom, each).verdict for each in runs] == ["red", "green", "other", "other"]


def test_a_long_output_waits_on_disk(run):
    outcome = run("seq 100000")
    assert outcome.text.split() == [str(number) for number in range(1, 100001)]
    assert len(repr(vars(outcome))) < 5000


TALLIES = {
    "maven": "[INFO] Tests run: {ran}, Failures: {failed}, Errors: 0, Skipped: {skipped}",
    "gradle": "{ran} tests completed, {failed} failed, {skipped} skipped",
    "rspec": "{ran} examples, {failed} failures, {skipped} pending",
    "phpunit": "Tests: {ran}, Assertions: 9, Failures: {failed}, Skipped: {skipped}.",
    "dotnet": "Passed!  - Failed: {failed}, Passed: {passed}, Skipped: {skipped}, Total: {ran}",
    "mocha": "  {passed} passing (4ms)\n  {skipped} pending\n  {failed} failing",
    "jest": "Tests:       {failed} failed, {skipped} skipped, {passed} passed, {ran} total",
    "vitest": "      Tests  {failed} failed | {passed} passed | {skipped} skipped ({ran})",
}


@pytest.mark.parametrize("runner", TALLIES)
def test_tallies_expose_a_deleted_or_skipped_test(run, runner):
    def tally(passed, failed, skipped):
        ran = passed + failed + skipped
        line = TALLIES[runner].format(passed=passed, failed=failed, skipped=skipped, ran=ran)
        return printed(run, f"{line}\n", failed)

    red = tally(4, 1, 1)
    assert [report.runner for report in red.reports] == [runner]
    symptom = symptoms(red, None)[0]
    verdicts = [judge(symptom, tally(*each)).verdict for each in ((5, 0, 1), (4, 0, 1), (4, 0, 2))]
    assert verdicts == ["green", "other", "other"]
