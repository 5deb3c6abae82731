import json
import shutil
from datetime import UTC, datetime

import pytest

from redproof.dashboard.page import page
from redproof.dashboard.view import gather
from redproof.git.command import Git
from shop import BAD, GOOD, TESTS, Shop
from support import Repo


class Kept(Repo):
    """A repository whose incident file is kept by hand."""

    now = datetime(2026, 3, 18, 12, tzinfo=UTC)

    def keep(self, *records):
        lines = [each if isinstance(each, str) else json.dumps(each) for each in records]
        self.write({".harness/incidents.jsonl": "\n".join(lines).encode()})
        return self

    def view(self):
        return gather(Git(self.root), self.now)

    def page(self):
        return page(Git(self.root), self.now)


@pytest.fixture
def kept(tmp_path):
    return Kept(tmp_path / "kept")


@pytest.fixture
def stopped(tmp_path, tmp_path_factory):
    """Red, after a real `heal` that stopped. No reviewer is set."""
    original = tmp_path_factory.getbasetemp() / "dashboard-stopped"
    if not original.exists():
        shop = Shop(tmp_path / "first" / "shop")
        ignored = "__pycache__/\n/redproof.toml\n"
        shop.commit({"cart.py": GOOD, "test_cart.py": TESTS, ".gitignore": ignored})
        shop.commit({"cart.py": BAD}, "Tidy <b>up</b>")
        assert shop.heal().incident.stop_reason == "novel"
        shutil.copytree(shop.root, original)
    shutil.copytree(original, tmp_path / "shop")
    shop = Shop(tmp_path / "shop")
    shop.git("status")  # the copies have new times
    shop.configure(review=None)
    return shop
