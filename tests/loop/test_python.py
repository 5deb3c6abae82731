import sys
from dataclasses import replace
from pathlib import Path

import pytest

from redproof.diagnose import trace
from redproof.ecosystems.packages import formats_of
from redproof.errors import BadInput
from support import PYTEST, PYTHON, Repo
from workspace_support import (
    BACKEND,
    TOOLS,
    at,
    contents,
    make_venv,
    output,
    shell,
    wheel,
    workspace_for,
)

PROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "shop"
version = "1"
dependencies = [{}]
"""
SHOP = "from shop._version import VERSION\ndef main():\n    print({}, VERSION)\n"
MAIN = "-c 'import shop; shop.main()'"


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "my project")


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    """Three releases of `dep`, and no way to any other index."""
    folder = tmp_path / "wheels"
    for version in ("1.0", "2.0", "10.0", "11.0rc1"):
        files = {"dep/__init__.py": f"V = {version!r}\ndef main(): print(V)", "space/dep.py": ""}
        files[f"dep/only_{version[:-2]}.py"] = ""
        wheel(folder, "dep", version, files, ["other"] * (version == "10.0"), "dep = dep:main")
    wheel(folder, "other", "1.0", {"other.py": ""})
    wheel(folder, "friend", "1.0", {"space/friend.py": ""})
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = [{str(folder)!r}]")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv-cache"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PATH", str(TOOLS), prepend=":")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


@pytest.fixture
def old(repo):
    """The commit where the shop prints 1. Today it prints 2, from a file of the same size."""
    files = {"pyproject.toml": PROJECT.format(""), "backend.py": BACKEND}
    files[".gitignore"] = ".venv\n_version.py\n__pycache__\n"
    commit = repo.commit({**files, "src/shop/__init__.py": SHOP.format(1)})
    repo.commit({"src/shop/__init__.py": SHOP.format(2)})
    return commit


def install(repo, what, venv=".venv"):
    site = make_venv(repo.root / venv)
    shell(f"uv pip install --python {venv} {what}", repo.root)
    return site


@pytest.mark.parametrize("how", ["-e .", "."])
def test_an_installed_project_runs_from_the_checkout(repo, old, how):
    install(repo, how)
    commands = [
        f".venv/bin/python {MAIN}",
        ".venv/bin/shop",
        f"'{repo.root}/.venv/bin/shop'",
        ". .venv/bin/activate && shop",
        f"env -i .venv/bin/python -I {MAIN}",
    ]
    with workspace_for(repo, commands[0]) as workspace:
        for command in commands:
            assert output(workspace, at(workspace, old), command=command) == "1 7"
            assert output(workspace, command=command) == "2 7"


def test_an_environment_outside_the_tree(repo, old, tmp_path, monkeypatch):
    install(repo, "-e .", "../env")
    before = contents(tmp_path / "env")
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin", prepend=":")
    for command in ("shop", "../env/bin/shop", f"PYTHONPATH=x {tmp_path}/env/bin/python {MAIN}"):
        with workspace_for(repo, command) as workspace:
            assert output(workspace, at(workspace, old)) == "1 7"
    assert contents(tmp_path / "env") == before


def test_the_import_hook_of_setuptools(repo, old):
    template = pytest.importorskip("setuptools.command.editable_wheel")._finder_template
    repo.write({"src/shop/_version.py": "VERSION = 7"})
    site = make_venv(repo.root / ".venv")
    finder = template("shop", {"shop": str(repo.root / "src/shop")}, {})
    (site / "__editable___shop_finder.py").write_text(finder)
    (site / "shop.pth").write_text("import __editable___shop_finder as f; f.install()")
    with workspace_for(repo, f".venv/bin/python {MAIN}") as workspace:
        assert output(workspace, at(workspace, old)) == "1 7"


def test_pythonpath_and_the_users_own_sitecustomize(repo, old, monkeypatch):
    repo.write({"src/shop/_version.py": "VERSION = 7", "src/sitecustomize.py": "print(end='hi ')"})
    monkeypatch.setenv("PYTHONPATH", str(repo.root / "src"))
    base = sys._base_executable
    with workspace_for(repo, f"{base} {MAIN}") as workspace:
        assert [output(workspace, at(workspace, old)), output(workspace)] == ["1 7", "hi 2 7"]
        injected = "import sys; print('redproof_pytest' in sys.modules)"
        assert output(workspace, command=f'PYTHONPATH=src {base} -c "{injected}"') == "hi True"


def test_a_path_that_the_code_works_out_is_noticed(repo, old, monkeypatch):
    monkeypatch.setenv("REDPROOF_MOUNTS", "off")
    script = f"import sys; sys.path.insert(0, {str(repo.root / 'src')[::-1]!r}[::-1]); import shop"
    repo.write({"src/shop/_version.py": "VERSION = 7", "run.py": script})
    with workspace_for(repo, f"{PYTHON} run.py") as workspace:
        assert "imported shop" in workspace.run(workspace.red, timeout=60).blind


def test_a_script_that_names_the_users_environment(repo, old):
    install(repo, "-e .")
    repo.write({"test.sh": f"'{repo.root}/.venv/bin/shop'"})
    with workspace_for(repo, "sh test.sh") as workspace:
        assert output(workspace) == "2 7"


def test_a_compiled_module_is_suspect_once_its_source_differs(repo):
    old = repo.commit({"fast.c": "1", ".gitignore": "*.so\n", "fast.abi3.so": "built"})
    repo.commit({"fast.c": "2"})
    with workspace_for(repo, "cat fast.abi3.so") as workspace:
        assert output(workspace) == "built"
        assert "fast.abi3.so" in workspace.run(at(workspace, old), timeout=60).blind


def test_libraries_are_compiled_once_and_never_stale(repo, old):
    site = install(repo, "dep==1.0")
    spy = (
        "sys.addaudithook(lambda e, a: e == 'compile' and 'dep' in str(a[1]) and print(end='new '))"
    )
    with workspace_for(
        repo, f'.venv/bin/python -c "import sys; {spy}; import dep; dep.main()"'
    ) as workspace:
        source = (site / "dep/__init__.py").read_text()
        (site / "dep/__init__.py").write_text(f"{source}\nV = {str(site)!r}")
        assert [output(workspace), output(workspace)] == [f"new {site}", str(site)]
        (site / "dep/__init__.py").write_text(source)
        assert output(workspace).endswith("1.0")


@pytest.mark.parametrize("installer", ["uv pip", f"{PYTHON} -m pip --python .venv/bin/python"])
def test_a_loop_that_installs_changes_only_its_layer(repo, old, installer):
    install(repo, "dep==1.0")
    with workspace_for(repo, f"{installer} install dep==2.0 && .venv/bin/dep") as workspace:
        assert output(workspace) == "2.0"
        assert output(workspace, command=".venv/bin/dep") == "1.0"


def test_what_setup_installs_is_kept(repo, old, tmp_path):
    setup = f"uv venv -q env && uv pip install -p env dep==2.0 && printf . >> {tmp_path}/n"
    with workspace_for(repo, "env/bin/dep", setup=setup) as workspace:
        assert [output(workspace), output(workspace, at(workspace, old))] == ["2.0", "2.0"]
    assert (tmp_path / "n").read_text() == "."


@pytest.mark.parametrize("synced", [True, False])
def test_uv_run_follows_the_lock_file(repo, old, synced):
    commits = []
    for version in ("1.0", "2.0"):
        repo.write({"pyproject.toml": PROJECT.format(f'"dep=={version}"')})
        shell("uv sync" if synced else "uv lock", repo.root)
        commits.append(repo.commit())
    repo.write({"src/shop/__init__.py": SHOP.format(3)})
    with workspace_for(repo, "echo $(uv run shop) $(uv run --frozen dep)") as workspace:
        assert output(workspace) == "3 7 2.0"
        assert any("uv sync" in note for note in workspace.notes) is not synced
        assert output(workspace, at(workspace, commits[0]), command="uv run dep | grep ^1") == "1.0"
        assert output(workspace, at(workspace, commits[1])) == "2 7 2.0"
        assert output(workspace, at(workspace, commits[0])) == "2 7 1.0"
        assert workspace.installed() == {"dep": "2.0"}
        assert output(workspace, packages=(("dep", "1.0"),)) == "3 7 1.0"


def test_pinned_versions_replace_the_installed_ones(repo, old):
    install(repo, "dep==2.0 friend")
    report = """
        from importlib import metadata, util
        names = "dep", "dep.only_2", "space.dep", "space.friend", "other"
        found = [n for n in names if util.find_spec(n.split(".")[0]) and util.find_spec(n)]
        print(*found, *(d.version for d in metadata.distributions() if d.name == "dep"))
    """
    repo.write({"report.py": report})
    with workspace_for(repo, f"'{repo.root}/.venv/bin/python' report.py") as workspace:
        assert output(workspace, packages=(("Dep", "1.0"),)) == "dep space.dep space.friend 1.0"
        assert output(workspace, packages=(("dep", None),)) == "space.friend"
        assert output(workspace, packages=(("dep", "10.0"),)).endswith("other 10.0")
        assert output(workspace) == "dep dep.only_2 space.dep space.friend 2.0"
        assert output(workspace, command=".venv/bin/dep", packages=(("dep", "1.0"),)) == "1.0"
        assert workspace.installed() == {"dep": "2.0", "friend": "1.0"}
        assert workspace.packages()[formats_of("dep")].published("dep") == ["1.0", "2.0", "10.0"]
        for pin in (("dep", "3.0"), ("--help", "1")):
            assert (
                workspace.run(replace(workspace.red, packages=(pin,)), timeout=60).phase == "setup"
            )


def test_a_missing_test_runner_is_bad_input(repo, old):
    make_venv(repo.root / ".venv")
    for command in (".venv/bin/python -m pytest", ".venv/bin/pytest"):
        with (
            pytest.raises(BadInput, match="pytest was not found"),
            workspace_for(repo, command) as workspace,
        ):
            workspace.run(workspace.red, timeout=60)


@pytest.mark.parametrize("active", [False, True])
def test_a_projects_environment_that_is_not_active_is_pointed_out(repo, old, monkeypatch, active):
    make_venv(repo.root / ".venv")
    folder = repo.root / ".venv/bin" if active else Path(sys.executable).parent
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    with workspace_for(repo, "python -c pass") as workspace:
        workspace.run(workspace.red, timeout=60)
        assert (
            any(".venv is not active, so `python` is" in note for note in workspace.notes) != active
        )


def test_pytest_gets_its_collector_back_and_is_traced_before_the_projects_code_runs(repo):
    test = "import gc\nimport shop\ndef test_it():\n    assert gc.isenabled() and shop.COLLECTED\n"
    repo.commit({"shop.py": "import gc\nCOLLECTED = gc.isenabled()\n", "test_shop.py": test})
    with workspace_for(repo, f"{PYTEST} -p shop") as workspace:
        outcome = workspace.run(workspace.red, inject=trace.INJECT)
        seen = trace.read_trace(outcome.folder)
    assert (outcome.exit_code, seen.imported["shop.py"], seen.run["test_shop.py"]) == (
        0,
        {1, 2},
        {4},
    )
