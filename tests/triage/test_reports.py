"""Every format of report gives the same account of the same run."""

import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.errors import BadInput
from redproof.triage.reports import read_report
from redproof.triage.reports.source import Source
from redproof.triage.sources import triage_stream
from redproof.triage.unpack import Unpacker

ERROR = "got 16, want 19"


def go(*events):
    fields = ("Action", "Test", "Output")
    rows = (dict(zip(fields, event, strict=False)) | {"Package": "shop"} for event in events)
    return "".join(json.dumps(row) + "\n" for row in rows)


def jest(*tests, **file):
    file = {"name": "/app/tax.test.js", "assertionResults": tests} | file
    return json.dumps({"success": True, "testResults": [file]}, indent=1)


def mocha_test(title, **more):
    return [{"title": title, "fullTitle": f"Tax {title}", "err": {}} | more]


def ctrf(*tests, failed=0):
    return json.dumps({"results": {"summary": {"failed": failed}, "tests": tests}}, indent=1)


# In each, `Adds` fails, `Zero` passes and `Rounds` is skipped.
REPORTS = {
    "junit": f"""<testsuite><testcase classname="Tax" name="Zero"/>
<testcase classname="Tax" name="Adds"><failure message="{ERROR}"/></testcase>
<testcase classname="Tax" name="Rounds"><skipped/></testcase></testsuite>""",
    "trx": f"""<TestRun xmlns="urn:tests"><Results>
<UnitTestResult testName="Zero" outcome="Passed"/>
<UnitTestResult testId="7" testName="Adds" outcome="Failed"><Output><ErrorInfo><Message>{ERROR}
</Message></ErrorInfo></Output></UnitTestResult>
<UnitTestResult testName="Rounds" outcome="NotExecuted"/></Results><TestDefinitions>
<UnitTest id="7"><TestMethod className="Tax, Shop.Tests"/></UnitTest></TestDefinitions>
<ResultSummary outcome="Failed"><RunInfos><RunInfo outcome="Error"><Text>Adds [FAIL]</Text>
</RunInfo></RunInfos></ResultSummary></TestRun>""",
    "nunit": f"""<test-run result="Failed"><test-suite fullname="Tax" result="Failed" site="Child">
<failure><message>A child failed</message></failure><test-case name="Zero" result="Passed"/>
<test-case name="Adds" fullname="Tax.Adds" result="Failed"><failure><message><![CDATA[{ERROR}]]>
</message></failure></test-case><test-case name="Rounds" result="Skipped"/>
</test-suite></test-run>""",
    "ctrf": ctrf(
        {"name": "Zero", "status": "passed"},
        {"name": "Adds", "suite": ["Tax"], "status": "failed", "trace": ERROR},
        {"name": "Rounds", "status": "pending"},
    ),
    "jest": jest(
        {"title": "Zero", "status": "passed"},
        {"title": "Adds", "status": "failed", "failureMessages": [f"\x1b[31m{ERROR}\n  at x"]},
        {"title": "Rounds", "status": "todo"},
    ),
    "mocha": json.dumps(
        {
            "stats": {"failures": 1},
            "pending": mocha_test("Rounds"),
            "failures": mocha_test("Adds", err={"stack": ERROR}),
            "passes": mocha_test("Zero"),
        },
        indent=1,
    ),
    "go": go(
        *(("run", name) for name in ("Adds", "Zero", "Rounds")),
        ("output", "Adds", f"    tax_test.go:4: {ERROR}\n"),
        ("output", "Zero", "    tax_test.go:9: all is well\n"),
        *[("fail", "Adds"), ("pass", "Zero"), ("skip", "Rounds"), ("fail",)],
    ),
}
every_format = pytest.mark.parametrize("form", REPORTS)


def read(data):
    return triage_stream(io.BytesIO(data if isinstance(data, bytes) else data.encode()), "r")


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@every_format
def test_the_failure_is_named_with_its_error_and_line(form):
    found = read(REPORTS[form])
    (failure,) = found.failures
    assert (failure.tool, failure.test[-4:], failure.message) == (form, "Adds", ERROR)
    shown = next(line for line in found.excerpt if ERROR in line.text)
    assert ERROR in REPORTS[form].split("\n")[shown.line - 1]
    assert read(zipped({"r": REPORTS[form]})).failures == found.failures
    assert read(REPORTS[form].replace("\n", "\r\n").encode("utf-16")) == found


@every_format
def test_every_case_is_given_with_its_status(form):
    member = next(Unpacker("report").members(io.BytesIO(REPORTS[form].encode())))
    report = read_report(Source(member, "report", every_case=True))
    statuses = {case.names[-1]: case.status for case in report.cases}
    assert statuses == {"Adds": "failed", "Zero": "passed", "Rounds": "skipped"}


@every_format
@given(share=st.floats(0.15, 0.99))
def test_a_report_that_is_cut_off_is_never_clean(form, share):
    try:
        assert read(REPORTS[form][: int(share * len(REPORTS[form]))]).kind != "none"
    except BadInput as error:
        assert error.next_step


PYTEST_CASE = '<testcase classname="test_tax" name="test_big">'
FAILING = {
    "a crashed test host": """<TestRun><ResultSummary outcome="Failed"><RunInfos>
<RunInfo outcome="Error"><Text>host crashed</Text></RunInfo></RunInfos>
</ResultSummary></TestRun>""",
    "a fixture's teardown": """<test-run><test-suite name="Tax" result="Failed" site="TearDown">
<failure><message>teardown crashed</message></failure>
<test-case name="Zero" result="Passed"/></test-suite></test-run>""",
    "a crashed worker": f"""<testsuite name="pytest">{PYTEST_CASE}<error message="worker crashed"/>
</testcase>{PYTEST_CASE}</testcase></testsuite>""",
    "a missing program": """<testsuite><testcase name="tax" status="notrun">
<skipped message="Required Files Missing: crashed.dat"/></testcase></testsuite>""",
    "a file that does not load": jest(
        status="failed", message="● Test suite failed to run\ncrashed"
    ),
    "a test that never ends": go(
        ("run", "Wait"), ("output", "Wait", "panic: crashed\n"), ("fail",)
    ),
    "a package that fails": go(("pass", "Zero"), ("output", "", "TestMain crashed\n"), ("fail",)),
    "one of several runs": go(
        *[("output", "Adds", "crashed\n"), ("fail", "Adds"), ("pass", "Adds"), ("fail",)]
    ),
}


@pytest.mark.parametrize("what", FAILING)
def test_a_failure_outside_the_usual_place(what):
    assert "crashed" in read(FAILING[what]).summary


@pytest.mark.parametrize(
    "report",
    [
        jest().replace("true", "false"),
        ctrf(failed=1),
        '<TestRun><ResultSummary outcome="Aborted"/></TestRun>',
        '<testsuite failures="3"><testcase><skipped type="todo"/><failure/></testcase></testsuite>',
    ],
)
def test_the_runners_verdict_stands_without_a_failing_case(report):
    assert "names no failing test" in read(report).summary


@pytest.mark.parametrize(
    "report",
    [
        *(
            f'<testsuite failures="1"><testcase name="a"><skipped {why}/><failure/></testcase>'
            "</testsuite>"
            for why in ('type="todo"', 'message="TEST_CASE tagged with !mayfail"')
        ),
        '<testsuite><testcase name="a" status="notrun"><skipped message="SKIP_RETURN_CODE=77"/>'
        "</testcase></testsuite>",
        jest({"title": "Dial", "status": "passed", "failureMessages": ["Error: busy"]}),
        go(("pass", "Zero"), ("fail", "Dial"), ("fail",), ("pass", "Dial"), ("pass",)),
    ],
)
def test_what_may_fail_or_passed_a_retry_is_no_failure(report):
    assert read(report).kind == "none"


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ('{"examples": [{"status": "failed"}]}', "JSON, but no report"),
        ('{"type": "test", "event": "red"}\n{"type": "suite"}\n', "JSON, but no report"),
        ('<assemblies><test result="Fail"/></assemblies>', "opens with <assemblies>"),
        (bytes(range(1, 200)) * 9, "not text"),
        ('{"a":' * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_what_was_not_understood_is_not_called_clean(data, complaint):
    with pytest.raises(BadInput, match=complaint):
        read(data)


def test_a_log_that_opens_with_a_line_of_json_is_a_log():
    assert read('{"level": "info"}\nError: no cart\n').summary == "Error: no cart"


def test_a_member_that_was_not_read_is_named():
    found = read(zipped({"a.xml": "<testsuite/>", "b.xml": "<assemblies/>"}))
    assert (found.summary, found.unread) == (
        "No failure found in 1 file; not read: b.xml.",
        ("b.xml",),
    )


@pytest.mark.parametrize(
    "enclose",
    [
        lambda log: [{"message": log, "type": "out", "time": "2026-01-05T10:11:12Z"}],
        lambda log: {"url": "", "content": log, "size": len(log)},
        lambda log: {"count": 2, "value": log.splitlines()},
    ],
)
def test_a_log_inside_an_apis_json_reads_like_the_plain_one(enclose):
    log = "collected 2 items\r\nFAILED t.py::test_sum - assert 3 == 4\r\n"
    assert read(json.dumps(enclose(log))) == read(log)


@pytest.mark.parametrize("around", ["\n> shop@1.0.0 test\n> jest --json\n\n%s\n", "```\n%s\n```\n"])
@pytest.mark.parametrize("form", ["junit", "ctrf"])
def test_a_report_between_a_few_other_lines_still_fails(form, around):
    text = around % REPORTS[form]
    found = triage_stream(io.BytesIO(text.encode()), "report")
    assert (found.kind, ERROR in found.summary) == ("test", True)
    assert any(ERROR in text.split("\n")[each.line - 1] for each in found.excerpt)
