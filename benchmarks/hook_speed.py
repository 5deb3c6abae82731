"""How long an agent waits for the edit hook: whole processes, beside a bare interpreter.

    python benchmarks/hook_speed.py [--runs N]

The cases take turns, so that a busy machine slows them all alike. Each figure is a median, except
the slowest run. Every run of a fix must have written its line.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from redproof.agents.library import Library
from redproof.agents.table import table_path

HOOK = [str(Path(sys.executable).with_name("redproof")), "hook"]
BEFORE, AFTER = "reply = fetch(url)", "reply = fetch(url, timeout=5)"
FIXES = (
    "reply = fetch(url, option{n}=5)",
    "reply = await clean{n}(fetch(url))",
    "reply = fetch(url).part{n}() or None",
    "reply = None if url.is{n}() else fetch(url)",
)


def project(folder: Path, classes: int) -> Path:
    library = Library(folder)
    library.path("x").parent.mkdir(parents=True)
    (folder / ".git").mkdir()
    chance = random.Random(0)
    for n in range(classes):
        after = chance.choice(FIXES).format(n=n) if n else AFTER
        examples = [{"language": "python", "before": [BEFORE], "after": [after]}]
        record = {"version": 1, "rule": f"Rule {n}.", "examples": examples}
        library.path(f"class-{n}").write_text(json.dumps(record))
    library.table()
    return folder


def source(size: int) -> str:
    function = 'def f{0}(x):\n    """Add."""\n    return g(x, "text") + {0}  # why\n\n\n'
    return "".join(function.format(n) for n in range(size // len(function)))[:size]


def edit(root: Path, old: str, new: str, original: str, name: str = "app.py") -> bytes:
    given = {"file_path": str(root / name), "old_string": old, "new_string": new}
    event = {"hook_event_name": "PostToolUse", "session_id": "speed", "cwd": str(root)}
    event |= {"tool_name": "Edit", "tool_input": given, "tool_response": {"originalFile": original}}
    return json.dumps(event).encode()


def timed(command: list[str], event: bytes) -> tuple[float, float]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used = time.perf_counter(), cpu()
    subprocess.run(command, input=event, check=True)
    return 1000 * (time.perf_counter() - start), 1000 * (cpu() - used)


def main(folder: Path, runs: int) -> None:
    os.environ.update(TMPDIR=str(folder), REDPROOF_CACHE=str(folder / "cache"))
    # An installed package has its bytecode, and so does the standard library.
    os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(folder / "bytecode"))
    small, large, cold = (
        project(folder / f"p{n}", size) for n, size in enumerate((50, 5000, 5000))
    )
    file, huge = f"{BEFORE}\n{source(10_000)}", f"{BEFORE}\n{source(1 << 20)}"
    lines = huge.split("\n")
    rewritten = "\n".join([AFTER, *lines[1:9], *random.Random(0).sample(lines[9:], len(lines) - 9)])
    cases = {  # its event, and whether it holds a fix
        "bare interpreter": (b"", False),
        "not a code file": (edit(small, "a", "b", "a", "notes.md"), False),
        "not a fix": (edit(small, BEFORE, f"{BEFORE}  # why", file), False),
        "a fix, 50 classes": (edit(small, BEFORE, AFTER, file), True),
        "a fix, 5,000 classes": (edit(large, BEFORE, AFTER, file), True),
        "the same, no table yet": (edit(cold, BEFORE, AFTER, file), True),
        "a fix in a 1 MB edit": (edit(small, huge, huge.replace(BEFORE, AFTER), huge), True),
        "a 1 MB rewrite": (edit(small, huge, rewritten, huge), True),
    }
    log = folder / "redproof-classification-speed.jsonl"
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
    for _ in range(runs + 1):
        Path(table_path(str(cold))).unlink(missing_ok=True)
        for name, (event, is_fix) in cases.items():
            log.unlink(missing_ok=True)
            times[name].append(timed(HOOK if event else [sys.executable, "-c", "pass"], event))
            assert log.exists() == is_fix, name
    bare_wall, bare_cpu = map(median, zip(*times["bare interpreter"][1:], strict=True))
    print(f"{'':24} wall ms  x bare  slowest   CPU ms  x bare")
    for name, (_, *measured) in times.items():  # the first round compiles
        walls, cpus = zip(*measured, strict=True)
        wall, cpu = median(walls), median(cpus)
        print(f"{name:24} {wall:7.1f} {wall / bare_wall:7.2f} {max(walls):8.0f}", end=" ")
        print(f"{cpu:8.1f} {cpu / bare_cpu:7.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=20)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch).resolve(), parser.parse_args().runs)
