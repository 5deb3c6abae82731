"""What real runners and wrappers show of whether a run was complete. See test_story.py too."""

from dataclasses import replace

import pytest

from runner_projects import (
    CARGO,
    GO,
    NODE,
    javascript,
    php,
    python,
    ruby_specs,
    ruby_tests,
)
from support import PYTEST, needs

NODE_TEST = javascript("node --test test/*.js", NODE)


def case(name, project, *programs, said=None):
    return pytest.param(project, said, id=name, marks=needs(*programs))


def having(project, command=None, **files):
    named = {name.replace("_", "."): text for name, text in files.items()}
    return replace(project, command=command or project.command, files=project.files | named)


def scripts(**lines):
    table = ", ".join(f'"{name}": "{line}"' for name, line in lines.items())
    return having(NODE_TEST, "npm test", package_json=f'{{"scripts": {{{table}}}}}')


def recipe(text, command="make test"):
    return having(
        NODE_TEST, command, Makefile=".PHONY: test\n" + text.replace("TESTS", NODE_TEST.command)
    )


def go_then(body):
    return replace(GO, template=GO.template + f"func TestLast(t *testing.T) {{ {body} }}\n")


STOPS, FOLLOWS, UNSEEN = "stops at a failure", "follows the tests", "cannot tell what"
CASES = [
    case("mocha", javascript("mocha"), "mocha"),
    case("jest", javascript("jest --ci -i test"), "jest"),
    case("go", GO, "go"),
    case("rspec", ruby_specs("rspec"), "rspec"),
    case("minitest", ruby_tests("ruby test/a_test.rb"), "rspec"),
    case("phpunit", php("phpunit tests"), "phpunit"),
    case(
        "make",
        recipe("test: data\n\t@echo\n\n\tnode --test $(ARGS)\ndata:\n\ttrue\n"),
        "make",
        "node",
    ),
    case("pytest -x", python(f"{PYTEST} -x"), said=STOPS),
    case("mocha bail", having(javascript("mocha"), _mocharc_yml="bail: true"), "mocha", said=STOPS),
    case("go exit", go_then("os.Exit(1)"), "go", said="crashed"),
    case("cargo stops", CARGO, "cargo", said="--no-fail-fast"),
    case("shell", having(NODE_TEST, f"{NODE_TEST.command} && touch later"), "node", said=FOLLOWS),
    case("posttest", scripts(test=NODE_TEST.command, posttest="touch later"), "npm", said=FOLLOWS),
    case("recipe", recipe("test:\n\tTESTS\n\n# so\n\ttouch later\n"), "make", "node", said=FOLLOWS),
    case("needed", recipe("test: a\n\ttouch later\na:\n\tTESTS\n"), "make", "node", said=UNSEEN),
    case("script", having(NODE_TEST, "sh t.sh", t_sh=NODE_TEST.command), "node", said=UNSEEN),
]


@pytest.mark.parametrize(("project", "said"), CASES)
def test_only_a_complete_run_can_be_excused(repo, flake, project, said):
    repo.commit({**project.files, **project.having("failing")})

    ran = flake(project.command, then=project.having("fixed"))

    assert ran.code != 0
    assert not (repo.root / "later").exists()
    if said:
        assert any("excused, because" in line and said in line for line in ran.said.splitlines()), (
            ran.said
        )
    else:
        assert "passed on rerun 1. It is not quarantined." in ran.said, ran.said
        assert "because" not in ran.said, ran.said
