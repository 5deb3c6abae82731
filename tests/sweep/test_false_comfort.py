"""Histories that look flaky, or green, and are not."""

import pytest

from forge_support import EXPIRED, PASS, FakeJob
from sweep_support import classes, failing, sha

RED, SKIPPED, CANCELLED = {"test": failing()}, FakeJob("skipped"), FakeJob("cancelled")
REAL = [("real", "test")]


def test_the_first_look_reaches_a_rare_workflow_and_the_start_of_a_long_red(clone, hub):
    hub.page_size = 30
    hub.add_run(sha(1), {"nightly": failing("test_slow")}, workflow="Nightly")
    for number in range(2, 64):
        hub.add_run(sha(number), RED if number >= 52 else {"test": PASS})
    first_red = {entry.jobs: entry.first_red for entry in clone.sweep().failures}
    assert first_red == {("test",): sha(52), ("nightly",): sha(1)}


def test_a_cancelled_run_is_no_all_clear_and_hides_no_failed_job(clone, hub):
    hub.add_run(sha(1), {"test": PASS})
    clone.rest()
    hub.add_run(sha(2), {"test": CANCELLED})
    tick = clone.sweep()
    assert (tick.failures, tick.cancelled, tick.run_id, tick.requests) == ((), ("CI",), None, 3)
    assert "nothing is failing" not in clone.report
    assert [run.result for run in clone.status.newest] == ["neither"]
    hub.add_run(sha(3), {**RED, "slow": CANCELLED}, conclusion="cancelled")
    assert classes(clone.sweep()) == REAL


def test_a_flake_does_not_account_for_a_run_that_is_still_red(clone, hub):
    run = hub.add_run(sha(1), {**RED, "slow": SKIPPED})
    hub.rerun(run, {"test": PASS, "slow": CANCELLED})
    run["conclusion"] = "failure"
    assert classes(clone.sweep()) == [("unknown", "CI"), ("flaky", "test")]


@pytest.mark.parametrize(
    ("job", "skipped"),
    [("test (3.11)", "test"), ("test / unit", "test"), ("On mac", "On ${{ matrix.os }}")],
)
def test_a_skipped_matrix_or_called_workflow_closes_nothing(clone, hub, job, skipped):
    hub.add_run(sha(1), {job: failing()})
    hub.add_run(sha(2), {skipped: SKIPPED, "docs": PASS})
    assert classes(clone.sweep()) == [("real", job)]


def test_a_pass_that_skipped_the_failing_step_shows_nothing(clone, hub):
    hub.rerun(run := hub.add_run(sha(1), RED), {"test": PASS})
    for passed in (run, hub.add_run(sha(2), {"test": PASS})):
        hub._jobs[passed["id"]][-1]["steps"][0]["conclusion"] = "skipped"
    assert classes(clone.sweep()) == REAL


def test_nor_does_an_earlier_green_run_that_skipped_the_job(clone, hub):
    hub.add_run(sha(1), {"test": SKIPPED, "docs": PASS})
    hub.add_run(sha(1), RED)
    assert classes(clone.sweep()) == REAL


def test_nor_a_run_that_may_have_been_given_other_work(clone, hub):
    for jobs in ({"test": PASS}, RED, {"test": PASS}):
        hub.add_run(sha(1), jobs, event="dynamic")
    found = clone.sweep()
    assert classes(found) == REAL and "other work" in found.failures[0].evidence


def test_nor_an_attempt_that_passed_days_ago(clone, hub):
    times = {"created_at": "2026-03-01T00:00:00Z", "run_started_at": "2026-03-20T00:00:00Z"}
    hub.rerun(hub.add_run(sha(1), {"test": PASS}, **times), RED)
    assert classes(clone.sweep()) == REAL


def test_jobs_that_are_not_found_make_it_unknown_and_are_asked_for_again(clone, hub):
    hub.add_run(sha(1), RED)
    green = hub.add_run(sha(1), {"test": PASS})
    hub.fail(404, path=f"/runs/{green['id']}/", times=9)
    assert classes(clone.sweep()) == [("unknown", "test")]
    hub.clear_faults()
    assert classes(clone.sweep()) == [("flaky", "test")]


@pytest.mark.parametrize("absent", [r"/runs/\d+/jobs", "/attempts/"])
def test_a_retry_is_seen_by_either_route_though_jobs_state_no_attempt(clone, hub, absent):
    hub.rerun(run := hub.add_run(sha(1), RED), {"test": PASS})
    hub.fail(404, path=absent, times=9)
    route = hub.answer

    def sparse(request):
        answer = route(request)
        if isinstance(answer.body, dict) and "jobs" in answer.body:
            answer.body = {"jobs": [job | {"run_attempt": None} for job in answer.body["jobs"]]}
        return answer

    hub.answer = sparse
    (entry,) = clone.sweep().failures
    assert entry.class_ == "flaky" and f"attempt 1 of run {run['id']}" in entry.evidence


@pytest.mark.parametrize("status", [403, 500])
def test_trouble_with_green_runs_leaves_lookups_for_the_red_one(clone, hub, status):
    for number in range(7):
        hub.add_run(sha(1), {"other": PASS}, workflow=f"Green {number}")
    hub.add_run(sha(1), RED)
    hub.fail(status, path="/artifacts", times=99)
    assert classes(clone.sweep()) == REAL


def test_logs_that_keep_failing_do_not_keep_another_unread(clone, hub):
    run = hub.add_run(sha(1), {**RED, **{f"job {number}": "" for number in range(6)}})
    for job in hub._jobs[run["id"]][1:]:
        hub.fail(500, path=f"/jobs/{job['id']}/logs", times=9)
    assert clone.sweep().failures[0].summary.startswith("7 jobs failed")
    assert classes(clone.sweep())[:1] == REAL


def test_an_old_expired_log_does_not_double_an_entry(clone, hub):
    hub.add_run(sha(1), {"test": FakeJob(log=EXPIRED)})
    hub.add_run(sha(2), RED)
    assert classes(clone.sweep()) == REAL
