"""What a replay runs, and what it leaves out."""

import subprocess
import textwrap

import pytest

from redproof.config import TriageSettings
from redproof.errors import Denied
from redproof.fence import Fence
from redproof.forge.base import Job
from redproof.forge.workflows.actions import read_workflow
from redproof.forge.workflows.gitlab import read_pipeline
from redproof.replay.job import ReadLog, definitions, planned
from redproof.replay.ran import NotReplayable
from redproof.replay.roles import Role, role_of
from redproof.replay.runner import contexts_of
from redproof.shell.statements import statements
from redproof.shell.steps import rebuild
from replay_support import actions_log, gitlab_log, step

FENCE = Fence(hosts=("db.prod.example",), branches=("main",))


def plan_of(steps, failed="Test", log="", *, job="", name="test", files=None):
    body = textwrap.indent(textwrap.dedent(steps), "    ")
    text = f"jobs:\n  {name.split()[0]}:\n    {job}\n    steps:\n{body}"
    read = {k: textwrap.dedent(v).encode() for k, v in {"ci.yml": text, **(files or {})}.items()}
    found = definitions(read_workflow(read.get, "ci.yml", contexts_of({})), name)
    said = ReadLog.of(log.encode(), "log", TriageSettings())
    listed = Job(1, name, "failure", failed_step=failed, skipped_steps=("Skipped",))
    return planned(found, listed, said, "github", read.get, FENCE).plan


def gitlab_plan(script, *lines):
    read = {".gitlab-ci.yml": f"test:\n  variables: {{A: $B/c}}\n  script: {script}".encode()}.get
    said = ReadLog.of(gitlab_log(*lines).encode(), "log", TriageSettings())
    return planned(
        read_pipeline(read).jobs, Job(1, "test", "failure"), said, "gitlab", read, FENCE
    ).plan


ROLES = {
    Role.IDLE: ["python --version", "echo deploy", "curl -s https://hook.example/x", "pip list"],
    Role.SHAPE: ["cd a", "A=1", 'echo "A=1" >> "$GITHUB_ENV"', ". .venv/bin/activate"],
    Role.CHECK: ["pytest tests/test_deploy.py", "npm run lint", "uv run mypy .", "go test ./..."],
    Role.INSTALL: ["python -m pip install -e .", "yarn --frozen-lockfile", "uv sync --locked"],
    Role.WORK: [
        "cargo build --release",
        "echo a > b",
        "rm -rf build",
        "scripts/test",
        "ruff check --fix .",
        "curl -d a localhost:80 > b",
    ],
    Role.SERVICE: ["docker compose up -d"],
    Role.MACHINE: [
        *("sudo apt-get install -y x", "npm i -g x", "go install x@latest", "rm -rf $TOOLS/*"),
        *("echo a >> ~/.npmrc", "curl -sS x | sh", "cp a /usr/bin/", "docker system prune -af"),
        "if true; then git config --global a b; fi",
    ],
    Role.SHIP: [
        *("./scripts/deploy.sh", "npm run deploy:prod", "python -m twine upload x", "make release"),
        *("git -C a push", "curl -X POST x", "curl -sd @a x", "bash -c 'npx vercel --prod'"),
    ],
}


@pytest.mark.parametrize("role", ROLES)
def test_a_statement_is_known_by_what_it_does(role):
    assert {line: role_of(line) for line in ROLES[role]} == dict.fromkeys(ROLES[role], role)


def test_a_script_that_is_taken_apart_and_joined_does_the_same():
    script = """
        # first
        for n in 1 2; do
          case $n in
            1) echo one ;;
            *) echo done ;;
          esac
        done  # last
        f() {
          echo "in f"
        }
        cat <<END
        fi; $((1 + 1))
        END
        false && echo never
        true &&
          f
        (echo a
         echo b)
        sleep 0 &
        wait
    """
    script = textwrap.dedent(script)
    found = statements(script)
    before, after = (
        subprocess.run(["bash", "-ec", each], capture_output=True, check=True).stdout
        for each in (script, rebuild(found, found))
    )
    assert (len(found), after) == (10, before)


def test_only_the_set_up_and_the_failing_step_are_run():
    plan = plan_of(
        """
        - run: |
            sudo apt-get install -y libpq-dev
            uv pip install --system -r requirements.txt
        - run: ruff check .
        - {name: Skipped, run: make other, if: github.actor == 'x'}
        - run: psql -h db.prod.example -f seed.sql
        - {name: Tell the team, run: ./say.sh, env: {HOOK: '${{ secrets.HOOK }}'}}
        - run: ./ci/prepare
        - run: make generate
        - {name: Test, run: "pytest -q\\n./deploy.sh\\ntouch done"}
        - run: make later
        """,
        files={"ci/prepare": "#!/bin/sh\ngit push origin HEAD:pages\n"},
    )
    assert plan.setup == "set -e; uv pip install  -r requirements.txt"
    assert plan.command == "set -e; make generate; pytest -q"
    assert [each.rpartition("(")[2] for each in plan.left_out] == [
        "it may deploy or publish)",
        "it follows a deploy)",
        "it changes the machine)",
        "it names the fenced host db.prod.example)",
        "it uses a secret)",
        "it may deploy or publish)",
    ]


@pytest.mark.parametrize(
    ("steps", "job"),
    [
        ("- {name: Test, run: pytest --db db.prod.example}", ""),
        ("- {name: Test, run: pytest}", "env: {DB: db.prod.example}"),
        ("- {name: Test, run: ./go.sh}", "environment: production"),
        ("- {name: Test, run: cp -r build served}", "environment: production"),
        ("- {name: Test, run: curl -f hooks.example/go}", "environment: production"),
        ("- {name: Test, run: npm publish}", ""),
    ],
)
def test_a_failing_step_that_is_fenced_or_deploys_is_denied(steps, job):
    with pytest.raises(Denied):
        plan_of(steps, job=job)


@pytest.mark.parametrize(
    ("shell", "script", "fails"),
    [
        ("", "false | true", False),
        ("bash", "false | true", True),
        ("", "false\\ntrue", True),
        ("bash {0}", "false\\ntrue", False),
        ("bash -u {0}", "cat $NOT_SET /dev/null", True),
        ("sh", "false\\ntrue", True),
    ],
)
def test_the_shells_flags_are_the_jobs(shell, script, fails):
    steps = f"- run: sync\n- {{name: Test, shell: '{shell}', run: \"{script}\"}}"
    command = plan_of(steps.replace("sync", "expr 1")).command
    assert bool(subprocess.run(["bash", "-c", command], capture_output=True).returncode) == fails


@pytest.mark.parametrize(("value", "is_taken"), [("unit", True), ("a; touch x", False)])
def test_the_log_fills_an_expression_only_with_plain_words(value, is_taken):
    steps = """
        - name: Test
          env: {SEED: '${{ needs.a.outputs.seed }}', KEY: '${{ secrets.KEY }}'}
          run: pytest ${{ steps.pick.outputs.suite }} -q
    """
    log = actions_log(step(f"pytest {value} -q", env={"SEED": 7, "KEY": "***"}, code=1))
    if is_taken:
        assert plan_of(steps, log=log).command == "export SEED=7 KEY=''; pytest unit -q"
    else:
        with pytest.raises(NotReplayable, match="only CI can fill in"):
            plan_of(steps, log=log)


def test_a_variable_that_an_action_set_is_taken_from_the_log_if_the_script_reads_it():
    variables = {"SUITE": "/home/runner/work/shop/shop/unit", "LD_PRELOAD": "x.so"}
    log = actions_log(step("pytest $SUITE", env=variables, code=1))
    plan = plan_of("- uses: octo/pick@v1\n- {name: Test, run: pytest $SUITE}", log=log)
    assert plan.command == 'export SUITE="${GITHUB_WORKSPACE}"/unit; pytest $SUITE'


def test_a_job_that_deploys_may_still_build_and_a_condition_stays_with_its_command():
    steps = "- run: echo a; test -f b && npm run build; ./warm-up\n- {name: Test, run: uv run tox}"
    assert plan_of(steps, job="environment: pages").command == "uv run tox"
    plan = plan_of(steps.replace("; ./warm-up", ""), job="environment: pages")
    assert plan.command == "set -e; bash -c 'set -e; test -f b && npm run build'; uv run tox"


def test_a_step_that_a_test_printed_is_not_run():
    log = actions_log(step("pytest", "\n".join(step("make clean", code=1)), code=1))
    assert plan_of("- {name: Test, run: pytest}\n- run: make clean", log=log).command == "pytest"


def test_the_log_tells_which_step_of_a_composite_action_failed():
    inner = "[{run: make a, shell: bash}, {run: make b, shell: bash}, {run: make c, shell: bash}]"
    files = {"all/action.yml": f"runs: {{using: composite, steps: {inner}}}"}
    log = actions_log(step("make a"), step("make b", "Error: boom", code=2))
    steps, job = "- {name: Test, uses: ./all}", "defaults: {run: {working-directory: app}}"
    assert plan_of(steps, log=log, job=job, files=files).command == "set -e; make a; make b"


def test_a_failure_in_an_action_has_no_replay():
    with pytest.raises(NotReplayable, match="in the action octo/lint@v1"):
        plan_of("- {name: Test, uses: octo/lint@v1}\n- run: pytest")


def test_gitlabs_lines_share_a_shell_and_end_at_the_one_that_failed():
    script = "[cd app, yarn install, yarn test, make docs, make clean]"
    lines = ("$ cd app", "$ yarn install", "$ yarn test", "$ jest", "Error: boom", "$ make clean")
    plan, start = gitlab_plan(script, *lines), 'set -eo pipefail; export A="$B"/c; cd app'
    assert (plan.setup, plan.command) == (f"{start}; yarn install", f"{start}; yarn test")
