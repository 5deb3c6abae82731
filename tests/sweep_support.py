"""A clone that is swept against the GitHub stand-in, and logs for the stand-in to serve."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

from redproof.git.command import Git
from redproof.sweep.beat import beat
from redproof.sweep.status import status
from shop import Shop

NETWORK = (
    "##[group]Run npm ci\nnpm ci\n##[endgroup]\nnpm error code ECONNRESET\n"
    "npm error network socket hang up\n##[error]Process completed with exit code 1.\n"
)
SILENT = (
    "##[group]Run ./check\n./check\n##[endgroup]\n##[error]Process completed with exit code 1.\n"
)
EXIT = "##[error]Process completed with exit code 1."
STATE_BRANCH = "[sweep]\nstate_branch = true\n"


def sha(number):
    return f"{number:04x}" * 10


def step(script, output):
    """One step, as GitHub Actions logs it."""
    return f"##[group]Run {script}\n{script}\nshell: bash\n##[endgroup]\n{output}\n"


def failing(test="test_total", error="assert 3 == 4", *, also=(), before=""):
    """What pytest prints for failing tests, in a job of GitHub Actions."""
    failures = [(test, error), *also]
    lines = [
        before,
        "##[group]Run pytest",
        "pytest",
        "##[endgroup]",
        f"{'=' * 30} FAILURES {'=' * 30}",
    ]
    for name, message in failures:
        lines += [f"{'_' * 25} {name} {'_' * 25}", "", f"E       {message}", ""]
        lines += ["tests/test_cart.py:12: AssertionError"]
    lines += [f"{'=' * 20} short test summary info {'=' * 20}"]
    lines += [f"FAILED tests/test_cart.py::{name} - {message}" for name, message in failures]
    lines += [f"{'=' * 20} {len(failures)} failed, 7 passed in 0.31s {'=' * 20}"]
    return "\n".join([*lines, "##[error]Process completed with exit code 1.", ""])


def classes(result):
    return [(entry.class_, *entry.jobs) for entry in result.failures]


class Swept(Shop):
    """`hub` is None where there is no forge."""

    def __init__(self, root, hub=None, *, origin=None):
        self.root, self.hub = root, hub
        self.now = None
        if origin is None:
            super().__init__(root)
        else:
            subprocess.run(["git", "clone", "--quiet", str(origin), str(root)], check=True)

    def sweep(self, **options):
        """One beat, which the verifier must accept."""
        if self.now:
            self.now += timedelta(minutes=10)
        environ = {**(self.hub.env if self.hub else {}), **options.pop("environ", {})}
        result = beat(Git(self.root), environ=environ, now=self.now, **options)
        assert result.stop != "unverified", (
            result.problems,
            [e.objections for e in result.failures],
        )
        return result

    def start_the_day(self):
        self.now = datetime.now(UTC).replace(hour=0, minute=0, second=0)

    def rest(self):
        while self.sweep().stop != "quiet":
            pass

    @property
    def status(self):
        return status(Git(self.root), self.now)

    @property
    def report(self):
        return (self.root / ".harness/ci-sweeper-report.md").read_text("utf-8")

    @property
    def run_log(self):
        lines = (self.root / ".harness/loop-run-log.md").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def with_origin(self):
        """Push to a new bare repository, and return its path."""
        origin = self.root.parent / "origin.git"
        self.git("init", "--quiet", "--bare", "--initial-branch=main", str(origin))
        self.git("remote", "add", "origin", str(origin))
        self.git("push", "--quiet", "origin", "main")
        return origin
