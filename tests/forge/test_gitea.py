"""On a real Gitea, which serves five items a page here."""

import json

import pytest

from gitea_support import running_gitea, workflow
from redproof.git.command import Git
from redproof.memory import state_branch
from redproof.setup.init import Asked, initialise
from redproof.sweep.beat import beat
from redproof.sweep.levels import promote
from runner_support import WHEEL, act, job_env, wheel
from serve_support import SECRET, served
from shop import BAD, GOOD, LOOP, PASS, TESTS, Shop
from support import needs

pytestmark = needs("gitea")


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


def test_the_client_reads_runs_and_opens_one_pull_request(gitea, repo):
    runner, forge = gitea.host(repo, "client"), gitea.client("client")
    for name in "abcde":
        repo.write(workflow("true", name))
    commit = repo.commit(workflow("echo boom; false"))
    repo.git("push", "--quiet", "origin", "main")
    assert sorted(runner.work() for _ in range(6)) == [False, *[True] * 5]
    assert len(forge.runs(forge.default_branch())) == 5
    runs = forge.runs("main", lambda runs: True)
    assert [run.commit for run in runs] == [commit] * 6
    (red,) = (run for run in runs if run.conclusion != "success")
    (job,) = forge.jobs(red)
    assert (job.name, job.failed, forge.junit(red)) == ("test", True, [])
    assert forge.log(job).data.endswith(b"boom\n")

    gitea.api("POST", "/repos/owner/client/branches", new_branch_name="redproof/fix")
    assert forge.find_pull_request("redproof/fix", "main") is None
    opened = [forge.open_pull_request("redproof/fix", "main", "Fix", "") for _ in range(2)]
    assert [(pull.number, pull.created) for pull in opened] == [(1, True), (1, False)]
    assert len(forge.runs("main", lambda runs: True)) == 6


@needs("act")
def test_from_a_pushed_break_to_the_report_and_to_one_pull_request(gitea, tmp_path):
    shop = Shop(tmp_path / "shop")
    runner, git = gitea.host(shop, "shop"), Git(shop.root)
    settings = f"[review]\ncommand = {json.dumps(PASS)}\n"
    shop.write({"cart.py": GOOD, "test_cart.py": TESTS, "redproof.toml": settings})
    shop.write({".gitignore": "__pycache__/\n.harness/\n", **workflow(LOOP), **wheel()})
    initialise(git, shop.root, Asked(command=LOOP, source=WHEEL), gitea.env)
    green = shop.commit()
    assert runner.push()

    def clone(name, *settings):
        shop.git("clone", "--quiet", *settings, ".", tmp_path / name)
        shop.git(
            "-C", tmp_path / name, "remote", "set-url", "origin", f"{gitea.url}/owner/shop.git"
        )
        return tmp_path / name

    # L1, by the workflow that `init` wrote, in a clone that has no credentials.
    red = shop.commit({"cart.py": BAD})
    assert not runner.push()
    done = act(
        clone("runner"),
        job_env(tmp_path / "home", installs=True),
        "workflow_run",
        runner.sweeper_event(red),
        api_url=f"{gitea.url}/api/v1",
        repository="owner/shop",
        workflow=".gitea/workflows/redproof-sweeper.yml",
        secrets={"REDPROOF_TOKEN": gitea.token},
    )
    assert done.returncode == 0, done.stdout
    state_branch.pull(shop.memory)
    report = (shop.root / ".harness/ci-sweeper-report.md").read_text()
    for text in ("test_free", green[:7], red[:7], "cart.py:2"):
        assert text in report
    assert (shop.records, gitea.api("GET", "/repos/owner/shop/pulls")) == ([], [])

    # L2, by Gitea's own webhook, once a person has made the cause known and promoted it.
    access = ("--config", f"http.{gitea.url}/.extraHeader=Authorization: token {gitea.token}")
    with served(clone("server", *access), gitea.env) as server:
        (entry,) = server.next_beat()["failures"]
        cause = {name: entry["diagnosis"][name] for name in ("cause", "cause_key")}
        known = {"id": "old", "ts": "2020-01-01", "verified": True, "reviewer_verdict": "PASS"}
        shop.write({".harness/incidents.jsonl": json.dumps(known | cause) + "\n"})
        promote(git, by="Ada")
        state_branch.sync(shop.memory)
        hook = {"url": f"{server.url}/webhook", "content_type": "json", "secret": SECRET}
        wanted = {"type": "gitea", "active": True, "events": ["workflow_run"], "config": hook}
        gitea.api("POST", "/repos/owner/shop/hooks", **wanted)
        shop.commit({"README.md": "Still red."})
        assert not runner.push()
        (entry,) = server.next_beat()["failures"]
    (again,) = beat(Git(clone("another", *access)), environ=gitea.env).failures
    (pull,) = gitea.api("GET", "/repos/owner/shop/pulls?state=all")
    assert entry["pull_request"] == again.pull_request == pull["html_url"]
    assert (entry["verified"], again.verified, again.new) == (True, True, False)
    shop.git("fetch", "--quiet", "origin", pull["head"]["ref"])
    assert shop.git("show", "FETCH_HEAD:cart.py") == GOOD.strip()
    assert shop.git("ls-remote", "origin", "main").split()[0] == shop.git("rev-parse", "HEAD")
