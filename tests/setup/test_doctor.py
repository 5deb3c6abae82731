import json
from datetime import timedelta

import pytest

from forge_support import PASS, FakeGitHub
from redproof.git.command import Git
from redproof.model.moment import timestamp, utc_now
from redproof.setup.doctor import examine
from redproof.setup.init import Asked, initialise
from redproof.sweep import levels
from redproof.sweep.beat import beat

SWEEPER = ".github/workflows/redproof-sweeper.yml"
SOURCE = "git+https://code.example/o/redproof@0123abc"
SETTINGS = "[verify]\nsandbox = 'off'\n[sweep]\nstate_branch = true\ncommand = 'true'\n"


@pytest.fixture
def hub():
    with FakeGitHub() as server:
        yield server


@pytest.fixture
def project(repo, hub):
    repo.git("init", "--quiet", "--bare", "-b", "main", "../remote.git")
    repo.git("remote", "add", "origin", "../remote.git")
    repo.write({".github/workflows/ci.yml": "name: CI\non: push\n", "redproof.toml": SETTINGS})
    initialise(Git(repo.root), repo.root, Asked(source=SOURCE), hub.env)
    repo.commit()
    repo.git("push", "--quiet", "origin", "main")
    return repo


def said(repo, hub, status="problem", check=None, **options):
    found = examine(Git(repo.root), environ=hub.env, **options)
    wanted = (each for each in found if each.status == status and check in (None, each.check))
    return "\n".join(f"{each.text} {each.next_step}" for each in wanted)


def green(repo, hub, **fields):
    hub.add_run(repo.git("rev-parse", "HEAD"), {"test": PASS}, **fields)


def test_a_fresh_clone_learns_when_the_sweeper_last_saw_a_run(project, hub, tmp_path):
    green(project, hub)
    assert "never swept" in said(project, hub)
    beat(Git(project.root), environ=hub.env)
    project.git("clone", "--quiet", "../remote.git", "../clone")
    project.root = tmp_path / "clone"
    done = project.redproof("doctor", env=hub.env)
    assert (done.code, "last saw a run on main" in done.out) == (0, True), done.out + done.err

    later = utc_now() + timedelta(days=9)
    assert "9 days ago" in said(project, hub, "note", now=later)
    green(project, hub, created_at=timestamp(later - timedelta(hours=3)))
    assert "which began 3 hours ago" in said(project, hub, now=later)


def test_a_branch_with_no_runs_is_a_problem_also_offline(project, hub):
    green(project, hub)
    project.write({"redproof.toml": SETTINGS + "branch = 'mian'"})
    beat(Git(project.root), environ=hub.env)
    assert "no finished run on mian" in said(project, hub)
    asked = len(hub.requests)
    done = project.redproof("doctor", "--offline", "--json", env=hub.env)
    assert (done.code, done.json["ok"], len(hub.requests)) == (1, False, asked)
    assert "never seen a run on mian" in done.out
    assert "starts after runs on main" in done.out


@pytest.mark.parametrize(
    ("glob", "status", "text"),
    [("C*", "problem", "every run"), ("test", "problem", "every job"), ("x", "note", "matches no")],
)
def test_what_ignore_hides(project, hub, glob, status, text):
    green(project, hub)
    project.write({"redproof.toml": SETTINGS + f"ignore = ['{glob}']"})
    assert text in said(project, hub, status, "runs")


def test_a_renamed_workflow_is_noticed_and_init_mends_it(project, hub):
    project.write({".github/workflows/ci.yml": "name: C++\non: push\n"})
    assert "`CI`, and none has that name. Run `redproof init`" in said(project, hub)
    assert "No sweep starts when C++ ends" in said(project, hub, "note")
    initialise(Git(project.root), project.root, Asked(), hub.env)
    assert said(project, hub, "ok", "workflow")


def test_l2_needs_its_permission(project, hub):
    levels.promote(Git(project.root), by="Ada")
    assert "redproof init --pull-requests" in said(project, hub, check="workflow")
    assert project.redproof("init", "--pull-requests", env=hub.env).code == 0
    assert said(project, hub, check="workflow") == ""


def test_gitlabs_include_and_uncommitted_files(project, hub):
    initialise(Git(project.root), project.root, Asked("gitlab", source=SOURCE), {})
    project.write({".gitlab-ci.yml": ""})
    found = examine(
        Git(project.root),
        offline=True,
        environ={"CI_API_V4_URL": hub.url, "CI_PROJECT_PATH": "o/n"},
    )
    assert [each.text for each in found if each.check == "workflow"] == [
        ".gitlab-ci.yml does not include .gitlab/redproof.yml.",
        ".gitlab/redproof-sweeper.yml is not committed.",
    ]


def test_one_broken_thing_hides_no_other(project, hub):
    hub.fail(401)
    broken = {SWEEPER: "on: [", ".harness/incidents.jsonl": "{\n", ".claude/settings.json": "{"}
    project.write(broken)
    problems = said(project, hub)
    for text in ("from GITHUB_TOKEN is valid", "not valid YAML", "memory check", "settings.json"):
        assert text in problems
    project.write({"redproof.toml": "[swep]"})
    assert all(text in said(project, hub) for text in ("Did you mean 'sweep'", "memory check"))


def test_what_the_fence_denied_is_shown(project, hub):
    call = {"tool_name": "Bash", "tool_input": {"command": "git push origin main"}}
    event = {"hook_event_name": "PreToolUse", "session_id": "1", "cwd": str(project.root), **call}
    assert project.redproof("hook", stdin=json.dumps(event)).code == 2
    assert "denied `git push origin main`" in said(project, hub, "note", "fence", offline=True)


def test_a_project_that_never_set_the_sweeper_up_has_no_problem(repo):
    repo.commit()
    found = examine(Git(repo.root), environ={})
    assert [each.status for each in found if each.check in ("sweeper", "forge")] == ["note"]
    assert [each for each in found if each.status == "problem"] == []
