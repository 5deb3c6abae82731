import pytest

from forge_support import (
    DROP,
    EXPIRED,
    MISSING,
    PASS,
    TOKEN,
    Answer,
    FakeGitHub,
    FakeJob,
    Server,
    zipped,
)
from redproof.config import SweepSettings
from redproof.forge import artifacts
from redproof.forge.base import Conflict, ForgeError, Refused
from redproof.forge.discover import find_forge

A, B = "a" * 40, "b" * 40
REPORT = '<?xml version="1.0"?><testsuite><testcase name="a"/></testsuite>'


def test_a_tick_costs_two_requests_and_a_repeated_one_no_quota(hub, forge):
    for _ in range(150):
        hub.add_run(A, {"test": PASS})
    first = forge.runs(forge.default_branch())
    assert (len(first), forge.requests) == (100, 2)
    again = hub.client()
    assert again.runs(again.default_branch()) == first
    assert [answer.status for _, answer in hub.exchanges] == [200, 200, 304, 304]
    newest = hub.add_run(B, {"test": "boom"})
    assert again.runs("main")[0].id == newest["id"]


def test_older_pages_are_read_only_while_wanted(hub, forge):
    hub.page_size = 2
    ids = [hub.add_run(A, {"test": PASS})["id"] for _ in range(30)]
    assert [run.id for run in forge.runs("main", lambda runs: len(runs) < 5)] == ids[:-7:-1]
    assert forge.requests == 3
    assert len(forge.runs("main", lambda runs: True)) == 20


@pytest.mark.parametrize("filters", [True, False])
def test_forks_pull_requests_and_other_branches_are_not_the_branch(hub, forge, filters):
    hub.filters = filters
    ours = hub.add_run(A, {"test": "boom"})
    hub.add_run(B, {"test": "boom"}, fork=True)
    hub.add_run(B, {"test": "boom"}, event="pull_request", head_repository=None)
    hub.add_run(B, {"test": "boom"}, event="pull_request_target")
    hub.add_run(B, {"test": "boom"}, branch="topic")
    (run,) = forge.runs("main")
    assert (run.id, run.commit, run.failed, run.workflow) == (ours["id"], A, True, "CI")


def test_the_sweepers_own_runs_say_nothing_about_the_branch(hub, forge):
    hub.add_run(A, {"sweep": "boom"}, path=".github/workflows/redproof-sweeper.yml")
    (run,) = forge.runs("main")
    assert (run.own, run.conclusion) == (True, "skipped")


@pytest.mark.parametrize(
    ("status", "conclusion", "read"),
    [
        ("completed", "startup_failure", "startup_failure"),
        ("completed", "timed_out", "timed_out"),
        ("completed", "neutral", "skipped"),
        ("completed", "action_required", "pending"),
        ("completed", "exploded", "unknown"),
        ("completed", None, "unknown"),
        ("queued", "failure", "pending"),
    ],
)
def test_conclusions(hub, forge, status, conclusion, read):
    hub.add_run(A, {}, status=status, conclusion=conclusion)
    assert forge.runs("main")[0].conclusion == read


def test_a_commit_and_a_link_are_harmless_or_empty(hub, forge):
    hub.add_run("--upload-pack=x", {}, html_url="javascript:alert(1)")
    (run,) = forge.runs("main")
    assert (run.commit, run.url) == ("", "")


@pytest.mark.parametrize("filters", [True, False])
def test_jobs_of_every_attempt_are_listed(hub, forge, filters):
    hub.filters, hub.page_size = filters, 1
    listed = hub.add_run(A, {"lint": PASS, "test": "boom"})
    before = forge.runs("main")[0]
    hub.rerun(listed, {"lint": PASS, "test": PASS})
    (run,) = forge.runs("main")
    assert run.key != before.key
    assert [(job.name, job.attempt, job.failed, job.failed_step) for job in forge.jobs(run)] == [
        ("lint", 1, False, ""),
        ("test", 1, True, "Run the tests"),
        ("lint", 2, False, ""),
        ("test", 2, False, ""),
    ]


def test_a_log_is_present_empty_missing_or_expired(hub, forge):
    logs = ["boom", "\ufeff\n", MISSING, EXPIRED]
    hub.add_run(A, {f"job {at}": FakeJob(log=log) for at, log in enumerate(logs)})
    found = [forge.log(job) for job in forge.jobs(forge.runs("main")[0])]
    assert [log.state for log in found] == ["present", "empty", "missing", "expired"]
    assert found[0].data == b"boom"
    assert len(hub.storage.requests) == 2
    assert TOKEN not in repr(hub.storage.requests)


def test_junit_files_are_picked_from_artifacts(hub, forge, monkeypatch):
    monkeypatch.setattr(artifacts, "MAX_OTHER_BYTES", 1000)
    run = hub.add_run(A, {"test": "boom"})
    hub.add_artifact(run, "junit", {"out/a.xml": REPORT, "coverage.xml": "<coverage/>"})
    hub.add_artifact(run, "unzipped.xml", REPORT.encode())
    hub.add_artifact(run, "old-tests", {"a.xml": REPORT}, expired=True)
    hub.add_artifact(run, "damaged-tests", b"PK\3\4 and no more")
    hub.add_artifact(run, "wheels", REPORT.encode() + b" " * 1000)
    found = forge.junit(forge.runs("main")[0])
    assert [(file.artifact, file.name, file.data.decode()) for file in found] == [
        ("junit", "out/a.xml", REPORT),
        ("unzipped.xml", "unzipped.xml", REPORT),
    ]
    assert len(hub.storage.requests) == 3


def test_an_artifact_that_unpacks_to_too_much_is_left_out():
    data = zipped({"a.xml": REPORT, "padding": "0" * 100_000})
    assert len(artifacts.junit_files("tests", data, 200_000)) == 1
    assert artifacts.junit_files("tests", data, 50_000) == []


@pytest.mark.parametrize("filters", [True, False])
def test_a_pull_request_is_opened_once(hub, forge, filters):
    hub.filters = filters
    forge.open_pull_request("other", "main", "Other", "")
    assert forge.find_pull_request("fix", "main") is None
    first = forge.open_pull_request("fix", "main", "Fix\nit", "x " * 50_000)
    second = forge.open_pull_request("fix", "main", "Fix it", "")
    assert (first.created, second.created, second.number) == (True, False, first.number)
    assert [pull["title"] for pull in hub.pulls] == ["Other", "Fix it"]
    hub.pulls[1].update(state="closed", merged_at="2026-01-01T00:00:00Z")
    assert forge.find_pull_request("fix", "main").state == "merged"
    hub.pulls[1]["head"]["repo"] = {"id": 2, "full_name": "stranger/fork"}
    assert forge.find_pull_request("fix", "main") is None


@pytest.mark.parametrize("status", [502, DROP])
def test_a_lost_answer_does_not_open_a_second_pull_request(hub, forge, status):
    hub.fail(status, method="POST", done=True)
    assert forge.open_pull_request("fix", "main", "Fix", "").number == 1
    assert [request.method for request in hub.requests] == ["POST", "GET"]


def test_a_refused_pull_request_says_what_to_do(hub, forge):
    hub.fail(422, method="POST")
    with pytest.raises(Conflict, match="pushed"):
        forge.open_pull_request("fix", "main", "Fix", "")
    hub.fail(403, method="POST")
    with pytest.raises(Refused, match="allow GitHub Actions to create"):
        hub.client(REDPROOF_JOB_TOKEN="true").open_pull_request("fix", "main", "Fix", "")


def test_secrets_stay_out_of_a_pull_request(hub, forge):
    secret = "ghp_" + "a1B2" * 9
    forge.open_pull_request("fix", "main", secret, f"It printed {secret}")
    assert secret not in repr(hub.pulls)


def test_whether_the_token_starts_ci(hub, forge):
    of_a_job = {"GITHUB_TOKEN": "ghs_" + "x", "GITHUB_ACTIONS": "true"}
    assert forge.starts_ci()
    assert not hub.client(**of_a_job).starts_ci()
    assert hub.client(**of_a_job, REDPROOF_JOB_TOKEN="false").starts_ci()


def test_containment_comes_with_its_undo_and_is_not_claimed_twice(hub, forge):
    hub.add_run(A, {"test": PASS})
    hub.add_run(A, {"test": FakeJob(None)}, workflow="Nightly", event="schedule")
    nightly, pushed = forge.runs("main")
    assert forge.cancel(nightly).undo == f"gh run rerun {nightly.id} --repo 127.0.0.1/octo/shop"
    assert forge.pause_schedule(nightly).undo.startswith("gh workflow enable 2 ")
    assert [forge.cancel(nightly), forge.pause_schedule(nightly)] == [None, None]
    assert (forge.pause_schedule(pushed), hub.disabled) == (None, {2})


def test_an_enterprise_server_lives_under_a_path():
    with FakeGitHub(base="/api/v3") as hub:
        hub.add_run(A, {"test": "boom"})
        assert hub.client().runs("main")[0].failed


def test_a_server_with_the_barest_replies_is_understood():
    replies = {
        "/actions/runs": {"workflow_runs": [{"id": 7, "conclusion": "failure", "run_attempt": 2}]},
        "/actions/runs/7/jobs": {"jobs": [{"id": "8", "conclusion": "failure", "steps": None}]},
        "/actions/jobs/8/logs": b"boom",
    }

    def answer(request):
        found = replies.get(request.path.removeprefix("/repos/o/n"))
        return Answer(200, found) if found else Answer(404, b"<html>")

    with Server(answer) as server:
        env = {"GITHUB_API_URL": server.url + "/"}
        forge = find_forge(None, SweepSettings(), "o/n", env)
        (run,) = forge.runs("main")
        (job,) = forge.jobs(run)
        assert (run.failed, job.attempt, forge.log(job).data) == (True, 2, b"boom")
        assert forge.junit(run) == []


@pytest.mark.parametrize(
    "body",
    [b"", b"<html>Sign in", {}, [], {"workflow_runs": [{}]}, b"[" * 100_000, b'{"\xff'],
    ids=range(7),
)
def test_an_unreadable_list_is_an_error_and_never_an_empty_list(hub, forge, body):
    hub.fail(200, body=body)
    with pytest.raises(ForgeError, match="cannot be read"):
        forge.runs("main")
