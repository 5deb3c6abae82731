"""The guards around a patch, tried on this test's own files and servers."""

import socket

import pytest

from redproof.config import LoopSettings, Settings, VerifySettings
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.loop.isolation import Isolation
from redproof.loop.sandbox import why_unavailable
from redproof.loop.scratch import cache_folder
from redproof.loop.snapshot import Snapshot
from redproof.loop.workspace import Workspace
from support import PYTEST, PYTHON

sandboxed = pytest.mark.skipif(bool(why_unavailable()), reason="bubblewrap cannot run here")


def run(repo, command, loop=None, **settings):
    isolation = Isolation.from_settings(VerifySettings(**settings))
    with (
        Snapshot.take(Git(repo.root), repo.root) as snapshot,
        Workspace.open(
            snapshot, command, Settings(loop=loop or LoopSettings()), isolation=isolation
        ) as workspace,
    ):
        return workspace.run(workspace.red, timeout=60).text, workspace.isolation_used


@pytest.mark.parametrize("sandbox", ["off", pytest.param("required", marks=sandboxed)])
def test_a_patch_sees_no_token_and_no_dot_env(repo, monkeypatch, sandbox):
    repo.commit({"a": ""})
    repo.write({".env": "A=hidden-file"})
    for name in ("GITHUB_TOKEN", "DATABASE_URL", "REDPROOF_HOOK"):
        monkeypatch.setenv(name, f"hidden-{name}")
    monkeypatch.setenv("APP_MODE", "wanted")
    seen, used = run(repo, "env; cat .env", sandbox=sandbox, env=("APP_*", "GITHUB_TOKEN"))
    assert "APP_MODE=wanted" in seen and "REDPROOF_CHAIN=1" in seen and "hidden-" not in seen
    assert used.startswith("bubblewrap") == (sandbox == "required")


def test_a_missing_sandbox_is_told_or_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "not installed" in Isolation.from_settings(VerifySettings()).description
    with pytest.raises(BadInput, match="required"):
        Isolation.from_settings(VerifySettings(sandbox="required"))


@sandboxed
def test_tests_run_with_the_borrowed_interpreter(repo):
    repo.commit({"test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'a').touch()\n"})
    assert "1 passed" in run(repo, f"git log --oneline && {PYTEST}")[0]


@pytest.mark.parametrize("sandbox", ["off", pytest.param("required", marks=sandboxed)])
def test_only_the_sandbox_keeps_files_and_sockets_out_of_reach(
    repo, tmp_path, tmp_path_factory, monkeypatch, sandbox
):
    home = tmp_path_factory.mktemp("home")
    (home / "key").write_text("key")
    monkeypatch.setenv("HOME", str(home))
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(home / "s"))
        unix.listen()
        attempts = [
            f"socket.create_connection({tcp.getsockname()!r})",
            f"socket.socket(socket.AF_UNIX).connect({str(home / 's')!r})",
            *(f"open({str(p)!r}).read()[0]" for p in (home / "key", repo.root / ".env")),
            f"open({str(repo.root / '.git/config')!r})",
            *(f"open({str(p / 'new')!r}, 'w')" for p in (repo.root, cache_folder())),
        ]
        script = "".join(
            f"try: {a}; print('reached')\nexcept Exception: print('no')\n" for a in attempts
        )
        # Spelt out, the tree's path would be rewritten to the checkout's.
        script = script.replace(str(repo.root), f"{repo.root.parent}/./{repo.root.name}")
        repo.commit({"probe.py": f"import socket\n{script}", ".gitignore": ".env\n"})
        repo.write({".env": "A=1"})
        seen, _ = run(repo, f"{PYTHON} probe.py", sandbox=sandbox)
    assert seen.split() == ["reached" if sandbox == "off" else "no"] * len(attempts)


@sandboxed
def test_a_link_left_by_the_build_is_not_written_through(repo):
    precious = repo.root / "precious"
    repo.commit({"precious": "kept", "build.sh": f'ln -s {precious} "$REDPROOF_RUN/loop.log"'})
    assert run(repo, "echo ran", LoopSettings(build="sh build.sh"))[0] == "ran\n"
    assert precious.read_text() == "kept"
