"""Failures that come from the interpreter's version, or from a program that is not there."""

import shutil
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from diagnose_support import diagnosis_of
from support import needs
from workspace_support import wheel

HASHES = {
    "tag.js": 'exports.tag = (t) => require("crypto").createHash("md4").update(t).digest("hex");\n',
    "check.js": 'require("assert").equal(require("./tag.js").tag("a").length, 32);\n',
}
PYTHONS = {
    minor: list(Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python"))
    for minor in (10, 11, 12)
}
needs_pythons = pytest.mark.skipif(
    not all(PYTHONS.values()), reason="not installed: pyenv's Python 3.10 to 3.12"
)


@pytest.fixture
def nvm(tmp_path, monkeypatch):
    """Holds a Node 16, as far as its version and its hashes go."""
    program = tmp_path / "nvm/versions/node/v16.20.2/bin/node"
    program.parent.mkdir(parents=True)
    program.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo v16.20.2 && exit\n'
        f'exec {shutil.which("node")} --openssl-legacy-provider "$@"\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv("NVM_DIR", str(tmp_path / "nvm"))
    return tmp_path / "nvm"


@needs("node")
def test_the_pinned_node_is_tried_if_it_is_installed_and_else_is_the_lead(repo, nvm):
    repo.commit({**HASHES, ".nvmrc": "16\n", "tag.js": "exports.tag = (t) => t.repeat(32);\n"})
    repo.commit(HASHES)
    found = diagnosis_of(repo, "node check.js")
    assert (found["status"], found["family"], found["package"]) == ("proven", "toolchain", "node")
    assert found["commit"] is None
    assert [each["path"] for each in found["evidence"]] == ["tag.js", ".nvmrc"]
    assert "No version between 16 and" in found["notes"][0]
    assert len(found["hypotheses"]) == 5
    shutil.rmtree(nvm)
    found = diagnosis_of(repo, "node check.js")
    assert (found["status"], found["family"], found["commit"]) == ("unproven", "toolchain", None)
    assert ".nvmrc" in found["cause"] and "`nvm install 16`" in found["would_prove"]


@needs("node")
def test_a_version_that_the_command_never_starts_rules_nothing_out(repo, nvm):
    repo.commit({**HASHES, ".nvmrc": "16\n"})
    found = diagnosis_of(repo, f"{shutil.which('node')} check.js")
    assert "chooses its own Node" in found["cause"]
    assert not [line for line in found["rejected"] if "Node" in line]


@needs("node")
def test_a_regression_on_an_unexpected_version_is_still_its_commits(repo, nvm):
    repo.commit({".nvmrc": "16\n", **HASHES, "tag.js": "exports.tag = (t) => t.repeat(32);\n"})
    culprit = repo.commit({"tag.js": "exports.tag = (t) => t.repeat(31);\n"})
    found = diagnosis_of(repo, "node check.js")
    assert (found["status"], found["commit"]) == ("proven", culprit)
    assert "Node 16.20.2 cures it: it fails there too" in found["rejected"]


@needs_pythons
def test_a_commit_that_passed_on_the_python_of_its_day_is_not_blamed(repo, tmp_path, monkeypatch):
    subprocess.run([PYTHONS[12][0], "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (tmp_path / "env/lib/python3.12/site-packages/borrowed.py").write_text("WORD = 'red'\n")
    check = "import borrowed, paint\nassert paint.label() == borrowed.WORD, paint.label()\n"
    paint = "import enum\nclass Tone(str, enum.Enum):\n    RED = 'red'\n"
    with monkeypatch.context() as then:
        then.setenv("GIT_COMMITTER_DATE", "2022-01-01T12:00:00Z")
        repo.commit({"check.py": check, "paint.py": "def label():\n    return 'red'\n"})
        repo.commit({"paint.py": paint + "def label():\n    return f'{Tone.RED}'\n"})
    repo.commit({".python-version": "3.12\n"})
    found = diagnosis_of(repo, f"{tmp_path}/env/bin/python check.py")
    assert (found["status"], found["commit"]) == ("proven", None)
    assert (found["family"], found["package"], found["first_bad"]) == (
        "toolchain",
        "python",
        "3.11",
    )


@needs_pythons
@pytest.mark.parametrize(
    ("check", "proven"),
    [("import asyncore", True), ("import drive; assert drive.AGE == 1", False)],
    ids=["the interpreter", "the release that comes with it"],
)
def test_another_python_gets_a_release_that_fits_it(repo, tmp_path, monkeypatch, check, proven):
    def release(folder, age):
        code = f"import plain, sys\nAGE = {age}\nsys.path.append('.')\n"
        code += "def main():\n    import check\n"
        return wheel(folder, "drive", f"{age}.0", {"drive.py": code}, script="drive = drive:main")

    monkeypatch.setenv("UV_NO_CACHE", "1")
    env, site = tmp_path / "env", tmp_path / "env/lib/python3.12/site-packages"
    subprocess.run([PYTHONS[12][0], "-m", "venv", "--without-pip", env], check=True)
    install = [find_uv_bin(), "pip", "install", "-q", "--python", env / "bin/python"]
    subprocess.run([*install, release(tmp_path / "new", 2)], check=True)
    metadata = site / "drive-2.0.dist-info/METADATA"
    metadata.write_text(f"{metadata.read_text()}Requires-Python: >=3.12\n")
    (site / "plain.py").touch()
    monkeypatch.setenv("PIP_FIND_LINKS", str(release(tmp_path / "index", 1).parent))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PATH", f"{env}/bin", prepend=":")
    repo.commit({"check.py": f"{check}\n", ".python-version": "3.11\n"})
    found = diagnosis_of(repo, "drive")
    ours = next(each for each in found["hypotheses"] if each["family"] == "toolchain")
    assert (ours["result"] == "proven") == proven, ours["reason"]
    assert "drive 1.0" in " ".join([ours["reason"], *found["notes"]])


def test_a_missing_program_gets_install_it_and_no_search_of_history(repo):
    repo.commit({"check.sh": "true\n"})
    repo.commit({"check.sh": "set -e\nimage-measure a.png\n"})
    repo.commit({"notes": "a\n"})
    found = diagnosis_of(repo, "sh check.sh")
    assert (found["status"], found["family"], found["commit"]) == ("unproven", "environment", None)
    assert found["would_prove"].startswith("Install `image-measure`")
    assert "check.sh:2" in found["would_prove"]
    assert found["runs"] <= 5 and not [s for s in found["search"] if "commit" in s["what"]]


def test_a_program_that_the_project_once_had_does_not_excuse_a_commit(repo):
    repo.commit({"check.sh": "chmod -R +x bin; PATH=bin:$PATH; own-tool\n", "bin/own-tool": ":\n"})
    culprit = repo.commit({"bin/own-tool": None, "bin/other": "# something else\n"})
    assert diagnosis_of(repo, "sh check.sh")["commit"] == culprit


def test_a_program_that_a_script_does_without_is_not_the_answer(repo):
    repo.commit({"check.sh": "paint-it\ngrep -q on state\n", "state": "off\n"})
    assert "paint-it" not in diagnosis_of(repo, "sh check.sh")["would_prove"]
