import pytest

from loopback import serve
from redproof.git.command import Git
from redproof.memory.store import Memory
from redproof.model.diagnosis import Diagnosis, Evidence
from redproof.repair.proposers.base import Task


@pytest.fixture
def server():
    with serve() as running:
        yield running


@pytest.fixture
def memory(repo):
    return Memory.open(Git(repo.root))


@pytest.fixture
def task(repo, tmp_path):
    from redproof.loop.repository import create_private

    repo.write({"shop.py": "def total(a, b):\n    return a + b\n", "dos.py": b"a = 1\r\nb = 2\r\n"})
    (repo.root / "link").symlink_to("tests")
    head = repo.commit({"tests/test_shop.py": "def test_total():\n    assert total(2, 3) == 6\n"})
    diagnosis = Diagnosis(
        status="proven",
        loop_built=True,
        loop="pytest",
        command="pytest",
        symptom="assert 5 == 6, with " + "ghp_" + "a1B2" * 9,
        tests=("tests/test_shop.py::test_total",),
        cause="In `total`, `a * b` became `a + b`.",
        evidence=(Evidence("shop.py", 2, 2, "    return a + b"),),
    )
    git = create_private(Git(repo.root), tmp_path / "private", head)
    return Task(diagnosis=diagnosis, git=git, red_tree=repo.git("rev-parse", "HEAD^{tree}"))
