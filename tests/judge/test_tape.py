"""tape names tests only in comments, and can be narrowed only to a file."""

import json
import shutil
from pathlib import Path

from redproof.loop.judge import judge
from redproof.loop.narrowing import narrow
from redproof.loop.symptom import refocus, symptoms
from support import needs

pytestmark = needs("tape")
OURS = "test('adds', (t) => { t.equal(1, 1); %s; t.end() })"


def files(ours):
    head = f"const test = require({str(Path(shutil.which('tape')).resolve().parents[1])!r})\n"
    return {
        "package.json": json.dumps({"scripts": {"test": "c8 --reporter=text tape 'test/*.js'"}}),
        "test/a.js": f"{head}{ours}\ntest('last', (t) => {{ t.equal(1, 1); t.end() }})\n",
        "test/b.js": f"{head}test('elsewhere', (t) => {{ t.equal(1, 1); t.end() }})\n",
    }


def test_only_a_real_pass_of_that_test_is_green(run):
    [symptom] = symptoms(run("tape 'test/*.js'", files(OURS % "t.equal(1 + 2, 2)")), None)
    assert symptom.text == "adds: should be strictly equal: expected 2, actual 3"
    assert narrow(symptom) == "tape test/a.js"
    symptom = refocus(symptom, run("tape test/a.js"))
    verdicts = {
        OURS % "t.equal(1 + 2, 2)": "red",
        OURS % "t.equal(1 + 1, 2)": "green",
        OURS % "t.equal(1 + 3, 2)": "other",
        OURS % "t.equal(1 + 2, 2, 'sum', { skip: true })": "other",
        OURS % "process.exit(0)": "other",
        OURS.replace("test(", "test.skip(") % "": "other",
        "test('adds', (t) => t.end())": "other",
        "": "other",
    }
    seen = {ours: judge(symptom, run("tape test/a.js", files(ours))).verdict for ours in verdicts}
    assert seen == verdicts


def test_an_assertion_that_was_skipped_anyway_and_a_second_process_change_nothing(run):
    command, skips = "tape test/b.js && tape test/a.js", "t.skip('later'); "
    [symptom] = symptoms(run(command, files(OURS % f"{skips}t.equal(1, 2)")), None)
    assert symptom.tests == ("adds",)
    assert judge(symptom, run(command, files(OURS % f"{skips}t.equal(2, 2)"))).verdict == "green"


def test_an_exception_is_the_failure_of_the_test_that_it_ends(run):
    [symptom] = symptoms(run("tape 'test/*.js'", files(OURS % "throw new TypeError('boom')")), None)
    assert (symptom.text, narrow(symptom)) == ("adds: TypeError: boom", "tape test/a.js")
    assert judge(symptom, run("tape 'test/*.js'", files(OURS % ""))).verdict == "green"


@needs("npm")
def test_a_script_is_narrowed_without_its_coverage_tool(run, tmp_path, monkeypatch):
    (c8 := tmp_path / "c8").write_text('#!/bin/sh\nshift; exec "$@"\n')
    c8.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    [symptom] = symptoms(run("npm test", files(OURS % "t.fail()")), None)
    assert narrow(symptom) == "npx --no -- tape test/a.js"
