"""Signatures of real pytest and unittest runs, and the masks behind them."""

import io
import os
import shlex
import subprocess
import sys

import pytest

from redproof.triage.reader import read_log
from redproof.triage.signature import mask

SUITE = """
import unittest, pytest
def test_sum(): assert TOTAL == 4
def test_list(): assert list(range(20)) == [*range(19), TOTAL]
LONG = "quick fox " * 9
def test_text(): assert LONG + str(TOTAL) + LONG == LONG + "x" + LONG
def test_file(tmp_path): open(tmp_path / f"{TOTAL}.txt")
def test_object(): assert object() is TOTAL
def test_chain():
    try: {}["a"]
    except KeyError as error: raise ValueError(TOTAL) from error
@pytest.mark.parametrize("word", ["a - b]"])
def test_case(word): assert word == TOTAL
class TestOld(unittest.TestCase):
    def test_equal(self): self.assertEqual(TOTAL, 4)
def test_error_is_handled(): pass
"""
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]


def run(folder, command, head="TOTAL = 3", **env):
    folder.mkdir(exist_ok=True)
    (folder / "test_cart.py").write_text(head + SUITE)
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CI": "", **env}
    done = subprocess.run(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return read_log(io.BytesIO(done.stdout))


def signatures(triage):
    return {failure.test: failure.signature for failure in triage.failures}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return run(tmp_path_factory.mktemp("plain"), PYTEST)


@pytest.mark.parametrize(
    "options", ["-q --tb=short", "-vv --color=yes", "--tb=native", "--tb=line"]
)
def test_folder_line_width_and_verbosity_change_no_signature(plain, tmp_path, options):
    moved = run(tmp_path, PYTEST + options.split(), "\n\n\nTOTAL = 3", COLUMNS="45")
    assert len(plain.failures) == 8
    assert signatures(moved) == signatures(plain)
    assert moved.signature == plain.signature


def test_another_error_of_the_same_test_has_another_signature(plain, tmp_path):
    other = signatures(run(tmp_path, PYTEST, "TOTAL = 5"))
    assert other.keys() == signatures(plain).keys()
    assert not set(other.values()) & set(signatures(plain).values())


def test_the_command_that_is_offered_reproduces_the_failure(plain, tmp_path):
    alone = run(tmp_path, PYTEST + shlex.split(plain.reproduce)[1:])
    assert alone.failures == plain.failures[:1]


def test_a_collection_error_is_a_failure(tmp_path):
    (failure,) = run(tmp_path, PYTEST, "import no_such_cart").failures
    assert (failure.test, failure.path, failure.line) == ("test_cart.py", "test_cart.py", 1)
    assert failure.message == "ModuleNotFoundError: No module named 'no_such_cart'"


def test_unittest_spells_a_test_as_it_selects_it(tmp_path):
    whole = run(tmp_path / "one", [sys.executable, "-m", "unittest"])
    alone = run(tmp_path / "two", [sys.executable, *shlex.split(whole.reproduce)[1:]])
    assert whole.tests == ("test_cart.TestOld.test_equal",)
    assert alone.signature == whole.signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("at 2026-01-02T03:04:05.6Z", "at 2027-11-12T13:14:15.789Z"),
        ("gave up after 1.25s", "gave up after 900 ms"),
        ("<Cart at 0x7f3a10c2>", "<Cart at 0x55e0b8d4f0>"),
        ("no /tmp/tmpab12cd34/cart.json", "no /var/folders/zz/T/run/cart.json"),
        (r"no C:\one\cart.py:12", r"no D:\other\place\cart.py:99"),
        ("refused by 127.0.0.1:40123", "refused by 127.0.0.1:5001"),
        ("job 3f2a9c1e-0000-4000-8000-123456789abc", "job 00000000-1111-4222-8333-abcdefabcdef"),
        ("bad syntax (cart.py, line 3)", "bad syntax (cart.py, line 41)"),
    ],
)
def test_what_varies_by_itself_is_masked(one, other):
    assert mask(one) == mask(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("assert 3 == 4", "assert 5 == 4"),
        ("no route /api/users", "no route /api/carts"),
        ("no /tmp/run/cart.json", "no /tmp/run/user.json"),
        ("assert '3 seconds' == 'now'", "assert '2 seconds' == 'now'"),
        ("status 404", "status 500"),
    ],
)
def test_what_tells_errors_apart_is_kept(one, other):
    assert mask(one) != mask(other)
