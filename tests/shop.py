"""A small project with a regression, and ways to take it round the chain in this process."""

import io
import json
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace

from redproof.chain import heal as healing
from redproof.chain import people
from redproof.chain.resume import resume
from redproof.cli.app import build_app
from redproof.git.command import Git
from redproof.memory.progress import load_progress
from redproof.memory.store import Memory
from redproof.model.moment import timestamp, utc_now
from redproof.model.request import Request, Unwatched
from support import PYTHON, Repo, Result

LOOP = f"{PYTHON} -m unittest"
GOOD = """\
def shipping(subtotal):
    if subtotal >= 5000:
        return 0
    return 499


def discount(subtotal):
    return subtotal // 10
"""
BAD = GOOD.replace(">= 5000", "> 5000")
OTHER_FIX = GOOD.replace("subtotal >= 5000", "not subtotal < 5000")
TESTS = """\
import unittest

import cart


class CartTest(unittest.TestCase):
    def test_free(self):
        self.assertEqual(cart.shipping(5000), 0)

    def test_paid(self):
        self.assertEqual(cart.shipping(100), 499)

    def test_discount(self):
        self.assertEqual(cart.discount(200), 20)
"""
PASS = """echo '{"verdict": "PASS", "findings": []}'"""
FAIL = """echo '{"verdict": "FAIL", "findings": ["Not this way."]}'"""


class Shop(Repo):
    @property
    def memory(self):
        return Memory.open(Git(self.root))

    @property
    def records(self):
        return list(self.memory.incidents())

    @property
    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads/redproof").split()

    @property
    def outside(self):
        """A folder for the scripts that play the reviewer and the agent."""
        return self.root.parent

    def configure(self, review=PASS, cooldown=0, more="", verify=""):
        """Ignored by git, so that a test can change it and not the red state."""
        script = self.outside / "review.sh"
        script.write_text(review or "")
        reviewer = f"command = {json.dumps(shlex.join(['sh', str(script)]))}" if review else ""
        text = f"[verify]\ncooldown_minutes = {cooldown}\n{verify}\n[review]\n{reviewer}\n{more}"
        self.write({"redproof.toml": text})

    def agent(self, script):
        """The settings for a coding agent that runs this script in its checkout."""
        path = self.outside / "agent.sh"
        path.write_text(script)
        return f"[repair]\ncommand = {json.dumps(['sh', str(path)])}\n"

    def remember_repairs(self, number):
        now = timestamp(utc_now())
        records = [{"id": f"old-{n}", "ts": now, "outcome": "fixed"} for n in range(number)]
        path = self.root / ".harness/incidents.jsonl"
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)

    def heal_all(self, command=LOOP, symptom="", **options):
        request = Request(command=command, **options)
        return healing.heal(Git(self.root), self.root, request, symptom, Unwatched())

    def heal(self, *args, **options):
        (result,) = self.heal_all(*args, **options)
        return result

    def heal_again(self, meanwhile=lambda: None, committed=True, culprit="HEAD"):
        """`heal` for the first incident's cause, made again by HEAD, without finding it again."""
        found = load_progress(self.memory, self.records[0].id).diagnosis
        found = replace(found, commit=self.git("rev-parse", culprit) if committed else None)

        def diagnose(*_):
            meanwhile()
            return found

        with patch.object(healing, "diagnose_snapshot", diagnose):
            return self.heal()

    def command(self, *args):
        """The command line, in this process."""
        out = io.StringIO()
        with chdir(self.root), redirect_stdout(out):
            code = build_app()(args, standalone_mode=False)
        return Result(code or 0, out.getvalue(), "")

    def approve(self, incident_id=None, **options):
        return self._as_person(people.approve, incident_id, by="Ada", **options)

    def learn(self, incident_id=None, fix="HEAD"):
        return self._as_person(people.learn, incident_id, fix=fix, by="Ada")

    def review(self, incident_id=None, by="Grace", **options):
        return self._as_person(people.review, incident_id, by=by, **options)

    def resume(self):
        return resume(Git(self.root), self.root, Unwatched())

    def paste(self, line, folder=""):
        """Run a line that a report printed, as its reader would."""
        path = f"export PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
        command = ["sh", "-c", path + line]
        return subprocess.run(command, cwd=self.root / folder, capture_output=True, text=True)

    def untouched(self):
        """All that a repair must leave as it is."""
        files = {p: p.read_bytes() for p in self.root.glob("*") if p.is_file()}
        index = (self.root / ".git/index").read_bytes()
        return files, index, self.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")

    def _as_person(self, action, incident_id, **options):
        named = incident_id or self.records[0].id
        return action(Git(self.root), self.root, named, Unwatched(), **options)
