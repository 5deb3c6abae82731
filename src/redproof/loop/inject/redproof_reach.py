"""Note whether a run reaches anything outside its checkout that another run could reach too.

If asked, end the run before it does.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow down every process
if TYPE_CHECKING:
    from typing import Any

# What another process does cannot be seen from here.
UNSEEN = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork")
NETWORK = ("socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg")
CHANGE_A_PATH = (
    "os.mkdir", "os.remove", "os.rmdir", "os.rename", "os.link", "os.symlink", "os.truncate",
    "os.chmod", "os.utime", "shutil.rmtree", "sqlite3.connect",
)  # fmt: skip
NEW_TEMPORARY = ("tempfile.mkstemp", "tempfile.mkdtemp")
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT

_events = frozenset((*UNSEEN, *NETWORK, *CHANGE_A_PATH, *NEW_TEMPORARY, "open", "import"))
_folder = os.environ.get("REDPROOF_RUN", "")
_mark = f"{_folder}/contained"  # there until the run reaches out, so even a killed run tells
_mode = os.environ.get("REDPROOF_REACH")  # "note" or "stop"; empty for a setup or a build
# Taken now: tests replace these.
_rmdir, _exit, _realpath, _isdir = os.rmdir, os._exit, os.path.realpath, os.path.isdir
_checkout = os.environ.get("REDPROOF_CHECKOUT", ".")
_own = [f"{_realpath(path)}/" for path in (_checkout, _folder, os.devnull)]


def _is_shared(event: str, path: Any) -> bool:
    if not isinstance(path, (str, bytes, os.PathLike)):
        return False
    real = _realpath(os.fsdecode(path))
    if f"{real}/".startswith(tuple(_own)) or (event == "os.mkdir" and _isdir(real)):
        return False
    # pytest numbers its temporary folders so that several runs can share their parent.
    is_numbered = "/pytest-of-" in real and _is_called_by("_pytest.pathlib", "_pytest.tmpdir")
    if event in NEW_TEMPORARY or (is_numbered and event == "os.mkdir" and real[-1].isdigit()):
        _own.append(f"{real}/")
    return not (is_numbered or event in NEW_TEMPORARY)


def _is_called_by(*modules: str) -> bool:
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__") not in modules:
        frame = frame.f_back
    return frame is not None


def _reaches_out(event: str, arguments: tuple[Any, ...]) -> bool:
    if event in UNSEEN or event in NETWORK:
        return True
    if event == "import":  # these start their processes with no event
        return bool(arguments[0].startswith("multiprocessing.popen_"))
    if event == "open" and not arguments[2] & WRITING:
        return False
    caller = sys._getframe(2).f_globals.get("__name__")
    if caller == "redproof_bytecode" or (caller == "tempfile" and event not in NEW_TEMPORARY):
        return False
    return any(_is_shared(event, path) for path in arguments[: 1 if event == "open" else 2])


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    global _events
    if event in _events:
        try:
            if not _reaches_out(event, arguments):
                return
        except Exception:  # a test's stand-in for a path, or for the file system
            pass
        _events = frozenset()
        try:  # noqa: SIM105
            _rmdir(_mark)
        except OSError:  # another thread was quicker
            pass
        if _mode == "stop":
            _exit(1)


if _mode and __import__("redproof_events").is_the_whole_run() and not os.path.exists(_mark):
    os.mkdir(_mark)
    sys.addaudithook(_hear)
