"""Whether a passing job's log shows the failing check run."""

import pytest

from redproof.config import TriageSettings
from redproof.forge.base import Log
from redproof.model.sweep import SeenJob, SeenRun
from redproof.sweep import passes, readings
from redproof.triage.logged_steps import JobLog
from sweep_support import EXIT, step

PYTEST = (
    "tests/test_tax.py F\ntests/test_tax.py:4: AssertionError\n=== short test summary info ===\n"
    "FAILED tests/test_tax.py::test_tax - assert 16 == 19\n=== 1 failed, 7 passed in 0.3s ==="
)
JEST = (
    "FAIL cart/a.test.js\n  ● adds\n\n    expect(received).toBe(expected)\n\n"
    "      at Object.toBe (cart/a.test.js:3:9)\n\nTests:       1 failed, 9 passed, 10 total"
)
GO = "--- FAIL: TestTax (0.00s)\n    a_test.go:9: got 16\nFAIL\nFAIL\tshop\t0.01s\nFAIL"
RUFF = "a.py:1:8: F401 [*] `os` imported but unused\nFound 1 error."
NX = "nx affected -t test"


def check(script, red, green, when="later"):
    run = SeenRun(id=1, key="1", commit="", result="failed")
    log = Log("present", step(script, f"{red}\n{EXIT}").encode())
    job = SeenJob(id=1, name="test", result="failed")
    job, reading = readings.of_job(run, job, log, TriageSettings())
    return passes.check(JobLog.read(green.encode()), job, reading, when)


@pytest.mark.parametrize(
    ("script", "red", "output", "expected"),
    [
        ("pytest", PYTEST, "8 passed in 0.3s", "ran"),
        ("pytest", PYTEST, "5 passed in 0.3s", "ran"),  # others may have been deleted
        ("pytest", PYTEST, "9 passed, 1 skipped in 0.3s", "ran"),
        ("pytest", PYTEST, "", "ran"),
        ("pytest", PYTEST, "no tests ran in 0.01s", "nothing"),
        ("pytest", PYTEST, "8 skipped in 0.01s", "nothing"),
        ("pytest", PYTEST, "Nothing changed in api/.", "nothing"),
        ("pytest", PYTEST, "7 passed, 1 xfailed in 0.3s", "skipped"),
        ("pytest", PYTEST, "tests/test_tax.py::test_tax SKIPPED\n20 passed in 0.3s", "skipped"),
        ("pytest", PYTEST, "7 passed in 0.3s", "missing"),
        ("pytest", PYTEST, "tests/test_cart.py ...\n3 passed in 0.3s", "missing"),
        ("pytest", PYTEST, "tests/test_tax.py ...\n3 passed in 0.3s", "ran"),
        ("pytest", PYTEST, PYTEST, "tolerated"),
        ("pytest", PYTEST, f"another error\n{EXIT}", "tolerated"),
        ("pytest || pytest --lf", PYTEST, f"{PYTEST}\n.\n1 passed in 0.1s", "ran"),
        (NX, PYTEST, "3 passed in 0.3s", "missing"),
        (NX, JEST, " NX   No tasks were run", "nothing"),
        ("jest", JEST, "No tests found, exiting with code 0", "nothing"),
        ("jest", JEST, "PASS web/b.test.js\nTests:       2 passed, 2 total", "missing"),
        ("jest", JEST, "PASS cart/a.test.js\nTests:       10 passed, 10 total", "ran"),
        ("go test ./...", GO, "ok  \tshop\t0.01s", "ran"),
        (
            "go test ./...",
            GO,
            "=== RUN   TestTax\n--- SKIP: TestTax (0.00s)\nPASS\nok  \tshop\t0.01s",
            "skipped",
        ),
        ("turbo lint", RUFF, "No tasks were executed as part of this run.", "nothing"),
        ("make lint", RUFF, "make: Nothing to be done for 'deps'.\nAll checks passed!", "ran"),
        ("make lint", RUFF, RUFF, "tolerated"),
    ],
)
def test_what_the_same_step_printed(script, red, output, expected):
    other = step("nx affected -t e2e", "No tasks were run")
    assert check(script, red, step(script, output) + other) == expected


def test_a_log_without_the_step_ran_no_test_unless_another_step_did():
    assert check("pytest", PYTEST, step("make docs", "Done.")) == "nothing"
    assert check("pytest", PYTEST, step("tox", "8 passed in 0.3s")) == "ran"


def test_a_step_that_always_may_fail_is_not_taken_for_the_check():
    audit = f"Error: 3 advisories\n{EXIT}\n"
    green = step("./audit", audit) + step("pytest", "8 passed in 0.3s")
    assert check("./audit", audit + step("pytest", PYTEST), green) == "ran"


def test_an_earlier_pass_may_have_had_fewer_tests():
    assert check("pytest", PYTEST, step("pytest", "7 passed in 0.3s"), "earlier") == "ran"


def test_a_suite_that_grows_does_not_bring_a_skipped_test_back():
    grown = step("pytest", "9 passed, 1 skipped in 0.3s")
    assert check("pytest", PYTEST, grown, "after a skip") == "skipped"
