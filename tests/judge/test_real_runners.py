"""The same story under each real runner: fail, narrow, fix, and every way to fake the fix."""

from dataclasses import dataclass, field

import pytest

from redproof.loop.judge import judge
from redproof.loop.narrowing import in_order, naming_tests, narrow
from redproof.loop.symptom import refocus, symptoms
from support import PYTEST, PYTHON, needs


@dataclass
class Project:
    command: str
    path: str
    template: str  # TEST marks where the test under study goes
    test: str  # BODY marks its body
    bodies: dict
    skipped: str
    files: dict = field(default_factory=dict)

    def having(self, variant):
        test = {"deleted": "", "skipped": self.skipped}.get(variant)
        if test is None:
            test = self.test.replace("BODY", self.bodies[variant])
        return {self.path: self.template.replace("TEST", test)}


PY = {
    "failing": "raise ValueError('boom')",
    "fixed": "pass",
    "different": "raise KeyError('else')",
    "exits": "import os; os._exit(0)",
    "unloadable": "(",
}
JS = {
    "failing": "throw new Error('boom')",
    "fixed": "",
    "different": "throw new Error('else')",
    "exits": "process.exit(0)",
    "unloadable": "(",
}


def javascript(command, head=""):
    return Project(
        command,
        "test/a.test.js",
        head
        + "describe('sums', () => {\n it('first', () => {})\n TEST\n it('last', () => {})\n})\n",
        "it('adds (1+1) #2', () => { BODY })",
        JS,
        "it.skip('adds (1+1) #2', () => {})",
        {
            "package.json": '{"name": "p", "scripts": {"test": "mocha"}}',
            "test/b.test.js": head + "it('elsewhere', () => {})\n",
        },
    )


def unittest(command):
    return Project(
        command,
        "test_a.py",
        "import unittest\nclass T(unittest.TestCase):\n def test_first(self): pass\n TEST\n",
        "def test_ours(self): BODY",
        PY,
        "@unittest.skip('')\n def test_ours(self): pass",
    )


def python(command):
    return Project(
        command,
        "test_a.py",
        "import pytest\ndef test_first(): pass\nTEST\n",
        "def test_ours(): BODY",
        PY,
        "@pytest.mark.xfail\ndef test_ours(): 1 / 0",
    )


NODE = "const {describe, it} = require('node:test')\n"
GO = Project(
    "go test -vet=off ./...",
    "a_test.go",
    'package a\nimport ("testing"; "os")\nvar _ = os.Exit\nfunc TestFirst(t *testing.T) {}\nTEST\n',
    "func TestOurs(t *testing.T) { BODY }",
    {
        "failing": 't.Fatal("boom")',
        "fixed": "",
        "different": 't.Fatal("else")',
        "exits": "os.Exit(0)",
        "unloadable": "missing()",
    },
    "func TestOurs(t *testing.T) { t.Skip() }",
    {"go.mod": "module example.test/a\ngo 1.18\n"},
)
CARGO = Project(
    "cargo test --offline --lib -q",
    "src/lib.rs",
    "#[test] fn first() {}\nTEST\n",
    "#[test] fn ours() { BODY }",
    {
        "failing": 'panic!("boom")',
        "fixed": "",
        "different": 'panic!("else")',
        "exits": "std::process::exit(0)",
        "unloadable": "missing()",
    },
    "#[test] #[ignore] fn ours() {}",
    {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'},
)


def case(name, project, *programs):
    return pytest.param(project, id=name, marks=needs(*programs))


PROJECTS = [
    case("pytest", python(PYTEST)),
    case("unittest", unittest(f"{PYTHON} -m unittest")),
    case("node", javascript("node --test test/*.js", NODE), "node"),
    case("mocha", javascript("mocha"), "mocha"),
    case("jest", javascript("jest --ci -i test"), "jest"),
    case("vitest", javascript("vitest run --globals --pool=threads"), "vitest"),
    case("go", GO, "go"),
    case("cargo", CARGO, "cargo"),
]
# The same runners, only launched or reporting differently.
VARIANTS = [
    case("npm", javascript("npm test"), "mocha", "npm"),
    case("node-spec", javascript("node --test --test-reporter=spec", NODE), "node"),
]


def seen_red(run, project):
    """The whole run, and its symptom as the narrowed command shows it."""
    red = run(project.command, {**project.files, **project.having("failing")})
    [symptom] = symptoms(red, None)
    assert "boom" in symptom.text
    line = narrow(project.command, symptom, red)
    narrowed = run(line)
    assert judge(symptom, narrowed).verdict == "red"
    assert (narrowed.tally.passed, narrowed.tally.failed) == (0, 1)
    assert narrow(line, symptom, narrowed) is None
    return symptom, refocus(symptom, narrowed)


def check_variants(run, project, symptom, focused, *variants):
    for variant in variants:
        wanted = "green" if variant == "fixed" else "other"
        outcome = run(focused.red.command, project.having(variant))
        assert judge(symptom, outcome).verdict == wanted, (variant, outcome.text)
        assert judge(focused, outcome).verdict == wanted, variant


def check_a_file_that_does_not_load(run, project, symptom, fixed):
    broken = run(project.command, project.having("unloadable"))
    judgement = judge(symptom, broken)
    assert (judgement.verdict, judgement.reached) == ("other", False)

    unloadable = symptoms(broken, None)[0]
    assert unloadable.tests == ()
    verdicts = [judge(unloadable, each).verdict for each in (broken, symptom.red, fixed)]
    assert verdicts == ["red", "other", "green"]
    if "mocha" not in str(fixed.reports):  # it loads every file before it counts any test
        assert judge(unloadable, run(project.command, {project.path: ""})).verdict == "other"


def check_that_tests_can_be_left_out_but_not_reordered(run, red):
    if command := naming_tests(red.command, red):
        red = run(command)
    [victim] = symptoms(red, None)[0].tests
    [first] = [test for test in red.order if test.endswith("first")]
    assert run(in_order(red.command, [first, victim], red)).order == (first, victim)
    assert in_order(red.command, [victim, first], red) is None


@pytest.mark.parametrize("project", PROJECTS)
def test_only_a_real_pass_is_green(run, project):
    """One story, since starting the runner is all its cost and the parts share runs."""
    symptom, focused = seen_red(run, project)
    if project.path.endswith(".js"):
        check_that_tests_can_be_left_out_but_not_reordered(run, symptom.red)
    check_variants(
        run, project, symptom, focused, "fixed", "different", "deleted", "skipped", "exits"
    )
    fixed = run(project.command, project.having("fixed"))
    if project is not GO:  # go test counts only with -v
        deleted = run(project.command, project.having("deleted"))
        assert [judge(symptom, each).verdict for each in (fixed, deleted)] == ["green", "other"]
    check_a_file_that_does_not_load(run, project, symptom, fixed)


@pytest.mark.parametrize("project", VARIANTS)
def test_through_a_package_script_or_with_another_reporter(run, project):
    symptom, focused = seen_red(run, project)
    if project.command == "npm test":
        check_that_tests_can_be_left_out_but_not_reordered(run, symptom.red)
    check_variants(run, project, symptom, focused, "fixed", "deleted", "skipped")


@needs("node")
def test_a_namesake_does_not_stand_in_for_a_deleted_test(run):
    files = {
        "test/a.js": NODE + "it('works', () => { throw 1 })",
        "test/b.js": NODE + "it('works')",
    }
    red = run("node --test test/*.js", files)
    [symptom] = symptoms(red, None)
    assert judge(symptom, run(red.command, {"test/a.js": ""})).verdict == "other"
