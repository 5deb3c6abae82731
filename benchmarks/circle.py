"""Take regressions round the whole circle, and say how each step ended.

    python benchmarks/circle.py CASE.json...

Each file gives `repo` (a repository that is red), `command` and `good`. A copy is used. The
script plays the person: it commits the proven patch as its own fix and passes every review, so
this measures the chain and the gate, and says nothing of a reviewer's judgement.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PERSON = ("--by", "benchmark")


def git(repo, *args):
    who = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    subprocess.run(["git", *who, *args], cwd=repo, check=True, capture_output=True)


def redproof(repo, name, *args):
    command = [sys.executable, "-P", "-m", "redproof", name, "--json", *args]
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True, check=False)
    found = json.loads(done.stdout or sys.exit(done.stderr))
    if found["state"] == "awaiting-review":
        return redproof(repo, "review", found["id"], "--pass", *PERSON)
    return found


def ending(found):
    why = f" ({found['stop_reason']})" if found["stop_reason"] else ""
    return f"{found['outcome']}{why}, {found['classification']}, {found['blast_radius']}"


def circle(repo, case):
    (repo / "redproof.toml").write_text("[verify]\ncooldown_minutes = 0\n")
    git(repo, "add", "redproof.toml")
    git(repo, "commit", "--message", "Skip the cooldown")
    first = redproof(repo, "heal", "--good", case["good"], "--", case["command"])
    yield "first sight", first
    if not first["diff"]:
        return
    git(repo, "apply", "--index", first["diff"])
    git(repo, "commit", "--message", "Fix it")
    yield "learn", redproof(repo, "learn", first["id"], "--fix", "HEAD", *PERSON)
    git(repo, "revert", "--no-edit", "HEAD")
    again = redproof(repo, "heal", "--", case["command"])
    yield "it returns", again
    if again["stop_reason"] == "high-radius":
        yield "approve", redproof(repo, "approve", again["id"], "--accept-radius", *PERSON)


def main():
    for path in map(Path, sys.argv[1:]):
        case, started = json.loads(path.read_text()), time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            repo = shutil.copytree(case["repo"], Path(folder, "case"), symlinks=True)
            git(repo, "status")  # the copies have new times
            for step, found in circle(repo, case):
                detail = "; ".join(found["approaches"]) or found["gated_on"]
                print(f"{path.stem}: {step}: {ending(found)}: {detail[:200]}", flush=True)
        print(f"{path.stem}: {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
