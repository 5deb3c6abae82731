"""The fence hook: how long a whole process takes, and how often it denies ordinary commands.

Usage: python benchmarks/fence_hook.py [FOLDER...]

The ordinary commands are the shell blocks of the READMEs and the scripts of the package.json files
under the folders, such as site-packages and node_modules. They are shown to the hook, never run.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from redproof.agents.guard import tools
from redproof.agents.guard.project import GuardedProject
from redproof.errors import Denied

RUNS = 21
SETTINGS = '[fence]\nhosts = ["db.example.com"]\nspending = ["terraform apply"]\n'
CALLS = {
    "command": ("Bash", {"command": "uv run pytest -q 2>&1 | tail -20"}),
    "edit": ("Write", {"file_path": "app.py", "content": "x = 1\n"}),
    "denial": ("Bash", {"command": "rm redproof.toml"}),
}


def make_project(root: Path) -> None:
    (root / "redproof.toml").write_text(SETTINGS)
    git = ["git", "-C", str(root), "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in ("init -q -b main", "add .", "commit -qm Start", "switch -qc topic"):
        subprocess.run([*git, *words.split()], check=True)


def event(root: Path, tool: str, given: dict[str, str]) -> dict[str, object]:
    return {
        "hook_event_name": "PreToolUse",
        "cwd": str(root),
        "tool_name": tool,
        "tool_input": given,
    }


def time_processes(root: Path) -> None:
    hook = [str(Path(sys.executable).with_name("redproof")), "hook"]
    cases = {"bare interpreter": ([sys.executable, "-c", "pass"], "")}
    cases |= {name: (hook, json.dumps(event(root, *call))) for name, call in CALLS.items()}
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(RUNS):  # in turn, so that a busy machine slows all alike
        for name, (command, text) in cases.items():
            start = time.perf_counter()
            done = subprocess.run(command, input=text.encode(), capture_output=True)
            times[name].append(time.perf_counter() - start)
            assert done.returncode == (2 if name == "denial" else 0), done.stderr
    for name, each in times.items():
        print(
            f"{name}: median {statistics.median(each) * 1000:.0f} ms, best {min(each) * 1000:.0f}"
        )


def published_commands(folder: Path) -> Iterator[str]:
    for path in (*folder.rglob("METADATA"), *folder.rglob("README.md")):
        text = path.read_text(errors="replace")
        for block in re.findall(r"^```(?:sh|bash|shell)\n(.*?)^```", text, re.M | re.S):
            if not re.search(r"^\s*[$>] ", block, re.M):  # a transcript holds output too
                yield block
    for path in folder.rglob("package.json"):
        with suppress(ValueError, AttributeError):
            yield from map(str, json.loads(path.read_bytes()).get("scripts", {}).values())


def count_denials(root: Path, folders: list[Path]) -> None:
    lines = sorted({line for folder in folders for line in published_commands(folder)})
    project, reasons = GuardedProject(str(root)), Counter[str]()
    for line in lines:
        try:
            tools.check(event(root, "Bash", {"command": line}), project)
        except Denied as denial:
            reasons[denial.problem] += 1
            print(f"  {line[:200]!r}: {denial.problem}")
    print(f"{reasons.total()} of {len(lines)} commands denied: {dict(reasons)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        make_project(top := Path(name).resolve())
        time_processes(top)
        count_denials(top, [Path(folder) for folder in sys.argv[1:]])
