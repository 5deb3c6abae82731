"""What redproof itself adds to a run: in a tree of 50,000 files, and with 200 MB of node_modules.

Usage: python benchmarks/checkout_speed.py
Set REDPROOF_MOUNTS=off to measure it as on macOS or in Docker.
"""

import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from redproof.config import Settings
from redproof.git.command import Git
from redproof.git.trees import Entry, edit_tree, write_blob
from redproof.loop.snapshot import Snapshot
from redproof.loop.workspace import Workspace

RUNS = 11


def repository(root: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    author = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    for words in (("init",), ("add", "--all"), (*author, "-c", "gc.auto=0", "commit", "-m", "A")):
        subprocess.run(["git", *words], cwd=root, check=True, capture_output=True)


def processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def report(what: str, *tasks: Callable[[], object]) -> None:
    clock, processor = [], []
    for task in tasks:
        started, used = time.perf_counter(), processor_seconds()
        task()
        clock.append(time.perf_counter() - started)
        processor.append(processor_seconds() - used)
    print(f"{what:58}{statistics.median(clock):6.2f} s{statistics.median(processor):6.2f} s of CPU")


def run_once(root: Path, command: str) -> None:
    with (
        Snapshot.take(Git(root), root) as snapshot,
        Workspace.open(snapshot, command, Settings()) as workspace,
    ):
        outcome = workspace.run(workspace.red)
        assert outcome.exit_code == 0, outcome.text


def large_tree(root: Path) -> None:
    repository(root, {f"src/{n // 500}/{n // 25}/{n}.txt": b"%d\n" % n for n in range(50_000)})
    with (
        Snapshot.take(Git(root), root) as snapshot,
        Workspace.open(snapshot, "true", Settings()) as workspace,
    ):
        red = workspace.red
        report("50,000 files: the first run, with the checkout", partial(workspace.run, red))
        report("50,000 files: a run of `true`", *[partial(workspace.run, red)] * RUNS)
        blobs = (write_blob(workspace.git, b"edit %d" % number) for number in range(RUNS))
        edits = ({"src/0/0/0.txt": Entry("100644", blob)} for blob in blobs)
        worlds = [replace(red, tree=edit_tree(workspace.git, red.tree, edit)) for edit in edits]
        switches = (partial(workspace.run, world) for world in worlds)
        report("50,000 files: a run of `true` in another state", *switches)


def node_modules(root: Path) -> None:
    modules = {
        f"node_modules/p{n // 25}/{n}.js": os.urandom(4000).hex().encode() for n in range(25_000)
    }
    for number in range(1000):
        manifest = {"name": f"p{number}", "version": "1.0.0"}
        modules[f"node_modules/p{number}/package.json"] = json.dumps(manifest).encode()
    repository(root, {".gitignore": b"node_modules\n", "package.json": b"{}", **modules})
    command = "test -e node_modules/p999/24999.js"
    report(
        "200 MB of node_modules: one run, from start to end",
        *[partial(run_once, root, command)] * 3,
    )


if __name__ == "__main__":
    for measure in (large_tree, node_modules):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder).resolve())
