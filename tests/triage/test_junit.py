import io
import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.errors import BadInput
from redproof.triage.reports import cases, xml_stream
from redproof.triage.sources import triage_file, triage_stream

REPORT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="shop" failures="1">
<testcase classname="shop.CartTest" name="adds"/>
<testcase classname="shop.CartTest" name="totals">
<failure message="expected 10 but was 9 in café" type="AssertionError">AssertionError: expected 10
\tat org.junit.Assert.fail(Assert.java:89)
\tat shop.CartTest.totals(CartTest.java:31)
</failure></testcase>
</testsuite></testsuites>
"""
FAIL = '<testcase classname="A" name="b"><failure message="no"/></testcase>'
PASS = '<testcase classname="A" name="b"/>'


def read(text, encoding="utf-8"):
    return triage_stream(
        io.BytesIO(text if isinstance(text, bytes) else text.encode(encoding)), "r"
    )


def suite(*cases, name="s"):
    return f'<testsuite name="{name}">{"".join(cases)}</testsuite>'


def failing(message, body=""):
    return f'<testcase name="t"><failure message="{message}">{body}</failure></testcase>'


def test_a_failure_has_its_name_place_and_lines():
    found = read(REPORT)
    assert (found.kind, found.transient, found.tests) == ("test", False, ("shop.CartTest.totals",))
    assert found.summary == "shop.CartTest.totals: expected 10 but was 9 in café"
    assert (found.failures[0].path, found.failures[0].line) == ("CartTest.java", 31)
    assert [line.line for line in found.excerpt if "CartTest.java" in line.text] == [7]


def test_the_report_of_a_real_pytest_run(tmp_path):
    source = "class TestCart:\n    def test_total(self):\n        assert 9 == 10\n"
    (tmp_path / "test_cart.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "--junitxml=out.xml"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    found = triage_file(tmp_path / "out.xml")
    (failure,) = found.failures
    again = [sys.executable, "-m", *shlex.split(found.reproduce)]
    assert b"1 failed" in subprocess.run(again, cwd=tmp_path, capture_output=True).stdout
    assert failure.test == "test_cart.py::TestCart::test_total"
    assert (failure.message, failure.path, failure.line) == ("assert 9 == 10", "test_cart.py", 3)


@pytest.mark.parametrize(
    "saved",
    [
        REPORT.encode("utf-8-sig"),
        REPORT.encode("utf-16"),
        REPORT.encode("utf-16-be"),
        REPORT.replace("UTF-8", "UTF-16").encode(),
        REPORT.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        REPORT.replace("\n", "\r\n").encode(),
        ("  " + REPORT).encode(),
        REPORT.replace("?>", "?><!DOCTYPE testsuites SYSTEM 'junit.dtd'>").encode(),
        REPORT.replace("expected", "\x1b[31mexp&#27;[0m&#0;\x07ected").encode(),
        REPORT.replace("<testsuites>", '<testsuites xmlns="urn:x">').encode(),
    ],
    ids=range(10),
)
def test_how_it_was_saved_changes_nothing(saved):
    assert read(saved) == read(REPORT)


def test_reports_joined_by_cat_are_one():
    assert read(REPORT + REPORT.replace('"totals"', '"rounds"')).tests[1] == "shop.CartTest.rounds"


@pytest.mark.parametrize(
    ("report", "fails"),
    [
        (suite('<testcase name="b"><flakyFailure message="no"/></testcase>'), False),
        (suite('<testcase name="b"><failure/><rerunFailure/></testcase>'), True),
        (suite(FAIL, FAIL, PASS), False),
        (suite(PASS, FAIL), True),
        (suite(FAIL, PASS.replace("/>", "><skipped/></testcase>")), True),
        (suite(FAIL, PASS.replace('"A"', '"Other"')), True),
        (suite(suite(FAIL), suite(PASS)), True),
        (suite(FAIL, PASS, name="cart.test.ts"), True),
    ],
)
def test_only_a_retry_that_passed_excuses_a_failure(report, fails):
    found = read(report)
    assert (found.kind, len(found.tests)) == (("test", 1) if fails else ("none", 0))
    assert fails or "passed on a retry" in found.summary


@pytest.mark.parametrize(
    "report",
    [
        '<testsuite failures="2"/>',
        suite('<error message="setup broke"/>'),
        suite('<testcase name="b" status="failed"/>'),
    ],
)
def test_a_failure_without_the_usual_element_is_still_one(report):
    assert read(report).kind == "test"


def test_a_report_without_tests_says_so():
    assert read("<testsuites/>").summary == "The report holds no test."


def test_a_linters_report_is_lint():
    found = read(suite('<testcase name="org.eslint.semi"><failure message="no"/></testcase>'))
    assert (found.kind, found.tests) == ("lint", ())


def test_the_signature_follows_the_error_and_not_the_run():
    def signature(message):
        return read(suite(failing(message))).signature

    assert signature("3 != 4 at 10:00:01") == signature("3 != 4 at 11:22:33")
    assert signature("3 != 4") != signature("5 != 4")


def test_one_real_failure_makes_the_report_real():
    outage = failing("GET https://api.github.com/zen: 503 Service Unavailable")
    assert read(suite(outage)).transient
    assert not read(suite(outage, FAIL)).transient


def test_secrets_are_redacted_everywhere():
    token, key = "ghp_" + "a1B2" * 9, "Zq9x" * 16
    body = f"{token}\n-----BEGIN PRIVATE" + f" KEY-----\n{key}\n"
    found = repr(read(suite(failing(token, body).replace('"t"', f'"{token}"'))))
    assert token not in found and key not in found


def test_a_cut_report_is_never_green():
    assert "cut off" in read(REPORT[: REPORT.index("</failure>")]).summary
    with pytest.raises(BadInput, match="cut off"):
        read(REPORT[: REPORT.index("<failure")])


def test_many_failures_are_counted_and_the_excerpt_stays_short():
    many = [failing("no", "line\n" * 9)] * (cases.MAX_KEPT + 5)
    found = read(suite(*many))
    assert f"and {len(many) - 1} more" in found.summary
    assert len(found.excerpt) == 30


@pytest.mark.parametrize(
    ("report", "complaint"),
    [
        ('<!DOCTYPE t [<!ENTITY a "b">]>' + suite(failing("&a;")), "entities"),
        (suite('<!DOCTYPE t [<!ENTITY a "b">]>', failing("&a;")), "broken"),
        ("<testsuite>" * 200, "nested more than 100"),
        ('<?xml version="1.0"?><checkstyle/>', "no report that triage reads"),
        ('<testsuite name="' + "x" * 300_000, "tag longer"),
    ],
    ids=range(5),
)
def test_refusals(report, complaint, monkeypatch):
    monkeypatch.setattr(xml_stream, "MAX_TAG", 100_000)
    with pytest.raises(BadInput, match=complaint):
        read(report)


PIECES = st.sampled_from(
    [FAIL, PASS, "<testsuite>", "</testsuite>", "<testcase>", "</testcase>", "<error>", "</error>"]
) | st.sampled_from(["</reports>", "<![CDATA[", "&#xD800;", "&", "\n", "<", "\x00"])


@given(st.lists(st.tuples(st.integers(0, len(REPORT)), PIECES), max_size=4))
def test_a_mangled_report_is_read_or_refused(edits):
    text = REPORT
    for place, piece in edits:
        text = text[:place] + piece + text[place:]
    try:
        found = read(text)
    except BadInput as error:
        assert error.next_step
    else:
        assert all(1 <= line.line <= text.count("\n") + 1 for line in found.excerpt)
