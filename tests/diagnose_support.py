"""Diagnose without starting redproof anew, which would cost more than a small loop's runs."""

import subprocess
import textwrap

import msgspec

from redproof.config import load_settings
from redproof.diagnose import engine
from redproof.git.command import Git
from redproof.model.request import Request, Unwatched

# It starts several times as fast as pytest, so it serves wherever the runner is beside the point.
UNITTEST = "python -m unittest"


def cases(head="", **bodies):
    """A unittest module with a test for each keyword."""
    tests = (f"    def test_{n}(self):\n{textwrap.indent(b, ' ' * 8)}\n" for n, b in bodies.items())
    return f"import unittest\n{head}\n\nclass Cases(unittest.TestCase):\n" + "\n".join(tests)


def diagnosis_of(repo, command, **options):
    """What `redproof diagnose --json` prints, before it is redacted."""
    request, settings = Request(command=command, **options), load_settings(repo.root)
    found = engine.diagnose(Git(repo.root), repo.root, request, settings, Unwatched())
    return msgspec.to_builtins(found)


def assert_cures(repo, found, loop):
    assert found["status"] == "proven", found["cause"]
    assert [step["verdict"] for step in found["toggle"]][:3] == ["green", "red", "green"]
    repo.git("apply", stdin=found["patch"].encode())
    assert subprocess.run(loop, shell=True, cwd=repo.root, capture_output=True).returncode == 0
