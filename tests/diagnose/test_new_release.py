"""Nothing pins the packages, and nobody has a list of yesterday's versions."""

import hashlib
import json
import os
import shlex
import socket
import zipfile

import pytest

from diagnose_support import diagnosis_of
from index_support import archive, publish, serving, upload, use_for_npm
from redproof.ecosystems.python.packages import installers
from redproof.ecosystems.python.requirements import index_settings
from support import needs
from workspace_support import make_venv, shell

OLD, NEW = "def slug(text): return text.lower()", "def to_slug(text): return text.lower()"
CHECK = "import blog\nassert blog.link('A') == 'a', 'off'\n"


def commit_on(repo, monkeypatch, day, files):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")
    return repo.commit(files)


def answer(found):
    return found["status"], found["family"], found["package"], found["first_bad"], found["commit"]


@pytest.fixture
def python(tmp_path, monkeypatch):
    """The check's command, where `web` brings in `words`, which dropped `slug` in 2022."""
    site, index = make_venv(tmp_path / "venv"), tmp_path / "index"
    with serving(index) as url:
        for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", url)
        monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
        monkeypatch.setenv("REDPROOF_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        upload(index, "words", "1.0", OLD, "2020-01-01")
        upload(index, "words", "1.1", OLD, "2021-06-01")
        upload(index, "words", "1.2", NEW, "2022-01-01")
        upload(index, "extra", "1.0", "", "2020-01-01")
        web = "import words\ndef link(text): return getattr(words, 'slug', str)(text)"
        for file in (
            upload(index, "words", "2.0", NEW, "2023-01-01"),
            upload(index, "web", "1.0", web, "2020-01-01", ["words"]),
        ):
            with zipfile.ZipFile(file) as packed:
                packed.extractall(site)
        yield f"{shlex.quote(str(tmp_path / 'venv/bin/python'))} check.py"


def first_use(repo, monkeypatch, day):
    start = {"check.py": CHECK, "blog.py": "link = str.lower\n", "requirements.txt": "web\n"}
    commit_on(repo, monkeypatch, "2020-06-01", start)
    return commit_on(repo, monkeypatch, day, {"blog.py": "from web import link\n"})


def test_an_indirect_package_is_found_by_date_and_its_first_use_is_not_blamed(
    repo, python, monkeypatch
):
    first_use(repo, monkeypatch, "2021-01-01")
    commit_on(repo, monkeypatch, "2024-06-01", {"notes.txt": "made while it was red\n"})
    found = diagnosis_of(repo, python)
    assert answer(found) == ("proven", "dependency", "words", "1.2", None)
    repo.git("apply", stdin=found["patch"].encode())
    assert (repo.root / "requirements.txt").read_text() == "words<1.2\nweb\n"


def test_a_commit_that_was_made_after_the_release_is_to_blame(repo, python, monkeypatch):
    culprit = first_use(repo, monkeypatch, "2022-06-01")
    assert answer(diagnosis_of(repo, python)) == ("proven", "code", None, None, culprit)


def test_an_index_that_cannot_be_reached_is_said_to_be(repo, python, monkeypatch):
    commit_on(repo, monkeypatch, "2021-01-01", {"check.py": "from words import slug\n"})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        found = diagnosis_of(repo, python)
    assert (found["status"], found["family"]) == ("unproven", "dependency")
    assert "words 2.0" in found["cause"] and "index could not be reached" in found["cause"]


@pytest.mark.parametrize(("name", "status"), [("extra", "proven"), ("private", "unproven")])
def test_a_declared_package_that_is_not_installed_gets_no_search(repo, python, name, status):
    repo.commit({"check.py": "import blog\n", "blog.py": ""})
    repo.commit({"blog.py": f"import {name}\n", "requirements.txt": f"{name}\n"})
    found = diagnosis_of(repo, python)
    assert (found["status"], found["family"], found["commit"]) == (status, "dependency", None)
    assert (found["suggestion"] or found["would_prove"]).startswith(f"Install {name}: `")
    assert not [step for step in found["search"] if "commit" in step["what"]]


def test_uv_is_sent_to_pips_index_with_no_password_on_its_command_line():
    options, variables = installers.translated(
        ":env:.index-url='https://me:secret@mine.invalid'\n:env:.no-index='1'\n"
        "global.index-url='https://other.invalid'\nglobal.find-links='\\n/a\\n/b'\n",
        {},
    )
    assert options == ["--no-index"]
    assert variables["UV_DEFAULT_INDEX"] == "https://me:secret@mine.invalid"
    assert variables["UV_FIND_LINKS"] == "/a,/b"


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "-i https://mine.invalid\nprivate\n"},
        {"pyproject.toml": '[[tool.poetry.source]]\nname = "a"\nurl = "https://mine.invalid"\n'},
    ],
)
def test_a_private_name_is_not_asked_of_another_index(files):
    config = "global.index-url='https://other.invalid'"
    _, variables = installers.translated(config, index_settings(files))
    assert variables["UV_DEFAULT_INDEX"] == variables["PIP_INDEX_URL"] == "https://mine.invalid"
    assert "other.invalid" not in str(variables)


@needs("npm")
def test_an_indirect_npm_package_is_found_by_date(repo, tmp_path, monkeypatch):
    folder = tmp_path / "registry"
    with serving(folder) as url:
        use_for_npm(monkeypatch, url, tmp_path)
        for version, value, year in (("1.0.0", 1, 2020), ("1.1.0", 2, 2022)):
            source = {"index.js": f"module.exports = {value}"}
            publish(folder, url, "inner", version, source, f"{year}-01-01")
        source = {"index.js": "module.exports = require('inner')"}
        publish(folder, url, "outer", "1.0.0", source, "2020-01-01", dependencies={"inner": "^1"})
        package = {"keywords": ["outer"], "dependencies": {"outer": "^1"}}
        files = {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps(package, indent=2),
            "check.js": "require('assert').equal(require('outer'), 1)\n",
        }
        commit_on(repo, monkeypatch, "2021-01-01", files)
        shell("npm install --no-package-lock", repo.root)
        found = diagnosis_of(repo, "node check.js")
    assert answer(found) == ("proven", "dependency", "inner", "1.1.0", None)
    assert found["evidence"][0]["quote"].strip() == '"outer": "^1"'
    repo.git("apply", stdin=found["patch"].encode())
    assert json.loads((repo.root / "package.json").read_text())["overrides"] == {"inner": "1.0.0"}


RELEASES = {"1.0.0": 1, "1.1.0": 1, "1.2.0": 2, "1.3.0": 2}


@needs("go")
def test_go_mod_is_followed_through_history(repo, tmp_path, monkeypatch):
    module, proxy = "example.invalid/gauge", tmp_path / "proxy"
    (folder := proxy / module / "@v").mkdir(parents=True)
    (folder / "list").write_text("".join(f"v{version}\n" for version in RELEASES))
    for version, value in RELEASES.items():
        (folder / f"v{version}.info").write_text(json.dumps({"Version": f"v{version}"}))
        (folder / f"v{version}.mod").write_text(f"module {module}\n")
        with zipfile.ZipFile(folder / f"v{version}.zip", "w") as packed:
            packed.writestr(f"{module}@v{version}/g.go", f"package gauge\nconst Value = {value}\n")
    settings = {"GOPROXY": proxy.as_uri(), "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
    for name, value in (settings | {"GOMODCACHE": tmp_path / "modules"}).items():
        monkeypatch.setenv(name, str(value))
    source = f'package shop\nimport "{module}"\nvar _ [1]int = [gauge.Value]int{{}}\n'
    repo.write({"go.mod": "module shop\n\ngo 1.21\n", "shop.go": source})
    for version in ("1.0.0", "1.3.0"):
        shell(f"go get {module}@v{version}", repo.root)
        bump = repo.commit()
    found = diagnosis_of(repo, "go build ./...")
    assert answer(found) == ("proven", "dependency", module, "v1.2.0", bump)
    repo.git("apply", stdin=found["patch"].encode())
    assert shell(f"go build ./... && go list -m {module}", repo.root) == f"{module} v1.1.0"


@needs("cargo")
def test_cargo_lock_is_followed_through_history(repo, tmp_path):
    registry, rows = tmp_path / "registry", []
    (registry / "index/ga/ug").mkdir(parents=True)
    for version, value in RELEASES.items():
        file, manifest = registry / f"gauge-{version}.crate", f'name="gauge"\nversion="{version}"'
        source = f"pub const VALUE: u8 = {value};"
        files = {"Cargo.toml": f"[package]\n{manifest}", "src/lib.rs": source}
        archive(file, f"gauge-{version}", files)
        row = {"name": "gauge", "vers": version, "deps": [], "features": {}}
        rows.append(row | {"cksum": hashlib.sha256(file.read_bytes()).hexdigest(), "yanked": False})
    (registry / "index/ga/ug/gauge").write_text("\n".join(map(json.dumps, rows)))
    sources = f'crates-io.replace-with = "ours"\nours.local-registry = "{registry}"\n'
    source = "const _: () = assert!(gauge::VALUE == 1);\n"
    repo.write({".cargo/config.toml": f"[source]\n{sources}", "src/lib.rs": source})
    package = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n'
    for wanted in ("=1.0.0", "1.3"):
        repo.write({".gitignore": "target\n", "Cargo.toml": f'{package}gauge = "{wanted}"\n'})
        shell("cargo generate-lockfile", repo.root)
        bump = repo.commit()
    found = diagnosis_of(repo, "cargo check --locked")
    assert answer(found) == ("proven", "dependency", "gauge", "1.2.0", bump)
    repo.git("apply", stdin=found["patch"].encode())
    shell("cargo check --locked", repo.root)
