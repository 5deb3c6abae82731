"""The same story under each real runner: fail, narrow, fix, and every way to fake the fix."""

from dataclasses import dataclass, field

import pytest

from redproof.loop.judge import judge
from redproof.loop.runners import in_order, naming_tests, narrow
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
    "go test ./...",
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


JAVASCRIPT = [
    case("node", javascript("node --test test/*.js", NODE), "node"),
    case("mocha", javascript("mocha"), "mocha"),
    case("npm", javascript("npm test"), "mocha", "npm"),
    case("jest", javascript("jest --ci test"), "jest"),
    case("vitest", javascript("vitest run --globals"), "vitest"),
]
PROJECTS = [
    case("pytest", python(PYTEST)),
    case("unittest", unittest(f"{PYTHON} -m unittest")),
    *JAVASCRIPT,
    case("go", GO, "go"),
    case("cargo", CARGO, "cargo"),
]
SPEC = case("node-spec", javascript("node --test --test-reporter=spec", NODE), "node")


@pytest.mark.parametrize("project", [*PROJECTS, SPEC])
def test_only_a_real_pass_is_green(run, project):
    red = run(project.command, {**project.files, **project.having("failing")})
    [symptom] = symptoms(red, None)
    assert "boom" in symptom.text
    line = narrow(project.command, symptom, red)
    narrowed = run(line)
    assert judge(symptom, narrowed).verdict == "red"
    assert (narrowed.tally.passed, narrowed.tally.failed) == (0, 1)
    assert narrow(line, symptom, narrowed) is None

    for variant in ("fixed", "different", "deleted", "skipped", "exits"):
        wanted = "green" if variant == "fixed" else "other"
        outcome = run(line, project.having(variant))
        assert judge(symptom, outcome).verdict == wanted, (variant, outcome.text)
        assert judge(refocus(symptom, narrowed), outcome).verdict == wanted, variant
        if project is not GO and variant in ("fixed", "deleted"):  # go test counts only with -v
            outcome = run(project.command)
            assert judge(symptom, outcome).verdict == wanted, (variant, outcome.text)


@pytest.mark.parametrize("project", PROJECTS)
def test_a_file_that_does_not_load(run, project):
    failing = run(project.command, {**project.files, **project.having("failing")})
    broken = run(project.command, project.having("unloadable"))
    judgement = judge(symptoms(failing, None)[0], broken)
    assert (judgement.verdict, judgement.reached) == ("other", False)

    symptom = symptoms(broken, None)[0]
    assert symptom.tests == ()
    assert judge(symptom, broken).verdict == "red"
    assert judge(symptom, failing).verdict == "other"
    assert judge(symptom, run(project.command, project.having("fixed"))).verdict == "green"
    if "mocha" not in str(failing.reports):  # it loads every file before it counts any test
        assert judge(symptom, run(project.command, {project.path: ""})).verdict == "other"


@pytest.mark.parametrize("project", JAVASCRIPT)
def test_javascript_tests_can_be_left_out_but_not_reordered(run, project):
    red = run(project.command, {**project.files, **project.having("failing")})
    if command := naming_tests(project.command, red):
        red = run(command)
    command = red.command
    [victim] = symptoms(red, None)[0].tests
    [first] = [test for test in red.order if test.endswith("first")]
    assert run(in_order(command, [first, victim], red)).order == (first, victim)
    assert in_order(command, [victim, first], red) is None


@needs("node")
def test_a_namesake_does_not_stand_in_for_a_deleted_test(run):
    files = {
        "test/a.js": NODE + "it('works', () => { throw 1 })",
        "test/b.js": NODE + "it('works')",
    }
    red = run("node --test test/*.js", files)
    [symptom] = symptoms(red, None)
    assert judge(symptom, run(red.command, {"test/a.js": ""})).verdict == "other"
