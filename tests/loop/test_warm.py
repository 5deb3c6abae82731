"""Builds are kept between runs, and nothing stale decides one."""

import json
import os
import re
import time

import pytest

from redproof.loop.pruning import prune_cache
from redproof.loop.scratch import cache_folder
from support import PYTEST, PYTHON, needs
from workspace_support import BACKEND, at, output, shell, workspace_for

MAIN = """
    #include "unit.h"
    int printf(const char *, ...), rate(void);
    int main(void) { printf("%d%c\\n", rate(), UNIT); }
"""


def sources(rate, unit="a"):
    return {
        "rate.c": f"int rate(void) {{ return {rate}; }}\n",
        "unit.h": f"#define UNIT '{unit}'\n",
    }


@needs("make", "cc")
def test_make_compiles_what_changed_though_it_does_not_know_the_headers(repo):
    makefile = "prog: main.o rate.o\n\t@$(CC) -o $@ $^\n%.o: %.c\n\t@printf '$< '; $(CC) -c $<\n"
    files = {".gitignore": "*.o\nprog\n", "Makefile": makefile.encode(), "main.c": MAIN}
    header = repo.commit({**files, **sources(1, "b")})
    source = repo.commit(sources(1))
    repo.commit(sources(2))
    with workspace_for(repo, "make && ./prog") as workspace:
        worlds = [workspace.red, at(workspace, source), workspace.red, workspace.red]
        seen = [output(workspace, world) for world in (*worlds, at(workspace, header))]
        assert seen == ["main.c rate.c 2a", "rate.c 1a", "rate.c 2a", "2a", "main.c rate.c 1b"]
        assert output(workspace, command="echo $(ls)") == "Makefile main.c rate.c unit.h"


@needs("make", "cc")
@pytest.mark.parametrize("check", ["! make a.o 2>&1 | grep old", "mkdir o && make o/a.o && exit 1"])
def test_a_check_that_needs_a_cold_build_gets_one(repo, check):
    makefile = b"a.o o/a.o: a.c\n\t$(CC) -c -o $@ $<\n"
    repo.commit({"Makefile": makefile, "a.c": "#warning old\n", "check.sh": check})
    with workspace_for(repo, "sh check.sh") as workspace:
        runs = [workspace.run(workspace.red) for _ in range(3)]
        assert {(run.exit_code, run.text) for run in runs} == {(1, runs[0].text)}


@needs("cmake", "make", "cc")
def test_a_cmake_folder_is_configured_as_the_users_is(repo):
    lists = (
        "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_executable(${NAME} main.c rate.c)"
    )
    files = {".gitignore": "out\n", "CMakeLists.txt": lists, "main.c": MAIN}
    old = repo.commit({**files, **sources(1, "b")})
    repo.commit(sources(1))
    shell("cmake -B out -DNAME=shop", repo.root)
    with workspace_for(repo, "cmake --build out && out/shop") as workspace:
        assert output(workspace) == "1a"
        run = workspace.run(at(workspace, old))
        assert run.text.endswith("1b\n") and "main.c" in run.text and "rate.c" not in run.text


def test_bytecode_is_kept_and_follows_an_edit_of_the_same_size_and_second(repo):
    test = "import tax\ndef test_it():\n    assert tax.RATE == 1\n"
    spy = """
        import sys
        sys.addaudithook(lambda e, a: e == "compile" and "tax.py" in str(a[1]) and print("built"))
    """
    old = repo.commit(
        {"tax.py": "RATE = 2\n", "test_tax.py": test.replace("1", "2"), "conftest.py": spy}
    )
    repo.commit({"tax.py": "RATE = 1\n", "test_tax.py": test, "loud.py": "1 is 1\n"})
    with workspace_for(repo, f"{PYTEST} -s") as workspace:
        runs = [workspace.run(w) for w in (workspace.red, at(workspace, old), workspace.red)]
        assert [(r.exit_code, "built" in r.text) for r in runs] == [(0, True)] * 2 + [(0, False)]
        for _ in range(2):
            assert (
                output(workspace, command=f"{PYTHON} -c 'import loud' 2>&1 | grep -c Warn") == "1"
            )


@needs("npm")
def test_a_workspace_package_is_built_only_if_used_and_changed(repo, tmp_path):
    def package(name, **more):
        build = {"build": f"mkdir dist && cp a.js dist && printf '{name} ' >> {tmp_path}/built"}
        return json.dumps({"name": name, "main": "dist/a.js", "scripts": build, **more})

    files = {
        ".gitignore": "node_modules\ndist\n",
        "package.json": '{"workspaces": ["core", "view", "shop"]}',
        "core/package.json": package("core"),
        "view/package.json": package("view"),
        "shop/package.json": package("shop", dependencies={"core": "*", "view": "*"}),
        "shop/test.js": "console.log(require('core'))",
        "view/a.js": "",
    }
    older = repo.commit({**files, "core/a.js": "module.exports = 1"})
    old = repo.commit({"core/a.js": "module.exports = 2"})
    repo.commit({"view/a.js": "1", "shop/a.js": ""})
    (repo.root / "node_modules").mkdir()
    (repo.root / "node_modules/core").symlink_to("../core")
    with workspace_for(repo, "node shop/test.js") as workspace:
        worlds = workspace.red, at(workspace, old), at(workspace, older), workspace.red
        assert [output(workspace, world) for world in worlds] == list("2212")
    assert (tmp_path / "built").read_text() == "core core "


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("REDPROOF_CACHE", str(tmp_path))
    monkeypatch.setenv("REDPROOF_CACHE_MB", "1")
    packages = cache_folder("packages", "npm", "linux")
    for hours in (0, 0.5, 5):
        (packages / f"a-{hours}").mkdir()
        (packages / f"a-{hours}/index.js").write_bytes(bytes(600_000))
        os.utime(packages / f"a-{hours}", (time.time() - 3600 * hours,) * 2)
    prune_cache()
    assert sorted(path.name for path in packages.iterdir()) == ["a-0", "a-0.5"]


@needs("tox")
def test_tox_packages_the_project_again_only_if_copying_edits_will_not_do(repo):
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {
        ".gitignore": ".tox\n",
        "pyproject.toml": f'{build}[project]\nname = "shop"\nversion = "1"\n',
        "backend.py": BACKEND,
        "tox.ini": "[testenv]\npackage = wheel\ncommands = python -m shop\n",
        "src/shop/__init__.py": "",
    }
    main = "import pkgutil, shop\nprint('saw', %d, len(list(pkgutil.iter_modules(shop.__path__))))"
    other_version = repo.commit({**files, "src/shop/__main__.py": f"VERSION = 0\n{main % 1}"})
    fewer = repo.commit({**files, "src/shop/__main__.py": main % 1})
    edited = repo.commit({"src/shop/more.py": "", "tests/test_a.py": "1"})
    repo.commit({"src/shop/__main__.py": main % 2, "tests/test_a.py": "2"})
    with workspace_for(repo, "tox -e py") as workspace:
        worlds = workspace.red, at(workspace, edited), workspace.red, at(workspace, fewer)
        texts = [workspace.run(world).text for world in (*worlds, at(workspace, other_version))]
    seen = [(re.search("^saw (.*)", t, re.MULTILINE)[1], "install_package>" in t) for t in texts]
    assert seen == [("2 3", True), ("1 3", False), ("2 3", False), ("1 2", True), ("1 2", True)]
