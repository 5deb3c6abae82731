import codecs
import json
import re
import subprocess
import tomllib

import pytest
import yaml

from redproof.config import load_settings
from redproof.errors import BadInput
from redproof.forge.workflows.document import parse
from redproof.forge.workflows.gitlab import local_includes
from redproof.git.command import Git
from redproof.setup import init as initialising
from redproof.setup.init import Asked, initialise, unmerged_records
from redproof.setup.source import source_from
from support import needs

SWEEPER = ".github/workflows/redproof-sweeper.yml"
SOURCE = "git+https://code.example/o/redproof@0123abc"
EXTRAS = {"pull_requests": True, "comments": True}
SAVED = {
    "plain": lambda text: text.encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "bom and crlf": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}
REAL = {
    ".github/workflows/ci.yml": """
        name: CI
        on: [push, pull_request]
        env: {MODE: ci, KEY: "${{ secrets.DB_KEY }}"}
        jobs:
          lint:
            runs-on: ubuntu-latest
            steps: [run: tox -e lint, run: codespell --skip ./tests, {name: Test, run: make lint}]
          test:
            runs-on: ${{ matrix.os }}
            strategy:
              matrix: {os: [windows-latest, ubuntu-latest], python: ["3.9", "3.13", "3.15-dev"]}
            steps:
              - {uses: actions/checkout@v4, with: {submodules: true}}
              - {uses: astral-sh/setup-uv@v6, with: {python-version: "${{ matrix.python }}"}}
              - uses: stranger/setup@main
              - {name: Fetch, run: "./fetch ${{ secrets.DB_KEY }}"}
              - run: uv sync
              - run: echo "$PWD/bin" >> "$GITHUB_PATH"
              - run: ruff check
              - working-directory: api
                run: |
                  export TZ=UTC
                  uv run ./seed
                  uv run pytest -q
              - run: uv publish
    """,
    ".github/workflows/pypi.yml": """
        on: push
        jobs:
          upload:
            runs-on: ubuntu-latest
            steps: [run: uv build, uses: pypa/gh-action-pypi-publish@release/v1]
    """,
}
saved_any_way = pytest.mark.parametrize("save", SAVED.values(), ids=list(SAVED))


@pytest.fixture
def project(repo, monkeypatch):
    """Its remote only tells the kind of forge: `init` sends nothing."""
    monkeypatch.setattr(initialising, "recorded_source", lambda: None)
    repo.git("remote", "add", "origin", "git@github.example:o/n.git")
    repo.commit({".github/workflows/ci.yml": "name: CI\non: [push]\n"})
    return repo


def init(repo, **asked):
    return initialise(Git(repo.root), repo.root, Asked(**asked), environ={})


def files(repo):
    found = (path for path in repo.root.rglob("*") if ".git" not in path.parts)
    return {path: path.read_bytes() for path in found if path.is_file()}


def sweeper(repo):
    return parse((repo.root / SWEEPER).read_bytes(), SWEEPER)


@pytest.mark.parametrize("forge", ["github", "gitlab", "gitea"])
def test_a_second_run_changes_nothing(project, forge):
    first = init(project, forge=forge, source=SOURCE, command="make test", **EXTRAS)
    before = files(project)
    second = init(project)
    assert (first.source, second.source, second.written) == (SOURCE, SOURCE, ())
    assert files(project) == before
    sweep = load_settings(project.root).sweep
    assert (sweep.command, sweep.state_branch) == ("make test", True)
    assert unmerged_records(Git(project.root)) == []


def test_the_workflow_follows_every_workflow_that_runs_on_the_branch(project):
    project.git("branch", "--move", "trunk")
    project.write(
        {
            ".github/workflows/a.yaml": "name: C++ [ci]\non:\n  push:\n".encode("utf-16"),
            ".github/workflows/b.yml": "on: push\n",
            ".github/workflows/c.yml": "name: Labels\non: pull_request_target\n",
            ".github/workflows/e.yml": "name: Next\non: {push: {branches: [next]}}\n",
            ".github/workflows/d.yml": "on: [push\n",
        }
    )
    done = init(project)
    assert sweeper(project)["on"]["workflow_run"] == {
        "workflows": [".github/workflows/b.yml", r"C\+\+ \[ci\]", "CI"],
        "types": ["completed"],
        "branches": ["trunk"],
    }
    assert "d.yml is not valid YAML" in done.steps[0].text


def test_permissions_grow_only_with_need_and_never_where_the_code_runs(project):
    def writes():
        jobs = sweeper(project)["jobs"].items()
        return {
            n: [s for s, how in job["permissions"].items() if how == "write"] for n, job in jobs
        }

    init(project)
    assert writes() == {"sweep": ["contents"], "prove": [], "record": ["contents"]}
    project.write({"redproof.toml": "[sweep]\ncontain = ['cancel-runs']\n[review]\nmodel = 'a:b'"})
    init(project, pull_requests=True)
    assert list(writes().values()) == [["actions", "contents"], [], ["contents", "pull-requests"]]
    assert "redproof[llm] @" in (project.root / SWEEPER).read_text()


def test_the_command_and_its_set_up_come_from_the_test_job_and_no_secret_does(project):
    project.write(REAL)
    done = init(project, source=SOURCE)
    workflow, text = sweeper(project), (project.root / SWEEPER).read_text()
    assert (
        load_settings(project.root).sweep.command == "cd api && export TZ=UTC && uv run pytest -q"
    )
    assert workflow["on"]["workflow_run"]["workflows"] == ["CI"]
    prove = workflow["jobs"]["prove"]
    checkout, _, uv, odd, sync, path, before, *_ = prove["steps"]
    assert (checkout["with"]["submodules"], prove["env"]) == ("true", {"MODE": "ci"})
    assert (uv["with"], odd["uses"]) == ({"python-version": "3.13"}, "stranger/setup@main")
    assert re.fullmatch(r"astral-sh/setup-uv@[0-9a-f]{40}", uv["uses"])
    assert [sync["run"], before["run"]] == ["uv sync", "export TZ=UTC; uv run ./seed"]
    assert "GITHUB_PATH" in path["run"] and text.count("uv sync") == 1 and "DB_KEY" not in text
    said = "\n".join(f"{step.text} {step.snippet}" for step in done.steps)
    assert "goes without the step `Fetch`, the variable `KEY`" in said
    assert "Pin `stranger/setup@main`" in said
    assert f"pipx run --spec {SOURCE} redproof run -- uv run pytest -q" in said


def test_a_command_that_begins_with_uv_gets_uv(project):
    init(project, command="uv run pytest")
    assert sweeper(project)["jobs"]["prove"]["steps"][2]["uses"].startswith("astral-sh/setup-uv@")


def test_on_gitlab_the_jobs_image_and_earlier_lines_are_taken(project):
    job = "image: node:22\nunit:\n  before_script: [cd web, npm ci]\n  script: npm test\n"
    project.write({".gitlab-ci.yml": job + "ship:\n  script: npm publish\n"})
    done = init(project, forge="gitlab")
    ours = yaml.safe_load((project.root / ".gitlab/redproof-sweeper.yml").read_text())
    prove = ours["redproof-sweep-prove"]
    assert load_settings(project.root).sweep.command == "cd web && npm test"
    assert (prove["image"], prove["script"][1:-1]) == ("node:22", ["cd web", "npm ci"])
    assert "environment" not in prove and ours["redproof-sweep-record"]["dependencies"]

    project.git("init", "--quiet", "--bare", "../remote.git")
    project.git("remote", "set-url", "origin", "../remote.git")
    (lines,) = (step.snippet for step in done.steps if "pipeline schedule" in step.text)
    subprocess.run(["sh", "-ec", lines], cwd=project.root, check=True, capture_output=True)
    queue = project.git("show", "origin/redproof-schedule:.gitlab-ci.yml")
    assert queue == (project.root / ".gitlab/redproof-queue.yml").read_text().strip()


def test_the_schedule_is_every_ten_minutes_only_where_that_is_free(project):
    crons = []
    for asked in ({}, {"free_minutes": True}, {}):
        init(project, **asked)
        crons += [each["cron"] for each in sweeper(project)["on"]["schedule"]]
    assert crons == ["23 */6 * * *", "3-59/10 * * * *", "3-59/10 * * * *"]


@pytest.mark.parametrize("forge", ["github", "gitea"])
def test_no_expression_is_in_a_shell_line_and_no_event_names_the_code(project, forge):
    project.write(REAL)
    written = init(project, forge=forge, comments=True).written
    ours = [parse((project.root / name).read_bytes(), "") for name in written if ".yml" in name]
    jobs = [job for each in ours for job in each.get("jobs", {"": each.get("runs")}).values()]
    steps = [step for job in jobs for step in job["steps"]]
    checkouts = [step["with"] for step in steps if "/checkout@" in step.get("uses", "")]
    assert [each["persist-credentials"] for each in checkouts if "ref" not in each] == ["false"] * 4
    assert not any("${{" in step.get("run", "") for step in steps)


@needs("actionlint", "zizmor")
@pytest.mark.parametrize(
    "asked", [{}, {"source": SOURCE, "pull_requests": True, "comments": True}, {"forge": "gitea"}]
)
def test_the_files_and_the_printed_step_pass_actionlint_and_zizmor(project, asked):
    project.git("remote", "set-url", "origin", "git@github.com:o/n.git")
    project.write(REAL if asked else {})
    done = init(project, **asked)
    (step,) = (each.snippet for each in done.steps if "if:" in repr(each))
    job = {"runs-on": "ubuntu-latest", "steps": yaml.safe_load(step)}
    project.write({".github/workflows/ci.yml": yaml.dump({"on": "push", "jobs": {"test": job}})})
    ours = [name for name in done.written if name.endswith(".yml")]
    for linter in (["actionlint"], ["zizmor", "--offline", "--strict-collection", *ours]):
        said = subprocess.run(linter, cwd=project.root, capture_output=True, text=True)
        assert said.returncode == 0, said.stdout + said.stderr


def test_an_edited_workflow_is_kept_and_a_checkout_with_crlf_is_no_edit(project):
    init(project, source=SOURCE)
    path = project.root / SWEEPER
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert init(project).written == ()
    assert SWEEPER in init(project, branch="next").written
    path.write_bytes(edited := path.read_bytes() + b"# Mine\r\n")
    done = init(project, source=SOURCE + "d")
    assert (path.read_bytes(), done.source) == (edited, SOURCE)
    assert any(note.startswith(f"Kept your own {SWEEPER}") for note in done.notes)


@saved_any_way
def test_settings_and_attributes_keep_what_was_there(project, save):
    old = {
        "redproof.toml": save("# Größe\n[fence]\nhosts = ['db']  # ours\n"),
        ".gitattributes": save("*.png binary\n"),
    }
    project.write(old)
    init(project)
    assert all((project.root / name).read_bytes().startswith(data) for name, data in old.items())
    assert load_settings(project.root).sweep.state_branch
    assert unmerged_records(Git(project.root)) == []
    assert init(project).written == ()


@pytest.mark.parametrize(
    "table",
    [
        "[tool.redproof]\n",
        "[tool.redproof.fence]\nhosts = []\n[tool.ruff]\n[tool.redproof.loop]\n",
        "[tool]\nredproof = {fence = {hosts = []}}\n",
        "[tool.redproof]\nsweep.branch = 'main'\nfence.hosts = []\n",
    ],
)
def test_settings_in_pyproject_stay_there(project, table):
    project.write({"pyproject.toml": f"{table}[project]\nname = 'n'\n"})
    init(project, command='it\'s "x"')
    assert load_settings(project.root).sweep.command == 'it\'s "x"'
    assert tomllib.loads((project.root / "pyproject.toml").read_text())["project"] == {"name": "n"}
    assert not (project.root / "redproof.toml").exists()


def test_a_setting_and_a_merge_driver_of_the_users_win(project):
    project.write(
        {"redproof.toml": "[sweep]\nstate_branch = false\n", ".gitattributes": "*.jsonl merge=own"}
    )
    done = init(project)
    assert not {"redproof.toml", ".gitattributes"} & set(done.written)
    assert "state_branch = true" in repr(done.steps)


def test_without_a_forge_nothing_needs_a_remote(repo):
    done = init(repo)
    assert (done.forge, done.written) == (None, ("redproof.toml", ".gitattributes"))
    assert not load_settings(repo.root).sweep.state_branch


def test_on_gitea_the_folder_in_use_stays_in_use(project):
    assert SWEEPER in init(project, forge="gitea").written
    project.write({".gitea/workflows/ci.yml": "on: push\n"})
    assert ".gitea/workflows/redproof-sweeper.yml" in init(project).written


@saved_any_way
@pytest.mark.parametrize(
    "head", ["", "spec:\n  inputs: {}\n---\n", "include:\n# Why\n- template: A.yml\n"]
)
def test_gitlabs_pipeline_gains_one_include(project, save, head):
    old = save(f"{head}stages: [.pre, check]\ntest:\n  script: !reference [.a, script]\n")
    project.write({".gitlab-ci.yml": old})
    init(project, forge="gitlab")
    before, after = parse(old, ""), parse((project.root / ".gitlab-ci.yml").read_bytes(), "")
    assert after == before | {
        "include": [{"local": ".gitlab/redproof.yml"}, *before.get("include", [])]
    }


@pytest.mark.parametrize("text", ["include: a.yml\n", "include: [a.yml]\n", "{a: b}\n"])
def test_an_include_that_is_not_safe_to_extend_is_left_to_the_user(project, text):
    project.write({".gitlab-ci.yml": text})
    step = init(project, forge="gitlab").steps[0]
    assert (project.root / ".gitlab-ci.yml").read_text() == text
    assert local_includes({"include": yaml.safe_load(step.snippet)}) == [".gitlab/redproof.yml"]


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("https://code.example/o/redproof@v1", "git+https://code.example/o/redproof@v1"),
        ("https://code.example/r.whl#sha256=00", "https://code.example/r.whl#sha256=00"),
        ("git+ssh://git@code.example/o/r", "git+ssh://git@code.example/o/r"),
        ("{root}/tools/r.whl", "./tools/r.whl"),
    ],
)
def test_a_source_is_written_as_a_runner_needs_it(project, given, written):
    project.write({"tools/r.whl": ""})
    init(project, source=given.format(root=project.root))
    assert sweeper(project)["jobs"]["sweep"]["steps"][1]["env"]["REDPROOF_SOURCE"] == written


@pytest.mark.parametrize(
    ("asked", "old", "problem"),
    [
        ({"source": "redproof"}, {}, "not an address"),
        ({"source": "../r.whl"}, {"../r.whl": ""}, "this machine only"),
        ({"source": "https://hunter2@code.example/r"}, {}, "credentials"),
        ({"source": "https://code.example/r.whl?key=hunter2"}, {}, "a query"),
        ({"source": "https://code.example/${{x}}"}, {}, "a query"),
        ({"source": "http://code.example/r"}, {}, "not an https"),
        ({"branch": "a b"}, {}, "branch's name"),
        ({}, {"redproof.toml": "[sweep"}, "not valid TOML"),
        ({"forge": "gitlab"}, {".gitlab-ci.yml": "- a"}, "not a mapping"),
        ({"forge": "gitlab"}, {".gitlab-ci.yml": "- " * 5000}, "not valid YAML"),
        ({}, {".github/actions": "a file"}, "cannot be read"),
    ],
)
def test_bad_input_writes_nothing(project, asked, old, problem):
    project.write(old)
    before = files(project)
    with pytest.raises(BadInput, match=problem) as raised:
        init(project, **asked)
    assert (files(project), "hunter2" in str(raised.value)) == (before, False)


@pytest.mark.parametrize(
    ("url", "more", "source"),
    [
        (
            "https://code.example/o/redproof",
            {"vcs_info": {"vcs": "git", "commit_id": "0123abc"}},
            SOURCE,
        ),
        (
            "https://code.example/r.whl",
            {"archive_info": {"hashes": {"sha256": "00"}}},
            "https://code.example/r.whl#sha256=00",
        ),
        ("file:///home/ada/redproof", {"dir_info": {}}, None),
        ("https://localhost/r.whl", {"archive_info": {}}, None),
        ("https://ada:hunter2@code.example/r.whl", {"archive_info": {}}, None),
    ],
)
def test_the_installed_copys_source_is_used_only_if_anyone_could_get_it(url, more, source):
    assert source_from(json.dumps({"url": url, **more})) == source


def test_the_command_sets_up_ci_or_an_agent_and_takes_the_agent_out(project):
    done = project.redproof("init", "--command", "pytest", "--forge", "github", "--source", SOURCE)
    assert (done.code, f"Wrote {SWEEPER}." in done.out, SOURCE in done.out) == (0, True, True)
    before = files(project)
    assert project.redproof("init", "--agent", "claude", "--json").json["notes"]
    assert "redproof hook" in (project.root / ".claude/settings.json").read_text()
    assert project.redproof("init", "--agent", "claude", "--undo").code == 0
    assert files(project) == before
    assert project.redproof("init", "--undo").code == 2
