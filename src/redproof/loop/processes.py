"""Run a shell line with a time-out and a capped log, and leave no process behind."""

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import psutil

from redproof.loop.mounts import Mount, entering

LOG_HEAD_BYTES = LOG_TAIL_BYTES = 4 << 20
SHELL_NAME = "redproof-shell"  # its $0, which tells our shell's complaints from any other's
MARKER = "REDPROOF_RUN"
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
    ) -> int | None:
        """The exit code, as a shell gives it, or None after a time-out. `env` holds the marker."""
        self.check_not_stopped()
        older = frozenset(psutil.pids())
        with log.open("wb", buffering=0) as file:
            capped = _CappedLog(file)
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
                code = self._follow(process, pipe, capped, time.monotonic() + timeout)
            finally:
                _kill_family(process)
                # What sits in the user's own tree, where a control runs, is not ours for that.
                marker, checkout = Path(env[MARKER]), Path(env["REDPROOF_CHECKOUT"])
                is_ours = checkout.is_relative_to(marker.parent)
                kill_marked(marker, checkout if is_ours else marker, older=older)
                capped.finish(pipe)
                process.stdout.close()
        return code if code is None or code >= 0 else 128 - code

    def _follow(
        self, process: "subprocess.Popen[bytes]", pipe: int, log: "_CappedLog", deadline: float
    ) -> int | None:
        # The end of the output is no guide: a daemon may hold the pipe, or the command close it.
        with selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            while process.poll() is None and time.monotonic() < deadline:
                self.check_not_stopped()
                if selector.select(_POLL_SECONDS) and not log.read_from(pipe):
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
        return process.returncode

    def check_not_stopped(self) -> None:
        if self._stopped.is_set():
            raise KeyboardInterrupt


class _CappedLog:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._room = LOG_HEAD_BYTES
        self._tail = bytearray()
        self._dropped = 0

    def read_from(self, pipe: int) -> bool:
        try:
            data = os.read(pipe, 1 << 16)
        except BlockingIOError:
            return False
        head = data[: self._room]
        self._file.write(head)
        self._room -= len(head)
        self._tail += data[len(head) :]
        if (excess := len(self._tail) - LOG_TAIL_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess
        return bool(data)

    def finish(self, pipe: int) -> None:
        for _ in range(32):  # more than a pipe holds, yet finite if a writer escaped us
            if not self.read_from(pipe):
                break
        if self._dropped:
            self._file.write(f"\n[redproof left out {self._dropped} bytes here]\n".encode())
        self._file.write(self._tail)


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
