"""Which entries a history of runs gives, and in which class."""

import pytest

from forge_support import DROP, EXPIRED, MISSING, PASS, FakeJob
from redproof.forge.base import Job, Log, Run
from sweep_support import NETWORK, SILENT, classes, failing, sha

SKIPPED = FakeJob("skipped")


def flake(hub, number, log=None):
    hub.rerun(hub.add_run(sha(number), {"test": log or failing()}), {"test": PASS})


def test_entries_are_ranked_and_matrix_cells_and_later_runs_are_one(clone, hub):
    hub.add_run(sha(1), {"test (3.11)": PASS, "test (3.12)": PASS})
    jobs = {"test (3.11)": failing(), "test (3.12)": failing()}
    hub.add_run(sha(2), jobs)
    hub.add_run(sha(3), {"deps": NETWORK, "docs": FakeJob(log=MISSING), **jobs})
    hub.rerun(hub.add_run(sha(3), {"e2e": failing("test_pay")}, workflow="E2E"), {"e2e": PASS})
    found = clone.sweep()
    assert classes(found) == [
        ("real", "test (3.11)", "test (3.12)"),
        ("unknown", "docs"),
        ("infrastructure", "deps"),
        ("flaky", "e2e"),
    ]
    real = found.failures[0]
    assert (real.last_green, real.first_red, real.last_red) == (sha(1), sha(2), sha(3))
    assert "tests/test_cart.py::test_total" in real.fix
    assert all(entry.new and entry.verified for entry in found.failures)
    assert not any(entry.new for entry in clone.sweep().failures)


def test_a_pass_on_the_same_commit_in_another_run_is_evidence(clone, hub):
    hub.add_run(sha(1), {"test": failing()})
    assert classes(clone.sweep()) == [("real", "test")]
    second = hub.add_run(sha(1), {"test": PASS})
    (entry,) = clone.sweep().failures
    assert entry.class_ == "flaky" and str(second["id"]) in entry.evidence and not entry.new


def test_a_nightly_failure_of_a_commit_that_passed_is_real_and_blames_no_commit(clone, hub):
    hub.add_run(sha(1), {"test": PASS})
    hub.add_run(sha(1), {"test": failing()}, event="schedule")
    (entry,) = clone.sweep().failures
    assert entry.class_ == "real" and entry.suspect.startswith("No commit")


def test_a_flaky_past_excuses_the_same_error_with_its_rate_but_not_for_ever(clone, hub):
    flake(hub, 1)
    hub.add_run(sha(2), {"test": PASS})
    hub.add_run(sha(3), {"test": failing()})
    (entry,) = clone.sweep().failures
    assert entry.class_ == "flaky" and "1 of 3 runs" in entry.evidence
    (test,) = clone.status.flaky
    assert (test.flips, test.failures, test.runs) == (1, 1, 3)
    hub.add_run(sha(4), {"test": failing()})
    assert classes(clone.sweep()) == [("real", "test")]


def test_a_real_break_does_not_count_as_flaking(clone, hub):
    flake(hub, 1)
    for number in range(2, 7):
        clone.sweep()
        (test,) = clone.status.flaky
        assert (test.failures, test.runs, len(test.errors)) == (1, 2, 1)
        hub.add_run(sha(number), {"test": failing()})


@pytest.mark.parametrize(
    "log", [failing(error="KeyError: 'total'"), failing(also=[("test_tax", "assert 1 == 2")])]
)
def test_a_flaky_past_never_excuses_a_new_error(clone, hub, log):
    for number in (1, 2, 3):
        flake(hub, number)
    hub.add_run(sha(4), {"test": log})
    assert clone.sweep().failures[0].class_ == "real"


def test_failures_that_other_commits_fixed_are_no_flaky_past(clone, hub):
    clone.sweep()
    for number in range(1, 8):
        hub.add_run(sha(number), {"test": failing() if number % 2 else PASS})
    assert classes(clone.sweep()) == [("real", "test")]


def test_a_passing_shard_does_not_hide_a_failing_one(clone, hub):
    run = hub.add_run(sha(1), {"test (1)": failing(), "test (2)": failing()})
    hub.rerun(run, {"test (1)": PASS, "test (2)": failing()})
    assert classes(clone.sweep()) == [("real", "test (1)", "test (2)")]


def test_nor_does_one_with_the_very_same_name(clone, hub):
    run = hub.add_run(sha(1), {"test": failing(), "twin": PASS})
    hub._jobs[run["id"]][1]["name"] = "test"
    assert classes(clone.sweep()) == [("real", "test")]


@pytest.mark.parametrize("log", [MISSING, EXPIRED, ""])
def test_without_its_log_a_job_that_passed_on_retry_is_unknown(clone, hub, log):
    flake(hub, 1, FakeJob(log=log))
    assert classes(clone.sweep()) == [("unknown", "test")]


@pytest.mark.parametrize(
    "log", [SILENT, "##[error]The job has exceeded the maximum execution time of 10 minutes.\n"]
)
def test_a_log_that_does_not_tell_is_unknown(clone, hub, log):
    hub.add_run(sha(1), {"test": log})
    assert classes(clone.sweep()) == [("unknown", "test")]


@pytest.mark.parametrize("path", ["/jobs$", "/logs$"])
def test_a_failed_lookup_is_unknown_until_it_succeeds(clone, hub, path):
    flake(hub, 1)
    hub.fail(502, path=path, times=99)
    (entry,) = clone.sweep().failures
    assert entry.class_ == "unknown" and "502" in entry.evidence
    hub.clear_faults()
    assert classes(clone.sweep()) == [("flaky", "test")]


@pytest.mark.parametrize("status", [500, 429, 401, 404, DROP])
def test_a_list_that_fails_is_never_an_all_clear(clone, hub, status):
    hub.add_run(sha(1), {"test": PASS})
    hub.fail(status, path="/runs$", times=3 if status in (500, 429, DROP) else 1)
    found = clone.sweep()
    assert (found.stop, classes(found)) == ("error", [("unknown",)])
    assert "nothing is failing" not in clone.report and clone.status.problem
    assert (clone.sweep().failures, clone.status.problem) == ((), "")


def test_a_run_that_failed_with_no_job_is_unknown(clone, hub):
    hub.add_run(sha(1), {}, conclusion="startup_failure")
    assert classes(clone.sweep()) == [("unknown", "CI")]
    hub.add_run(sha(2), {"test": PASS})
    assert not clone.sweep().failures


def test_only_a_pass_of_the_same_job_closes_an_entry(clone, hub):
    hub.add_run(sha(1), {"test": failing(), "lint": PASS})
    clone.sweep()
    hub.add_run(sha(2), {"test": SKIPPED, "lint": PASS})
    hub.add_run(sha(3), {"test": PASS}, workflow="Docs")
    hub.add_run(sha(4), {"test": FakeJob("cancelled")})
    hub.add_run(sha(5), {"test": NETWORK})
    assert classes(clone.sweep()) == [("real", "test"), ("infrastructure", "test")]
    hub.add_run(sha(6), {"test": PASS, "lint": PASS})
    found = clone.sweep()
    assert not found.failures and [entry.new for entry in found.closed] == [False, False]
    state = (clone.root / ".harness/ci-sweeper-state.md").read_text()
    assert f"| {found.closed[0].id} | closed | real |" in state


def test_a_failure_that_came_and_went_between_beats_is_reported_once(clone, hub):
    hub.add_run(sha(1), {"test": failing("test_old")})
    hub.add_run(sha(2), {"test": PASS})
    assert not clone.sweep().closed  # it was over before the first look
    hub.add_run(sha(3), {"test": failing()})
    hub.add_run(sha(4), {"test": PASS})
    (entry,) = clone.sweep().closed
    assert entry.new and "test_total" in clone.report
    assert not clone.sweep().closed


def test_a_second_failing_test_is_news_and_its_repair_is_not(clone, hub):
    hub.add_run(sha(1), {"test": failing()})
    clone.sweep()
    hub.add_run(sha(2), {"test": failing(also=[("test_tax", "assert 1 == 2")])})
    (both,) = clone.sweep().failures
    assert both.new and (both.since, both.first_red) == (sha(1), sha(2))
    hub.add_run(sha(3), {"test": failing()})
    (one,) = clone.sweep().failures
    assert not one.new and one.first_red == sha(1)


def test_what_is_not_the_branchs_own_failure_is_left_out(clone, hub):
    clone.write({"redproof.toml": '[sweep]\nignore = ["Canary", "try *"]\n'})
    red = {"test": failing()}
    hub.add_run(sha(1), red, fork=True)
    hub.add_run(sha(2), red, event="pull_request")
    hub.add_run(sha(3), red, branch="redproof/INC-1")
    hub.add_run(sha(4), red, workflow="redproof-sweeper")
    hub.add_run(sha(5), red, workflow="Canary")
    hub.add_run(sha(6), {"test": FakeJob(None)}, workflow="Slow")
    hub.add_run(sha(7), {"try nightly": failing(), "test": PASS})
    hub.add_run(sha(8), red, workflow="Optional", conclusion="success")
    hub.filters = False
    assert not clone.sweep().failures


JUNIT = """<testsuite name="pytest"><testcase classname="tests.test_cart" name="test_{}">
<{} message="assert 3 == 4"/></testcase></testsuite>"""


def test_junit_files_name_what_a_silent_log_does_not(clone, hub):
    run = hub.add_run(sha(1), {"unit linux": SILENT, "unit mac": SILENT, "lint": PASS})
    hub.add_artifact(run, "junit-mac", {"report.xml": JUNIT.format("total", "failure")})
    real, unknown = clone.sweep().failures
    assert (real.class_, real.jobs) == ("real", ("unit mac",))
    assert real.tests == ("tests/test_cart.py::test_total",)
    assert (unknown.class_, unknown.jobs) == ("unknown", ("unit linux",))


def test_a_green_runs_junit_file_adds_to_a_tests_history(clone, hub):
    run = hub.add_run(sha(1), {"test": PASS})
    hub.add_artifact(run, "junit", {"report.xml": JUNIT.format("total", "flakyFailure")})
    assert not clone.sweep().failures
    assert [test.name for test in clone.status.flaky] == ["tests/test_cart.py::test_total"]
    hub.add_run(sha(2), {"test": failing()})
    (entry,) = clone.sweep().failures
    assert entry.class_ == "real" and "by chance in 1 of 2 runs" in entry.history


class Overwriting:
    """As Gitea: no attempts, and a rerun replaces its job's result and log."""

    kind, repository, requests = "gitea", "octo/shop", 0

    def __init__(self):
        self.endings = ["failure"]

    def runs(self, branch, more):
        return [Run(1, sha(1), branch, self.endings[-1], rerun_mark=str(len(self.endings)))]

    def jobs(self, run):
        return [Job(5, "test", self.endings[-1])]

    def log(self, job):
        return Log("present", failing().encode() if self.endings[-1] == "failure" else b"ok")

    def junit(self, run):
        return []


def test_a_failure_is_remembered_where_the_forge_overwrites_it(clone):
    forge = Overwriting()
    for ending, expected in (("failure", "real"), ("success", "flaky"), ("success", "flaky")):
        forge.endings.append(ending)
        assert classes(clone.sweep(forge=forge, branch="main")) == [(expected, "test")]
