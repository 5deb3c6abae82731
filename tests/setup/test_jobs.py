"""The jobs that `init` writes, run: with act, and GitLab's scripts with a shell."""

import itertools
import json
import subprocess

import pytest
import yaml

from forge_support import PASS, TOKEN, Answer, FakeGitHub, Server
from redproof.git.command import Git
from redproof.setup.init import Asked, initialise
from runner_support import WHEEL, act, job_env, wheel
from shop import BAD, GOOD
from support import needs

SWEEPER = ".github/workflows/redproof-sweeper.yml"
LOOP = """python -Sc 'import cart; assert cart.shipping(5000) == 0, "499 != 0"'"""
LOG = "FAILED test_cart.py::test_free - AssertionError: 499 != 0\n"


@pytest.fixture
def hub():
    with FakeGitHub() as server:
        yield server


def prepare(repo, forge, command=None):
    """A break on top of a green commit, pushed to a folder. Returns the step that `init` prints."""
    repo.git("init", "--quiet", "--bare", "-b", "main", "../remote.git")
    repo.git("remote", "add", "origin", (repo.root.parent / "remote.git").as_uri())
    ci = {".github/workflows/ci.yml": "name: CI\non: push\n"}
    repo.write({"cart.py": GOOD, **wheel(), **ci})
    done = initialise(
        Git(repo.root), repo.root, Asked(forge, command=command, source=WHEEL), environ={}
    )
    repo.commit()
    repo.commit({"cart.py": BAD})
    repo.git("push", "--quiet", "origin", "main")
    (snippet,) = (step.snippet for step in done.steps if step.text.startswith("To diagnose"))
    return yaml.safe_load(snippet.replace('"YOUR TEST COMMAND"', json.dumps(LOOP)))


def run_on(hub, root, env, name, event, workflow, origin=None):
    where = {"api_url": hub.api_url, "repository": hub.repository, "origin": origin}
    return act(root, env, name, event, workflow=workflow, secrets={"GITHUB_TOKEN": TOKEN}, **where)


def summary(output):
    return output.partition("Summary - ")[2]


@needs("act")
def test_the_sweeper_reports_in_the_summary_and_not_for_a_fork(repo, hub, tmp_path):
    prepare(repo, "github")
    hub.add_run(repo.git("rev-parse", "HEAD~"), {"test": PASS})
    ours = hub.add_run(repo.git("rev-parse", "HEAD"), {"test": LOG})
    fork = hub.add_run("f" * 40, {"test": LOG}, fork=True)
    env, remote = job_env(tmp_path / "home"), repo.git("remote", "get-url", "origin")
    origin = (f"git clone -q {remote}", remote)

    done = run_on(hub, repo.root, env, "workflow_run", {"workflow_run": fork}, SWEEPER, origin)
    assert (done.returncode, hub.requests) == (0, []), done.stdout

    done = run_on(hub, repo.root, env, "workflow_run", {"workflow_run": ours}, SWEEPER, origin)
    assert done.returncode == 0, done.stdout
    assert "499 != 0" in summary(done.stdout)
    assert repo.git("ls-remote", "origin", "redproof-state")


@needs("act")
def test_the_step_diagnoses_inside_a_failing_job_with_a_shallow_checkout(repo, hub, tmp_path):
    steps = [{"uses": "actions/checkout@v4"}, {"run": LOOP}, *prepare(repo, "github")]
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    (tmp_path / "ci.yml").write_text(yaml.dump({"on": "push", "jobs": {"test": job}}))
    repo.git("clone", "--quiet", "--depth=1", repo.git("remote", "get-url", "origin"), "../job")
    env = job_env(tmp_path / "home", installs=True)
    done = run_on(hub, tmp_path / "job", env, "push", {}, tmp_path / "ci.yml")
    assert done.returncode == 1
    assert "+    if subtotal >= 5000:" in summary(done.stdout), done.stdout
    assert "::error title=redproof,file=cart.py,line=2,endLine=2::Failure: " in done.stdout


def run_script(repo, job, key, env):
    script, env = "\n".join(job[key]), env | job["variables"]
    return subprocess.run(
        ["sh", "-ec", script], cwd=repo.root, env=env, capture_output=True, text=True
    )


def test_gitlabs_sweeper_reports_and_keeps_its_token_out_of_files(repo, tmp_path):
    prepare(repo, "gitlab", LOOP)
    replies = {
        "": {"default_branch": "main"},
        "/pipelines": [{"id": 1, "status": "failed", "sha": repo.git("rev-parse", "HEAD")}],
        "/pipelines/1/jobs": [{"id": 2, "name": "test", "status": "failed"}],
        "/jobs/2/trace": LOG.encode(),
        "/pipelines/9/jobs": [{"id": 10, "stage": "look"}, {"id": 11, "stage": "prove"}],
    }

    def answer(request):
        found = replies.get(request.path.removeprefix("/api/v4/projects/o%2Fn"))
        return Answer(200, found) if found else Answer(404)

    pipeline = yaml.safe_load((repo.root / ".gitlab/redproof-sweeper.yml").read_text())

    def run_job(name, **more):
        remote = (tmp_path / "remote.git").as_uri()
        repo.git("clone", "--quiet", remote, repo_root := tmp_path / f"job{next(numbers)}")
        repo.root = repo_root
        job = pipeline[f"redproof-sweep{name}"] | {"variables": pipeline["variables"]}
        return run_script(repo, job, "script", env | {"CI_PROJECT_DIR": str(repo.root)} | more)

    numbers = itertools.count()
    with Server(answer) as workspace:
        env = job_env(tmp_path / "home") | {
            "GITLAB_CI": "true",
            "CI_PROJECT_ID": "o%2Fn",
            "CI_PIPELINE_ID": "9",
            "CI_API_V4_URL": f"{workspace.url}/api/v4",
            "CI_SERVER_URL": workspace.url,
            "CI_PROJECT_PATH": "o/n",
            "CI_PROJECT_URL": (tmp_path / "remote").as_uri(),
        }
        assert run_job("", GITLAB_TOKEN=TOKEN).returncode == 0
        assert (repo.root / "redproof.env").read_text() == "due=true\n"
        assert "Limit GITLAB_TOKEN" in run_job("-prove", due="true", GITLAB_TOKEN=TOKEN).stdout
        assert run_job("-prove", due="true").returncode == 0
        handover = (repo.root / "redproof-handover.json").read_bytes()
        replies["/jobs/11/artifacts/redproof-handover.json"] = handover
        done = run_job("-record", due="true", GITLAB_TOKEN=TOKEN)
    assert done.returncode == 0, done.stderr
    (report,) = pipeline[".with-token"]["artifacts"]["paths"]
    assert "+    if subtotal >= 5000:" in (repo.root / report).read_text()
    env["GITLAB_TOKEN"] = TOKEN
    assert TOKEN not in (repo.root / ".git/config").read_text()
    ask = {"script": [f"echo url={workspace.url}/o/n.git | git credential fill"], "variables": {}}
    assert f"password={TOKEN}" in run_script(repo, ask, "script", env).stdout


def test_gitlabs_after_script_diagnoses_only_a_failed_job(repo, tmp_path):
    ours = prepare(repo, "gitlab")
    job = yaml.safe_load((repo.root / ".gitlab/redproof.yml").read_text())[ours["extends"]]
    env = job_env(tmp_path / "home") | ours["variables"]
    assert run_script(repo, job, "after_script", env | {"CI_JOB_STATUS": "success"}).stdout == ""
    env["CI_JOB_STATUS"] = "failed"
    assert "+    if subtotal >= 5000:" in run_script(repo, job, "after_script", env).stdout
    (note,) = json.loads((repo.root / job["artifacts"]["reports"]["codequality"]).read_text())
    assert note["location"] == {"path": "cart.py", "lines": {"begin": 2}}
    job["variables"]["REDPROOF_SOURCE"] = "redproof"
    by_name = run_script(repo, job, "after_script", env)
    assert (by_name.returncode, "must say where" in by_name.stdout) == (2, True)
