"""All state on the remote's `redproof-state` branch, for runners that forget everything.

A fast-forward push is the lock. A change is made on the latest state and stands only if its push
does; the loser of a race undoes its change, takes the winner's state and decides again.
"""

import io
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from redproof.config import load_settings
from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.memory import jsonl, state_files
from redproof.memory.files import write_atomically
from redproof.memory.remote import Unreachable, fetch, push, remote_name
from redproof.memory.state_files import APPEND_ONLY, is_blob, local_files, local_path
from redproof.memory.state_merge import further_chain, merged_ledger, missing_lines
from redproof.memory.store import INCIDENTS, JOURNAL, Memory
from redproof.model.journal import CHAIN_VARIABLE

BRANCH = "redproof-state"
FORMAT = b"1\n"
MAX_RACES = 12
_FETCHED, _OUTGOING = "refs/redproof/state", "refs/redproof/outgoing"
_BASE = "state-branch-base"  # the commit that this clone last merged
_FOR_THE_GATE = (_BASE, "breaker.json", "journal.jsonl")
CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "GITEA_ACTIONS", "TF_BUILD", "JENKINS_URL")

Result = TypeVar("Result")
Tree = dict[str, str]  # blob ids by path
Changes = dict[str, bytes | None]  # None deletes


def is_on(memory: Memory) -> bool:
    return not os.environ.get(CHAIN_VARIABLE) and load_settings(memory.root).sweep.state_branch


def was_used(memory: Memory) -> bool:
    return memory.read_state(_BASE) is not None


def on_runner(environ: Mapping[str, str]) -> bool:
    return any(environ.get(name, "").lower() not in ("", "0", "false") for name in CI_VARIABLES)


def pull(memory: Memory) -> None:
    """Take in what the branch has, and send nothing."""
    if is_on(memory):
        with memory.lock(BRANCH):
            branch = _Branch.open(memory)
            branch.take(branch.fetch())


@contextmanager
def preview(memory: Memory) -> Iterator[Memory]:
    """The memory as a pull would leave it, in a copy that is thrown away. Raises `Unreachable`."""
    if not load_settings(memory.root).sweep.state_branch:
        yield memory
        return
    with tempfile.TemporaryDirectory(prefix="redproof-") as folder:
        copy = Memory(Path(folder, "tree"), Path(folder, "private"))
        with memory.lock(BRANCH):
            tip = (branch := _Branch.open(memory)).fetch()
            files = {copy.root / name: memory.root / name for name in (INCIDENTS, JOURNAL)}
            files |= {copy.private / name: memory.private / name for name in _FOR_THE_GATE}
            _write({copy.root / name: memory.off_disk(name) for name in (INCIDENTS, JOURNAL)})
            _write({new: old.read_bytes() for new, old in files.items() if old.is_file()})
        replace(branch, memory=copy).take(tip)
        yield copy


def sync(memory: Memory) -> None:
    """Leave this clone and the branch with all that either had."""
    transact(memory, lambda: None)


def changes_since(memory: Memory, commit: str) -> Changes:
    """How this clone's state differs from that commit of the branch."""
    with memory.lock(BRANCH):
        branch = _Branch.open(memory)
        return branch.changes(branch.tree(commit))


def push_changes(memory: Memory, changes: Changes, check: Callable[[str], None]) -> None:
    """Make them on the branch's tip, unless `check` raises when it is shown that commit."""
    with memory.lock(BRANCH):
        branch = _Branch.open(memory)
        check(tip := branch.fetch() or "")
        if changes:
            push(branch.git, branch.remote, branch.commit(tip, changes), BRANCH)


def transact(
    memory: Memory, change: Callable[[], Result], undo: Sequence[Path] = (), *, pulled: bool = False
) -> Result:
    """Make `change` on the latest state, durably. It may be run again, and writes only `undo`.

    Raises `Unreachable`, with nothing changed, if the branch cannot be brought up to date.
    `pulled` spares the first fetch: if the branch has moved since that pull, the push will fail.
    """
    if not is_on(memory):
        return change()
    with memory.lock(BRANCH):
        branch = _Branch.open(memory)
        tip = branch.base() if pulled else branch.fetch()
        for race in range(MAX_RACES):
            tree = branch.tree(tip) if pulled and not race else branch.take(tip)
            before = {path: path.read_bytes() if path.exists() else None for path in undo}
            try:
                result = change()
                winner = branch.send(tip, tree)
            except BaseException:
                _write(before)
                raise
            if winner is None:
                return result
            _write(before)
            time.sleep(random.uniform(0, 0.1 * race))
            tip = branch.fetch() if race else winner
    raise Unreachable(f"Other runners won {MAX_RACES} races for {BRANCH}.", "Try again.")


@dataclass(frozen=True)
class _Branch:
    memory: Memory
    git: Git
    remote: str

    @classmethod
    def open(cls, memory: Memory) -> "_Branch":
        git = Git(memory.root)
        if remote := remote_name(git):
            return cls(memory, git, remote)
        raise Unreachable(
            f"[sweep] state_branch is on, but there is no remote to keep {BRANCH} on.",
            "Add one as `origin`, or switch the setting off.",
        )

    def fetch(self) -> str | None:
        found = fetch(self.git, self.remote, BRANCH, _FETCHED)
        return self.git.text("rev-parse", _FETCHED) if found else None

    def base(self) -> str | None:
        return (self.memory.read_state(_BASE) or b"").decode(errors="replace") or None

    def take(self, tip: str | None) -> Tree:
        """Merge the branch into this clone's files."""
        memory, theirs = self.memory, self.tree(tip)
        last = self.base()
        base = theirs if tip in (None, last) else self.tree(last)
        with memory.lock("breaker"), memory.lock("tokens"), memory.lock("incidents"):
            memory.put_on_disk(*APPEND_ONLY)
            ours = local_files(memory, theirs)
            names = [n for n in sorted({*theirs, *base}) if not is_blob(ours.get(n), theirs.get(n))]
            if tip == last and names in ([], ["format"]):
                return theirs
            blobs = self._blobs({t[n] for t in (base, theirs) for n in names if n in t})
            if tip and blobs.get(theirs.get("format", "")) != FORMAT:
                raise BadInput(
                    f"The branch {BRANCH} was written by a later redproof, or by something else.",
                    "Upgrade redproof.",
                )
            for name in filter(state_files.is_carried, names):
                was, now = (blobs.get(tree.get(name, "")) for tree in (base, theirs))
                self._merge(name, was, ours.get(name), now)
            memory.write_state(_BASE, (tip or "").encode())
        return theirs

    def send(self, tip: str | None, theirs: Tree) -> str | None:
        """None once the branch has all that we have; else the commit that got there first."""
        changes = self.changes(theirs)
        if not changes:
            return None
        commit = self.commit(tip, changes if tip else changes | {"format": FORMAT})
        try:
            push(self.git, self.remote, commit, BRANCH)
        except Unreachable:
            now = self.fetch()
            if now in (None, tip):
                raise
            # The push may have landed, and only its answer been lost.
            if not self.git.succeeds("merge-base", "--is-ancestor", commit, _FETCHED):
                return now
        self.memory.write_state(_BASE, commit.encode())
        return None

    def _merge(
        self, name: str, base: bytes | None, ours: bytes | None, theirs: bytes | None
    ) -> None:
        path = local_path(self.memory, name)
        if name in APPEND_ONLY:
            if lines := missing_lines(ours or b"", theirs or b"")[1]:
                jsonl.append_lines(path, lines)
        elif theirs is None:
            if ours == base and state_files.may_be_deleted(name):
                path.unlink(missing_ok=True)
        elif theirs == base and (ours is not None or state_files.may_be_deleted(name)):
            pass
        elif ours is None or ours == base:
            _write({path: theirs})
        elif state_files.is_ledger(name):
            _write({path: merged_ledger(base, ours, theirs)})
        elif not state_files.is_chain(name) or further_chain(ours, theirs) is theirs:
            _write({path: theirs})

    def changes(self, theirs: Tree) -> Changes:
        with self.memory.lock("incidents"):
            ours = local_files(self.memory, theirs)
        changes: Changes = {
            name: data
            for name, data in ours.items()
            if not is_blob(data, theirs.get(name)) and not state_files.is_midway(name, data)
        }
        for name in [name for name in APPEND_ONLY if name in changes]:
            kept = self.git.run("cat-file", "blob", theirs[name]) if name in theirs else b""
            added = "".join(f"{line}\n" for line in missing_lines(ours[name], kept)[0])
            torn = b"\n" if kept and not kept.endswith(b"\n") else b""
            changes[name] = kept + torn + added.encode(errors="replace")
            if not added:
                del changes[name]
        gone = (name for name in theirs if name not in ours and state_files.may_be_deleted(name))
        return changes | dict.fromkeys(gone)

    def commit(self, parent: str | None, changes: Changes) -> str:
        def data(content: bytes) -> bytes:
            return b"data %d\n%b\n" % (len(content), content)

        # Two runners that make the same change in one second must not make the same commit.
        message = f"Save redproof's state [skip ci]\n\nChange: {os.urandom(8).hex()}\n"
        head = f"commit {_OUTGOING}\nmark :1\ncommitter redproof <redproof@localhost> now\n"
        stream = [head.encode(), data(message.encode())]
        stream += [f"from {parent}\n".encode()] if parent else []
        for name, content in changes.items():
            line = f"D {name}\n" if content is None else f"M 100644 inline {name}\n"
            stream += [line.encode(), b"" if content is None else data(content)]
        options = ("--quiet", "--force", "--date-format=now")
        return self.git.text("fast-import", *options, stdin=b"".join(stream) + b"\nget-mark :1\n")

    def tree(self, commit: str | None) -> Tree:
        if not commit or not commit.isalnum():
            return {}
        listing = self.git.attempt("ls-tree", "-r", "-l", "-z", "--full-tree", commit).stdout
        rows = (row.split(None, 4) for row in os.fsdecode(listing).split("\0") if row)
        return {
            name: blob
            for mode, _, blob, size, name in rows
            if mode == "100644"
            and (name == "format" or state_files.is_carried(name))
            and int(size) <= state_files.MAX_FILE_BYTES
        }

    def _blobs(self, ids: set[str]) -> dict[str, bytes]:
        if not ids:
            return {}
        wanted = "".join(f"{blob}\n" for blob in ids).encode()
        output, found = io.BytesIO(self.git.run("cat-file", "--batch", stdin=wanted)), {}
        while header := output.readline().split():
            found[header[0].decode()] = output.read(int(header[2]) + 1)[:-1]
        return found


def _write(files: dict[Path, bytes | None]) -> None:
    for path, content in files.items():
        if content is None:
            path.unlink(missing_ok=True)
        else:
            write_atomically(path, content, 0o600 if path.suffix == ".json" else 0o666)
