"""What a runner counts as a failure is one, and nothing else is."""

import io
import json
import os
import subprocess
import sys

import pytest

from redproof.triage.reader import read_log

EXIT = "##[error]Process completed with exit code 1."


def read(text):
    return read_log(io.BytesIO(f"{text}\n".encode()))


def failed(script, output):
    return read(f"##[group]Run {script}\n{script}\n##[endgroup]\n{output}\n{EXIT}")


SUITE = """
import pytest

@pytest.fixture
def table():
    yield
    raise RuntimeError("rows left behind")

def test_tax(table):
    assert 16 == 19

@pytest.mark.parametrize("quiet", ["-q", "-v"])
def test_plugin(pytester, quiet):
    pytester.makepyfile(test_inner="def test_bad(): assert 0")
    pytester.runpytest(quiet)
    print("--- FAIL: TestInner (0.00s)")
    assert quiet == "loud"
"""


@pytest.mark.parametrize("option", ["-q", "-v"])
def test_inner_runs_add_no_test_and_a_teardown_comes_last(tmp_path, option):
    (tmp_path / "test_tax.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-p", "pytester", option]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    found = read(
        subprocess.run(command, cwd=tmp_path, env=env, capture_output=True).stdout.decode()
    )
    assert [(f.test.partition("::")[2], f.message) for f in found.failures] == [
        ("test_tax", "assert 16 == 19"),
        ("test_plugin[-q]", "AssertionError: assert '-q' == 'loud'"),
        ("test_plugin[-v]", "AssertionError: assert '-v' == 'loud'"),
        ("test_tax", "RuntimeError: rows left behind"),
    ]


RERUN = "=== FAIL: shop TestDial (0.1s)\n    a_test.go:4: busy\n"


@pytest.mark.parametrize(
    "output",
    [
        "TAP version 14\nnot ok 1 # TODO later\n  ---\n  error: 'Error: 3 != 2'\n  ...\n1..1",
        "ℹ fail 0\n✖ failing tests:\n✖ rounds (1.2ms) # TODO\n  TypeError: no\n    at a.js:1",
        f"FAIL shop.TestDial (0.1s)\n{RERUN}DONE 2 runs, 2 tests, 1 failure in 1s",
        "FAIL: //shop:dial (see attempt_1.log)\nExecuted 2 out of 2 tests: 2 tests pass.",
        "ERROR: no metrics\n100% tests passed, 0 tests failed out of 3",
        '> mocha\n{\n  "stats": {\n    "failures": 0,\n    "passes": 3',
    ],
    ids=range(6),
)
def test_what_the_runner_does_not_count_is_no_failure(output):
    assert read(output).kind == "none"


def go_event(action, test, output=""):
    event = {"Time": "t", "Action": action, "Package": "shop", "Test": test, "Output": output}
    return json.dumps(event, separators=(",", ":"))


STACK = '  File "/lib/pytest/run.py", line 1, in call\n  File "/app/t/test_a.py", line 8, in test_b'


@pytest.mark.parametrize(
    ("output", "summary"),
    [
        ("1..2\nok 1 - adds\nBail out! no database", "Bail out! no database"),
        ("1..3\nok 1 - adds", "The run stopped early, after: ok 1 - adds"),
        ("TAP version 14\nnot ok - adds\n# 3 != 4\n1..1", "adds: # 3 != 4"),
        ("1/1 Test #1: cart .....***Not Run   0.00 sec", "cart: Not Run"),
        ("ran the cart\nTests: 1 failed, 2 passed", "Tests: 1 failed, 2 passed"),
        ('> mocha\n{\n  "stats": {\n    "failures": 2,', '"failures": 2,'),
        (
            f"t/test_a.py .++++++ Timeout ++++++\n{STACK}\n++++++ Timeout ++++++",
            "t/test_a.py::test_b: Timeout: the test hung",
        ),
        (
            "=== test session starts ===\nt/test_a.py ..F.",
            "t/test_a.py: A test failed, and the run stopped before it said which",
        ),
        (
            "--- FAIL: TestTool (0.1s)\n    a_test.go:4: it said\n     --- FAIL: TestInner (0.1s)",
            "TestTool: it said",
        ),
        (
            f"{RERUN}{RERUN.replace('Dial', 'Tax (re-run 1)')}DONE 2 runs, 4 tests",
            "TestTax: busy",
        ),
        (
            "\n".join(
                [
                    go_event("output", "TestTax", "=== RUN   TestTax\n"),
                    go_event("output", "TestTax", "    a_test.go:4: got 16\n"),
                    go_event("output", "TestZero", "    a_test.go:9: all is well\n"),
                    go_event("output", "TestTax", "--- FAIL: TestTax (0.1s)\n"),
                    go_event("pass", "TestZero"),
                ]
            ),
            "TestTax: got 16",
        ),
    ],
    ids=range(11),
)
def test_a_run_that_went_wrong_is_never_clean(output, summary):
    assert read(output).summary == summary


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("./docs", "a.rst:4: WARNING: no {}\ndone\n1 warning (with warnings treated as errors)."),
        ("./docs", "Warning, treated as error:\na.rst:4:no {}"),
        ("./docs", "WARNING -  no page {}\nAborted with 1 warnings in strict mode!"),
        ("sphinx-build -qW a b", "a.rst:4: WARNING: no {}\nall done"),
        ("./make", "A.java:3: warning: [raw] {}\nerror: warnings found and -Werror specified"),
        ("./make", "error: no crate {}\nerror: could not compile `shop`"),
        ("./make", "a.erl:9: no field {}\nmake: *** [all] Error 2"),
        ("./check", "a.md:3: dead link to {}\nError: found 1 problem"),
        ("./check", "spell.....Failed\n- hook id: spell\n\nwhat is a {}?"),
        ("./check", 'Traceback (most recent call last):\n  File "a.py", line 1\nOSError:\nno {}'),
        ("./check", "  Failed Adds [1 ms]\n  Error Message:\n   Values differ\n   Actual: {}"),
        ("./check", "[ RUN      ] A.B\na.cc:3: Failure\nExpected equality:\n  {}\n"
                    "[  FAILED  ] A.B (0 ms)"),
        ("./check", "1/1 Test #1: a ....***Failed  0.1 sec\na.c:3: Assertion `{}' failed."),
    ],
    ids=range(13),
)  # fmt: skip
def test_the_error_behind_a_stock_verdict_is_named_and_signed(script, output):
    cart, till = (failed(script, output.format(word)) for word in ("cart", "till"))
    assert "cart" in cart.summary and cart.signature != till.signature


def test_a_warning_is_not_blamed_unless_it_was_made_fatal():
    assert failed("cc -Werror", "a.c:1: warning: odd\nerror: no cart").summary == "error: no cart"
    assert "failed after: done" in failed("./docs", "a.rst:4: WARNING: odd\ndone").summary
