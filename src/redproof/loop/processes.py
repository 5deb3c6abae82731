"""Run a shell line with a time-out and a capped log, and leave no process behind."""

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from redproof.loop.capped_log import CappedLog
from redproof.loop.injection import MARKER
from redproof.loop.mounts import Mount, entering

SHELL_NAME = "redproof-shell"  # its $0, which tells our shell's complaints from any other's
_POLL_SECONDS = 0.02


class Processes:
    """The commands that one workspace is running, so that all can be stopped at once."""

    def __init__(self) -> None:
        self._shell = shutil.which("bash") or "/bin/sh"
        self._stopped = threading.Event()

    def stop(self) -> None:
        """Make every `run`, now or later and in any thread, clean up and raise an interrupt."""
        self._stopped.set()

    def run(
        self,
        command: str,
        *,
        cwd: Path,
        env: Mapping[str, str],
        log: Path,
        timeout: float,
        mounts: Sequence[Mount] = (),
        watch: Callable[[int], bool] | None = None,
    ) -> int | None:
        """The exit code, as a shell gives it, or None after a time-out. `env` holds the marker.

        `watch` is given the shell's process id now and then, and may end the run like a time-out.
        """
        self.check_not_stopped()
        older = frozenset(psutil.pids())
        with CappedLog(log) as capped:
            process = subprocess.Popen(
                [self._shell, "-c", command, SHELL_NAME],
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=entering(mounts, cwd) if mounts else None,
            )
            assert process.stdout is not None
            pipe = process.stdout.fileno()
            try:
                os.set_blocking(pipe, False)
                code = self._follow(process, pipe, capped, time.monotonic() + timeout, watch)
            finally:
                _kill_family(process)
                # What sits in the user's own tree, where a control runs, is not ours for that.
                marker, checkout = Path(env[MARKER]), Path(env["REDPROOF_CHECKOUT"])
                is_ours = checkout.is_relative_to(marker.parent)
                kill_marked(marker, checkout if is_ours else marker, older=older)
                for _ in range(32):  # more than a pipe holds, yet finite if a writer escaped us
                    if not _copy(pipe, capped):
                        break
                process.stdout.close()
        return code if code is None or code >= 0 else 128 - code

    def _follow(
        self,
        process: "subprocess.Popen[bytes]",
        pipe: int,
        log: CappedLog,
        deadline: float,
        watch: Callable[[int], bool] | None,
    ) -> int | None:
        # The end of the output is no guide: a daemon may hold the pipe, or the command close it.
        with selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            while process.poll() is None and time.monotonic() < deadline:
                self.check_not_stopped()
                if watch and watch(process.pid):
                    break
                if selector.select(_POLL_SECONDS) and not _copy(pipe, log):
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
        return process.returncode

    def check_not_stopped(self) -> None:
        if self._stopped.is_set():
            raise KeyboardInterrupt


def _copy(pipe: int, log: CappedLog) -> bool:
    try:
        data = os.read(pipe, 1 << 16)
    except BlockingIOError:
        return False
    log.add(data)
    return bool(data)


def _kill_family(process: "subprocess.Popen[bytes]") -> None:
    descendants = []
    if process.returncode is None:
        with contextlib.suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for descendant in descendants:
        with contextlib.suppress(psutil.Error):
            descendant.kill()
    process.wait()


def kill_marked(folder: Path, checkout: Path, older: frozenset[int] = frozenset()) -> None:
    """Kill what the runs in `folder` started. A daemon leaves its group but keeps its variables."""
    for _ in range(100):  # one may fork while we kill another
        found = list(_marked(folder, checkout, older))
        if not found:
            return
        for process in found:
            with contextlib.suppress(psutil.Error):
                for member in (*process.children(recursive=True), process):
                    member.kill()
        time.sleep(0.01)


def _marked(folder: Path, checkout: Path, older: frozenset[int]) -> Iterator[psutil.Process]:
    # Should a daemon get the id of an older process, the closing sweep still finds it.
    for pid in set(psutil.pids()) - older:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            marker = process.environ().get(MARKER, "")
            if Path(marker).is_relative_to(folder) or _is_orphan_in(process, checkout):
                yield process


def _is_orphan_in(process: psutil.Process, checkout: Path) -> bool:
    """Catches a daemon that cleared its variables, and spares a person who is looking around."""
    if not Path(process.cwd()).is_relative_to(checkout) or process.terminal():
        return False
    parent = process.parent()
    return parent is None or parent.pid == 1 or parent.name() == "systemd"
