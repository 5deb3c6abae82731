"""What a project is taken to expect, and which installed version stands in for it."""

from datetime import date

import pytest

from redproof.diagnose.causes.environment.programs import named_in
from redproof.diagnose.causes.toolchain.declared import declared
from redproof.diagnose.causes.toolchain.grounds import mismatch, sign, stand_in
from redproof.ecosystems.tools import Install, spelt, tools, tools_in, version_of

TOOLS = {tool.name: tool for tool in tools()}
LATE = date(2040, 1, 1)
CLASSIFIERS = "".join(f'"Programming Language :: Python :: {v}",\n' for v in ("3", "3.9", "3.10"))


def workflow(uses, inputs="{}", matrix="[]"):
    job = f"strategy: {{matrix: {{v: {matrix}}}}}\n    " if matrix != "[]" else ""
    steps = f"steps:\n    - uses: {uses}\n      with: {inputs}\n"
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  test:\n    {job}{steps}"}


def python_matrix(versions):
    return workflow("actions/setup-python@v5", "{python-version: '${{ matrix.v }}'}", versions)


def ground(running, files, day=LATE, last_green=(), folder=""):
    name, version = running.split()
    data = {path: t if isinstance(t, bytes) else t.encode() for path, t in files.items()}
    said = declared(TOOLS[name], data, data.get, folder)
    return mismatch(TOOLS[name], version_of(version), said, day, last_green)


@pytest.mark.parametrize(
    ("running", "files", "expected"),
    [
        ("python 3.12.1", {".python-version": "3.10.4\n"}, "3.10"),
        ("python 3.12.1", {".python-version": "3.10\r\n".encode("utf-16")}, "3.10"),
        ("python 3.12.1", {".python-version": "3.12.7\n"}, None),
        ("python 3.12.1", {"setup.py": CLASSIFIERS}, "3.10"),
        ("python 3.8.1", {"setup.py": CLASSIFIERS}, "3.9"),
        ("python 3.9.1", {"setup.py": CLASSIFIERS}, None),
        ("python 3.12.1", {"tox.ini": "envlist = py{39,311},pypy3,lint\n"}, "3.11"),
        ("python 3.12.1", {"pyproject.toml": 'requires-python = ">=3.8,<3.12"'}, "3.11"),
        ("python 3.9.1", {"setup.cfg": "python_requires = >=3.11\n"}, "3.11"),
        ("python 3.12.1", {"pyproject.toml": 'requires-python = ">=3.8"'}, None),
        ("python 3.12.1", {"pyproject.toml": 'requires-python = "=>3..8"'}, None),
        ("python 3.12.1", python_matrix("['3.9', '3.11', 'pypy3.10']"), "3.11"),
        ("python 3.12.1", {"setup.py": CLASSIFIERS, **python_matrix("['3.9', '3.12']")}, None),
        ("python 3.12.1", {".gitlab-ci.yml": "t: {image: 'python:3.9-slim', script: [x]}"}, "3.9"),
        ("python 3.12.1", {".github/workflows/ci.yml": "jobs: ["}, None),
        ("node 20.1.0", {".nvmrc": "\ufeffv14.21.3\r\n"}, "14"),
        ("node 20.1.0", {".nvmrc": "lts/*\n"}, None),
        ("node 20.1.0", {".tool-versions": "ruby 3.2.0\nnodejs 18.1.0\n"}, "18"),
        ("node 20.1.0", {"package.json": '{"engines": {"node": "^14 || ^16"}}'}, "16"),
        ("node 20.1.0", {"package.json": '{"engines": {"node": ">=14"}}'}, None),
        ("node 20.1.0", {"package.json": '{"engines": {"node": "newest"}}'}, None),
        ("node 22.1.0", workflow("actions/setup-node@v4", "{node-version: 20.x}"), "20"),
        ("go 1.26.3", {"go.mod": "module a\n\ngo 1.21\n"}, None),
        ("go 1.22.3", {"go.mod": "module a\n\ngo 1.24.0\n"}, "1.24.0"),
        ("go 1.26.3", {"go.mod": "go 1.21\ntoolchain go1.22.1\n"}, "1.22"),
        ("rust 1.95.0", {"rust-toolchain.toml": '[toolchain]\nchannel = "1.79.0"'}, "1.79"),
        ("rust 1.70.0", {"Cargo.toml": '[package]\nrust-version = "1.80"'}, "1.80"),
        ("rust 1.95.0", workflow("dtolnay/rust-toolchain@1.79"), "1.79"),
    ],
)
def test_the_version_that_a_projects_files_expect(running, files, expected):
    found = ground(running, files)
    assert (found and found.is_firm and spelt(found.versions[0])) == expected


def test_the_nearest_version_file_counts_and_its_line_is_quoted():
    found = ground("node 20.1.0", {".nvmrc": "20\n", "web/.nvmrc": "# old\n16\n"}, folder="web/src")
    assert (found.line.place, found.line.text) == ("web/.nvmrc:2", "16")


def test_a_version_that_floats_in_ci_is_only_a_weak_ground():
    found = ground("python 3.12.1", {"setup.py": CLASSIFIERS, **python_matrix("['3.x']")})
    assert (found.versions, found.is_firm) == (((3, 11),), False)


def test_a_green_run_outweighs_the_files():
    files = {".nvmrc": "20\n"}
    assert ground("node 20.9.0", files, last_green=(20, 1, 0)).versions == ((20, 1, 0),)
    assert ground("node 22.1.0", files, last_green=(22, 1, 0)) is None


@pytest.mark.parametrize(
    ("running", "released"),
    [
        ("python 3.9.0", "2020-10-05"),
        ("python 3.12.0", "2023-10-02"),
        ("node 17.0.0", "2021-10-19"),
        ("node 22.0.0", "2024-04-24"),
        ("go 1.17.0", "2021-08-16"),
        ("go 1.22.0", "2024-02-06"),
        ("rust 1.80.0", "2024-07-25"),
    ],
)
def test_code_is_only_called_older_than_a_version_that_had_not_come_out(running, released):
    day = date.fromisoformat(released)
    assert ground(running, {}, day) is None
    assert ground(running, {}, date.fromordinal(day.toordinal() - 40)).is_firm


@pytest.mark.parametrize(
    ("name", "running", "error", "expected"),
    [
        ("python", (3, 13, 0), "No module named 'distutils'", [(3, 11)]),
        ("python", (3, 12, 0), "cannot import name 'Mapping' from 'collections'", [(3, 9)]),
        (
            "python",
            (3, 12, 0),
            "module 'ssl' has no attribute 'wrap_socket'",
            [(3, 11), (3, 8), (3, 13)],
        ),
        ("python", (3, 12, 0), "module 'shop' has no attribute 'total'", None),
        ("python", (3, 12, 0), "No module named 'requests'", None),
        ("python", (3, 10, 0), "No module named 'distutils'", None),
        ("python", (3, 10, 0), "No module named 'tomllib'", [(3, 11)]),
        ("python", (3, 12, 0), "No module named 'tomllib'", None),
        ("node", (20, 1, 0), "error:0308010C:digital envelope routines::unsupported", [(16,)]),
        ("go", (1, 22, 1), "go.mod requires go >= 1.24.2", [(1, 24, 2)]),
        ("rust", (1, 70, 0), "it requires rustc 1.74 or newer", [(1, 74)]),
    ],
)
def test_errors_that_point_at_a_version(name, running, error, expected):
    found = sign(TOOLS[name], running, error)
    assert (found and list(found.versions)) == expected


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("18", "18.9.0"),
        ("18.1.0", "18.1.0"),
        ("17", "14.0.0"),
        ("12", "14.0.0"),
        ("21", "22.0.0"),
        ("20.1.0", "20.1.0"),
        ("20.2.0", None),
    ],
)
def test_the_installed_version_that_stands_in(wanted, expected):
    every = ("14.0.0", "18.1.0", "18.9.0", "20.1.0", "20.5.0", "22.0.0")
    installs = [Install(version_of(each), each) for each in every]
    found = stand_in(TOOLS["node"], version_of(wanted), (20, 5, 0), installs)
    assert (found and found.program) == expected


def test_the_versions_in_a_log():
    log = (
        "Successfully set up CPython (3.12.1)\nplatform linux -- Python 3.11.9, pytest-8.0.0\n"
        "  node: v20.11.0\ngo version go1.22.1 linux/amd64\nrustc 1.79.0 (129f3b996 2024-06-10)\n"
    )
    assert tools_in(log) == {
        "python": "3.11.9",
        "node": "20.11.0",
        "go": "1.22.1",
        "rust": "1.79.0",
    }


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("sh: 1: protoc: not found", ["protoc"]),
        ("./check.sh: line 3: protoc: command not found", ["protoc"]),
        ("make[1]: protoc: No such file or directory", ["protoc"]),
        ("/usr/bin/env: 'protoc': No such file or directory", ["protoc"]),
        ("Error: spawnSync protoc ENOENT", ["protoc"]),
        ('exec: "protoc": executable file not found in $PATH', ["protoc"]),
        ("[Errno 2] No such file or directory: 'protoc'\nin _execute_child", ["protoc"]),
        ("[Errno 2] No such file or directory: 'data.csv'\nin load", []),
        ("sh: 1: ./build/tool: not found", []),
    ],
)
def test_the_program_that_an_error_misses(output, expected):
    assert named_in(output) == expected
