"""One error is known again though its words vary, and another in the same test is another."""

import msgspec
import pytest

from redproof.loop.judge import judge
from redproof.loop.symptom import allowing_for, diagnosed, symptoms
from redproof.model.diagnosis import Diagnosis
from runner_projects import GO
from support import PYTEST, PYTHON, needs

UNITTEST = f"{PYTHON} -m unittest"
TWO_CHECKS = """
    import unittest
    from values import a, b
    class T(unittest.TestCase):
        def test_x(self):
            self.assertEqual(a, "right")
            self.assertEqual(b, "right")
"""


def with_values(run, a, b="'right'", command=UNITTEST):
    return run(command, {"test_a.py": TWO_CHECKS, "values.py": f"a, b = {a}, {b}"})


def test_the_same_words_in_another_order_are_the_same_error(run):
    [symptom] = symptoms(with_values(run, "'x, y, z'"), None)
    verdicts = [judge(symptom, with_values(run, a)).verdict for a in ("'z, x, y'", "'x, y, w'")]
    assert verdicts == ["red", "other"]


def test_the_same_message_from_another_assertion_is_another_error(run):
    [symptom] = symptoms(with_values(run, "'no'"), None)
    assert judge(symptom, with_values(run, "'right'", "'no'")).verdict == "other"


def test_values_may_vary_once_the_red_state_has_shown_that_they_do(run):
    [first] = symptoms(with_values(run, "'qa'"), None)
    symptom, third = allowing_for(first, with_values(run, "'qb'")), with_values(run, "'zz'")
    assert [judge(each, third).verdict for each in (first, symptom)] == ["other", "red"]
    for other in (with_values(run, "'right'", "'qa'"), with_values(run, "1 / 0")):
        assert judge(symptom, other).verdict == "other"
        assert allowing_for(first, other) == first


def test_verification_needs_the_diagnosed_error(run):
    red, other = with_values(run, "'no'"), with_values(run, "'right'", "'no'")
    [symptom] = symptoms(red, None)
    old = Diagnosis(status="proven", loop_built=True, loop="", command="", tests=symptom.tests)
    new = msgspec.structs.replace(old, fingerprints=symptom.fingerprints)
    stored = msgspec.json.decode(msgspec.json.encode(new), type=Diagnosis)
    assert [diagnosed(each, stored, None) for each in (red, other)] == [symptom, None]
    assert diagnosed(red, old, None) == symptom


@pytest.mark.parametrize("command", [PYTEST, UNITTEST], ids=["pytest", "unittest"])
def test_subtests_are_judged_one_by_one(run, command):
    test = """
        import unittest
        class T(unittest.TestCase):
            def test_a(self):
                for name, value in {}.items():
                    with self.subTest(name=name): self.assertEqual(value, 0)
    """
    ours, _ = symptoms(run(command, {"test_a.py": test.format("dict(a=1, b=2)")}), None)
    verdicts = {"a=0, b=2": "green", "a=1, b=0": "red", "b=0": "other", "a=0, b=3": "other"}
    for rows, verdict in verdicts.items():
        outcome = run(command, {"test_a.py": test.format(f"dict({rows})")})
        assert judge(ours, outcome).verdict == verdict, rows


@needs("go")
@pytest.mark.parametrize("verbose", ["-v", ""])
def test_a_go_subtest_is_the_failure_and_not_its_parent(run, verbose):
    body = 't.Run("a b", func(t *testing.T) { t.Error("boom") }); t.Log("done")'
    files = {**GO.files, GO.path: GO.template.replace("HERE", GO.test.replace("BODY", body))}
    [symptom] = symptoms(run(f"go test {verbose} -vet=off", files), None)
    assert symptom.text == "example.test/a > TestOurs/a_b: boom"
    assert judge(symptom, run("go test -v -vet=off", GO.having("fixed"))).verdict == "other"


GO_LEAK = """package a
import ("fmt"; "os"; "testing")
func TestMain(m *testing.M) { m.Run(); LATE; fmt.Print(); os.Exit(0) }
func TestA(t *testing.T) {}
"""
PYTHON_LEAK = """import unittest
class T(unittest.TestCase):
    def testA(self): pass
def tearDownModule(): LATE
"""


@pytest.mark.parametrize(
    ("command", "path", "source", "failing", "test"),
    [
        (UNITTEST, "test_a.py", PYTHON_LEAK, "raise OSError('leak')", "testA"),
        pytest.param(
            "node --test",
            "a.test.js",
            "const test = require('node:test'); test('a', () => { LATE; });",
            "setTimeout(() => { throw Error('leak'); }, 50)",
            "test('a', ",
            marks=needs("node"),
        ),
        pytest.param(
            "go test -v -vet=off",
            "a_test.go",
            GO_LEAK,
            'fmt.Println("a leak"); os.Exit(1)',
            "TestA",
            marks=needs("go"),
        ),
    ],
    ids=["unittest", "node", "go"],
)
def test_a_failure_after_every_test_passed_can_be_gone(run, command, path, source, failing, test):
    red = run(command, {"go.mod": GO.files["go.mod"], path: source.replace("LATE", failing)})
    [symptom] = symptoms(red, None)
    mended = source.replace("LATE", "print()" if path.endswith((".py", ".go")) else "")
    emptied = mended.replace(test, "(" if "(" in test else "other")
    verdicts = [judge(symptom, run(command, {path: text})).verdict for text in (mended, emptied)]
    assert verdicts == ["green", "other"]


@needs("ctest")
def test_the_cases_of_a_ctest_program_are_judged_one_by_one(run):
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(a NONE)\nenable_testing()\n"
    lists += 'add_test(NAME all COMMAND sh -c "cat ../out; ! grep -q FAIL ../out")\n'
    run("cmake -B build", {"CMakeLists.txt": lists})

    def printing(**cases):
        out = "".join(f"a.c:1:{name}:{result}\n" for name, result in cases.items())
        return run("ctest --test-dir build", {"out": out})

    ours, _ = symptoms(printing(tax="FAIL: low", price="FAIL: high"), None)
    assert ours.text == "all: a.c:1:tax:FAIL: low"
    outcomes = [
        printing(tax="FAIL: low", price="PASS"),
        printing(tax="PASS", price="FAIL: high"),
        printing(price="PASS"),
    ]
    assert [judge(ours, each).verdict for each in outcomes] == ["red", "green", "other"]
    [unnamed] = symptoms(printing(tax="FAIL: low"), None)  # it may name only what fails
    assert judge(unnamed, printing()).verdict == "green"
