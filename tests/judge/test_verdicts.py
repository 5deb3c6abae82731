"""Red, green or other, decided on runs that are only written down."""

import pytest

from redproof.ecosystems.runner import Error
from redproof.loop.fingerprint import fingerprint, is_among, steady_wording
from redproof.loop.judge import differs_in_values, judge
from redproof.loop.symptom import symptoms
from verdict_support import failure, report, run

A, B = failure("a"), failure("b", "old")
TEST = run(report("-a -b"), A, B)
BUILD = run(failure(tool="cc"), kind="build")
BARE = run(code=3, text="no luck")


def judged(red, now, expect=None):
    found = judge(symptoms(red, expect)[0], now)
    return found.verdict, found.reason, found.reached


def verdict(red, now, expect=None):
    return judged(red, now, expect)[0]


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (TEST, ("red", "a: boom", True)),
        (run(report("-a"), A, code=0), ("red", "a: boom", True)),
        (run(report("+a -b"), B), ("green", "the failing tests passed", True)),
        (run(A, phase="build", summary="no"), ("other", "the build failed: no", False)),
        (run(code="timeout", phase="setup"), ("other", "the setup timed out", False)),
        (run(A, code="timeout"), ("other", "the run timed out", True)),
        (run(failure("a", "new")), ("other", "a fails another way: new", True)),
        (run(report("~a")), ("other", "a was skipped", False)),
        (run(report("?a"), code=1), ("other", "a did not run to its end", True)),
        (run(report("-b"), B), ("other", "a did not run", False)),
        (run(B, failure(None, "new")), ("other", "pytest reported no tests: new", False)),
        (run(failure(None, "new"), code=0), ("other", "pytest reported no tests", False)),
        (run(code=1, text="enospc"), ("other", "the disk is full", False)),
        (run(code=1, text="No space left on device"), ("other", "the disk is full", False)),
        (run(code=1, text="Disk quota exceeded"), ("other", "the disk is full", False)),
        (run(text="ENOSPC"), ("other", "pytest reported no tests", False)),
    ],
)
def test_a_failing_test(now, expected):
    assert judged(TEST, now) == expected


@pytest.mark.parametrize("signal", range(1, 18))
def test_a_crash_after_the_test_passed_is_not_green(signal):
    crash = ("other", f"the run was ended by signal {signal}", True)
    for code in (-signal, 128 + signal):
        found = judged(TEST, run(report("+a"), code=code))
        assert found == crash if signal in (4, 6, 7, 8, 9, 11, 15) else found[0] == "green"


def test_a_narrowed_run_answers_for_the_tests_that_it_was_given():
    names = "abcdefg"
    red = run(report(" ".join(f"-{name}" for name in names)), *map(failure, names))
    five = report("+a +b +c +d +e")
    assert verdict(red, run(five, command="narrowed")) == "green"
    assert judged(red, run(five))[:2] == ("other", "f did not run")


def test_a_reason_is_one_short_line_without_secrets():
    reason = judged(TEST, run(failure("a", f"ghp_{'a1B2' * 9}\n{'x ' * 200}")))[1]
    assert len(reason) == 300 and "a1B2" not in reason and "\n" not in reason


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (BUILD, ("red", "boom", True)),
        (run(), ("green", "it is gone", True)),
        (run(*BUILD.failures, code=0), ("other", "the error is still printed", True)),
        (run(failure(None, "new")), ("other", "it fails another way: new", True)),
        (run(code=2, kind="build"), ("other", "it fails another way: exit code 2", True)),
        (run(command="pytest"), ("other", "pytest reported no tests", True)),
        (run(failure(None, "x"), command="jest"), ("other", "jest reported no tests: x", True)),
    ],
)
def test_an_error_outside_any_test(now, expected):
    found, reason, reached = judged(BUILD, now)
    assert (found, reason.partition(", though")[0], reached) == expected


@pytest.mark.parametrize(
    ("fields", "reached"),
    [
        *(({"kind": kind}, False) for kind in ("build", "dependency", "config", "infrastructure")),
        ({"kind": "test"}, True),
        ({"code": 126}, False),
        ({"code": 127}, False),
    ],
)
def test_whether_a_run_got_as_far_as_the_check(fields, reached):
    assert judged(BARE, run(**{"code": 1, **fields}))[::2] == ("other", reached)


def test_a_failure_that_names_no_error_is_known_by_its_ending():
    assert verdict(BARE, run(code=3, text="no luck")) == "red"
    assert verdict(BARE, run(code=3, text="something else")) == "other"
    assert verdict(BARE, run(failure(), code=3, text="no luck")) == "other"
    assert verdict(BARE, run(text="no luck")) == "green"


def test_a_hang_and_a_death_are_known_by_their_test():
    def stuck(test, code="timeout", **fields):
        return run(report(f"?{test}", None), code=code, **fields)

    assert [verdict(stuck("a"), now) for now in (stuck("a"), stuck("b"))] == ["red", "other"]
    assert verdict(run(code="timeout"), stuck("b")) == "red"
    assert verdict(run(code="timeout"), run(code=1)) == "other"
    waits = stuck("a", text="for a lock")
    assert [verdict(waits, now, "lock") for now in (waits, stuck("a"))] == ["red", "other"]
    died = stuck("a", 139)
    others = (died, stuck("a", 134), stuck("b", 139))
    assert [verdict(died, now) for now in others] == ["red", "other", "other"]


def test_expected_text_that_was_the_error_must_be_the_error_again():
    quoted = run(report("-a"), failure("a", "new"), text="a\nraise boom")
    assert verdict(TEST, run(failure("a", "a boom again")), "boom") == "red"
    assert verdict(TEST, run(failure("c")), "boom") == "other"
    assert verdict(TEST, quoted, "boom") == "other"
    assert verdict(quoted, quoted, "boom") == "red"
    assert verdict(quoted, TEST, "boom") == "red"
    assert verdict(BUILD, run(failure(None, "a boom again")), "boom") == "red"
    assert verdict(BUILD, run(code=1, text="boom"), "boom") == "other"


def test_expected_text_that_is_only_printed():
    wrong = run(text="total: 4")
    others = (wrong, run(text="total: 5"), run(code=1, text="total: 4"))
    assert [verdict(wrong, now, "total: 4") for now in others] == ["red", "green", "other"]
    assert verdict(BARE, run(code=2, text="luck"), "luck") == "red"


@pytest.mark.parametrize(
    ("tool", "clear"),
    [
        ("ruff", "All checks passed!"),
        ("mypy", "Success: no issues found in 3 source files"),
        ("pyright", "0 errors, 2 warnings"),
    ],
)
def test_a_checker_that_says_all_is_clear_though_a_later_step_fails(tool, clear):
    red = run(failure(tool=tool), kind="type")
    assert verdict(red, run(failure("a"), text=f"$ check\n{clear}\n")) == "green"
    assert verdict(red, run(failure("a"), text="")) == "other"


def test_a_checker_that_only_finds_what_it_found_before():
    ours, old, new = (failure(None, message, "ruff") for message in ("ours", "old", "new"))
    red = run(ours, old, kind="lint")
    assert verdict(red, run(old, kind="lint")) == "green"
    assert verdict(red, run(old, new, kind="lint")) == "other"
    assert verdict(red, run(old, kind="build")) == "other"
    assert verdict(run(ours, old, kind="build"), run(old, kind="lint")) == "other"
    ours, old = (failure(None, message, "") for message in ("ours", "old"))
    assert verdict(run(ours, old, kind="lint"), run(old, kind="lint")) == "other"


@pytest.mark.parametrize(
    ("kind", "expected"), [("lint", "green"), ("format", "green"), ("type", "other")]
)
def test_style_can_be_right_without_the_tests(kind, expected):
    assert verdict(run(failure(tool="x"), kind=kind), run(command="pytest")) == expected


def test_a_file_that_loads_again_beside_tests_that_failed_anyway():
    loading, mended = failure(None, "cannot import"), report("+t.py::a -b")
    red = run(report("-b", broken=("t.py",)), loading, B)
    assert verdict(red, run(mended, B)) == "green"
    assert verdict(red, run(mended, B, failure("c"))) == "other"
    assert verdict(red, run(mended, code=1)) == "other"
    assert verdict(run(report("-b"), loading, B), run(mended, B)) == "other"


def in_subtests(words, *failing, tally=()):
    errors = tuple(Error(failure("a", name), subtest=name) for name in failing)
    return run(report(words, tally), *(error.failure for error in errors), errors=errors)


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (in_subtests("-a:+x,-y", "y"), "green"),
        (in_subtests("-a:-y", "y"), "other"),
        (in_subtests("-a:+x,-x,-y", "y"), "other"),
        (in_subtests("-a:+x,-z", "z"), "other"),
        (in_subtests("-a:+x,-y", "y", tally=None), "other"),
    ],
)
def test_a_subtest_that_passes_beside_one_that_failed_anyway(now, expected):
    assert verdict(in_subtests("-a:-x,-y", "x", "y"), now) == expected


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        (failure("a", "got -1.5"), failure("a", "got 2"), True),
        (failure("a", "got 'x'"), failure("a", 'got "y"'), True),
        (failure("a", "True or None"), failure("a", "False or null"), True),
        (failure("a", "rows: 1"), failure("a", "rows: "), True),
        (failure("a", "got 1"), failure("a", "lost 1"), False),
        (failure("a", "got 1"), failure("b", "got 2"), False),
        (failure(None, "got 1", path="p"), failure(None, "got 2", path="q"), False),
    ],
)
def test_a_failure_that_differs_only_in_its_values(was, now, expected):
    assert differs_in_values(symptoms(run(was), None)[0], run(now)) is expected


def seen(message, test="a", *, check="", recorded=None, tool="pytest", path=None):
    """A failure and its run."""
    one = failure(test, message, tool, path=path, signature=f"{tool} {test} {path} {message}")
    errors = () if recorded is None else (Error(one, message=recorded), Error(one, message="later"))
    return one, run(one, errors=errors, checks=((one, check),) if check else ())


@pytest.mark.parametrize(
    ("was", "now", "steady", "expected"),
    [
        (seen("x"), seen("x"), None, True),
        (seen("x", check="1"), seen("x"), None, True),
        (seen("x"), seen("x", check="1"), None, True),
        (seen("x", check="1"), seen("x", check="1"), None, True),
        (seen("x", check="1"), seen("x", check="2"), None, False),
        (seen("{x, y}"), seen("{y, x}"), None, True),
        (seen("{x, y}"), seen("{x, z}"), None, False),
        (seen("x < y"), seen("x > y"), None, False),
        (seen("{x, y}"), seen("{y, x}", "b"), None, False),
        (seen("{x, y}"), seen("{y, x}", tool="jest"), None, False),
        (seen("{x, y}", path="p"), seen("{y, x}", path="q"), None, True),
        (seen("{x, y}", None), seen("{y, x}", None), None, False),
        (seen("short", recorded="the whole"), seen("the whole"), None, True),
        (seen("the whole"), seen("short", recorded="the whole"), None, True),
        (seen("x", recorded=""), seen(""), None, False),
        (seen("got x"), seen("got y"), "got", True),
        (seen("got x"), seen("lost y"), "got", False),
        (seen("got x", check="1"), seen("got y"), "got", False),
        (seen("got x", None, path="a/b/p"), seen("got y", None, path="c/p"), "got", True),
        (seen("got x", None, path="p"), seen("got y", None, path="q"), "got", False),
    ],
)
def test_whether_two_failures_are_one_error(was, now, steady, expected):
    others = [fingerprint(*seen("other", "z", check="9")), fingerprint(*seen("other", "z"))]
    assert is_among(*now, [*others, fingerprint(*was)], steady) is expected


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        (seen("totals -12"), seen("totals -13"), "totals"),
        (seen("totals 12"), seen("totals 13"), "totals"),
        (seen("total 12"), seen("total 13"), None),
        (seen("no user X anna"), seen("no user X anton"), "no user X"),
        (seen("x 1", check="1"), seen("x 2", check="1"), "x"),
        (seen("totals 1", check="1"), seen("totals 2", check="2"), None),
        (seen("totals 1"), seen("totals 2", "b"), None),
        (seen("KeyError: 1", check="1"), seen("OSError: 1", check="1"), None),
        (seen("panic: 1", check="1"), seen("got 1", check="1"), None),
    ],
)
def test_the_wording_that_two_runs_of_one_error_share(was, now, expected):
    assert steady_wording(*was, *now) == expected


def test_a_fingerprint_stays_as_diagnoses_have_stored_it():
    in_a_test, outside = fingerprint(*seen("x")), fingerprint(*seen("x", None))
    assert (in_a_test.subject, outside.subject) == ("v1:c3d838cdb7f82fca", "v1:e739bf8a8b9be679")
    assert (in_a_test.words, in_a_test.recorded, in_a_test.check) == ("v1:2d711642b726b044", "", "")
