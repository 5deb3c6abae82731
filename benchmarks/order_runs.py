"""Runs of pytest to find a polluter: redproof beside detect-test-pollution, on seeded suites.

    pip install detect-test-pollution
    python benchmarks/order_runs.py [--tests 200] [--seeds 3]

A conftest.py counts every pytest session of either tool. redproof is not told which test fails,
and its search includes the run that finds that out; the other tool's includes its discovery.
"""

import argparse
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

PER_FILE = 20
STATE = "prices = {}\n\ndef load():\n    return prices\n\ndef total():\n    return len(prices)\n"
COUNTER = "def pytest_sessionstart():\n    with open({path!r}, 'a') as f:\n        f.write('.')\n"
VICTIM = "test_z.py::test_total"
# What each polluter does, and how many it takes. In "hidden", nothing in the text gives it away.
KINDS = {
    "plain": ("shop.prices[{n}] = 1", 1),
    "hidden": ("check({n})", 1),
    "pair": ("shop.prices[{n}] = 1", 2),
}


def write_suite(root: Path, kind: str, size: int, seed: int) -> list[str]:
    statement, needed = KINDS[kind]
    chance = random.Random(f"{kind} {seed}")
    polluters = sorted(chance.sample(range(size), needed))
    harmless = ["check({n})", "assert shop.total() >= 0", "mine = dict(shop.prices); mine[1] = {n}"]
    files = {
        "shop.py": STATE,
        "helpers.py": f"import shop\n\ndef check(n):\n    if n in {polluters}:\n"
        "        shop.load()[n] = 1\n",
        "conftest.py": COUNTER.format(path=str(root.parent / "sessions")),
        "test_z.py": f"import shop\n\ndef test_total():\n    assert shop.total() < {needed}\n",
    }
    for n in range(size):
        body = statement if n in polluters else chance.choice(harmless)
        head = files.get(_file(n), "import shop\nfrom helpers import check\n")
        files[_file(n)] = f"{head}\ndef test_{n}():\n    {body.format(n=n)}\n"
    root.mkdir()
    for name, text in files.items():
        (root / name).write_text(text)
    author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "A suite"]):
        subprocess.run(["git", *words], cwd=root, check=True)
    return [f"{_file(n)}::test_{n}" for n in polluters]


def _file(n: int) -> str:
    return f"test_{n // PER_FILE:04}.py"


def counted(root: Path, *words: str) -> tuple[str, int]:
    sessions = root.parent / "sessions"
    sessions.write_text("")
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(words, cwd=root, env=env, capture_output=True, text=True)
    if not sessions.read_text():
        sys.exit(f"{words[0]} ran no tests:\n{done.stderr}")
    return done.stdout, len(sessions.read_text())


def compare(kind: str, size: int, seed: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "suite")
        polluters = write_suite(root, kind, size, seed)
        line = f"{shlex.quote(sys.executable)} -m pytest -q"
        output, ours = counted(root, "redproof", "diagnose", "--json", "--", line)
        found = json.loads(output)
        proof = sum(step["runs"] for step in found["toggle"])
        named = [word for word in shlex.split(found["loop"]) if "::" in word]
        right = found["status"] == "proven" and named == [*polluters, VICTIM]
        options = ("--failing-test", VICTIM, "--tests", ".")
        output, theirs = counted(root, "detect-test-pollution", *options)
        theirs_right = output.rstrip().endswith(f"polluting test is: {' '.join(polluters)}")
    return f"| {kind} | {seed} | {ours - proof} | {proof} | {right} | {theirs} | {theirs_right} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print("| suite | seed | our search | our proof | found | detect-test-pollution | found |")
    print("|---|---|---|---|---|---|---|")
    for seed in range(options.seeds):
        for kind in KINDS:
            print(compare(kind, options.tests, seed), flush=True)


if __name__ == "__main__":
    main()
