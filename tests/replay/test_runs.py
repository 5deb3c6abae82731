"""`--run` and `--log`, from the command line, against the stand-ins."""

import os
import shlex
from contextlib import contextmanager

import pytest

from cli_support import in_process
from forge_support import EXPIRED, PASS, TOKEN, Answer, FakeGitHub, FakeJob, Server
from redproof import api
from replay_support import (
    BAD,
    GOOD,
    TEST,
    UNITTEST,
    actions_log,
    checkout,
    gitlab_log,
    output_of,
    step,
)
from support import Repo

CI = ".github/workflows/ci.yml"
PLAIN = f"on: push\njobs:\n  test:\n    steps:\n      - name: Test\n        run: {UNITTEST}\n"


@pytest.fixture
def hub(monkeypatch):
    with FakeGitHub() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@contextmanager
def gitlab(replies, monkeypatch):
    def answer(request):
        path = request.path.removeprefix("/api/v4/projects/group%2Fshop")
        return Answer(200, replies[path]) if path in replies else Answer(404)

    with Server(answer) as lab:
        monkeypatch.setenv("CI_API_V4_URL", f"{lab.url}/api/v4")
        monkeypatch.setenv("GITLAB_TOKEN", TOKEN)
        yield f"{lab.url}/group/shop"


def failed(repo, script=UNITTEST, name="Test", *before):
    return FakeJob(
        log=actions_log(*before, step(script, output_of(script, repo.root), code=1)), step=name
    )


def broken(repo, files=None):
    good = repo.commit(
        {"shop.py": GOOD, "test_shop.py": TEST, ".gitignore": "*.pyc\n", CI: PLAIN, **(files or {})}
    )
    return good, repo.commit({"shop.py": BAD}, "Skip the first price")


def clone_of(repo, *options):
    clone = Repo.__new__(Repo)
    clone.root = repo.root.with_name("clone")
    repo.git("clone", "--quiet", *options, f"file://{repo.root}", str(clone.root))
    return clone


def test_a_cell_of_a_matrix_goes_from_triage_to_its_hunk_in_a_shallow_clone(
    repo, hub, tmp_path, monkeypatch
):
    seen = tmp_path / "seen"
    workflow = f"""
        on: push
        jobs:
          test:
            strategy: {{matrix: {{price: [1, 2]}}}}
            defaults: {{run: {{working-directory: app}}}}
            steps:
              - uses: actions/checkout@v5
              - run: echo deploy >> {seen}
                name: Deploy a preview
              - uses: ./.github/actions/prepare
                with: {{price: "${{{{ matrix.price }}}}"}}
              - name: Test
                env: {{KEY: "${{{{ secrets.KEY }}}}"}}
                run: |
                  echo "$GITHUB_TOKEN$KEY$NPM_TOKEN$(cat ../.env 2>&- || true)" >> {seen}
                  test -f made.txt
                  {UNITTEST}
              - run: echo later >> {seen}
    """
    action = """
        inputs: {price: {}}
        runs:
          using: composite
          steps:
            - shell: bash
              run: |
                touch app/made.txt
                echo "WANTED=$((1 + ${{ inputs.price }}))" >> "$GITHUB_ENV"
    """
    files = {
        CI: workflow,
        ".github/actions/prepare/action.yml": action,
        ".gitignore": ".env\n*.pyc\n",
    }
    good = repo.commit({"app/shop.py": GOOD, "app/test_shop.py": TEST, **files})
    bad = repo.commit({"app/shop.py": BAD}, "Skip the first price")
    red = repo.commit({"README": ""})
    log = actions_log(checkout(red), step(UNITTEST, output_of(UNITTEST, repo.root / "app"), code=1))
    repo.commit({"app/shop.py": GOOD, "app/more.py": ""})
    hub.add_run(good, {"test (2)": PASS})
    run = hub.add_run(red, {"test (1)": PASS, "test (2)": FakeJob(log=log, step="Test")})
    clone = clone_of(repo, "--depth=1")
    clone.write({".env": "hidden", "redproof.toml": '[loop]\ncopy = [".env"]\n'})
    monkeypatch.setenv("KEY", "mine")
    monkeypatch.setenv("NPM_TOKEN", "mine")
    refs = clone.git("for-each-ref")

    told = in_process("triage", run["html_url"], cwd=tmp_path).out
    assert "test (2): " in told and "test_total" in told
    _, *words = shlex.split(told.splitlines()[-1])
    unasked = in_process(*words, cwd=clone.root, stdin=b"")
    assert (unasked.code, seen.exists()) == (2, False) and "-m unittest" in unasked.err
    assert (in_process(*words, cwd=clone.root, stdin=b"n\n").code, seen.exists()) == (1, False)
    done = in_process(*words, "--json", cwd=clone.root / "app")

    found = done.json
    assert (done.code, found["commit"], found["evidence"][0]["path"]) == (0, bad, "app/shop.py")
    assert f"Last passed  {good[:10]}" in done.err
    assert set(seen.read_text().splitlines()) == {""}
    assert clone.git("for-each-ref") == refs


def test_a_pull_requests_merge_is_made_again_when_the_forge_has_dropped_it(repo, hub):
    start = repo.commit({"shop.py": GOOD, "test_shop.py": "", CI: PLAIN, ".gitignore": "*.pyc\n"})
    clone = clone_of(repo)
    base = repo.commit({"test_shop.py": TEST})
    repo.git("checkout", "--quiet", "--detach", start)
    head = repo.commit({"shop.py": BAD})
    repo.git("update-ref", "refs/pull/3/head", head)
    repo.git("merge", "--quiet", "--no-edit", base)
    said = checkout("9" * 40, f"HEAD is now at 9999999 Merge {head} into {base}")
    run = hub.add_run(head, {"test": failed(repo, UNITTEST, "Test", said)}, event="pull_request")

    assert api.replay(run["html_url"], cwd=clone.root).base == base
    done = in_process("heal", "--run", run["html_url"], "--yes", "--json", cwd=clone.root)

    assert (done.json["cause_proven"], done.json["evidence"]) == (True, "shop.py:2")


@pytest.mark.parametrize("source", [GOOD, BAD])
def test_a_replay_without_the_logs_error_proves_nothing_and_names_what_differs(repo, hub, source):
    job = "    container: debian:13\n    services: {db: {image: postgres}}\n"
    job += "    env: {KEY: '${{ secrets.DB_KEY }}'}\n    steps:"
    broken(repo, {CI: PLAIN.replace("    steps:", job)})
    log = failed(repo).log.replace("2 != 3", "None != 3")
    run = hub.add_run(repo.commit({"shop.py": source}), {"test": FakeJob(log=log, step="Test")})

    done = in_process(
        "diagnose", "--run", run["html_url"], "--yes", "--json", "--tries=1", cwd=repo.root
    )

    found = done.json
    assert (done.code, found["status"], found["loop_built"], found["commit"]) == (
        1,
        "unproven",
        False,
        None,
    )
    assert all(word in found["narrowed"][0] for word in ("debian:13", "postgres", "DB_KEY"))
    assert "inside the job" in found["would_prove"]


def test_a_change_to_the_job_is_blamed_and_not_the_code_that_it_exposes(repo, hub):
    repo.commit({"shop.py": GOOD, "test_shop.py": TEST.replace("os.environ", "{}"), CI: PLAIN})
    hub.add_run(repo.commit({"test_shop.py": TEST}), {"test": PASS})
    edit = repo.commit({CI: PLAIN + "        env: {WANTED: 4}\n"})
    log = actions_log(step(UNITTEST, output_of(UNITTEST, repo.root, WANTED=4), code=1))
    run = hub.add_run(
        repo.commit({CI: f"# Ours\n{PLAIN}        env: {{WANTED: 4}}\n"}),
        {"test": FakeJob(log=log, step="Test")},
    )

    request = api.replay(run["html_url"], cwd=repo.root)
    found = api.diagnose(request, cwd=repo.root)

    assert (found.status, found.commit) == ("proven", edit)
    assert (found.evidence[0].path, found.evidence[0].start) == (CI, 8)


def test_a_commit_with_which_the_job_passed_is_not_blamed(repo, hub):
    _, bad = broken(repo)
    hub.add_run(bad, {"test": PASS})
    run = hub.add_run(repo.commit({"README": ""}), {"test": failed(repo)})
    found = api.diagnose(api.replay(run["html_url"], cwd=repo.root), cwd=repo.root)
    assert (found.status, found.commit, found.patch) == ("unproven", None, None)


def test_a_failed_deploy_is_not_replayed(repo, hub):
    script = f"touch {repo.root}/shipped; false"
    red = repo.commit({CI: PLAIN.replace(UNITTEST, script).replace("Test", "Deploy")})
    run = hub.add_run(red, {"test": FakeJob(log=actions_log(step(script, code=1)), step="Deploy")})
    done = in_process("diagnose", "--run", run["html_url"], "--yes", "--json", cwd=repo.root)
    assert (done.code, done.json["stop_reason"]) == (1, "denied")
    assert not (repo.root / "shipped").exists()


def test_what_cannot_be_replayed_gets_a_clear_error(repo, hub, monkeypatch):
    red = repo.commit({CI: PLAIN})
    url = {
        name: hub.add_run(commit, {"test": job})["html_url"]
        for name, commit, job in [
            ("green", red, PASS),
            ("expired", red, FakeJob(log=EXPIRED)),
            ("running", red, FakeJob(None)),
            ("foreign", "a" * 40, FakeJob(log="Error: boom\n")),
        ]
    }

    def error(address, *more):
        done = in_process("diagnose", "--run", address, "--yes", *more, cwd=repo.root)
        assert (done.code, done.out) == (2, "")
        return done.err

    assert "The run passed" in error(url["green"])
    assert "The run passed" in in_process("triage", url["green"]).err
    assert "has expired" in error(url["expired"])
    assert "has not finished" in error(url["running"])
    assert "lacks the run's commit" in error(url["foreign"])
    assert "These failed: test." in error(url["expired"], "--job", "lint")
    assert "has no run 5" in error(f"{hub.url}/octo/shop/actions/runs/5")
    assert "not the address" in error(f"{hub.url}/octo/shop")
    elsewhere = "https://code.example/octo/shop/actions/runs/1003"  # only the stand-in is asked
    assert "variables name" in in_process("triage", elsewhere).err
    assert "from the job" in error(url["expired"], "--", "pytest")
    monkeypatch.setenv("GITHUB_TOKEN", "stale")
    assert "401" in (said := error(url["expired"])) and "GITHUB_TOKEN" in said


def test_a_gitlab_job_is_replayed_up_to_its_failing_line(repo, tmp_path, monkeypatch):
    pipeline = f"""
        .base:
          before_script: [cd app, export WANTED=$SUM]
        test:
          extends: .base
          parallel: {{matrix: [{{SUM: ["3", "4"]}}]}}
          script: [{UNITTEST}, touch {tmp_path}/later]
    """
    repo.commit({"app/shop.py": GOOD, "app/test_shop.py": TEST, ".gitlab-ci.yml": pipeline})
    bad = repo.commit({"app/shop.py": BAD})
    said = output_of(UNITTEST, repo.root / "app")
    replies = {  # without the routes for one pipeline and one job
        "/pipelines": [{"id": 7, "sha": bad, "ref": "main", "status": "failed"}],
        "/pipelines/7/jobs": [{"id": 9, "name": "test: [3]", "status": "failed"}],
        "/jobs/9/trace": gitlab_log(
            "$ cd app", "$ export WANTED=$SUM", f"$ {UNITTEST}", said
        ).encode(),
    }

    with gitlab(replies, monkeypatch) as project:
        url = f"{project}/-/jobs/9"
        done = in_process("diagnose", "--run", url, "--yes", "--json", cwd=repo.root)

    assert (done.json["status"], done.json["commit"]) == ("proven", bad)
    assert not (tmp_path / "later").exists()


def test_a_gitlab_job_from_another_project_is_read_from_the_linter(repo, monkeypatch):
    red = repo.commit({".gitlab-ci.yml": "include: {project: group/ci, file: test.yml}"})
    replies = {
        "/pipelines/7": {"id": 7, "sha": red, "ref": "main", "status": "failed"},
        "/pipelines/7/jobs": [{"id": 9, "name": "test", "status": "failed"}],
        "/jobs/9/trace": gitlab_log("$ make check", "Error: boom").encode(),
        "/ci/lint": {"valid": True, "merged_yaml": "test: {script: [make check, make more]}"},
    }
    with gitlab(replies, monkeypatch) as project:
        request = api.replay(f"{project}/-/pipelines/7", cwd=repo.root)
        del replies["/ci/lint"]
        without = api.replay(f"{project}/-/pipelines/7", cwd=repo.root)
    assert request.command == "set -eo pipefail; make check"
    assert "does not define it" in without.replay.obstacle.problem


@pytest.mark.parametrize("uses", ["./{}", "octo/shop/{}@main"])
def test_a_reusable_workflow_gets_its_callers_inputs(repo, hub, uses):
    path = ".github/workflows/called.yml"
    called = "on: {workflow_call: {inputs: {suite: {}}}}\n" + PLAIN.partition("\n")[2]
    caller = f"jobs: {{ci: {{uses: {uses.format(path)}, with: {{suite: unit}}}}}}"
    red = repo.commit({CI: caller, path: called.replace(UNITTEST, "make ${{ inputs.suite }}")})
    run = hub.add_run(red, {"ci / test": FakeJob(log="Error: boom\n", step="Test")})
    assert api.replay(run["html_url"], cwd=repo.root).command == "make unit"


def test_a_saved_log_gives_the_command_and_chooses_the_failure(repo, tmp_path):
    _, bad = broken(repo)
    (log := tmp_path / "job.log").write_text(failed(repo).log, encoding="utf-16")
    repo.commit({"test_other.py": TEST.replace("[1, 2]", "None")})

    _, *words = shlex.split(in_process("triage", os.fspath(log)).out.splitlines()[-1])
    found = in_process(*words, "--json", cwd=repo.root, stdin=b"").json

    assert (found["commit"], found["others"]) == (bad, [])
    assert any("not in the log" in note and "test_other" in note for note in found["notes"])
    other = in_process(*words, "--json", "--", "echo 'Error: other'; false", cwd=repo.root)
    assert (other.code, other.json["loop_built"]) == (1, False)


def test_the_jobs_version_of_a_tool_is_used_and_the_users_only_if_that_misleads(
    repo, hub, tmp_path, monkeypatch
):
    for version, says in (("14.1.0", "theirs"), ("16.1.0", "mine")):
        node = tmp_path / f"nvm/versions/node/v{version}/bin/node"
        node.parent.mkdir(parents=True)
        node.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo v{version} || echo {says}\n')
        node.chmod(0o755)
    monkeypatch.setenv("NVM_DIR", str(tmp_path / "nvm"))
    monkeypatch.setenv("PATH", str(node.parent), prepend=os.pathsep)
    set_up = "    steps:\n      - {uses: actions/setup-node@v5, with: {node-version: 14}}"
    workflow = PLAIN.replace(UNITTEST, "sh check.sh").replace("    steps:", set_up)
    good = repo.commit({CI: workflow, "check.sh": "true\n"})
    bad = repo.commit({"check.sh": 'echo "Error: $(node x)"; false\n'})
    hub.add_run(good, {"test": PASS})

    def replayed(error):
        log = actions_log(step("sh check.sh", f"Error: {error}", code=1))
        url = hub.add_run(bad, {"test": FakeJob(log=log, step="Test")})["html_url"]
        found = in_process("diagnose", "--run", url, "--yes", "--json", cwd=repo.root).json
        return found["loop_built"], found["own_tools"]

    assert (replayed("theirs"), replayed("mine")) == ((True, False), (True, True))
