"""One flaky test under pytest, from its first failure to its release."""

import io
import shlex

import pytest
from msgspec.structs import replace

from cli_support import in_process
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.quarantine.errors import error_of
from redproof.quarantine.evidence import seen_here
from redproof.triage.reader import read_log
from support import PYTEST

# It fails once for each error that waits in the file.
TESTS = """
    import os

    def next_error():
        path = os.environ["ERRORS"]
        first, *rest = open(path).read().split() or [""]
        open(path, "w").write(" ".join(rest))
        return first.strip("-")

    def test_steady():
        pass

    def test_drains():
        error = next_error()
        assert not error
"""


@pytest.fixture
def failing(repo, flake, tmp_path, monkeypatch):
    """Run the tests, the flaky one with these errors in turn."""
    monkeypatch.setenv("ERRORS", str(tmp_path / "errors"))
    repo.commit({"test_pool.py": TESTS, ".gitignore": "*.xml\n"})

    def failing(errors, options="", then=None):
        (tmp_path / "errors").write_text(errors)
        return flake(f"{PYTEST} {options}", then)

    return failing


def test_a_flake_is_let_through_only_for_its_own_error(repo, failing, monkeypatch, capfd):
    adding = ["quarantine", "add", "drains", "--by=Ada", "--until=2099-01-01", "--reason=A race."]
    assert "Nothing shows" in in_process(*adding, cwd=repo.root).err

    first = failing("late", "--junitxml=out.xml")
    assert first.code == 1
    assert 'tests="2"' in (repo.root / "out.xml").read_text()  # not the rerun's
    [logged] = read_log(io.BytesIO(capfd.readouterr().out.encode())).failures
    [recorded] = seen_here(Memory.open(Git(repo.root)))
    assert replace(error_of(logged), shape="").covers(recorded.errors[0])  # as the sweeper's would
    [notice] = in_process("quarantine", "list", "--json", cwd=repo.root).json["notices"]
    assert notice["command"] in first.said

    printed = shlex.split(notice["command"])[1:]
    with monkeypatch.context() as child:
        child.setenv("REDPROOF_CHAIN", "1")
        assert "Only a person" in in_process(*printed, "--by=Ada", cwd=repo.root).err
    assert "assert not 'late'" in in_process(*printed, "--by=Ada", cwd=repo.root).out
    base = repo.git("rev-parse", "HEAD")
    assert "counts once it is committed" in failing("late").said
    repo.commit()

    assert failing("late").code == 0
    other = failing("late lost")
    assert (other.code, "does not cover this: AssertionError: assert not 'lost'" in other.said) == (
        1,
        True,
    )

    repo.git("update-ref", "refs/remotes/origin/main", base)
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    own_entry = failing("late")
    assert (own_entry.code, "counts once it is in main" in own_entry.said) == (1, True)


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({"test_b.py": "import missing"}, "--continue-on-collection-errors", "outside a test"),
        ({"test_z.py": "import os\ndef test_z(): os._exit(1)"}, "", None),
        (
            {"conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 1"},
            "",
            "though its tests passed",
        ),
    ],
    ids=["collection", "crash", "check at the end"],
)
def test_what_fails_beside_a_flake_is_not_excused(repo, failing, files, options, said):
    repo.commit(files)
    ran = failing("late", options)
    assert ran.code == 1
    assert said in ran.said if said else "Running again" not in ran.said
