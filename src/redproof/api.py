"""The Python API: what the commands do, as functions that return records.

Each raises `RedproofError` for bad input. Unlike the commands' output, results are not redacted, so
that a patch still applies: pass text through `redproof.redact.redact` before you show or store it.
"""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from os import PathLike, fspath
from pathlib import Path

from redproof.chain import heal as _chain
from redproof.chain import waiting as _waiting
from redproof.chain.apply import Application, apply_proven
from redproof.chain.breaker import breaker_status
from redproof.chain.classify import ask_gate
from redproof.chain.handled import Handled
from redproof.chain.history import read_history
from redproof.chain.waiting import Task
from redproof.config import Settings, load_settings
from redproof.diagnose import engine
from redproof.errors import BadInput, RedproofError
from redproof.git.command import Git
from redproof.memory import state_branch
from redproof.memory.remote import Unreachable
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.gate import Decision
from redproof.model.incident import Incident
from redproof.model.moment import utc_now
from redproof.model.quarantine import Listing
from redproof.model.request import Request, Unwatched, Watcher
from redproof.model.triage import Triage
from redproof.quarantine import run as _running
from redproof.replay.proposal import propose
from redproof.replay.reading import triage_source
from redproof.sweep.quarantine import listing

__all__ = [
    "Application",
    "BadInput",
    "Decision",
    "Diagnosis",
    "Handled",
    "Incident",
    "Listing",
    "RedproofError",
    "Request",
    "Task",
    "Triage",
    "Watcher",
    "apply",
    "classify",
    "diagnose",
    "heal",
    "incidents",
    "quarantine",
    "replay",
    "run",
    "triage",
    "waiting",
]

Folder = str | PathLike[str]
Loop = str | Sequence[str] | Request


def diagnose(loop: Loop, *, cwd: Folder = ".", watcher: Watcher | None = None) -> Diagnosis:
    """Prove why a shell line, an argument list or a `Request` fails. Records nothing."""
    git, folder = _repository(cwd)
    settings = load_settings(git.root)
    return engine.diagnose(git, folder, _request(loop), settings, watcher or Unwatched())


def apply(diagnosis: Diagnosis, *, cwd: Folder = ".") -> Application:
    """Apply a diagnosis's proven patches to the working tree: all, or none and a `problem`."""
    return apply_proven(*_repository(cwd), diagnosis)


def heal(
    loop: Loop, *, cwd: Folder = ".", symptom: str = "", watcher: Watcher | None = None
) -> list[Handled]:
    """Run the whole chain. One result for each independent failure; none if the loop is green."""
    git, folder = _repository(cwd)
    memory, watcher = Memory.open(git), watcher or Unwatched()
    _exchange(state_branch.pull, memory, watcher)
    results = _chain.heal(git, folder, _request(loop), symptom, watcher)
    _exchange(state_branch.sync, memory, watcher)
    return results


def replay(
    run: str | None = None,
    *,
    job: str | None = None,
    log: str | PathLike[str] | None = None,
    command: str = "",
    cwd: Folder = ".",
) -> Request:
    """The request for a failed CI run's address, or a saved log. It may fetch, and runs nothing.

    Look at its `command` and `replay.setup`, then give it to `diagnose` or `heal`.
    """
    git, path = _repository(cwd)[0], None if log is None else fspath(log)
    asked, settings = Request(command=command), load_settings(git.root)
    return propose(git, asked, settings, Unwatched(), run=run, job=job, log=path).request


def classify(
    cause: str, patch: str, *, proven: bool, cause_key: str | None = None, cwd: Folder = "."
) -> Decision:
    """Ask the gate about a cause and a unified diff against the working tree. Writes nothing."""
    git, _ = _repository(cwd)
    return ask_gate(git, cause=cause, cause_key=cause_key, proven=proven, patch=patch)


def incidents(*, cwd: Folder = ".") -> Iterator[Incident]:
    """Every readable record, in the file's order."""
    return Memory.open(_repository(cwd)[0]).incidents()


def waiting(*, cwd: Folder = ".") -> list[Task]:
    """What waits for a person, most pressing first, as `status` lists it. Runs nothing."""
    git, folder = _repository(cwd)
    memory = Memory.open(git)
    items = read_history(memory).items
    return _waiting.waiting(git, items, breaker_status(memory), utc_now(), folder)


def run(command: str | Sequence[str], *, cwd: Folder = ".", base: str | None = None) -> int:
    """Run tests in place, from the main thread. 0 if they pass, or only quarantined flakes fail."""
    line, folder = _request(command).command, Path(cwd).resolve()
    return _running.run(line, folder, lambda text: print(text, file=sys.stderr), base)


def quarantine(*, cwd: Folder = ".") -> Listing:
    """The quarantined tests, and what a person should know of them and of other flakes."""
    git, _ = _repository(cwd)
    return listing(git, Memory.open(git), utc_now().date())


def triage(log: str | PathLike[str]) -> Triage:
    """Read a CI log, a test report, or the failed jobs at a run's address. Its text is redacted."""
    return triage_source(fspath(log), Settings())


def _exchange(step: Callable[[Memory], None], memory: Memory, watcher: Watcher) -> None:
    """Offline, this clone's copy serves: no repair is delivered without the state branch anyway."""
    try:
        step(memory)
    except Unreachable as error:
        watcher.found(str(error))


def _repository(cwd: Folder) -> tuple[Git, Path]:
    folder = Path(cwd).resolve()
    return Git.discover(folder), folder


def _request(loop: Loop) -> Request:
    if isinstance(loop, Request):
        return loop
    return Request(command=loop if isinstance(loop, str) else shlex.join(loop))
