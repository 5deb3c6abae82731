"""node-tap, from what it prints."""

import pytest

from redproof.loop.judge import judge
from redproof.loop.narrowing import narrow
from redproof.loop.symptom import symptoms

OUTPUT = """TAP version 13
# Subtest: test/a.js
    ok 1 - loads
    # Subtest: sums
        ok 1 - should be equal
{}
        1..2
    {failed}ok 2 - sums # time=2ms

    1..2
{failed}ok 1 - test/a.js # time=9.8ms

# Subtest: test/b.js
    ok 1 - elsewhere
    1..1
ok 2 - test/b.js # time=3ms

1..2
# time=61ms
"""
WRONG = """        not ok 2 - adds
          ---
          found: {}
          wanted: 2
          at:
            line: 5
            file: test/a.js
          ...
"""


@pytest.fixture
def printing(run, tmp_path, monkeypatch):
    (tap := tmp_path / "tap").write_text("#!/bin/sh\ncat output; ! grep -q 'not ok' output\n")
    tap.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def printing(assertion, failed=False):
        text = OUTPUT.format(assertion, failed="not " * (failed or "not ok" in assertion))
        return run("tap --no-coverage test", {"output": text})

    return printing


def test_only_a_real_pass_of_that_test_is_green(printing):
    [symptom] = symptoms(printing(WRONG.format(3)), None)
    assert symptom.text == "test/a.js > sums: adds: found: 3, wanted: 2"
    assert narrow(symptom) == "tap --no-coverage test/a.js"
    verdicts = {
        WRONG.format(3): "red",
        WRONG.format(4): "other",
        "        ok 2 - adds": "green",
        "        ok 2 - adds # SKIP": "other",
        "": "other",
    }
    assert {each: judge(symptom, printing(each)).verdict for each in verdicts} == verdicts


def test_a_file_that_fails_with_no_failed_assertion_is_broken(printing):
    [report] = printing("", failed=True).reports
    assert (report.broken, report.tally.failed) == (("test/a.js",), 0)
