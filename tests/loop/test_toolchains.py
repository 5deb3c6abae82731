import json
import os
import shutil
from dataclasses import replace

import pytest

from diagnose_support import diagnosis_of
from index_support import publish, serving, use_for_npm
from redproof.ecosystems.node.packages import installs
from redproof.ecosystems.packages import formats_of
from redproof.loop import injection
from redproof.loop import run_setup as job
from support import needs
from workspace_support import at, contents, make_venv, output, shell, workspace_for

MANAGERS = [pytest.param(name, marks=needs(name)) for name in ("npm", "pnpm")]


def package(name, **fields):
    return json.dumps({"name": name, "version": "1.0.0", **fields})


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Releases of `dep`, on loopback."""
    folder = tmp_path / "registry"
    with serving(folder) as url:
        for version in ("1.0.0", "2.0.0", "11.0.0-rc.1", "10.0.0"):
            files = {"index.js": f"exports.v = '{version}'"}
            files["cli.js"] = "#!/usr/bin/env node\nconsole.log(require('./index').v)"
            publish(folder, url, "dep", version, files, bin={"dep": "cli.js"})
        use_for_npm(monkeypatch, url, tmp_path)
        yield folder


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_workspace_is_built_and_linked_inside_the_checkout(repo, registry, manager):
    build = {"build": "mkdir -p dist && cp src.js dist/index.js"}
    link = "workspace:*" if manager == "pnpm" else "*"
    repo.write(
        {
            ".gitignore": "node_modules\ndist\n",
            "package.json": package("root", workspaces=["packages/*"]),
            "pnpm-workspace.yaml": "packages: ['packages/*']",
            "packages/lib/package.json": package("@my/lib", main="dist/index.js", scripts=build),
            "packages/lib/src.js": "exports.v = 1",
            "packages/lib/dist/index.js": "exports.v = 'stale'",
            "packages/app/package.json": package("app", dependencies={"@my/lib": link}),
        }
    )
    shell(f"{manager} install", repo.root)
    old = repo.commit()
    repo.commit({"packages/lib/src.js": "exports.v = 2", "node_modules/.cache/user": ""})
    command = "mkdir ../../node_modules/.cache && node -p 'require(\"@my/lib\").v'"
    with workspace_for(repo, command, "packages/app") as workspace:
        assert [output(workspace), output(workspace, at(workspace, old))] == ["2", "1"]
        assert f"build (inferred): cd packages/lib && {manager} run build" in workspace.notes
        assert workspace.installed() == {}


@pytest.mark.parametrize("manager", MANAGERS)
def test_lock_files_and_pinned_versions(repo, registry, manager):
    commits = []
    for version in ("1.0.0", "2.0.0"):
        manifest = package("app", dependencies={"dep": version})
        repo.write({".gitignore": "node_modules\n", "package.json": manifest})
        shell(f"{manager} install", repo.root)
        commits.append(repo.commit())
    with workspace_for(repo, "node_modules/.bin/dep") as workspace:
        old = at(workspace, commits[0])
        assert output(workspace, old) == "2.0.0"  # today's will do, until a run fails with them
        assert output(workspace, old, command="node_modules/.bin/dep | grep ^1") == "1.0.0"
        assert [output(workspace, world) for world in (workspace.red, old)] == ["2.0.0", "1.0.0"]
        assert workspace.installed() == {"npm:dep": "2.0.0"}
        assert output(workspace, packages=(("npm:dep", "10.0.0"),)) == "10.0.0"
        absent = replace(
            workspace.red, command="node -e 'require(\"dep\")'", packages=(("npm:dep", None),)
        )
        assert "Cannot find module 'dep'" in workspace.run(absent, timeout=60).text
        assert output(workspace) == "2.0.0"
        if manager == "npm":
            assert workspace.packages()[formats_of("npm:")].published("npm:dep") == [
                "1.0.0",
                "2.0.0",
                "10.0.0",
            ]
            unknown = replace(workspace.red, packages=(("npm:dep", "3.0.0"),))
            assert workspace.run(unknown, timeout=60).phase == "setup"


@needs("npm")
def test_modules_are_borrowed_when_a_lock_file_cannot_be_installed(repo, registry):
    old = repo.commit({"package-lock.json": "broken", ".gitignore": "node_modules\n"})
    repo.write({"package-lock.json": None, "package.json": package("a", dependencies={"dep": "2"})})
    shell("npm install", repo.root)
    with workspace_for(repo, "node_modules/.bin/dep") as workspace:
        assert output(workspace, replace(at(workspace, old), commit=workspace.head)) == "2.0.0"
        assert any("borrowed yours instead" in note for note in workspace.notes)
    shutil.rmtree(repo.root / "node_modules")
    with workspace_for(repo, "node_modules/.bin/dep") as workspace:
        assert output(workspace) == "2.0.0"


@needs("npm")
def test_an_npm_package_and_its_first_bad_release_are_proven(repo, registry, tmp_path):
    check = "require('assert').ok(require('dep').v == '1.0.0', 'too new');\n"
    manifest = package("app", dependencies={"dep": "*"})
    repo.commit({".gitignore": "node_modules\n", "package.json": manifest, "check.js": check})
    shell("npm install --no-package-lock", repo.root)
    (tmp_path / "green.txt").write_text("app@1.0.0 /ci/app\n└── dep@1.0.0\n", encoding="utf-8")
    before = contents(repo.root)
    found = diagnosis_of(repo, "node check.js", good_freeze=str(tmp_path / "green.txt"))
    answer = [found[name] for name in ("status", "package", "first_bad", "commit")]
    assert answer == ["proven", "dep", "2.0.0", None]
    assert "dep@1.0.0" in found["suggestion"]
    assert contents(repo.root) == before


@needs("npm", "pnpm")
def test_an_indirect_pnpm_package_is_found_in_the_lock_files_history(repo, registry, monkeypatch):
    """Its parent moves too, and a fresh install of the old parent would bring the newest `dep`."""
    url = os.environ["npm_config_registry"]  # noqa: SIM112
    for version in ("1.0.0", "1.1.0"):
        files, needed = {"index.js": "exports.v = require('dep').v"}, {"dep": "*"}
        publish(registry, url, "mid", version, files, dependencies=needed)
    check = "require('assert').ok(require('mid').v == '1.0.0', 'too new');\n"
    for mid, dep in (("1.0.0", "1.0.0"), ("1.1.0", "10.0.0")):
        manifest = package("app", dependencies={"mid": mid}, pnpm={"overrides": {"dep": dep}})
        repo.write({".gitignore": "node_modules\n", "package.json": manifest, "check.js": check})
        shell("pnpm install", repo.root)
        bump = repo.commit()
    monkeypatch.setenv("CI", "true")
    before = contents(repo.root)
    found = diagnosis_of(repo, "node check.js")
    answer = [found[name] for name in ("status", "package", "first_bad", "commit")]
    assert answer == ["proven", "dep", "2.0.0", bump]
    assert "`dep@1.0.0`" in found["suggestion"]
    assert '"pnpm": {"overrides": {"dep": "^1.0.0"}}' in " ".join(found["patch"].split())
    assert contents(repo.root) == before


@needs("node")
def test_node_is_traced_where_redproof_is_installed_in_the_projects_environment(repo, monkeypatch):
    repo.commit({".gitignore": ".venv\n"})
    installed = shutil.copytree(job.INJECT, make_venv(repo.root / ".venv") / "inject")
    for module in (job, injection):
        monkeypatch.setattr(module, "INJECT", installed)
    monkeypatch.setenv("PATH", str(repo.root / ".venv/bin"), prepend=os.pathsep)
    with workspace_for(repo, "node -p process.env.NODE_OPTIONS") as workspace:
        run = workspace.run(workspace.red, timeout=60, inject={"redproof_trace": ""})
        assert run.exit_code == 0, run.text
        assert str(installed / "redproof_trace.cjs") in run.text


@needs("cargo")
def test_cargo_rebuilds_in_a_target_of_its_own(repo, monkeypatch):
    files = {"Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"', ".gitignore": "target\n"}
    old = repo.commit({**files, "src/main.rs": 'fn main() { println!("1") }'})
    repo.commit({"src/main.rs": 'fn main() { println!("2") }'})
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
    with workspace_for(repo, "target/debug/app") as workspace:
        assert [output(workspace), output(workspace, at(workspace, old)), output(workspace)] == [
            "2",
            "1",
            "2",
        ]
    monkeypatch.setenv("CARGO_TARGET_DIR", str(repo.root / "target"))
    with workspace_for(repo, "cargo run -q") as workspace:
        assert output(workspace) == "2"


@needs("go")
def test_go_never_answers_from_its_cache(repo):
    test = 'package app\nimport "testing"\nfunc TestIt(t *testing.T) {}'
    repo.commit({"go.mod": "module app\n", "app_test.go": test})
    with workspace_for(repo, "go test -vet=off ./...") as workspace:
        assert "cached" not in output(workspace) + output(workspace)


def test_large_modules_are_not_copied_and_stay_the_users(repo, monkeypatch):
    monkeypatch.setattr(installs, "SMALL", (1, 1))
    repo.write({"node_modules/a/package.json": package("a"), "node_modules/.cache/b": ""})
    repo.commit({".gitignore": "node_modules\n", "package.json": package("app")})
    with workspace_for(repo, "echo $(ls -A node_modules); touch node_modules/c") as workspace:
        assert [output(workspace), output(workspace)] == ["a", "a"]
        assert workspace.installed() == {"npm:a": "1.0.0"}


def test_committed_modules_follow_the_world(repo):
    old = repo.commit({"package.json": package("app"), "node_modules/a/index.js": "1"})
    repo.commit({"node_modules/a/index.js": "2"})
    with workspace_for(repo, "cat node_modules/a/index.js") as workspace:
        assert [output(workspace), output(workspace, at(workspace, old))] == ["2", "1"]
