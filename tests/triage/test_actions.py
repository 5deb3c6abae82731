"""Failed Actions steps whose output is unusual: wrapped, annotated, staged or nearly silent."""

import io
from pathlib import Path

import pytest

from redproof.triage.reader import read_log
from redproof.triage.sources import triage_stream

OUTPUTS = Path(__file__).parent / "outputs"
EXIT = "##[error]Process completed with exit code 1."
RESET = "curl: (56) Recv failure: Connection reset by peer"
DIFF = '--- a/gen.go\n+++ b/gen.go\n@@ -7 +7 @@\n-return nil\n+panic("error: connection reset")'


def bare(text):
    return read_log(io.BytesIO(f"{text}\n".encode()))


def failed(script, output=""):
    name = script.partition("\n")[0]
    return bare(f"##[group]Run {name}\n{script}\nshell: bash\n##[endgroup]\n{output}\n{EXIT}")


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("./deploy", f"{RESET}\nfalling back to the mirror\nthe schema is stale"),
        ("npm test", "Error: connect ETIMEDOUT 10.0.0.1:443\n    at pay (cart.js:1:1)"),
        ("./smoke.sh", RESET),
        ("./go", "ERROR connection reset by peer\ntest_retry ... FAIL"),
        ("./go", "ERROR: got 503 Service Unavailable\nFAIL: test_checkout wanted 200"),
        ("./go", "ERROR: got 503 Service Unavailable\n3 tests failed"),
        ("./go", "error: the page for Service Unavailable has no owner"),
        ("./go", "Error: the banner for rate limit exceeded is not translated"),
        ("git diff --exit-code", DIFF),
    ],
)
def test_a_real_failure_beside_network_words_is_not_transient(script, output):
    triage = failed(script, output)
    assert triage.failures and not triage.transient


@pytest.mark.parametrize(
    ("source", "transient"),
    [
        ('raise OSError("Connection reset by peer: api.shop.io")', False),
        ("client.get = Mock(side_effect=error)", False),
        ("client.get(url)", True),
    ],
)
def test_an_outage_that_the_test_staged_is_not_transient(source, transient):
    error = "OSError: Connection reset by peer: api.shop.io"
    log = f"=== FAILURES ===\n___ test_pay ___\n>   {source}\nE   {error}"
    report = f"<testsuite><testcase name='t'><failure message='{error}'>{source}</failure>"
    report += "</testcase></testsuite>"
    assert bare(log).transient is transient
    assert triage_stream(io.BytesIO(report.encode()), "r.xml").transient is transient


@pytest.mark.parametrize(("versions", "transient"), [("none", True), ("1.0", False)])
def test_pip_is_transient_only_if_it_never_reached_the_index(versions, transient):
    triage = failed(
        "pip install cart==9",
        "WARNING: Retrying (Retry(total=0)) after connection broken by 'Read timed out.'\n"
        f"ERROR: Could not find a version that satisfies cart==9 (from versions: {versions})",
    )
    assert triage.transient is transient


def test_a_module_that_go_could_not_fetch_is_no_compile_error():
    fetch = 'a.go:3:2: shop.io/b@v1.0.0: Get "https://shop.io/b.zip": dial tcp: i/o timeout'
    assert failed("go build", fetch).transient
    assert failed("go build", "a.go:3:2: missing go.sum entry for shop.io/b").kind == "dependency"


@pytest.mark.parametrize(
    ("kind", "script", "output"),
    [
        ("config", "pnpm lint", "sh: 1: pnpm: not found"),
        ("config", "shop/setup@v1", "##[error]The version '3.1' for x64 was not found."),
        ("config", "shop/login@v1", "##[error]Username and password required"),
        ("lint", "set -e\n# build it\nnpm ci\nnpm run lint", "three remarks"),
        ("lint", "typos --format brief", "three remarks"),
        ("format", "make fmt\ngit diff --exit-code", DIFF),
        ("test", "./go", "Assertion failed: 401 should redirect"),
        ("test", "./go", "FAIL Required test coverage of 90% not reached.\n=== 3 passed ==="),
        ("type", "npm run build", "Failed to compile.\n./a.ts:3:9\nType error: no such name"),
        ("lint", "make", "a.cc:3:9: error: narrowing [bugprone-narrowing,-warnings-as-errors]"),
        ("build", "pip wheel .", "    a.c:3:9: error: no type\nERROR: Failed building wheel for a"),
        ("other", "./post", 'Traceback (most recent call last):\n  File "p.py", line 1, in f\n'
                            "    send(BOT_TOKEN)\nKeyError: 'chart'"),
    ],
)  # fmt: skip
def test_kinds(kind, script, output):
    assert failed(script, output).kind == kind


def test_silent_steps_that_open_alike_are_told_apart():
    docs, keys = (failed(f"set -eu\nexport A=1\n./check-{name}") for name in ("docs", "keys"))
    assert docs.summary == "`./check-docs` failed and printed nothing"
    assert docs.signature != keys.signature


def test_a_silent_step_is_not_known_by_its_launchers_advice():
    assert failed("yarn go", "cart.js is stale\ninfo Visit the docs").summary.endswith("is stale")


def test_a_closing_diff_is_the_failure_unless_an_error_follows():
    assert failed("./gen", f"ERROR: no cache\n{DIFF}").summary == "gen.go:7: differs: -return nil"
    assert failed("./gen", f"{DIFF}\n error: no owner").summary == "error: no owner"
    assert bare(DIFF).kind == "none"


@pytest.mark.parametrize("mark", ["##[error]", "::error file=a.rs,line=1::"])
def test_annotations_do_not_hide_a_tools_error(mark):
    output = "error[E0425]: no `x`\n{} --> a.rs:1:5"
    assert failed("make", output.format(mark)).failures == bare(output.format("")).failures


def test_a_long_stack_does_not_bury_the_build_tools_verdict():
    frames = "".join(f"\tat org.gradle.Step{'s' * n}.run(Step.java:1)\n" for n in range(90))
    triage = failed(
        "./gradlew build --stacktrace",
        "FAILURE: Build failed\n* What went wrong:\nExecution failed for task ':a'.\n"
        f"> Could not resolve shop:cart:9.\n* Try:\n{frames}Caused by: shop.InnerException: no",
    )
    assert triage.kind == "dependency"
    assert "> Could not resolve shop:cart:9." in [line.text for line in triage.excerpt]


def test_repeats_leave_room_for_a_different_line():
    rows = "".join(f"    row {number} is odd\n" for number in range(35))
    triage = bare(f"--- FAIL: TestRows (0.1s)\n{rows}    the header is gone\nFAIL")
    assert "    the header is gone" in [line.text for line in triage.excerpt]


@pytest.mark.parametrize(
    ("name", "kind", "tests", "words"),
    [
        ("go-json", "test", ["TestB"], "TestB: x"),
        ("vitest-unhandled", "test", [], "Error: late"),
        ("ruff-diff", "format", [], "m.py: would be reformatted"),
        ("ruff-github", "lint", [], "m.py:1: I001"),
        ("pytest-no-file", "test", [], "not found: zz.py"),
        ("unittest-unexpected", "test", ["ut.T.test_doc", "ut.T.test_sub", "ut.T.test_us"], "!="),
    ],
)
def test_real_output_in_its_rarer_forms(name, kind, tests, words):
    triage = bare((OUTPUTS / f"{name}.txt").read_text(encoding="utf-8"))
    assert (triage.kind, list(triage.tests)) == (kind, tests)
    assert words in triage.summary


@pytest.mark.parametrize(
    ("summary", "output"),
    [
        ("Cart adds two: no", "  Failed Cart adds two [12 ms]\n  Error Message:\n   no"),
        ("a.shop.cart.CartTest.adds: no", "a.shop.cart.CartTest.adds FAILED\n    no"),
        ("adds: error: no", "adds => ./a_test.ts:3:6\nerror: no\n\nFAILED | 0 passed | 1 failed"),
        ("adds: no", "00:02 +3 -1: adds [E]\n  no\n00:03 +3 -1: Some tests failed."),
        ("adds(): no", "✘ Test adds() recorded an issue at A.swift:3:5: no"),
        ("cart: no", "cart: Test Failed at t.jl:3\n  no"),
        ("t.cpp:3: REQUIRE( no )", "t.cpp:3: FAILED:\n  REQUIRE( no )"),
        ("shop:cart: exit status 1", " 1/2 shop:cart   FAIL   0.01s   exit status 1"),
        ("Cart [It] adds: no", "• [FAILED] [1 seconds]\nCart [It] adds\n  [FAILED] no\n"
                               "  In [It] at: a.go:3\n  [FAIL] Cart [It] adds"),
        ("lint: The hook lint failed: error: no", "lint.....Failed\n- hook id: lint\nerror: no"),
        ("cart  <2", "# npm audit report\n\ncart  <2\nTo address it, run:\n  npm audit fix"),
        ("Dependabot encountered '1' error(s): too_old",
         "Dependabot encountered '1' error(s) today\n+---+\n| Errors |\n| too_old |\n+---+"),
        ("2 tests failed", "ran the cart\n2 tests failed"),
        ("No tests found, exiting with code 1", "No tests found, exiting with code 1"),
    ],
)  # fmt: skip
def test_summaries(summary, output):
    assert bare(output).summary == " ".join(summary.split())


@pytest.mark.parametrize(
    "message",
    [
        "<Mock id='14043050926427{0}'> is odd",
        "<Thread(a, started 14043054476377{0})> is alive",
        "refused (request id: ab{0}cd)",
        "no answer on db:3951{0}",
        "connect ETIMEDOUT 10.0.0.{0}:443",
    ],
)
def test_what_varies_by_itself_is_not_signed(message):
    first, second = (bare(f"Error: {message.format(digit)}") for digit in "12")
    assert first.failures and first.signature == second.signature


def test_an_outage_does_not_speak_for_failures_that_were_not_read():
    outage = "FAILED t.py::test_a - OSError: https://shop.io Read timed out"
    assert failed("pytest", f"{outage}\n== 1 failed in 1s ==").transient
    assert not failed("pytest", f"{outage}\n== 2 failed in 1s ==").transient
    assert not failed("pytest", f"{outage}\n{EXIT}\n##[group]Run ./check\n##[endgroup]").transient


@pytest.mark.parametrize(
    ("then", "kind"),
    [
        ("Attempt 1 failed\n== 1 passed in 1s ==", "none"),
        ("Retrying...\n== 1 passed in 1s ==", "none"),
        ("Retrying...\n== 1 failed in 1s ==", "test"),
        ("Retrying the download\n== 1 passed in 1s ==", "test"),
        ("next suite\n== 1 passed in 1s ==", "test"),
        (f"Retrying...\n== 1 passed in 1s ==\n{EXIT}", "test"),
    ],
)
def test_tests_that_passed_on_a_retry_are_no_failure(then, kind):
    assert bare(f"FAILED t.py::test_a - assert 0\n== 1 failed in 1s ==\n{then}").kind == kind


def test_a_flaky_playwright_test_is_not_named():
    adds, pays = "[web] › a.spec.ts:3:1 › adds ──", "[web] › a.spec.ts:9:1 › pays ──"
    reports = f"  1) {adds}\n    Error: no\n  2) {pays}\n    Error: slow"
    assert bare(f"{reports}\n  1 failed\n    {adds}\n  1 flaky\n    {pays}").tests == ("adds",)


def test_a_masked_word_does_not_turn_the_job_green_or_shorten_a_name():
    log = f"##[group]Run pytest\n##[endgroup]\nFAILED t.***::test_a - no\n{EXIT}"
    triage = bare(f"{log}\nCleaning up orphan processes".replace("error", "***"))
    assert triage.tests == ("t.***::test_a",)


def test_a_cancelled_step_is_said_to_be():
    triage = bare("##[group]Run ./go\n##[endgroup]\nbusy\n##[error]The operation was canceled.")
    assert (triage.summary, triage.transient) == ("`./go` was cancelled after: busy", False)


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("|----::error::Cart tests: 1 failed", "test"),
        ('echo "::error::Cart tests failed"', "none"),
        ("uses std::error::Error here", "none"),
    ],
)
def test_an_annotation_lost_in_mid_line_still_fails_the_job(line, kind):
    log = f"##[group]Run shop/e2e@v1\n##[endgroup]\n{line}\nCleaning up orphan processes"
    assert bare(log).kind == kind


def test_a_continued_line_is_one_command():
    assert failed("A= \\\n./check").summary.startswith("`A= ./check` failed")


@pytest.mark.parametrize(
    "output",
    [
        "npm error code ETARGET\nnpm error notarget No matching version found for {}@9.",
        "npm error code E403\nnpm error 403 Forbidden - PUT {}",
        "FAIL a.test.js\n  ● Test suite failed to run\n\n    Jest encountered an unexpected token\n"
        + "    Some advice.\n" * 20
        + "    Details:\n\n    SyntaxError: Unexpected token '{}'",
    ],
)
def test_stock_wording_does_not_make_two_errors_one(output):
    cart, till = bare(output.format("cart")), bare(output.format("till"))
    assert "cart" in cart.summary and cart.signature != till.signature
