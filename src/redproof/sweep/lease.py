"""One runner at a time runs commands. Its lease lapses if it dies, and another takes over."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import msgspec

from redproof.errors import RedproofError
from redproof.memory.state_branch import transact
from redproof.memory.store import Memory
from redproof.model.request import Watcher
from redproof.model.sweep import Lease, pauses

LEASE = "leases/sweeper.json"
_MACHINE = "machine"
_LONGEST = 3600  # seconds; a lease that lasts longer was written by a wrong clock


class Interrupted(BaseException):
    """The work must be left as it is. Not an `Exception`, which the chain would record."""


def is_anothers(memory: Memory) -> bool:
    """A lease of this clone's is a dead beat's, because a beat holds the clone's lock."""
    lease = _load(memory)
    live = lease is not None and 0 < lease.until - time.time() <= _LONGEST
    return live and lease is not None and lease.machine != _machine(memory)


def take(memory: Memory, seconds: float) -> None:
    lease = Lease(_machine(memory), time.time() + min(seconds, _LONGEST))
    memory.write_state(LEASE, msgspec.json.encode(lease))


def release(memory: Memory) -> None:
    if not is_anothers(memory):
        memory.delete_state(LEASE)


@dataclass
class Keeper:
    """Renews the lease, and as the work's watcher ends it when the lease is lost."""

    memory: Memory
    seconds: float
    inner: Watcher
    _lost: bool = False
    _ended: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def keeping(self) -> Iterator[None]:
        thread = threading.Thread(target=self._keep, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended.set()
            thread.join()

    def check(self) -> None:
        if self._lost or is_anothers(self.memory):
            raise Interrupted("Another runner has taken over this beat's work.")
        if pauses(self.memory.journal()):
            raise Interrupted("The sweeper was paused, so this beat's work was left unfinished.")

    def trying(self, text: str) -> None:
        self.check()
        self.inner.trying(text)

    def found(self, text: str) -> None:
        self.inner.found(text)

    def _keep(self) -> None:
        while not self._lost and not self._ended.wait(self.seconds / 3):
            # If the remote stays away, so that the lease lapses, nothing can be delivered either.
            with suppress(RedproofError, OSError):
                self._lost = not transact(self.memory, self._renew, [self.memory.private / LEASE])

    def _renew(self) -> bool:
        lease = _load(self.memory)
        if ours := lease is not None and lease.machine == _machine(self.memory):
            take(self.memory, self.seconds)
        return ours


def _load(memory: Memory) -> Lease | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(memory.read_state(LEASE) or b"", type=Lease)
    return None


def _machine(memory: Memory) -> str:
    if not (name := memory.read_state(_MACHINE)):
        memory.write_state(_MACHINE, name := secrets.token_hex(8).encode())
    return name.decode(errors="replace")
