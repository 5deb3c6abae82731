"""The project that the manual's examples talk about, at each stage of an incident."""

import gzip
import lzma
import os
import shutil
import socket
import zipfile

import pytest

from cli_support import in_process
from manual_support import ROOT, blocks, incident_in
from support import Repo

GOOD = "import requests\n\n\ndef fetch(url):\n    return requests.get(url, timeout=5)\n"
BAD = GOOD.replace(", timeout=5", "")
RED_LOG = b"FAILED test_timeout.py::test_fetch - KeyError: 'timeout'\n"
GREEN_LOG = b"1 passed in 0.01s\n"
JUNIT = b'<testsuite><testcase name="a"><failure message="KeyError"/></testcase></testsuite>'
# The examples' test runners, at a hundredth of the cost. tests/judge has the real ones.
RUNNER = """#!/bin/sh
[ "$1" = build ] && exit
passed="1 passed in 0.01s" failed="1 failed in 0.01s" ran="Ran 1 test in 0.010s\n\n"
[ "$2" = unittest ] && passed="${ran}OK" failed="${ran}FAILED (errors=1)"
[ "$TZ" = UTC ] || grep -q timeout app.py && echo "$passed" && exit
echo "KeyError: 'timeout'"; echo "$failed"; exit 1
"""


class Stages:
    """Each stage is built once, from the one before, and every example gets a copy."""

    def __init__(self, folder):
        self._folder, self._built = folder, {}
        self.programs = folder / "bin"
        self.programs.mkdir()
        runners = dict.fromkeys(("pytest", "python", "npm", "make"), RUNNER)
        for name, text in (runners | {"gh": "#!/bin/sh\ncat job.log\n"}).items():
            (self.programs / name).write_text(text)
            (self.programs / name).chmod(0o755)

    def copy(self, stage, to):
        if stage not in self._built:
            folder = self._folder / stage
            getattr(self, f"_{stage}")(folder)
            self._built[stage] = folder
        shutil.copytree(self._built[stage], to, symlinks=True)
        return Repo(to)

    def _red(self, folder):
        repo = Repo(folder)
        settings = '[sweep]\ncommand = "pytest"\n'
        repo.commit({"app.py": GOOD, "test_timeout.py": "", "redproof.toml": settings})
        repo.git("tag", "v2.1")
        repo.git("update-ref", "refs/remotes/origin/release", "HEAD")
        repo.commit({"app.py": BAD})
        files = _files(repo.git("diff", "HEAD", "v2.1").encode() + b"\n")
        repo.write(files | {".git/info/exclude": "\n".join([*files, "run.zip"])})
        with zipfile.ZipFile(folder / "run.zip", "w") as archive:
            archive.writestr("test.txt", RED_LOG)

    def _stopped(self, folder):
        self.copy("red", folder)
        assert in_process("heal", "--", "pytest", cwd=folder).code == 1

    def _mended(self, folder):
        """The fix is not committed yet, and has its classes."""
        self.copy("stopped", folder).write({"app.py": GOOD})
        for name in ("missing-timeout", "slow-request"):
            words = ("classes", "add", name, "--diff", "fix.diff", "--rule", "Set a timeout.")
            assert in_process(*words, cwd=folder).code == 0

    def _fixed(self, folder):
        self.copy("stopped", folder).commit({"app.py": GOOD})

    def _waiting(self, folder):
        self.copy("stopped", folder)
        assert (
            "awaits review"
            in in_process("approve", incident_in(folder), "--by=Ada", cwd=folder).out
        )

    def _torn(self, folder):
        records = "".join(f'{{"id": "old-{n}"}}\n' for n in range(11))
        self.copy("red", folder).write({".harness/incidents.jsonl": records + '{"id": "\n'})

    def _shared(self, folder):
        repo, remote = self.copy("red", folder), self._folder / "remote.git"
        repo.git("init", "--bare", str(remote))
        repo.git("remote", "add", "origin", str(remote))
        repo.commit({"redproof.toml": "[sweep]\nstate_branch = true\n"})

    def _swept(self, folder):
        self.copy("red", folder)
        assert in_process("sweep", cwd=folder).code == 0


def _files(fix):
    skill = (ROOT / "src/redproof/agents/skills/remember.md").read_text()
    return {
        **dict.fromkeys(("fix.diff", "guess.diff"), fix),
        **dict.fromkeys(("job.log", "ci.log", "red.log"), RED_LOG),
        "green.log": GREEN_LOG,
        "red.log.gz": gzip.compress(RED_LOG),
        "green.log.gz": gzip.compress(GREEN_LOG),
        "big.xz": lzma.compress(RED_LOG),
        "reports/junit.xml": JUNIT,
        "green.txt": "requests==2.32.0\n",
        "incident.json": blocks(skill, "json")[0],
        "timeout.yml": blocks((ROOT / "docs/reference/hooks.md").read_text(), "yaml")[0],
        "fleet.toml": blocks((ROOT / "docs/reference/fleet.md").read_text(), "toml")[0],
    }


@pytest.fixture(scope="session")
def _stages(tmp_path_factory):
    return Stages(tmp_path_factory.mktemp("manual"))


@pytest.fixture
def stages(_stages, monkeypatch):
    monkeypatch.setenv("PATH", str(_stages.programs), prepend=os.pathsep)
    monkeypatch.delenv("TZ", raising=False)
    # Examples name real servers. One that is run here by mistake must not reach them.
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("It used the network."))
    return _stages
