import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from diagnose_support import diagnosis_of as diagnose
from redproof.diagnose.causes.fixer.command import fix_in_loop
from redproof.diagnose.causes.fixer.table import FIXERS
from support import Repo, needs

RUFF = shlex.quote(str(Path(sys.executable).with_name("ruff")))
SETTINGS = {"ruff.toml": '[lint]\nselect = ["F", "E711"]\n', ".gitignore": ".ruff_cache\n"}


def passes_with(repo, patch, command):
    repo.git("apply", stdin=patch.encode())
    return subprocess.run(command, shell=True, cwd=repo.root, capture_output=True).returncode == 0


def test_a_format_failure_is_keyed_by_its_check_and_not_its_file(tmp_path):
    keys = set()
    for name, command in (("a.py", f"{RUFF} format --check ."), ("lib/b.py", "sh lint.sh")):
        repo = Repo(tmp_path / name.replace("/", "-"))
        repo.commit({**SETTINGS, name: "x = 1\n", "lint.sh": f"{RUFF} format --check .\n"})
        culprit = repo.commit({name: "x = 1\ny = [1,\n  2]\n"})
        repo.commit({"notes.txt": "later\n"})
        found = diagnose(repo, command)
        assert (found["status"], found["family"], found["commit"]) == ("proven", "code", culprit)
        assert [(e["path"], e["start"], e["end"]) for e in found["evidence"]] == [(name, 2, 3)]
        assert passes_with(repo, found["patch"], command)
        keys.add(found["cause_key"])
    assert len(keys) == 1


def test_each_rule_gets_its_own_patch_which_covers_all_its_findings(repo):
    repo.commit({**SETTINGS, "a.py": "x = 1\n"})
    repo.commit({"a.py": 'import os\nx = f"1"\n', "b.py": "import sys\n"})
    first = diagnose(repo, f"{RUFF} check .")
    (second,) = first["others"]
    assert first["cause_key"] != second["cause_key"]
    assert "-import os" in first["patch"] and "-import sys" in first["patch"]
    assert '+x = "1"' not in first["patch"] and '+x = "1"' in second["patch"]


def test_an_unsafe_fix_is_never_used_and_the_code_family_takes_over(repo):
    settings = {**SETTINGS, "ruff.toml": "unsafe-fixes = true\n" + SETTINGS["ruff.toml"]}
    repo.commit({**settings, "a.py": "x = 1\ny = x\n"})
    culprit = repo.commit({"a.py": "x = 1\ny = x == None\n"})
    found = diagnose(repo, f"{RUFF} check --unsafe-fixes .")
    assert (found["status"], found["commit"]) == ("proven", culprit)
    assert "is None" not in found["patch"]
    assert any("safe fixes change nothing" in line for line in found["rejected"])


def test_old_lines_are_not_blamed_for_a_new_rule(repo):
    repo.commit({**SETTINGS, "ruff.toml": '[lint]\nselect = ["E711"]\n'})
    repo.commit({"a.py": "import os\n"})
    repo.commit(SETTINGS)
    found = diagnose(repo, f"{RUFF} check .")
    assert (found["status"], found["commit"]) == ("proven", None)


@needs("gofmt")
def test_a_formatter_that_fails_in_silence(repo):
    repo.commit({"a.go": "package a\n"})
    repo.write({"a.go": "package a\n\nvar  x = 1\n"})
    found = diagnose(repo, 'test -z "$(gofmt -l .)"')
    assert found["uncommitted"] and "gofmt" in found["cause"]


FILES = {
    "web/package.json": json.dumps({"scripts": {"all": "eslint .", "lint": "eslint -c x.js src"}}),
    "Makefile": "RUN := uv run\nblack: deps\n\t@$(RUN) black --check \\\n src\n",
}


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("uv run ruff check --diff . | tee x", "uv run ruff check --fix --no-unsafe-fixes ."),
        ("npx prettier@3 -c '**/*.ts' && x", "npx prettier@3 --write '**/*.ts'"),
        ("pip install black && python -m black --check .", "&& python -m black ."),
        ("isort --profile black --check-only .", "isort --profile black ."),
        ("cargo fmt --all -- --check", "cargo fmt --all --"),
        ("npx @biomejs/biome ci .", "npx @biomejs/biome lint --write ."),
        ("cd web && npm run lint", "; eslint --fix -c x.js src"),
        ("make black", "; uv run black src"),
    ],
)
def test_the_fix_keeps_the_launcher_and_settings_of_the_check(command, ending):
    fix = fix_in_loop(FIXERS, command, "", lambda path: FILES.get(path, "").encode())
    assert fix.line().endswith(ending)


def test_a_command_in_the_output_is_never_run():
    assert fix_in_loop(FIXERS, "make lint", "touch x; black --check .\n", lambda _: None) is None
