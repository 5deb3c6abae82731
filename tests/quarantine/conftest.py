from dataclasses import dataclass

import pytest

from redproof.quarantine.run import run


@dataclass
class Ran:
    code: int
    said: str


@pytest.fixture
def flake(repo, monkeypatch):
    """Run a line in the repository. Just before the first rerun, the files `then` are written."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def flake(line, then=None, folder="."):
        said, due = [], [then or {}]

        def say(text):
            said.append(text)
            if "Running again" in text and due:
                repo.write(due.pop())

        return Ran(run(line, repo.root / folder, say), "\n".join(said))

    return flake
