"""Jobs' logs as the runners write them, and a small project whose CI goes red."""

import subprocess
import textwrap

from support import PYTHON

GOOD = "def total(prices):\n    return sum(prices)\n"
BAD = "def total(prices):\n    return sum(prices[1:])\n"
TEST = """
import os, unittest
from shop import total

class Shop(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), int(os.environ.get("WANTED", 3)))
"""
UNITTEST = f"{PYTHON} -m unittest"


def output_of(script, folder, **env):
    line = "".join(f"export {name}={value}; " for name, value in env.items()) + script
    done = subprocess.run(["bash", "-ec", f"exec 2>&1; {line}"], cwd=folder, capture_output=True)
    return done.stdout.decode()


def step(script, output="", *, env=None, code=0):
    lines = textwrap.dedent(script).strip().splitlines()
    echoed = [f"\x1b[36;1m{line}\x1b[0m" for line in lines]
    variables = ["env:", *(f"  {name}: {value}" for name, value in env.items())] if env else []
    ending = [f"##[error]Process completed with exit code {code}."] if code else []
    head = [f"##[group]Run {lines[0]}", *echoed, "shell: /usr/bin/bash -e {0}", *variables]
    return [*head, "##[endgroup]", *output.splitlines(), *ending]


def checkout(commit, *said):
    head = ["##[group]Run actions/checkout@v5", "with:", "  fetch-depth: 1", "##[endgroup]"]
    return [*head, *said, "[command]/usr/bin/git log -1 --format=%H", commit]


def actions_log(*steps):
    lines = ["Current runner version: '2.330.0'", *(line for each in steps for line in each)]
    lines += ["Post job cleanup.", "Cleaning up orphan processes"]
    return "".join(f"2026-01-05T10:00:00.1234567Z {line}\n" for line in lines)


def gitlab_log(*lines):
    said = [f"\x1b[32;1m{line}\x1b[0;m" if line.startswith("$ ") else line for line in lines]
    return "\n".join(
        ["Running with gitlab-runner 18.6.0", *said, "ERROR: Job failed: exit code 1\n"]
    )
