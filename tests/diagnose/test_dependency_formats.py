import gzip
import json

import pytest

from redproof.diagnose.causes.dependency.freeze import read_freeze
from redproof.diagnose.causes.dependency.locks import direct_apart
from redproof.diagnose.causes.dependency.versions import Drift, drifts
from redproof.ecosystems.packages import versions_in
from redproof.errors import BadInput

PYTHON = {
    "freeze": "# note\n-e .\nMy_Lib==1.2\nlocal @ file:///x\nother>=1\n",
    "hashes": "my-lib[x]==1.2 ; python_version > '3' \\\n    --hash=sha256:00\n    # via x\n",
    "pip list": "Package Version\n------- -------\nmy.lib  1.2\n\nDone in 3\nTook 4\n",
    "pip list json": json.dumps([{"name": "my_lib", "version": "1.2"}]),
    "pip log": "2024-01-02T03:04:05.1Z Requirement already satisfied: my-lib>=1 in /x (1.0)\n"
    "2024-01-02T03:04:06.1Z Successfully installed My-Lib-1.2\n",
    "uv log": " - my-lib==1.0\n \x1b[32m+\x1b[0m my-lib==1.2\n + app==1 (from file:///x)\n",
    "poetry log": "  - Updating my-lib (1.0 -> 1.2)\n",
    "uv.lock": 'version = 1\n[[package]]\nname = "my-lib"\nversion = "1.2"\n'
    '[[package]]\nname = "app"\nversion = "1"\nsource = { editable = "." }\n',
    "poetry.lock": '[[package]]\nname = "My.Lib"\nversion = "1.2"\n[metadata]\n',
    "Pipfile.lock": json.dumps({"_meta": {}, "default": {"my-lib": {"version": "==1.2"}}}),
}
ENTRY = {"version": "1.2.0"}
NPM = {
    "npm ls": "app@1.0.0 /x\n└── @my/lib@1.2.0\n",
    "npm ls in ascii": "app@1.0.0 /x\n`-- @my/lib@1.2.0\n",
    "npm ls json": json.dumps({"name": "app", "dependencies": {"@my/lib": ENTRY}}),
    "package-lock": json.dumps({"packages": {"": ENTRY, "node_modules/@my/lib": ENTRY}}),
    "pnpm 9": "lockfileVersion: '9.0'\npackages:\n\n  '@my/lib@1.2.0':\n    resolution: {}\n",
    "pnpm 6": "lockfileVersion: '6.0'\npackages:\n\n  /@my/lib@1.2.0(peer@2.0.0):\n    dev: true\n",
    "pnpm log": "dependencies:\n+ @my/lib 1.2.0 (2.0.0 is available)\n\nDone in 1s\n",
    "pnpm ls": "dependencies:\n@my/lib 1.2.0\n",
    "yarn.lock": '# yarn lockfile v1\n\n"@my/lib@^1.0.0":\n  version "1.2.0"\n',
    "berry lock": '__metadata:\n  version: 10\n\n"app@workspace:.":\n  version: 0.0.0-use.local\n\n'
    '"@my/lib@npm:^1.0.0, @my/lib@npm:^1.1.0":\n  version: 1.2.0\n',
    "yarn info": "├─ app@workspace:.\n└─ @my/lib@npm:1.2.0\n",
    "alias in package-lock": json.dumps(
        {"packages": {"node_modules/a": {"name": "@my/lib", **ENTRY}}}
    ),
    "alias in yarn.lock": '# yarn lockfile v1\n\n"nick@npm:@my/lib@^1.0.0":\n  version "1.2.0"\n',
    "alias in npm ls": "app@1.0.0 /x\n└── nick@npm:@my/lib@1.2.0\n",
    "alias in pnpm log": "dependencies:\n+ nick <- @my/lib 1.2.0\n",
}
SAVED = (
    str.encode,
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: gzip.compress(text.encode("utf-8-sig")),
)


@pytest.mark.parametrize("form", [*PYTHON, *NPM])
def test_every_form_gives_the_same_versions_however_saved(tmp_path, form):
    wanted = {"my-lib": ("1.2",)} if form in PYTHON else {"npm:@my/lib": ("1.2.0",)}
    for save in SAVED:
        (tmp_path / "green").write_bytes(save({**PYTHON, **NPM}[form]))
        assert read_freeze(str(tmp_path / "green")) == wanted


@pytest.mark.parametrize(
    "data",
    [b"", b"flask\n", b'{"packages": {"node_', b"[" * 100_000, bytes(range(256)), b"[1]"],
    ids=["empty", "unpinned", "cut off", "nested", "binary", "other json"],
)
def test_a_file_without_versions_is_refused(tmp_path, data):
    (tmp_path / "green").write_bytes(data)
    with pytest.raises(BadInput, match="--good-freeze"):
        read_freeze(str(tmp_path / "green"))


def test_each_copy_of_an_npm_package_drifts_from_the_version_that_has_gone():
    green = {"npm:a": ("1.0.0", "2.0.0")}
    moved = drifts(green, {"npm:a": "2.0.0", "npm:a@3.0.0": "3.0.0"}, every_copy=True)
    assert moved == [Drift("npm:a@3.0.0", "1.0.0", "3.0.0")]
    assert drifts(green, {"npm:a": "2.0.0"}, every_copy=True) == [Drift("npm:a", "1.0.0", "2.0.0")]
    assert drifts(green, {"npm:a": "2.0.0"}) == []


def test_a_direct_move_is_seen_though_other_packages_hold_both_versions():
    places = {"node_modules/a": "1.0.0", "node_modules/b/node_modules/a": "2.0.0"}
    lock = json.dumps({"packages": {path: {"version": v} for path, v in places.items()}})
    flat = direct_apart(
        {"npm:a": ("1.0.0", "2.0.0")}, {"package.json": '{"dependencies": {"a": "^1"}}'}
    )
    for green in (versions_in(lock), flat):
        moved = drifts(green, {"npm:a": "2.0.0", "npm:a@1.0.0": "1.0.0"}, every_copy=True)
        assert moved == [Drift("npm:a", "1.0.0", "2.0.0")]
        assert drifts(green, {"npm:a": "1.0.0", "npm:a@2.0.0": "2.0.0"}, every_copy=True) == []
