"""The same story under every runner: fail, narrow, fix, and every way to fake the fix.

The real program is run where it is installed. test_recorded.py tells it with recorded output.
"""

from dataclasses import replace
from pathlib import Path

import pytest

from redproof.ecosystems.table import runners
from redproof.loop.judge import judge
from redproof.loop.narrowing import in_order, naming_tests, narrow, others_run
from redproof.loop.symptom import refocus, symptoms
from runner_projects import (
    CARGO,
    CTEST,
    GO,
    GOOGLETEST,
    GRADLE,
    MAVEN,
    NODE,
    javascript,
    php,
    python,
    ruby_specs,
    ruby_tests,
    unittest,
)
from support import PYTEST, PYTHON, needs


def case(name, project, *programs, file="/"):
    absent = pytest.mark.skipif(not Path(file).exists(), reason=f"not installed: {file}")
    return pytest.param(name, project, id=name, marks=[needs(*programs), absent])


RUNNERS = [
    case("pytest", python(PYTEST)),
    case("unittest", unittest(f"{PYTHON} -m unittest")),
    case("node", javascript("node --test test/*.js", NODE), "node"),
    case("mocha", javascript("mocha"), "mocha"),
    case("jest", javascript("jest --ci -i test"), "jest"),
    case("vitest", javascript("vitest run --globals --pool=threads"), "vitest"),
    case("go", GO, "go"),
    case("cargo", CARGO, "cargo"),
    case("nextest", replace(CARGO, command="cargo nextest run --offline"), "cargo-nextest"),
    case("rspec", ruby_specs("rspec"), "rspec"),
    case("minitest", ruby_tests("ruby test/a_test.rb"), "rspec"),
    case("phpunit", php("phpunit tests"), "phpunit"),
    case("maven", MAVEN, "mvn", file="/usr/share/java/surefire-junit4.jar"),
    case("gradle", GRADLE, "gradle", file="/usr/share/java/junit4.jar"),
    case("ctest", CTEST, "ctest"),
    case("googletest", GOOGLETEST, "c++", file="/usr/include/gtest"),
]
# These compile at every run, so they are put only in the states that every runner must tell apart.
SLOW = ("maven", "gradle", "googletest", "nextest")
KEEP_ORDER = ("node", "mocha", "jest", "vitest", "go", "cargo", "ctest")


def test_no_runner_is_left_out():
    names = {case.id for case in RUNNERS}
    elsewhere = {"dotnet", "tap", "tape"}  # in test_recorded.py, test_tap.py and test_tape.py
    assert {runner.name for runner in runners()} - names == elsewhere


@pytest.mark.parametrize(("name", "project"), RUNNERS)
def test_only_a_real_pass_is_green(run, name, project):
    """One story, since starting the runner is all its cost and the parts share runs."""
    red = run(project.command, {**project.files, **project.having("failing")})
    [symptom] = symptoms(red, None)
    assert [report.runner for report in red.reports] == [name]
    assert "boom" in symptom.text or name == "gradle"  # which prints only the error's class

    alone = run(narrow(symptom))
    assert judge(symptom, alone).verdict == "red"
    assert (alone.tally.ran, others_run(symptom, alone)) == (1, 0)
    assert narrow(refocus(symptom, alone)) is None
    if name in KEEP_ORDER:
        check_that_tests_can_be_left_out_but_not_reordered(run, red)

    states = ["fixed", "skipped", "deleted"]
    states += [] if name in SLOW else sorted({"different", "exits"} & project.bodies.keys())
    for state in states:
        outcome = run(alone.command, project.having(state))
        verdicts = {judge(each, outcome).verdict for each in (symptom, refocus(symptom, alone))}
        assert verdicts == {"green" if state == "fixed" else "other"}, (state, outcome.text)
    if name in SLOW:
        return
    fixed, deleted = (run(project.command, project.having(each)) for each in ("fixed", "deleted"))
    assert judge(symptom, fixed).verdict == "green"
    assert judge(symptom, deleted).verdict == "other" or name == "go"  # it counts only with -v
    if "exits" in project.bodies:
        check_a_file_that_does_not_load(run, name, project, symptom, fixed)


def check_a_file_that_does_not_load(run, name, project, symptom, fixed):
    broken = run(project.command, project.having("unloadable"))
    judgement = judge(symptom, broken)
    assert (judgement.verdict, judgement.reached) == ("other", False)

    unloadable = symptoms(broken, None)[0]
    assert unloadable.tests == ()
    verdicts = [judge(unloadable, each).verdict for each in (broken, symptom.red, fixed)]
    assert verdicts == ["red", "other", "green"]
    if name != "mocha":  # it loads every file before it counts any test
        assert judge(unloadable, run(project.command, {project.path: ""})).verdict == "other"


def check_that_tests_can_be_left_out_but_not_reordered(run, red):
    if command := naming_tests(red):
        red = run(command)
    [victim] = symptoms(red, None)[0].tests
    [first] = [test for test in red.order if test.lower().endswith("first")]
    assert run(in_order([first, victim], red)).order == (first, victim)
    assert in_order([victim, first], red) is None


@needs("node")
def test_nodes_other_reporter_is_read_too(run):
    project = javascript("node --test --test-reporter=spec", NODE)
    red = run(project.command, {**project.files, **project.having("failing")})
    [symptom] = symptoms(red, None)
    line = narrow(symptom)
    states = ("failing", "fixed", "deleted", "skipped")
    verdicts = [judge(symptom, run(line, project.having(state))).verdict for state in states]
    assert verdicts == ["red", "green", "other", "other"]


@needs("node")
def test_a_namesake_does_not_stand_in_for_a_deleted_test(run):
    files = {
        "test/a.js": NODE + "it('works', () => { throw 1 })",
        "test/b.js": NODE + "it('works')",
    }
    red = run("node --test test/*.js", files)
    [symptom] = symptoms(red, None)
    assert judge(symptom, run(red.command, {"test/a.js": ""})).verdict == "other"
