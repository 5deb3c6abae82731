"""Reading a project's CI files."""

from textwrap import dedent

import pytest

from redproof.errors import BadInput
from redproof.forge.workflows.actions import composite_steps, read_workflow
from redproof.forge.workflows.expressions import Complete, fill, holds
from redproof.forge.workflows.gitlab import read_pipeline

CONTEXTS = {
    "matrix": Complete(go=23.0, os="Ubuntu-latest", tags=["a", "b"], beta=False),
    "github": {"event_name": "push"},
}


def reader(files):
    return lambda path: dedent(files[path]).encode() if path in files else None


def workflow(text, **others):
    return read_workflow(reader({"ci.yml": text, **others}), "ci.yml")


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.tox || format('py{0}{{}}', matrix.go)", "py23{}"),
        ("matrix.go < 24 && '-old' || ''", "-old"),
        ("startsWith(matrix.os, 'ubuntu') && !matrix.beta", "true"),
        ("join(matrix['tags'], ' ')", "a b"),
        ("contains(fromJSON('[\"push\"]'), github.event_name)", "true"),
        ("(matrix.go == '23') != false", "true"),
        ("matrix.beta && secrets.KEY", "false"),
        ("'it''s }}'", "it's }}"),
    ],
)
def test_an_expression_is_settled(expression, value):
    assert fill(f"<${{{{ {expression} }}}}>", CONTEXTS) == f"<{value}>"


@pytest.mark.parametrize(
    "expression",
    ["secrets.KEY", "github.ref == 'x'", "hashFiles('a')", "matrix.os.*", "a b", "(" * 5000, ""],
)
def test_what_a_file_cannot_tell_is_left_as_written(expression):
    text = f"${{{{ {expression} }}}}"
    assert (fill(text, CONTEXTS), holds(text, CONTEXTS)) == (text, None)


MATRIX = """
    env: {MODE: ci, PY: none}
    defaults: {run: {shell: bash, working-directory: api}}
    jobs:
      test:
        runs-on: ${{ matrix.os }}
        continue-on-error: ${{ matrix.next }}
        timeout-minutes: 30
        env: {PY: "${{ matrix.python }}"}
        services: {db: {image: "${{ matrix.next && 'postgres' || '' }}"}}
        strategy:
          matrix:
            os: [ubuntu-latest, windows-latest]
            python: ["3.10", 3.20]
            exclude: [{os: windows-latest, python: 3.2}]
            include:
              - {python: "3.10", extra: old}
              - {os: ubuntu-latest, python: "4", next: true}
        steps:
          - uses: actions/setup-python@v6
            with: {python-version: "${{ env.PY }}"}
          - run: choco install make
            if: runner.os == 'Windows'
          - name: Test ${{ matrix.extra }}
            run: pytest --key ${{ secrets.KEY }}
            working-directory: web
      docs:
        name: Docs on ${{ matrix.os }}
        needs: test
        strategy: {matrix: "${{ fromJSON(needs.test.outputs.cells) }}"}
      gate:
        needs: [docs]
"""


def test_each_cell_is_a_job_with_the_name_that_the_forge_gives_it():
    found = workflow(MATRIX)
    assert [(job.name, job.continue_on_error) for job in found.jobs[:4]] == [
        ("test (ubuntu-latest, 3.10)", False),
        ("test (ubuntu-latest, 3.2)", False),
        ("test (windows-latest, 3.10)", False),
        ("test (ubuntu-latest, 4, true)", True),
    ]
    job = found.find("test (ubuntu-latest, 3.10)")
    setup, windows, test = job.steps
    assert (job.env, job.timeout_minutes, job.services) == ({"MODE": "ci", "PY": "3.10"}, 30, {})
    assert found.jobs[3].services == {"db": {"image": "postgres"}}
    assert (setup.inputs, setup.shell) == ({"python-version": "3.10"}, "")
    assert (windows.name, windows.runs) == ("Run choco install make", False)
    assert (windows.working_directory, found.jobs[2].steps[1].runs) == ("api", True)
    assert (test.name, test.shell, test.working_directory) == ("Test old", "bash", "web")
    assert test.run == "pytest --key ${{ secrets.KEY }}"


def test_a_computed_matrix_is_known_by_its_pattern_and_needs_are_followed():
    found = workflow(MATRIX)
    docs, gate, test = found.find("Docs on mac"), found.find("gate"), found.jobs[0]
    assert (docs.key, docs.cell, found.may_have("test (mac, 3.10)")) == ("docs", None, False)
    assert (found.waits_for(gate, test), found.waits_for(test, gate)) == (True, False)


def test_reusable_workflows_and_composite_actions_of_the_repository_are_read():
    files = {
        "ci.yml": """
            jobs:
              ours: {uses: ./suite.yml, with: {target: unit}}
              theirs: {uses: o/r/.github/workflows/a.yml@v1, needs: ours}
        """,
        "suite.yml": """
            on: {workflow_call: {inputs: {target: {}, jobs: {default: 4}}}}
            jobs:
              run:
                steps: [{uses: ./make, with: {what: "${{ inputs.target }} -j${{ inputs.jobs }}"}}]
        """,
        "make/action.yaml": """
            inputs: {what: {}, tool: {default: make}}
            runs: {using: composite, steps: [{run: "${{ inputs.tool }} ${{ inputs.what }}"}]}
        """,
    }
    found = read_workflow(reader(files), "ci.yml")
    ours, theirs = found.find("ours / run"), found.find("theirs / anything")
    assert [step.run for step in composite_steps(reader(files), ours.steps[0])] == ["make unit -j4"]
    assert found.waits_for(theirs, ours)


@pytest.mark.parametrize(
    ("filters", "allowed"),
    [
        ("", True),
        ("{tags: ['v*']}", False),
        ("{tags: ['v*'], branches: [ma*]}", True),
        ("{branches: ['**', '!main']}", False),
        ("{branches-ignore: [main]}", False),
    ],
)
def test_a_trigger_filters_branches(filters, allowed):
    assert workflow(f"on:\n  push: {filters}").triggers["push"].allows("main") == allowed


def test_a_gitlab_pipeline_is_resolved():
    files = {
        ".gitlab-ci.yml": """
            include: [/base.yml, {template: A.yml}]
            default: {image: {name: "python:3.12"}}
            variables: {MODE: {value: ci}}
            .slow: &slow {timeout: 1h 30m, allow_failure: true}
            test:
              <<: *slow
              extends: .python
              needs: [{job: build}]
              parallel: {matrix: [{DB: [pg, my], V: 1}]}
              script: [!reference [.python, script], pytest]
            build: {parallel: 2, script: make}
        """,
        "base.yml": ".python: {before_script: [pip install .], script: [cd api], services: [db]}",
    }
    found = read_pipeline(reader(files))
    names = ["test: [pg, 1]", "test: [my, 1]", "build 1/2", "build 2/2"]
    assert [job.name for job in found.jobs] == names
    job = found.jobs[0]
    assert [step.run for step in job.steps] == ["pip install .", "cd api", "pytest"]
    assert (job.container, list(job.services)) == ({"image": "python:3.12"}, ["db"])
    assert (job.timeout_minutes, job.continue_on_error, job.needs) == (90, True, ("build",))
    assert job.env == {"MODE": "ci", "DB": "pg", "V": "1"}


def test_files_that_never_end_are_refused():
    laughs = "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9 if n else 'x'}]\n" for n in range(12))
    with pytest.raises(BadInput, match="expands to over"):
        workflow(laughs)
    with pytest.raises(BadInput, match="too deeply"):
        read_pipeline(reader({".gitlab-ci.yml": "a: {extends: a}"}))
    assert len(workflow("jobs: {a: {uses: ./ci.yml}}").jobs) == 1


@pytest.mark.parametrize(
    "job", ["x", "[a]", "{steps: [x, [y]], needs: {a: b}, strategy: {matrix: {include: [x]}}}"]
)
def test_a_job_of_the_wrong_shape_does_not_crash_the_reader(job):
    assert [each.name for each in workflow(f"jobs: {{a: {job}}}").jobs] == ["a"]
    assert read_pipeline(reader({".gitlab-ci.yml": f"a: {job}"})).jobs[0].name == "a"
