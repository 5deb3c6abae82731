import shutil

import pytest

from shop import BAD, GOOD, TESTS, Shop


@pytest.fixture
def shop(tmp_path):
    """Green, with a reviewer that passes everything and no cooldown."""
    return _green(tmp_path / "shop")


@pytest.fixture
def stopped(tmp_path, tmp_path_factory):
    """Red, after the first `heal`."""
    return _copy(tmp_path, _stopped(tmp_path_factory))


@pytest.fixture
def known(tmp_path, tmp_path_factory):
    """Green again, with the cause learnt from a person's fix."""
    original = tmp_path_factory.getbasetemp() / "known" / "shop"
    if not original.exists():
        shop = _copy(tmp_path_factory.mktemp("learning"), _stopped(tmp_path_factory))
        shop.commit({"cart.py": GOOD}, "Fix")
        assert shop.learn().incident.outcome == "fixed"
        shop.commit(message="Keep the records")
        shutil.copytree(shop.root, original)
    return _copy(tmp_path, original)


def _green(root):
    shop = Shop(root)
    ignored = "__pycache__/\n/redproof.toml\n"
    shop.commit({"cart.py": GOOD, "test_cart.py": TESTS, ".gitignore": ignored}, "Add the cart")
    shop.configure()
    return shop


def _stopped(factory):
    original = factory.getbasetemp() / "stopped" / "shop"
    if not original.exists():
        shop = _green(factory.mktemp("first") / "shop")
        shop.commit({"cart.py": BAD}, "Tidy")
        assert shop.heal(symptom="THEORY: the tax table").incident.stop_reason == "novel"
        shutil.copytree(shop.root, original)
    return original


def _copy(folder, original):
    shutil.copytree(original, folder / "shop")
    shop = Shop(folder / "shop")
    shop.git("status")  # the copies have new times
    shop.configure()
    return shop
