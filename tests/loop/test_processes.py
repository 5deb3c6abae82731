import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from redproof.loop import capped_log
from support import PYTHON
from workspace_support import output, workspace_for

DAEMON = """
import os, sys, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        with open(sys.argv[1] + ".new", "w") as file:
            file.write(f"{os.getpid()} {os.getcwd()}")
        os.rename(file.name, sys.argv[1])
        time.sleep(300)
    os._exit(0)
while not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
"""
DRIVER = """
import sys
from pathlib import Path
from redproof.config import Settings
from redproof.git.command import Git
from redproof.loop.snapshot import Snapshot
from redproof.loop.workspace import Workspace
with Snapshot.take(Git(Path.cwd()), Path.cwd()) as snapshot:
    with Workspace.open(snapshot, sys.argv[1], Settings()) as workspace:
        workspace.run(workspace.red, timeout=300)
"""


class Daemon:
    def __init__(self, report):
        self.report = report
        self.command = f"{PYTHON} daemon.py {report}"

    def wait_for_start(self):
        deadline = time.monotonic() + 60
        while not self.report.exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def is_alive(self):
        try:
            return psutil.Process(int(self.report.read_text().split()[0])).status() != "zombie"
        except psutil.NoSuchProcess:
            return False

    @property
    def checkout(self):
        return Path(self.report.read_text().split()[1])


@pytest.fixture
def daemon(repo, tmp_path):
    repo.commit({"daemon.py": DAEMON})
    return Daemon(tmp_path / "daemon")


@pytest.mark.parametrize("prefix", ["", "env -i "])
def test_a_daemon_dies_with_its_run(repo, daemon, prefix):
    with workspace_for(repo, prefix + daemon.command) as workspace:
        assert workspace.run(workspace.red, timeout=60).exit_code == 0
        assert not daemon.is_alive()
    assert not daemon.checkout.exists()


def test_time_out(repo):
    repo.commit()
    with workspace_for(repo, "trap '' TERM; exec >&- 2>&-; sleep 300") as workspace:
        assert workspace.run(workspace.red, timeout=0.2).exit_code is None


def test_leaving_the_lab_stops_other_threads(repo, daemon):
    with ThreadPoolExecutor() as pool:
        with workspace_for(repo, f"{daemon.command}; sleep 300") as workspace:
            running = pool.submit(workspace.run, workspace.red, timeout=300)
            daemon.wait_for_start()
        assert isinstance(running.exception(), KeyboardInterrupt)
    assert not daemon.is_alive()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_lab_is_cleared_by_itself_or_the_next(repo, daemon, how):
    driver = subprocess.Popen(
        [sys.executable, "-c", DRIVER, f"{daemon.command}; sleep 300"],
        cwd=repo.root,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    daemon.wait_for_start()
    with workspace_for(repo, "true"):
        assert daemon.is_alive()
    driver.send_signal(how)
    driver.wait()
    if how == signal.SIGKILL:
        with workspace_for(repo, "true"):
            pass
    assert not daemon.is_alive()
    assert not daemon.checkout.exists()


def test_the_log_keeps_its_head_and_tail(repo, monkeypatch):
    monkeypatch.setattr(capped_log, "LOG_HEAD_BYTES", 100)
    monkeypatch.setattr(capped_log, "LOG_TAIL_BYTES", 100)
    repo.commit()
    with workspace_for(repo, "echo first; seq 100000; echo last >&2") as workspace:
        log = workspace.run(workspace.red, timeout=60).text
    assert (log[:6], log[-5:]) == ("first\n", "last\n")
    assert "left out" in log
    assert len(log) < 300


def test_variables_and_input(repo, monkeypatch):
    repo.commit()
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    monkeypatch.setenv("OLD", "1")
    command = 'cat; [ "$REDPROOF_CHECKOUT" = "$PWD" ] && echo $REDPROOF_CHAIN$GIT_DIR$OLD $NEW'
    with workspace_for(repo, command) as workspace:
        assert output(workspace, env=(("OLD", None), ("NEW", "x"))) == "1 x"
