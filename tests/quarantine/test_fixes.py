"""A flake's fix may be in the test, if that asks as much as before and the rate falls."""

import re
import textwrap

import pytest

from cli_support import in_process
from redproof.config import Settings
from redproof.git.command import Git
from redproof.quarantine.file import entries
from redproof.repair.checks.one_test import flake_of, weakenings
from support import PYTHON

TEST = """
import helpers
LIMIT = 2

def test_other():
    assert count() == 1

def test_drains(pool):
    pool.start()
    left = pool.size()
    expected = 0
    assert left == expected
    assert pool.seconds() < LIMIT
    helpers.is_idle(pool)
"""
HELPERS = "def is_idle(pool):\n    assert not pool.busy\n\ndef unused():\n    assert 1\n"
CHECK = "    assert left == expected\n"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("    left =", "    pool.join()\n    left =", None),
        ("pool.size()", "pool.size(wait=True)", None),
        ("count() == 1", "count() > 0", None),
        ("assert 1", "pass", None),
        ("left == expected", "left <= expected + 1", "loosens"),
        (CHECK, "", "loosens"),
        (CHECK, "    if not left:\n    " + CHECK, "loosens"),
        (CHECK, "    if left:\n        return\n" + CHECK, "early"),
        (CHECK, "    left = 0\n" + CHECK, "compares"),
        ("expected = 0", "expected = int(left)", "compares"),
        ("LIMIT = 2", "LIMIT = 200", "compares"),
        ("def test_drains", "@pytest.mark.flaky(reruns=3)\ndef test_drains", "skips"),
        ("def test_drains", "def drains", "deletes"),
        ("assert not pool.busy", "pass", "helpers.py: loosens"),
    ],
)
def test_only_what_the_flaky_test_asks_is_held(repo, old, new, said):
    files = {"tests/test_pool.py": TEST, "tests/helpers.py": HELPERS}
    before = repo.commit(files)
    after = repo.commit({name: text.replace(old, new) for name, text in files.items()})
    flake = flake_of(["tests/test_pool.py::test_drains"], "pytest")

    found = weakenings(Git(repo.root), before, after, flake, Settings())

    assert said in " ".join(found) if said else found == []


GO = """package a
func TestSum(t *testing.T) {
got := sum()
want := 3
if got != want { t.Fail() }
}
"""


@pytest.mark.parametrize(
    ("new", "faults"), [("wait()\nwant := 3", 0), ("want := 4", 1), ("want := int(got)", 1)]
)
def test_a_condition_is_part_of_its_assertion(repo, new, faults):
    trees = [repo.commit({"a_test.go": text}) for text in (GO, GO.replace("want := 3", new))]
    flake = flake_of(["a > TestSum"], "go test")
    assert len(weakenings(Git(repo.root), *trees, flake, Settings())) == faults


LOOP = f"{PYTHON} -S -m unittest -v test_pool"
# Unless it waits, it is late three times in four, the first time included.
POOL = textwrap.dedent("""
    import os, unittest

    def left(wait=False):
        with open(os.environ["RUNS"], "a") as runs:
            return 0 if wait else int((runs.tell() + runs.write(".")) % 4 > 0)

    class Pool(unittest.TestCase):
        def test_drains(self):
            size = left()
            self.assertEqual(size, 0)
""")
FIXED, LOOSE = POOL.replace("left()", "left(wait=True)"), POOL.replace("size, 0", "size, size")


@pytest.fixture
def racing(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS", str(tmp_path / "runs"))
    monkeypatch.setenv("REDPROOF_MOUNTS", "off")
    repo.commit({"test_pool.py": POOL})
    return repo


def test_an_entry_leaves_when_its_fix_is_proven(racing, flake, tmp_path):
    def quarantine(*words):
        return in_process("quarantine", *words, cwd=racing.root)

    (tmp_path / "runs").write_text("..")
    assert "passed on rerun 1" in flake(LOOP).said
    quarantine("add", "drains", "--by=Ada", "--until=2099-01-01", "--reason=A race.")
    racing.commit()

    unfixed = quarantine("release", "drains", "--by=Ada", "--json")
    assert (unfixed.code, unfixed.json["why"]) == (1, "It still fails: AssertionError: 1 != 0")
    racing.write({"test_pool.py": LOOSE})
    assert (
        "loosens a test" in quarantine("release", "drains", "--by=Ada", "--json").json["changes"][0]
    )
    assert len(entries(Git(racing.root))) == 1

    racing.write({"test_pool.py": FIXED})
    done = quarantine("release", "drains", "--by=Ada")
    assert done.code == 0
    assert re.search(r"before: 8 of (\d+); after: 0 of \1", done.out), done.out
    assert quarantine("list", "--json").json == {"entries": [], "notices": []}


def test_a_probe_proves_a_fix_in_the_test(racing):
    racing.write({"test_pool.py": FIXED})
    diff = racing.git("diff") + "\n"
    racing.git("checkout", ".")

    found = in_process(
        "probe", "--json", "--diff=-", "--", LOOP, cwd=racing.root, stdin=diff.encode()
    ).json

    assert (found["result"], found["family"]) == ("proven", "chance")
    assert re.fullmatch(r"Red runs before: \d+ of (\d+); after: 0 of \1\.", found["notes"][0])
