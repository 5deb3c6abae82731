"""Swapping npm packages, with modules laid out by file and shell scripts for the clients."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from diagnose_support import diagnosis_of
from redproof.ecosystems.node.packages import pins as node_packages
from redproof.ecosystems.node.packages.ranges import satisfies
from workspace_support import output, workspace_for

IGNORE = {".gitignore": "node_modules\n.pnp.cjs\n", "package.json": '{"name": "app"}'}
# In the form that Yarn 4 writes, less the checksums.
BERRY_LOCK = """# Manual changes might be lost - proceed with caution!

__metadata:
  version: 10

"app@workspace:.":
  version: 0.0.0-use.local
  resolution: "app@workspace:."
  dependencies:
    dep: "npm:^2.0.0"

"dep@npm:^1.0.0":
  version: 1.3.0
  resolution: "dep@npm:1.3.0"

"dep@npm:^2.0.0":
  version: 2.0.0
  resolution: "dep@npm:2.0.0"
"""


def module(folder, name, version, **fields):
    manifest = json.dumps({"name": name, "version": version, **fields})
    return {f"{folder}/package.json": manifest, f"{folder}/v": f"{name}@{version}\n"}


@pytest.fixture
def client(tmp_path, monkeypatch):
    (tmp_path / "clients").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "clients"), prepend=":")
    monkeypatch.setenv("REDPROOF_CACHE", str(tmp_path / "cache"))

    def write(name, script):
        (tmp_path / "clients" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "clients" / name).chmod(0o755)

    return write


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Each release comes with the newest `dep`."""

    def install(job, name, version):
        folder = tmp_path / "fresh" / name / version
        needs = {"dep": f"^{version}"} if name == "mid" else {}
        files = module(folder, name, version, dependencies=needs)
        for path, text in (files | module(folder / "node_modules/dep", "dep", "9.0.0")).items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(text)
        return folder

    monkeypatch.setattr(node_packages, "_install", install)


def seen(workspace, **pins):
    return output(workspace, packages=tuple((f"npm:{name}", to) for name, to in pins.items()))


@pytest.mark.parametrize(
    ("wanted", "inside", "outside"),
    [
        ("^1.2.0", "1.2.0 1.10.0", "1.1.9 2.0.0 1.3.0-rc.1"),
        ("^0.2.1", "0.2.5", "0.3.0 0.2.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("~1.2", "1.2.9", "1.3.0"),
        ("~>1.2", "1.2.9", "1.3.0"),
        ("1.x || =3.0.0", "1.9.0 3.0.0", "2.0.0 3.0.1"),
        (">= 2.1.2 < 3", "2.9.0", "2.1.1 3.0.0"),
        ("1 - 2", "2.9.0", "3.0.0"),
        (">1.2", "1.3.0", "1.2.9"),
        (">=1.0.0-0 <2.0.0-0", "1.0.0", "2.0.0"),
        ("*", "0.0.1", ""),
        ("npm:other@^1", "", "1.0.0"),
        pytest.param("1" * 5000, "", "1.0.0", id="endless"),
    ],
)
def test_ranges(wanted, inside, outside):
    assert [v for v in f"{inside} {outside}".split() if satisfies(v, wanted)] == inside.split()


def test_each_copy_is_swapped_apart_and_a_parent_keeps_what_fits_it(repo, fresh):
    repo.commit(IGNORE)
    repo.write(module("node_modules/dep", "dep", "2.0.0"))
    repo.write(module("node_modules/mid", "mid", "1.1.0"))
    repo.write(module("node_modules/mid/node_modules/dep", "dep", "1.3.0"))
    repo.write(module("node_modules/.pnpm/dep@0.1.0/node_modules/dep", "dep", "0.1.0"))
    with workspace_for(repo, "cd node_modules; echo $(cat dep/v mid/v mid/*/dep/v)") as workspace:
        copies = {"npm:dep": "2.0.0", "npm:mid": "1.1.0", "npm:dep@1.3.0": "1.3.0"}
        assert workspace.installed() == copies
        assert (
            seen(workspace, mid="1.0.0", **{"dep@1.3.0": "1.1.0"})
            == "dep@2.0.0 mid@1.0.0 dep@1.1.0"
        )
        assert seen(workspace, mid="9.0.0") == "dep@2.0.0 mid@9.0.0 dep@9.0.0"
        assert seen(workspace) == "dep@2.0.0 mid@1.1.0 dep@1.3.0"


def test_an_alias_is_never_fetched_by_its_own_name(repo, fresh):
    repo.commit(IGNORE | module("node_modules/nick", "dep", "2.0.0"))
    with workspace_for(repo, "cat node_modules/nick/v") as workspace:
        assert (workspace.installed(), seen(workspace, dep="1.0.0")) == (
            {"npm:dep": "2.0.0"},
            "dep@1.0.0",
        )
        assert (
            workspace.run(
                replace(workspace.red, packages=(("npm:nick", "1.0.0"),)), timeout=60
            ).phase
            == "setup"
        )


def test_an_install_in_the_loop_runs_but_leaves_the_swapped_version(repo, fresh, client):
    repo.commit(IGNORE | module("node_modules/dep", "dep", "2.0.0"))
    client(
        "npm",
        "rm -rf node_modules; mkdir -p node_modules/dep; echo locked >node_modules/dep/v; exit 7",
    )
    with workspace_for(repo, "npm ci --silent; echo $? $(cat node_modules/dep/v)") as workspace:
        assert [seen(workspace, dep="1.0.0"), seen(workspace)] == ["7 dep@1.0.0", "7 locked"]


def test_pnpm_is_told_not_to_verify_the_copied_modules(repo):
    repo.commit(IGNORE)
    with workspace_for(repo, "echo $npm_config_verify_deps_before_run") as workspace:
        assert output(workspace) == "false"


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({}, ""),
        ({"pnpm-lock.yaml": ""}, "--ignore-scripts"),
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "onlyBuiltDependencies:\n  - dep\n"}, ""),
        (
            {".yarnrc.yml": "enableScripts: false\n"},
            "--registry=https://yarn.invalid --ignore-scripts",
        ),
    ],
)
def test_npm_fetches_as_the_projects_client_would(repo, client, files, options):
    repo.commit(IGNORE | files | module("node_modules/dep", "dep", "2.0.0"))
    client("node", "echo any")
    client("pnpm", '[ "$COREPACK_ENABLE_AUTO_PIN" = 0 ] || echo >>package.json; echo 10.0.0')
    client("yarn", "echo https://yarn.invalid")
    client("npm", 'mkdir -p "$3/node_modules/dep"; echo "$@" >"$3/node_modules/dep/v"')
    with workspace_for(repo, "cat node_modules/dep/v") as workspace:
        given = seen(workspace, dep="1.0.0").partition("dep@1.0.0")[2]
        assert given.removesuffix("--fetch-retries=0").strip() == options


def test_plug_n_play_is_installed_for_each_run_with_our_resolutions(repo, client):
    repo.commit(IGNORE | {"yarn.lock": BERRY_LOCK})
    client("yarn", "tr -d '\\n' <package.json >.pnp.cjs")
    with workspace_for(repo, ": yarn; cat .pnp.cjs") as workspace:
        assert workspace.installed() == {"npm:dep": "2.0.0", "npm:dep@1.3.0": "1.3.0"}
        pinned = json.loads(seen(workspace, **{"dep@1.3.0": "1.1.0"}))
        assert pinned["resolutions"] == {"dep@npm:^1.0.0": "1.1.0"}
        assert json.loads(seen(workspace)) == {"name": "app"}


def test_a_log_of_direct_dependencies_does_not_clear_the_indirect_ones(repo, tmp_path):
    repo.write(module("node_modules/mid", "mid", "1.0.0"))
    repo.commit(IGNORE | module("node_modules/dep", "dep", "2.0.0"))
    (tmp_path / "green.log").write_text("dependencies:\n+ mid 1.0.0\n")
    found = diagnosis_of(repo, "echo Error: off; false", good_freeze=str(tmp_path / "green.log"))
    ruling = next(each for each in found["hypotheses"] if each["family"] == "dependency")
    assert ruling["result"] == "inconclusive" and "such as dep" in ruling["reason"]


def test_plug_n_plays_install_does_not_mend_a_stale_lock_file(repo, client):
    repo.commit(IGNORE | {"yarn.lock": BERRY_LOCK})
    client("yarn", "echo mended >>yarn.lock; echo map >.pnp.cjs")
    with workspace_for(repo, ": yarn; cat .pnp.cjs; git diff --exit-code") as workspace:
        assert output(workspace) == "map"


@pytest.mark.parametrize(
    ("command", "files"), [("echo ran", {}), (": pytest; echo ran", {".pnp.cjs": ""})]
)
def test_a_loop_that_needs_no_yarn_gets_no_install(repo, client, command, files):
    repo.commit(IGNORE | {"yarn.lock": BERRY_LOCK})
    repo.write(files)
    client("yarn", "exit 1")
    with workspace_for(repo, command) as workspace:
        assert (output(workspace), workspace.installed()) == ("ran", {})


def test_fields_of_the_wrong_type_do_not_stop_a_pin(repo, client):
    manifest = '{"resolutions": null, "dependencies": []}'
    repo.commit(IGNORE | {"yarn.lock": BERRY_LOCK, "package.json": manifest})
    client("yarn", "true")
    with workspace_for(repo, ": yarn; tr -d '\\n' <package.json") as workspace:
        pinned = json.loads(seen(workspace, new="1.0.0"))
        assert pinned == {"resolutions": {"new": "1.0.0"}, "dependencies": {"new": "1.0.0"}}


def test_nothing_is_swapped_behind_a_link_out_of_the_checkout(repo, fresh, tmp_path):
    shared = tmp_path / "shared/node_modules/@scope"
    for path, text in module(shared / "dep", "@scope/dep", "2.0.0").items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    repo.commit(IGNORE)
    (repo.root / "node_modules").mkdir()
    (repo.root / "node_modules/@scope").symlink_to(shared)
    with workspace_for(repo, "true") as workspace:
        run = workspace.run(
            replace(workspace.red, packages=(("npm:@scope/dep", "1.0.0"),)), timeout=60
        )
        assert (run.phase, (shared / "dep/v").read_text()) == ("setup", "@scope/dep@2.0.0\n")
