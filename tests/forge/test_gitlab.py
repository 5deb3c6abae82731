from xml.etree import ElementTree

import pytest

from forge_support import TOKEN, Answer, Server
from redproof.config import SweepSettings
from redproof.forge.base import SWEEPER_JOB, Job, Refused, Run
from redproof.forge.discover import find_forge
from sweep_support import Swept, classes, sha

A = "a" * 40
RUN = Run(7, A, "main", "failure", event="schedule")


@pytest.fixture
def workspace():
    """Answers from `replies`, by method and path. A list comes two items a page."""

    def answer(request):
        if request.headers.get("private-token") != TOKEN:
            return Answer(401, {"message": "401 Unauthorized"})
        path = request.path.removeprefix("/api/v4/projects/group%2Fsub%2Fshop")
        found = server.replies.get(f"{request.method} {path}", Answer(404, {"error": "404"}))
        if not isinstance(found, list):
            return found if isinstance(found, Answer) else Answer(200, found)
        if request.query.get("include_retried") != "true":
            found = [item for item in found if not item.get("retried")]
        page = int(request.query.get("page", 1))
        following = page + 1 if 2 * page < len(found) else ""
        return Answer(200, found[2 * page - 2 : 2 * page], {"X-Next-Page": following})

    with Server(answer) as server:
        server.replies = {}
        yield server


@pytest.fixture
def forge(workspace):
    env = {"CI_API_V4_URL": f"{workspace.url}/api/v4", "GITLAB_TOKEN": TOKEN}
    return find_forge(None, SweepSettings(), "group/sub/shop", env)


def job(number, name, status, **more):
    return {"id": number, "name": name, "status": status, **more}


def test_pipelines_of_the_branch_are_paged(workspace, forge):
    workspace.replies["GET "] = {"default_branch": "main"}
    workspace.replies["GET /pipelines"] = [
        {"id": 7, "ref": "main", "status": "success", "name": SWEEPER_JOB},
        {"id": 6, "ref": "main", "status": "manual"},
        {"id": 5, "ref": "main", "status": "failed", "source": "merge_request_event"},
        {"id": 4, "ref": "topic", "status": "failed"},
        {"id": 3, "ref": "main", "status": "brand_new"},
        {"id": 2, "ref": "main", "status": "failed", "sha": A},
        {"id": 1, "status": "success"},
    ]
    runs = forge.runs(forge.default_branch(), lambda runs: True)
    assert [(run.id, run.conclusion) for run in runs] == [
        (7, "skipped"),
        (6, "blocked"),
        (3, "unknown"),
        (2, "failure"),
        (1, "success"),
    ]
    assert runs[3].commit == A


def test_a_retried_pipeline_has_a_new_key(workspace, forge):
    keys = set()
    for ended in ("2026-01-01T10:00:00.000Z", "2026-01-01T10:05:00.000Z"):
        workspace.replies["GET /pipelines"] = [{"id": 1, "status": "failed", "updated_at": ended}]
        keys.add(forge.runs("main")[0].key)
    assert len(keys) == 2


def test_retries_allowed_failures_and_reasons(workspace, forge):
    workspace.replies["GET /pipelines/7/jobs"] = [
        job(16, "test", "success"),
        job(15, SWEEPER_JOB, "failed"),
        job(14, "slow", "failed", failure_reason="job_execution_timeout"),
        job(13, "build", "failed", failure_reason="runner_system_failure"),
        job(12, "audit", "failed", allow_failure=True),
        job(11, "test", "failed", failure_reason="script_failure", retried=True),
    ]
    jobs = forge.jobs(RUN)
    assert [(j.name, j.attempt, j.conclusion, j.failed, j.infrastructure) for j in jobs] == [
        ("test", 1, "failure", True, False),
        ("audit", 1, "failure", False, False),
        ("build", 1, "failure", True, True),
        ("slow", 1, "timed_out", True, False),
        ("test", 2, "success", False, False),
    ]


def test_a_failure_in_a_child_pipeline_or_another_project_is_seen(workspace, forge):
    ours = {"id": 7, "project_id": 1}
    workspace.replies["GET /pipelines/7/jobs"] = []
    workspace.replies["GET /pipelines/7/bridges"] = [
        job(1, "child", "failed", pipeline=ours, downstream_pipeline={"id": 8, "project_id": 1}),
        job(4, SWEEPER_JOB, "failed"),
        job(2, "deploy", "failed", pipeline=ours, downstream_pipeline={"id": 9, "project_id": 2}),
    ]
    workspace.replies["GET /pipelines/8/jobs"] = [job(3, "test", "failed")]
    assert [job.name for job in forge.jobs(RUN) if job.failed] == ["deploy", "child / test"]


def test_a_missing_trace_is_not_a_clean_one(workspace, forge):
    workspace.replies |= {"GET /jobs/1/trace": b"boom", "GET /jobs/2/trace": b""}
    states = [forge.log(Job(number, "test", "failure")).state for number in (1, 2, 3)]
    assert states == ["present", "empty", "missing"]


def test_the_test_report_reads_as_junit(workspace, forge):
    assert forge.junit(RUN) == []
    cases = [
        {"name": "a", "status": "success"},
        {"name": "b", "status": "failed", "system_output": "\x1b<boom>"},
        {"name": "c", "status": "brand_new"},
    ]
    workspace.replies["GET /pipelines/7/test_report"] = {"test_suites": [{"test_cases": cases}]}
    suite = ElementTree.fromstring(forge.junit(RUN)[0].data)
    assert [[part.tag for part in case] for case in suite] == [[], ["failure"], ["skipped"]]
    assert suite[1][0].text.endswith("<boom>")


def test_a_merge_request_is_opened_once_and_obeys_no_quoted_line(workspace, forge):
    ours = {"iid": 3, "state": "opened", "source_branch": "fix", "target_branch": "main"}
    workspace.replies["GET /merge_requests"] = [
        ours | {"source_project_id": 2, "target_project_id": 1}
    ]
    assert forge.find_pull_request("fix", "main") is None
    workspace.replies["POST /merge_requests"] = Answer(201, ours)
    assert forge.open_pull_request("fix", "main", "Fix", "/merge\n/usr/bin/x").created
    assert workspace.requests[-1].body["description"] == " /merge\n/usr/bin/x"
    workspace.replies["POST /merge_requests"] = Answer(409, {"message": ["Another one exists"]})
    workspace.replies["GET /merge_requests"] = [ours]
    again = forge.open_pull_request("fix", "main", "Fix", "")
    assert (again.number, again.created) == (3, False)


def test_containment_stops_only_what_is_running(workspace, forge):
    workspace.replies |= {
        "GET /pipelines/7": {"id": 7, "status": "failed"},
        "POST /pipelines/7/cancel": {},
        "GET /pipeline_schedules": [{"id": 1}, {"id": 2}],
        "GET /pipeline_schedules/1": {"id": 1, "active": True, "last_pipeline": {"id": 6}},
        "GET /pipeline_schedules/2": {"id": 2, "active": True, "last_pipeline": {"id": 7}},
        "PUT /pipeline_schedules/2": {},
    }
    assert forge.cancel(RUN) is None
    workspace.replies["GET /pipelines/7"]["status"] = "running"
    assert forge.cancel(RUN).undo.endswith("/pipelines/7/retry")
    assert forge.pause_schedule(RUN).undo.endswith("/pipeline_schedules/2 --field active=true")
    writes = [(r.method, r.body) for r in workspace.requests if r.method != "GET"]
    assert writes == [("POST", None), ("PUT", {"active": False})]


def test_a_schedule_of_anothers_is_taken_over_and_the_undo_takes_it_back(workspace, forge):
    put, take = "PUT /pipeline_schedules/2", "POST /pipeline_schedules/2/take_ownership"
    workspace.replies |= {
        "GET /pipeline_schedules": [{"id": 2}],
        "GET /pipeline_schedules/2": {"id": 2, "active": True, "last_pipeline": {"id": 7}},
        put: Answer(403),
        take: Answer(403),
    }
    with pytest.raises(Refused, match="own it or be a Maintainer"):
        forge.pause_schedule(RUN)
    route = workspace.answer

    def as_a_maintainer(request):
        if request.path.endswith("take_ownership"):
            workspace.replies |= {put: {}, take: {}}
        return route(request)

    workspace.answer = as_a_maintainer
    stopped = forge.pause_schedule(RUN)
    assert "taking it over" in stopped.what and "take_ownership && glab" in stopped.undo
    assert workspace.requests[-1].body == {"active": False}


def test_a_rerun_retries_the_given_jobs_alone(workspace, forge):
    workspace.replies["POST /jobs/3/retry"] = Answer(201, {})
    forge.rerun(RUN, [Job(3, "test", "failure")])
    assert [request.path[-13:] for request in workspace.requests] == ["/jobs/3/retry"]


def pipelines(workspace, *history):
    """Each is a status, a source and its jobs' statuses. Every trace is that of a failing test."""
    listed = []
    for number, (status, source, jobs) in enumerate(history, 1):
        listed.insert(0, {"id": number, "sha": sha(number), "status": status, "source": source})
        own = [job(10 * number + at, *each) for at, each in enumerate(jobs.items())]
        workspace.replies[f"GET /pipelines/{number}/jobs"] = own
        trace = b"$ pytest\nFAILED test_a.py::test_b - assert 0\nERROR: Job failed: exit code 1\n"
        for each in own:
            is_red = each["status"] == "failed"
            workspace.replies[f"GET /jobs/{each['id']}/trace"] = trace if is_red else b"ok"
    workspace.replies["GET /pipelines"] = listed


@pytest.mark.parametrize(
    ("later", "is_open"),
    [
        (("manual", "push", {"test": "success", "deploy": "manual"}), False),
        (("scheduled", "push", {"test": "success", "deploy": "scheduled"}), False),
        (("manual", "push", {"test": "manual", "docs": "success"}), True),
        (("success", "push", {"docs": "success"}), True),
        (("success", "push", {}), True),
        (("success", "external", {}), True),
        (("success", "webide", {"test": "success"}), True),
    ],
)
def test_only_a_pipeline_that_passed_the_job_closes_it(workspace, forge, tmp_path, later, is_open):
    clone, red = Swept(tmp_path / "clone"), ("manual", "push", {"test": "failed", "e2e": "manual"})
    pipelines(workspace, red)
    assert classes(clone.sweep(forge=forge, branch="main")) == [("real", "test")]
    assert [run.result for run in clone.status.newest] == ["failed"]
    pipelines(workspace, red, later)
    assert classes(clone.sweep(forge=forge, branch="main")) == [("real", "test")] * is_open
