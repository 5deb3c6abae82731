"""On a real Gitea, which serves five items a page here."""

import json

import pytest

from cli_support import in_process
from gitea_support import eventually, running_gitea, workflow
from redproof.git.command import Git
from redproof.memory import state_branch
from redproof.setup.init import Asked, initialise
from redproof.sweep.beat import beat
from redproof.sweep.comments import keep_comments
from redproof.sweep.levels import promote
from runner_support import WHEEL, act, job_env, wheel
from serve_support import SECRET, served
from shop import BAD, GOOD, LOOP, PASS, TESTS, Shop
from support import PYTHON, needs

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


def run_ours(gitea, shop, name, event):
    """One of the workflows that `init` wrote."""
    url = f"{gitea.url}/owner/{shop.root.name}.git"
    done = act(
        shop.root,
        job_env(shop.outside / "home"),
        "workflow_run",
        event,
        api_url=f"{gitea.url}/api/v1",
        repository=f"owner/{shop.root.name}",
        workflow=f".gitea/workflows/redproof-{name}.yml",
        secrets={"REDPROOF_TOKEN": gitea.token},
        origin=(
            f"git -c 'http.extraHeader=Authorization: token {gitea.token}' clone -q {url}",
            url,
        ),
    )
    assert done.returncode == 0, done.stdout


@needs("act")
def test_a_pull_request_gets_one_comment_that_a_second_push_updates(gitea, tmp_path):
    shop = Shop(tmp_path / "pulls")
    runner, check = gitea.host(shop, "pulls"), "grep -q 20 rate || { echo Error: bad rate; false; }"
    annotate = f"{PYTHON} -m redproof annotate --for-comment -- '{check}'"
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": f"{check} || {{ {annotate}; false; }}"}]}
    ci = json.dumps({"name": "CI", "on": "pull_request", "jobs": {"test": job}})
    shop.write({"rate": "20\n", ".gitea/workflows/ci.yml": ci, **wheel()})
    initialise(Git(shop.root), shop.root, Asked(source=WHEEL, comments=True), gitea.env)
    shop.commit()
    shop.git("switch", "--quiet", "--create", "topic")
    red = shop.commit({"rate": "21\n"})
    shop.git("push", "--quiet", "origin", "main", "topic")
    pulls = "/repos/owner/pulls/pulls"
    eventually(lambda: (gitea.api("GET", "/repos/owner/pulls/branches") or [])[1:])
    gitea.api("POST", pulls, head="topic", base="main", title="Rate")
    assert not runner.work()
    run_ours(gitea, shop, "comment", runner.sweeper_event(red))
    (first,) = gitea.api("GET", "/repos/owner/pulls/issues/1/comments")
    assert all(text in first["body"] for text in (red[:10], "Yours.", "`rate:1`", "-21\n+20"))

    mended = shop.commit({"rate": "20\n", "notes": ""})
    assert runner.push("topic")
    forge = gitea.client("pulls")
    assert keep_comments(forge, red) == []
    assert [keep_comments(forge, mended)[0].comment for _ in "12"] == ["updated", "unchanged"]
    (second,) = gitea.api("GET", "/repos/owner/pulls/issues/1/comments")
    assert (second["id"], f"`{mended[:10]}` passes" in second["body"]) == (first["id"], True)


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
    run_ours(gitea, shop, "sweeper", runner.sweeper_event(red))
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


def test_a_pushed_break_goes_from_the_runs_address_to_its_hunk(gitea, tmp_path, monkeypatch):
    shop = Shop(tmp_path / "shop")
    runner = gitea.host(shop, "replayed")
    job = {"runs-on": "ubuntu-latest", "steps": [{"name": "Test", "run": LOOP}]}
    job["strategy"] = {"matrix": {"tier": ["free"], "coin": ["usd"]}}
    document = json.dumps({"on": "push", "jobs": {"test": job}})
    green = shop.commit(
        {"cart.py": GOOD, "test_cart.py": TESTS, ".gitea/workflows/ci.yml": document}
    )
    assert runner.push()
    red = shop.commit({"cart.py": BAD}, "Tidy")
    assert not runner.push()
    forge = gitea.client("replayed")
    (job,) = forge.jobs(forge.runs("main")[0])
    shop.git("reset", "--quiet", "--hard", green)
    shop.git("update-ref", "-d", "refs/remotes/origin/main")
    shop.git("reflog", "expire", "--expire=now", "--all")
    shop.git("prune")
    for name, value in gitea.env.items():
        monkeypatch.setenv(name, value)

    done = in_process("diagnose", "--run", job.url, "--yes", "--json", cwd=shop.root)

    found = done.json
    assert (found["commit"], found["evidence"][0]["start"]) == (red, 2)
    assert green[:10] in done.err
