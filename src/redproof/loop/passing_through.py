"""Run a command as if we were not there, and keep a copy of its output."""

import os
import selectors
import shutil
import signal
import subprocess
import termios
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from redproof.loop.capped_log import CappedLog

_POLL_SECONDS = 0.02
_LAST_READS = 64  # after its end: more than a pipe holds, yet finite if a daemon goes on writing
_FROM_KEYS = (signal.SIGINT, signal.SIGQUIT)
_FORWARDED = (*_FROM_KEYS, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


class PassingThrough:
    """The command has our input, process group and signals, and a terminal where we have one."""

    def __init__(self) -> None:
        self.was_signalled = False
        self._outputs: dict[int, int] = {}  # ours, by the end at which we read the command's

    def __call__(self, line: str, folder: Path, env: Mapping[str, str], log: Path) -> int:
        """The exit code, as a shell gives it."""
        stdout = self._channel(1)
        # Two channels would mix up the order of what goes to one place.
        stderr = stdout if os.path.sameopenfile(1, 2) else self._channel(2)
        words = [shutil.which("bash") or "/bin/sh", "-c", line]
        with CappedLog(log) as capped:
            process = subprocess.Popen(
                words, cwd=folder, env=env, stdout=stdout, stderr=stderr, close_fds=False
            )
            with self._forwarding_signals(process):
                for end in {stdout, stderr}:
                    os.close(end)
                self._copy(process, capped)
                code = process.wait()
        return code if code >= 0 else 128 - code

    def _channel(self, ours: int) -> int:
        reading, writing = os.openpty() if os.isatty(ours) else os.pipe()
        self._outputs[reading] = ours
        if os.isatty(ours):
            modes = termios.tcgetattr(writing)
            modes[1] &= ~termios.OPOST  # the real terminal will translate line ends
            termios.tcsetattr(writing, termios.TCSANOW, modes)
            termios.tcsetwinsize(writing, termios.tcgetwinsize(ours))
        return writing

    @contextmanager
    def _forwarding_signals(self, process: "subprocess.Popen[bytes]") -> Iterator[None]:
        def forward(number: int, frame: object) -> None:
            self.was_signalled = True
            if number not in _FROM_KEYS or not _is_in_foreground():  # or it has had its own
                process.send_signal(number)

        def resize(number: int, frame: object) -> None:
            for theirs, ours in self._outputs.items():
                with suppress(termios.error):  # a pipe
                    termios.tcsetwinsize(theirs, termios.tcgetwinsize(ours))
            process.send_signal(number)

        handlers = {**dict.fromkeys(_FORWARDED, forward), signal.SIGWINCH: resize}
        with ExitStack() as restored:
            for number, handler in handlers.items():
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    restored.callback(signal.signal, number, signal.signal(number, handler))
            yield

    def _copy(self, process: "subprocess.Popen[bytes]", log: CappedLog) -> None:
        """The end of the output is no guide to the command's: a daemon may hold the pipe."""
        with selectors.SelectSelector() as selector:  # on macOS, no other kind takes a terminal
            for theirs in self._outputs:
                selector.register(theirs, selectors.EVENT_READ)
            reads_left = _LAST_READS
            while self._outputs and reads_left:
                has_ended = process.poll() is not None
                ready = selector.select(0 if has_ended else _POLL_SECONDS)
                reads_left = reads_left - has_ended if ready or not has_ended else 0
                for key, _ in ready:
                    if not _pass_on(key.fd, self._outputs[key.fd], log):
                        selector.unregister(key.fd)
                        del self._outputs[key.fd]
                        os.close(key.fd)
        while self._outputs:
            os.close(self._outputs.popitem()[0])


def _pass_on(theirs: int, ours: int, log: CappedLog) -> bool:
    """False at the end, or if our reader has gone, which the command should then find too."""
    try:
        data = os.read(theirs, 1 << 16)
        log.add(data)
        unsent = memoryview(data)
        while unsent:
            with suppress(BlockingIOError):
                unsent = unsent[os.write(ours, unsent) :]
    except OSError:
        return False
    return bool(data)


def _is_in_foreground() -> bool:
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
