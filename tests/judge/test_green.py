"""When a run without the error shows that its tests passed. None means no doubt."""

import pytest

from redproof.loop.green import doubt_about_suite, doubt_about_tests
from verdict_support import failure, report, run

ELSEWHERE = {"command": "narrowed"}


def doubt(before, after, tests=("a",), **fields):
    before, after = ([each] if not isinstance(each, list) else each for each in (before, after))
    return doubt_about_tests(tests, run(*before, code=1), run(*after, **fields))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("-a +b", "+a +b", None),
        ("?a", "+a", None),
        ("-a", "+a -b", None),
        ("-a", "-a", "a fails another way"),
        ("-a +b", "~a +b", "a was skipped"),
        ("-a +b", "+b", "a did not run"),
        ("-a +b", "+b ?a", "a did not run to its end"),
        ("-x@a +y@a", "+y@a", "a did not run"),
        ("-x@a +y@a", "+x@a -y@a", None),
        ("-a +a", "+a", "a did not run"),
        ("-a +a", "+a +a", None),
        ("-a:-x", "+a:+x", None),
        ("-a:-x", "+a:+y", None),
        ("-a:-x,+y", "+a:+x", None),
        ("-a:-x,+y", "+a:+y", "part of a did not run"),
        ("-a:-x", "+a", "part of a did not run"),
        ("-a:-x", "+a:~x", "part of a was skipped"),
        ("-a:-x,~y", "+a:+x,~y", None),
        ("-a:-x", "~a", "a was skipped"),
        ("-a:-x", "+b", "a did not run"),
    ],
)
def test_where_the_runner_names_every_test(before, after, expected):
    assert doubt(report(before), report(after)) == expected


def test_each_of_several_tests_must_pass():
    assert doubt(report("-a -b"), report("+a"), ("a", "b")) == "b did not run"


def test_a_narrowed_run_need_not_hold_a_namesake_that_passed():
    assert doubt(report("-a +a"), report("+a"), **ELSEWHERE) is None


def test_a_runner_that_names_only_the_parts_that_fail():
    def after(before, now):
        return doubt(report(before, runner="ctest"), report(now, runner="ctest"))

    assert after("-a:-x", "+a") is None
    assert after("-a:-x,+y", "+a") == "part of a did not run"
    assert after("-a:-x,-y", "+a:+z") == "part of a did not run"


def test_the_runner_must_have_run_to_its_end():
    red = report("-a")
    assert doubt(red, []) == "pytest reported no tests"
    assert doubt(red, report("+a", runner="jest")) == "pytest reported no tests"
    assert doubt(red, [report("+a"), report("", None)]) == "pytest ended before its summary"


def test_a_runner_that_is_silent_when_it_passes():
    red = report("-a", runner="maven")
    assert doubt(red, []) is None
    assert doubt(red, [], code=1) == "maven reported no tests"
    assert doubt(red, [], text="[INFO] BUILD SUCCESS") == "maven reported no tests"


@pytest.mark.parametrize(
    "before",
    [
        [report("+a", (1, 1), "mocha"), report("-a", runner="jest")],
        [
            report("", (1, 1), "mocha"),
            report("", (1,), "jest"),
            failure("b"),
            failure("a", tool="jest"),
        ],
        [report("", None, "go"), report("", (1,), "mocha"), report("", (1, 1), "jest")],
    ],
    ids=["by its result", "by its error", "by its tally"],
)
def test_whose_test_it_is(before):
    assert doubt(before, []) == "jest reported no tests"


def test_a_test_that_no_report_names_still_has_to_pass():
    assert doubt(report("", (1, 1)), report("+a +b")) is None
    assert doubt(report("", (1, 1)), report("+b +c")) == "a did not run"


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([report("", (3, 0, 1))], None),
        ([report("", (2,)), report("", (1,))], None),
        ([report("", (2, 1)), failure("b")], None),
        ([report("", (2,))], "2 tests ran, against 3 in the red run"),
        ([report("", (3, 0, 3))], "2 more skipped than in the red run"),
        (
            [report("", (2, 1)), failure()],
            "tests fail, and nothing shows that ours is not among them",
        ),
        ([report("", (3,), broken=("new",))], "some tests could not start"),
        ([report("", (3,), broken=("old",))], None),
        ([report("", (3,), unit="packages")], "its tests cannot be compared with the red run's"),
    ],
)
def test_where_the_runner_only_counts(after, expected):
    assert doubt(report("-a", (2, 1, 1), broken=("old",)), after) == expected


def test_where_the_runner_counts_packages():
    def packages(*tally):
        return report("", tally, "go", unit="packages")

    red = report("-a", (1, 1), "go", unit="packages")
    assert doubt(red, packages(2)) is None
    assert doubt(red, packages(1)) == "1 package ran, against 2 in the red run"
    assert "cannot be compared" in doubt(red, packages(2), **ELSEWHERE)
    assert "nothing shows" in doubt(red, [packages(1, 1), failure("b")])
    assert doubt(report("-a", (1, 1)), report("", (2,)), **ELSEWHERE) is None


@pytest.mark.parametrize(
    ("filed", "tally", "expected"),
    [
        ({"p.T#a": "passed"}, (1,), None),
        ({"p.T#a": "skipped"}, (1,), "p.T#a was skipped, or did not run"),
        ({"p.U#a": "passed"}, (1,), "p.T#a was skipped, or did not run"),
        ({"p.T#a": "failed"}, (3,), "p.T#a fails another way"),
        ({"p.T#a": "passed"}, (2, 1), "tests fail, and nothing shows that ours is not among them"),
        ({}, (1,), "1 test ran, against 3 in the red run"),
    ],
)
def test_where_the_runners_files_tell(filed, tally, expected):
    known = {"p.T#a": "failed", "p.U#a": "failed", "p.T#b": "passed"}
    red = report("-q.T.a", (2, 1), filed=known)
    assert doubt(red, report("", tally, filed=filed), ("q.T.a",)) == expected


def test_files_that_spell_the_test_another_way_or_never_showed_it_failing():
    red = report("-a", (2, 1), filed={"first": "failed", "second": "passed"})
    assert doubt(red, report("+a", filed={"first": "failed"})) is None
    assert doubt(red, report("+a")) == "first was skipped, or did not run"
    unfiled = doubt(report("-a", (2, 1)), report("", (1,), filed={"x": "passed"}))
    assert unfiled == "1 test ran, against 3 in the red run"


def suite(before, after, command="check", **fields):
    return doubt_about_suite(run(*before, code=1), run(*after, command=command, **fields))


@pytest.mark.parametrize(
    ("before", "after", "command", "expected"),
    [
        ([], [], "check", None),
        ([], [], "pytest", "pytest reported no tests"),
        ([], [], "pytest --version", None),
        ([], [], "pytest --version; jest", "jest reported no tests"),
        ([report("+a")], [], "check", "pytest reported no tests"),
        ([report("+a")], [], "other", None),
        ([], [report("+a"), report("", None)], "check", "pytest ended before its summary"),
        ([], [report("~a")], "check", "no test passed"),
        ([], [report("+a")], "check", None),
        ([], [], "gradle test", None),
        (
            [report("+a", filed={"x": "failed"})],
            [report("+a")],
            "check",
            "x was skipped, or did not run",
        ),
    ],
)
def test_whether_the_suite_ran(before, after, command, expected):
    assert suite(before, after, command) == expected


def test_a_project_that_may_have_no_tests():
    none = {"command": "mvn test", "text": "[INFO] No tests to run."}
    main = failure(path="src/main/A.java")
    assert suite([main], [], **none) is None
    assert suite([main], [report("", runner="maven")], **none) is None
    assert suite([failure(path="src/test/A.java")], [], **none) == "maven reported no tests"
    assert suite([main, report("", runner="maven")], [], **none) == "maven reported no tests"
    assert suite([], [], "mvn -q test") is None


NOT_RUN = "the tests that could not start still did not run"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (report("-a +b"), report("+b"), "1 test ran, against 2 in the red run"),
        (report("-a +b"), report("+b", broken=("t.py",)), None),
        (report("+a +b"), report("+b"), None),
        (report("-a +b", broken=("t.py",)), report("+t.py::c"), None),
        (report("", broken=("t.py",)), report("+t.py@c"), None),
        (report("", broken=("t",)), report("+t/u.py::c"), None),
        (report("", broken=(".",)), report("+c"), None),
        (report("", broken=("t.py",)), report("+u.py::c -t.py::c"), "no test in t.py passed"),
        (report("+a", broken=("t.py",)), report("+a", broken=("t.py",)), None),
        (report("+a", broken=("t.py",)), report("", (2,)), None),
        (report("+a", broken=("t.py",)), report("", (1,)), NOT_RUN),
        (report("+a", runner="go", broken=("p",)), report("+a +b", runner="go"), None),
        (report("+a", runner="go", broken=("p",)), report("+a", runner="go"), NOT_RUN),
        (report("+a", broken=("t",), broke_late=True), report("", (1,)), None),
        (report("+a +b", broken=("t",), broke_late=True), report("", (1,)), NOT_RUN),
    ],
)
def test_whether_what_could_not_start_has_run(before, after, expected):
    assert suite([before], [after]) == expected


def unknown(before, after, **fields):
    red = run(failure("a", tool=""), text=before)
    return doubt_about_tests(["a"], red, run(text=after, **fields))


SKIPS = ("skip", "skipped", "pending", "ignored", "todo", "disabled", "excluded")
FEWER = "fewer tests ran than in the red run"
MORE_SKIPPED = "more tests were skipped than in the red run"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("✗ a\n✓ b", "✓ a\n✓ b", None),
        ("✗ a", "", None),
        ("✓ b", "✓ b", None),
        ("✗ a\n✓ b", "", "a did not run"),
        *(("✗ a", f"--\n{passed}", "a did not run") for passed in ("✓ b", "ok 1", "b ... ok")),
        *(("✗ a", f"a: {word.upper()}", "a was skipped") for word in SKIPS),
        ("✗ a", "  - a", "a was skipped"),
        ("✗ a (todo)", "✓ a (todo)", None),
        *((f"1 {word}", f"2 {word}", MORE_SKIPPED) for word in SKIPS),
        ("# pass 1", "# pass 2", None),
        ("# skip 1", "# Skip  2", MORE_SKIPPED),
        ("1 pending", "1 pending", None),
        ("1 ok, 1 failed, 2 passing", "2 tests passing", FEWER),
        ("1 ok, 1 failed, 2 passing", "3 passing", None),
        *((f"3 {noun}", f"2 {noun}", FEWER) for noun in ("tests", "specs", "examples")),
        ("3 tests", "", None),
        ("3 tests", "2 tests\n" + "-\n" * 24, FEWER),
        ("3 tests", "2 tests\n" + "-\n" * 25, None),
    ],
)
def test_under_an_unknown_runner_the_text_tells(before, after, expected):
    assert unknown(before, after) == expected


def test_under_an_unknown_runner_only_success_and_the_same_command_count():
    assert unknown("✗ a", "✓ a", code=1) == "nothing shows that a passed"
    assert unknown("3 tests", "1 test", **ELSEWHERE) is None
