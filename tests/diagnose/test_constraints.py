"""What a project declares, where a constraint goes, and what an error points at."""

import json

import pytest

from redproof.diagnose.causes.dependency.earlier import steps_back
from redproof.ecosystems.node.package_json import with_entry
from redproof.ecosystems.packages import Constraint, formats_of, modules_in, versions_in

PYTHON, NODE = formats_of("a"), formats_of("npm:a")
POETRY = "[tool.poetry.dependencies]\npython = '^3.9'\n"
SETUP = (
    "from setuptools import setup\nneeds = {}\nsetup(keywords=['web'], install_requires=needs)\n"
)
# Each file as it is; with `web` held back; and with `words`, which `web` brings in, held back.
FILES = {
    "requirements.txt": (
        "x\nWeb>=1  # why\n",
        "x\nWeb>=1,<2  # why\n",
        "x\nwords<2\nWeb>=1  # why\n",
    ),
    "requirements/dev.txt": ("web\r\n", "web<2\r\n", "words<2\r\nweb\r\n"),
    "requirements-pinned.txt": ("web==2.1\n", "web==1.9\n", "words<2\nweb==2.1\n"),
    "pyproject.toml": tuple(
        f"[project]\nkeywords = ['web']\ndependencies = [\n{rows}]\n"
        for rows in ("  'web',\n", "  'web<2',\n", "  'words<2',\n  'web',\n")
    ),
    "a/pyproject.toml": tuple(
        f'[dependency-groups]\ndev = ["x", {rows}"]\n'
        for rows in (
            "\"web[a]; os_name != 'nt'",
            "\"web[a]<2; os_name != 'nt'",
            '"words<2", "web[a]; os_name != \'nt\'',
        )
    ),
    "b/pyproject.toml": tuple(
        POETRY + rows for rows in ('web = "*"\n', 'web = "<2"\n', 'words = "<2"\nweb = "*"\n')
    ),
    "setup.cfg": tuple(
        f"[options]\ninstall_requires =\n{rows}"
        for rows in ("  web\n", "  web<2\n", "  words<2\n  web\n")
    ),
    "setup.py": tuple(SETUP.format(rows) for rows in (["web"], ["web<2"], ["words<2", "web"])),
}


@pytest.mark.parametrize("path", FILES)
def test_a_constraint_goes_where_the_package_or_its_user_is_declared(path):
    before, direct, indirect = FILES[path]
    for name, after in (("web", direct), ("words", indirect)):
        constraint = Constraint(name, "1.9", "2", "2.1", via=("web",))
        assert PYTHON.constrained({path: before}, constraint) == {path: after}


def test_with_no_place_for_it_a_constraint_gets_a_file():
    files = {"setup.py": "syntax error (", "requirements.txt": "web==2.1 \\\n --hash=sha256:0\n"}
    edited = PYTHON.constrained(files, Constraint("web", "1.9", None, "2.1"))
    assert edited == {"constraints.txt": "web==1.9\n"}


@pytest.mark.parametrize(
    ("wanted", "allowed"), [("^1.2", "1.2 1.9"), ("^0.2", "0.2.5"), ("~1.2", "1.2"), ("1.9", "1.9")]
)
def test_poetrys_ranges(wanted, allowed):
    (web,) = PYTHON.declared({"pyproject.toml": f'{POETRY}web = "{wanted}"\n'})
    every = ("0.2.5", "0.3", "1.2", "1.9", "2.0")
    assert [each for each in every if PYTHON.allows(web.versions, each)] == allowed.split()


@pytest.mark.parametrize(
    ("client", "name", "added"),
    [
        ("npm", "web", {"dependencies": {"web": "^1.9.0"}}),
        ("npm", "words", {"overrides": {"words": "^1.9.0"}}),
        ("pnpm", "words", {"pnpm": {"overrides": {"words": "^1.9.0"}}}),
        ("yarn", "words", {"resolutions": {"words": "^1.9.0"}}),
    ],
)
def test_each_npm_client_gets_its_own_field(client, name, added):
    package = {"dependencies": {"web": "*"}}
    files = {"package.json": json.dumps(package, indent="\t") + "\n"}
    edited = NODE.constrained(
        files, Constraint(f"npm:{name}", "1.9.0", "2.0.0", "2.1.0", manager=client)
    )
    assert edited == {"package.json": json.dumps(package | added, indent="\t") + "\n"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"k": [1,  2], "o": {"a": "*"}}', '{"k": [1,  2], "o": {"a": "1"}}'),
        ('{"a": "*", "o": {}}', '{"a": "*", "o": {"a": "1"}}'),
        (
            '{\r\n "o": {\r\n  "b": 2\r\n }\r\n}',
            '{\r\n "o": {\r\n  "b": 2,\r\n  "a": "1"\r\n }\r\n}',
        ),
    ],
)
def test_the_rest_of_package_json_stays_as_it_was_written(before, after):
    assert with_entry(before, ("o", "a"), "1") == after


def test_a_walk_goes_ever_further_back():
    releases = ["1.0", "1.5", "2.0", "2.9", "3.0", "3.1", "3.1.1", "3.2", "3.2.1", "3.2.2", "4.0"]
    assert steps_back(releases, "3.2.2") == ["3.2.1", "3.1.1", "3.0", "2.9", "2.0", "1.5", "1.0"]
    assert steps_back(releases, "1.0") == []


def test_a_warning_is_no_frame_and_neither_is_a_test_runner_in_node():
    output = """\
  File "/v/site-packages/outer/a.py", line 1, in <module>
../v/site-packages/inner.py:2: in f
../v/site-packages/noisy/a.py:3
  /v/site-packages/noisy/a.py:3: DeprecationWarning: old
    at f (/r/node_modules/a/node_modules/@my/lib/index.js:1:1)
    at g (/r/node_modules/jest-circus/build/run.js:1:1)
    at Test.assert (/r/node_modules/tape/lib/test.js:1:1)
    at Module.replacementCompile (/r/node_modules/append-transform/index.js:1:1)
"""
    assert modules_in(PYTHON.frame, output) == ["outer", "inner"]
    assert modules_in(NODE.frame, output) == ["@my/lib"]


def test_go_mod_and_cargo_lock_leave_out_what_comes_from_no_index():
    go = "module m\n\nrequire a.io/a v1.0.0\n"
    go += "require (\n\tb.io/b v2.0.0 // indirect\n\tc.io/c v1.0.0\n)\n"
    found = versions_in(f"{go}replace c.io/c => ../c\n")
    assert found == {"go:a.io/a": ("v1.0.0",), "go:b.io/b": ("v2.0.0",)}
    own = '[[package]]\nname = "own"\nversion = "1.0.0"\n'
    crate = '[[package]]\nname = "a"\nversion = "1.0.0"\nsource = "registry+x"\n'
    assert (versions_in(own), versions_in(own + crate)) == ({}, {"cargo:a": ("1.0.0",)})
