"""What a whole job's log is taken to say."""

import io

import pytest

from redproof.config import TriagePattern, TriageSettings
from redproof.errors import BadInput
from redproof.triage.excerpt import MAX_LINES
from redproof.triage.reader import read_baseline, read_log
from redproof.triage.transient import is_transient

EXIT = "##[error]Process completed with exit code 1."
RESET = "curl: (56) Recv failure: Connection reset by peer"
FAILED = "FAILED tests/test_cart.py::test_sum - assert 3 == 4"


def stream(lines):
    return io.BytesIO("".join(f"{line}\n" for line in lines).encode())


def read(*lines, **options):
    return read_log(stream(lines), **options)


def step(script, *output):
    return [f"##[group]Run {script}", script, "##[endgroup]", *output]


def actions(*lines, **options):
    return read("Current runner version: '2'", *lines, "Cleaning up orphan processes", **options)


def shown(triage):
    return [line.text for line in triage.excerpt]


def test_only_the_failed_step_is_evidence():
    triage = actions(
        *step("./setup", "ERROR: no cache, going on", "cart.c:1:2: error: probing"),
        *step('./check || echo "Error: gone wrong"', "error: cart.yml has no owner", EXIT),
        "Post job cleanup.",
        "fatal: nothing to clean",
    )
    assert triage.summary == "error: cart.yml has no owner"
    assert [(line.line, line.text) for line in triage.excerpt] == [(10, triage.summary), (11, EXIT)]


@pytest.mark.parametrize(
    "lines",
    [
        [
            "$ ./deploy",
            "Error: bad cart",
            "Running after_script",
            "Error: x",
            "ERROR: Job failed: exit code 1",
        ],
        [
            "$ ./a",
            "Error: x",
            'The command "./a" exited with 0.',
            "$ ./b",
            "Error: bad cart",
            'The command "./b" exited with 2.',
        ],
        ["+ echo Error: x", "Error: bad cart", "Finished: FAILURE"],
    ],
    ids=["gitlab", "travis", "jenkins"],
)
def test_each_service_tells_its_failed_step(lines):
    assert read(*lines).summary == "Error: bad cart"


@pytest.mark.parametrize(
    "lines",
    [
        ["tests/test_a.py::test_error PASSED [100%]", "1 passed in 0.1s"],
        ["  ✓ reports an error: bad cart", "warning: error handling is slow"],
        [RESET, "Retrying in 2 seconds", "done"],
        ["ERROR: could not reach the cache", "===== 12 passed in 1.0s ====="],
        ["Tests run: 4, Failures: 0, Errors: 0"],
        ["$ make", "Error: ignored", "Job succeeded"],
        ["Current runner version: '2'", *step("x", FAILED), "Cleaning up orphan processes"],
    ],
)
def test_error_words_alone_are_no_failure(lines):
    triage = read(*lines)
    assert (triage.kind, triage.failures, triage.excerpt) == ("none", (), ())


def test_an_exit_code_is_not_a_signature():
    one, other = (actions(*step(script, EXIT)) for script in ("test -f a", "./verify"))
    assert one.signature != other.signature
    assert one.summary == "`test -f a` failed and printed nothing"


def test_tests_that_were_allowed_to_fail_explain_a_silent_step():
    assert actions(*step("pytest", FAILED), *step("exit 1", EXIT)).kind == "test"


@pytest.mark.parametrize(
    "output",
    [
        [RESET],
        ["npm error code ECONNRESET", "npm error network aborted"],
        ["Error: toomanyrequests: slow down"],
        ["##[error]The runner has received a shutdown signal."],
        [RESET, "Retrying", "", "", RESET],
    ],
)
def test_a_fault_of_the_network_or_the_machine_is_transient(output):
    triage = actions(*step("./install", *output, EXIT))
    assert (triage.kind, triage.transient) == ("infrastructure", True)


@pytest.mark.parametrize(
    "output",
    [
        [RESET, FAILED],
        [RESET, "Retrying", "3 carts are unbalanced"],
        [RESET, "added 12 packages in 2s", "3 carts are unbalanced"],
        [RESET, "error: cart-9.tgz: 404 Not Found"],
        [RESET, *[f"step {number} is done" for number in range(30)]],
        ["Error: connect ETIMEDOUT 127.0.0.1:5432"],
        ["FAILED t.py::test_a - ConnectionResetError: Connection reset by peer"],
        ["FAILED t.py::test_a - assert '503 Service Unavailable' == 'https://a.io/'"],
        ["##[error]The action 'Test' has timed out after 10 minutes."],
        ["Killed"],
    ],
)
def test_a_failure_that_may_be_real_is_not_transient(output):
    triage = actions(*step("./check", *output, EXIT))
    assert triage.failures
    assert not triage.transient


def test_a_test_is_transient_only_if_it_names_a_remote_host():
    assert is_transient("HTTPError: 503 Service Unavailable for https://api.shop.io/carts")
    assert not is_transient("HTTPError: 503 Service Unavailable")


@pytest.mark.parametrize(
    "lines",
    [
        ["building", "The log length has exceeded the limit of 4 MB"],
        ["Current runner version: '2'", *step("make", "building")],
        ["Running with gitlab-runner 17", "$ make", RESET],
    ],
)
def test_a_log_that_stops_early_is_said_to_be_cut_off(lines):
    triage = read(*lines)
    assert (triage.cut_off, triage.transient) == (True, False)
    assert triage.kind != "none"
    assert "cut off" in triage.summary


@pytest.mark.parametrize("lines", [[], ["", "  "]])
def test_an_empty_log_is_said_to_be_empty(lines):
    assert read(*lines).summary == "The log is empty."


def test_a_baseline_discounts_what_a_passing_run_prints_too():
    red = ["Error: bad cart", *["." * n for n in range(1, 20)], "ERROR: no metrics after 31 tries"]
    baseline = read_baseline(stream(["ERROR: no metrics after 7 tries"]))
    assert read(*red).summary == red[-1]
    triage = read(*red, baseline=baseline)
    assert triage.summary == red[0]
    assert red[-1] not in shown(triage)


def test_no_failures_in_a_baseline_do_not_excuse_some():
    assert "FAILED: 3 carts" not in read_baseline(stream(["FAILED: 0 carts"]))


def test_a_users_pattern_makes_a_failure():
    pattern = TriagePattern(r"^BAD (?P<path>\S+):(?P<line>\d+) (?P<message>.*)", "lint")
    triage = read("BAD cart.yml:7 no owner", settings=TriageSettings((pattern,)))
    assert (triage.kind, triage.summary) == ("lint", "cart.yml:7: no owner")


def test_a_users_pattern_can_call_a_known_failure_transient():
    settings = TriageSettings((TriagePattern("GridBusy", transient=True),))
    busy = "FAILED t.py::test_a - GridBusy"
    assert read(busy, settings=settings).transient
    assert read(busy, settings=settings).tests == ("t.py::test_a",)
    assert not read(busy, FAILED, settings=settings).transient


def test_ignored_lines_are_no_evidence():
    assert read("ERROR: no metrics", settings=TriageSettings(ignore=("metrics",))).kind == "none"


@pytest.mark.parametrize("pattern", ["(", ".*"])
def test_a_broken_pattern_is_refused(pattern):
    with pytest.raises(BadInput, match="pattern"):
        read(settings=TriageSettings(ignore=(pattern,)))


def test_a_long_first_failure_leaves_room_for_the_next():
    first = ["--- FAIL: TestOne (0.00s)", *[f"    a_test.go:3: row {n}" for n in range(100)]]
    triage = read(*first, "--- FAIL: TestTwo (0.00s)", "    a_test.go:9: no")
    assert len(triage.excerpt) == MAX_LINES
    assert {first[0], "--- FAIL: TestTwo (0.00s)"} <= set(shown(triage))


def test_secrets_reach_no_field():
    token, body = "ghp_" + "a1B2" * 9, "MIIE" + "vQIB" * 15
    key = ["-----BEGIN PRIVATE" + " KEY-----", body, "-----END PRIVATE" + " KEY-----"]
    triage = read(*key, f"FAILED t.py::test_a[{token}] - ValueError: {token}")
    assert triage.tests
    assert token not in repr(triage)
    assert body not in repr(triage)


def test_a_common_word_masked_by_the_service_is_no_obstacle():
    assert read(FAILED.replace("test", "***")).tests == ("***s/***_cart.py::***_sum",)
    assert read("*** cart::adds ... FAILED").tests == ("cart::adds",)
