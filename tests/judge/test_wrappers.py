"""Narrowing through whatever stands in front of the runner."""

import json
import shlex
from dataclasses import replace

import pytest

from redproof.loop.judge import judge
from redproof.loop.narrowing import narrow, narrowings, others_run
from redproof.loop.symptom import symptoms
from runner_projects import GO, NODE, javascript, python, ruby_specs, ruby_tests
from support import PYTEST, needs

TOX = "[tox]\nskipsdist = true\nenvlist = lint, unit\n[testenv]\nallowlist_externals = *\n"
TOX += "pass_env = PYTEST_DISABLE*\ncommands = {}\n[testenv:lint]\ncommands = true\n"
NOX = "import nox\n@nox.session(python=False)\ndef lint(session): pass\n"
NOX += "@nox.session(python=False)\ndef tests(session): session.run(*{}, *session.posargs)\n"


def scripts(**lines):
    return json.dumps({"name": "p", "private": True, "scripts": lines})


def case(name, project, files, expected, *programs):
    project = replace(project, files={**project.files, **files})
    return pytest.param(project, expected, id=name, marks=needs(*programs))


OURS = "test_a.py::test_ours"
MOCHA = r"--reporter spec --grep '^sums adds \(1\+1\) #2$'"
CASES = [
    case(
        "tox",
        python("tox"),
        {"tox.ini": TOX.format(f"{PYTEST} {{posargs}}")},
        f"tox -e unit -- {OURS}",
        "tox",
    ),
    case(
        "tox with no place for arguments",
        python("tox -e unit"),
        {"tox.ini": TOX.format(PYTEST)},
        f"tox -e unit --override testenv.set_env+=PYTEST_ADDOPTS={OURS}",
        "tox",
    ),
    case(
        "nox",
        python("nox"),
        {"noxfile.py": NOX.format(shlex.split(PYTEST))},
        f"nox -s tests -- {OURS}",
        "nox",
    ),
    case(
        "make with a variable",
        python("make test"),
        {"Makefile": f"RUN = {PYTEST}\ntest: unit\nunit:\n\t@$(RUN) $(ARGS)\n"},
        f"make test ARGS={OURS}",
        "make",
    ),
    case(
        "a script that names a path",
        python("sh check"),
        {"check": f"{PYTEST} .\n"},
        f"PYTEST_ADDOPTS=\"${{PYTEST_ADDOPTS-}} -k 'test_a.py and test_ours' {OURS}\" sh check",
    ),
    case(
        "go under make",
        replace(GO, command="make"),
        {"Makefile": "test:\n\tgo vet .\n\tgo test ./...\n"},
        r'GOFLAGS="${GOFLAGS-} -test.v -test.run=^TestOurs\$" make',
        "go",
        "make",
    ),
    case("go's JSON", replace(GO, command="go test -vet=off -json ./..."), {}, None, "go"),
    case("gotestsum", replace(GO, command="gotestsum"), {}, None, "go", "gotestsum"),
    case("npm", javascript("npm test --silent"), {}, f"npm test --silent -- {MOCHA}", "mocha"),
    case(
        "a script that runs another",
        javascript("npm test"),
        {"package.json": scripts(test="npm run lint && npm run unit", lint="true", unit="mocha")},
        f"npm run unit -- {MOCHA}",
        "mocha",
    ),
    case(
        "a script that builds first",
        javascript("npm test"),
        {"package.json": scripts(test="touch built && npm run unit", unit="mocha")},
        f"npm test -- -- {MOCHA}",
        "mocha",
    ),
    case(
        "a script behind a program that hands arguments on",
        javascript("npm test"),
        {"package.json": scripts(test="env A=1 npm run unit", unit="mocha")},
        f"npm test -- -- {MOCHA}",
        "mocha",
    ),
    case(
        "a script that goes on",
        javascript("pnpm test"),
        {"package.json": scripts(test="TZ=UTC jest -i && echo done")},
        r"TZ=UTC pnpm exec jest -i -t '^sums adds \(1\+1\) #2$' test/a.test.js",
        "jest",
        "pnpm",
    ),
    case(
        "a script that ends in paths",
        javascript("npm test", NODE),
        {"package.json": scripts(test="node --test test/*.js")},
        r"node --test '--test-name-pattern=^adds \(1\+1\) #2$' test/a.test.js",
        "npm",
    ),
    case("rake", ruby_tests("rake test"), {}, None, "rspec", "rake"),
    case("rspec in a script", ruby_specs("sh check"), {"check": "rspec spec"}, None, "rspec"),
]


@pytest.mark.parametrize(("project", "expected"), CASES)
def test_a_line_to_paste_runs_only_the_failing_test(run, project, expected):
    red = run(project.command, {**project.files, **project.having("failing")})
    [symptom] = symptoms(red, None)
    alone = next(each for each in map(run, narrowings(symptom)) if not others_run(symptom, each))
    assert alone.command == (expected or alone.command)
    assert judge(symptom, alone).verdict == "red"
    assert judge(symptom, run(alone.command, project.having("fixed"))).verdict == "green"


@pytest.mark.parametrize(
    ("command", "start"),
    [
        pytest.param("npm test --workspaces", "npm --prefix b run test --", marks=needs("npm")),
        pytest.param("npm test -w b", "npm test -w b --", marks=needs("npm")),
        pytest.param("pnpm -r test", "pnpm --dir b run test", marks=needs("pnpm")),
        pytest.param("yarn workspaces run test", "yarn --cwd b run test", marks=needs("yarn")),
    ],
)
@needs("mocha")
def test_only_the_failing_package_of_a_workspace_is_run(run, command, start):
    files = {
        "package.json": '{"name": "all", "private": true, "workspaces": ["a", "b"]}',
        "pnpm-workspace.yaml": "packages: [a, b]",
    }
    for name, body in {"a": "", "b": "throw new Error('boom')"}.items():
        manifest = {"name": name, "version": "1.0.0", "scripts": {"test": "mocha"}}
        files[f"{name}/package.json"] = json.dumps(manifest)
        files[f"{name}/test/it.js"] = f"it('first', () => {{}}); it('works', () => {{ {body} }})"
    [symptom] = symptoms(run(command, files), None)
    assert narrow(symptom) == f"{start} --reporter spec --grep '^works$'"
    alone = run(narrow(symptom))
    assert (judge(symptom, alone).verdict, alone.tally.ran) == ("red", 1)
