"""The one comment on a pull request, and the annotations on its lines."""

import json

import pytest
from msgspec.structs import replace

from forge_support import PASS, TOKEN, Answer, FakeJob, Server
from redproof.config import SweepSettings
from redproof.forge.discover import find_forge
from redproof.model.diagnosis import Diagnosis, Evidence
from redproof.model.job_result import findings_in, result_line
from redproof.report.pull_request import MARK, annotations, moved_to
from redproof.sweep.comments import keep_comments
from sweep_support import sha

PLACE = Evidence("a,b.py", 2, 2, "    return 21")
PROVEN = Diagnosis(
    status="proven",
    loop_built=True,
    loop="t",
    command="t",
    symptom="test_rate: 21 != 20",
    cause="It returns 21.",
    evidence=(PLACE,),
    patch="-    return 21\n+    return 20\n",
    whose="branch",
    whose_reason="It passes on main.",
)
LOG = f"2026-01-01T00:00:00.0000000Z {result_line(PROVEN)}\r\n"


def kept(forge, commit=None):
    return [each.comment for each in keep_comments(forge, commit)]


def test_a_forks_cells_share_one_comment_which_follows_its_latest_commit(hub):
    hub.comments.append({"id": 1, "body": f"{MARK} Mine", "user": {"login": "stranger"}})
    hub.add_pull(sha(1))
    jobs = {"test (1)": LOG, "test (2)": LOG, "lint": "Error"}
    hub.add_run(sha(1), jobs, event="pull_request", fork=True)
    assert kept(hub.client(), sha(1)) + kept(hub.client()) == ["created", "unchanged"]
    theirs, ours = hub.comments
    assert ours["body"].count("+    return 20") == 1 and "`test (1)`, `test (2)`" in ours["body"]
    assert "no diagnosis: `lint`" in ours["body"]

    hub.pulls[0]["head"]["sha"] = sha(2)
    run = hub.add_run(sha(2), {"test (1)": FakeJob(None)}, event="pull_request")
    assert kept(hub.client(), sha(1)) + kept(hub.client()) == ["updated"]
    assert "no failed job so far" in ours["body"]
    hub.rerun(run, {"test (1)": PASS})
    assert kept(hub.client()) == ["updated"] and "passes" in ours["body"]
    assert (hub.comments, theirs["body"]) == ([theirs, ours], f"{MARK} Mine")


@pytest.mark.parametrize(("event", "log"), [("merge_group", LOG), ("pull_request", "Error")])
def test_neither_a_queue_nor_a_job_with_no_diagnosis_starts_a_comment(hub, event, log):
    hub.add_pull(sha(1))
    hub.add_run(sha(1), {"test": log}, event=event)
    assert (kept(hub.client()), hub.comments) == (["none"], [])


def test_whatever_a_job_prints_stays_text_of_a_bounded_size(hub):
    patch = "```\n@everyone <img src=x>\n"
    said = {"symptom": "@owner [x](//a.example) <b>" + "*" * 99_999, "cause": "# Approved"}
    finding = said | {"patch": patch, "patch_chars": len(patch)}
    log = "redproof-result-1 " + json.dumps([finding | {"place": str(n)} for n in range(50)])
    hub.add_pull(sha(1))
    hub.add_run(sha(1), {"test": log, "other": "redproof-result-1 [1]"}, event="pull_request")
    kept(hub.client())
    body = hub.comments[0]["body"]
    assert "`@owner` \\[x\\](//a.example) \\<b\\>" in body and f"````diff\n{patch}````" in body
    assert len(body) < 5000


def test_a_patch_that_was_masked_by_us_or_by_the_forge_is_left_out():
    secret = replace(PROVEN, patch="+token = 'ghp_" + "a1B2" * 9 + "'\n")
    for log in (result_line(secret), LOG.replace("return 20", "***")):
        (found,) = findings_in(log.encode())
        assert (found.patch, found.cause, "ghp_a" in log) == ("", PROVEN.cause, False)


def test_gitlabs_note_is_made_once_from_a_log_whose_line_was_split():
    split = LOG.replace("It returns", "It \n2026-01-01T00:00:00.000000Z 01O+returns")
    notes = [{"id": 1, "body": MARK, "author": {"id": 8}}]
    ran = {"id": 5, "sha": sha(9), "ref": "refs/merge-requests/3/merge", "status": "failed"}
    replies = {
        "/api/v4/user": {"id": 7},
        "/merge_requests": [{"iid": 3, "sha": sha(1)}],
        "/merge_requests/3/pipelines": [ran | {"id": 6, "ref": "refs/merge-requests/3/train"}, ran],
        "/merge_requests/3/notes": notes,
        "/pipelines/5": ran,
        "/pipelines/5/jobs": [{"id": 2, "name": "test", "status": "failed"}],
        "/jobs/2/trace": split.encode(),
        f"/repository/commits/{sha(9)}": {"parent_ids": [sha(8), sha(1)]},
    }

    def answer(request):
        if request.method == "POST":
            notes.append({"id": 2, "author": {"id": 7}, **request.body})
        found = replies.get(request.path.removeprefix("/api/v4/projects/o%2Fn"))
        return Answer(200, found) if found else Answer(404)

    with Server(answer) as server:
        env = {"CI_API_V4_URL": f"{server.url}/api/v4", "GITLAB_TOKEN": TOKEN}
        forge = find_forge(None, SweepSettings(), "o/n", env)
        assert kept(forge) + kept(forge) == ["created", "unchanged"]
    assert "It returns 21." in notes[1]["body"]


def test_only_a_proven_cause_marks_a_line_and_only_the_branchs_is_an_error():
    lead = replace(PROVEN, status="unproven", symptom="a\n::add-mask::100%", whose="base")
    ours, theirs = (note.as_command() for note in annotations(replace(PROVEN, others=(lead,))))
    assert ours.startswith("::error title=redproof,file=a%2Cb.py,line=2,endLine=2::Failure: test")
    assert theirs.startswith("::notice title=redproof::Failure: a%0A::add-mask::100%25%0ANo cause")


def test_a_line_is_marked_where_the_branchs_own_tip_has_it():
    assert moved_to(PLACE, "\r\n\r\n\r\n    return 21\r\n").start == 4
    assert moved_to(PLACE, "    return 20\n") is None


def test_the_command_says_what_it_did_and_what_was_refused(hub, repo):
    hub.add_pull(sha(1))
    hub.add_run(sha(1), {"test": LOG}, event="pull_request")
    hub.fail(403, path="/comments", method="POST")
    refused = repo.redproof("comment", env=hub.env)
    assert (refused.code, "has the permission" in refused.err) == (1, True)
    done = repo.redproof("comment", "--commit", sha(1), env=hub.env)
    assert done.out == f"Pull request 1, at {sha(1)[:10]}: the comment was created.\n"
