import pytest

from redproof.config import Settings
from redproof.diagnose.engine import diagnose
from redproof.diagnose.rates import Sample, clean_runs_needed, rate_of
from redproof.diagnose.repeats import fewest_repeats, is_left_to_chance, repeats_of
from redproof.ecosystems.go.runners import gotest
from redproof.git.command import Git
from redproof.loop.outcome import Outcome
from redproof.model.request import Request, Unwatched
from support import PYTEST

# What pytest-repeat does.
REPEAT = """
    import pytest

    def pytest_addoption(parser):
        parser.addoption("--count", type=int, default=1)

    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(metafunc):
        count = metafunc.config.option.count
        metafunc.parametrize("step", range(count), ids=lambda step: f"{step + 1}-{count}")
"""


def go_test(results):
    words = {"p": "PASS", "f": "FAIL"}
    text = "".join(f"=== RUN   TestA\n--- {words[each]}: TestA (0.00s)\n" for each in results)
    report = gotest.read(text + ("FAIL" if "f" in results else "ok  ") + "\tshop\t0.1s\n")
    return Outcome(command="go test", exit_code=int("f" in results), reports=(report,))


@pytest.mark.parametrize(
    ("results", "sample", "by_chance"),
    [
        ("ppfppf", Sample(2, 4), True),
        ("ffffff", Sample(6, 0), False),
        ("pfffff", Sample(5, 1), False),
        ("ppf", Sample(), False),
    ],
    ids=["a flake", "a steady failure", "state left behind", "three commands"],
)
def test_repeats_are_counted(results, sample, by_chance):
    outcome = go_test(results)
    assert repeats_of("TestA", outcome) == sample
    assert is_left_to_chance("TestA", outcome) == by_chance


def test_repeats_shorten_the_wait_for_green():
    assert fewest_repeats(go_test("p" * 30)) == 30
    assert clean_runs_needed(rate_of(6, 200, repeats=200)) == 3


def test_numbered_repeats_are_one_flaky_test_with_a_rate(repo):
    test = """
        import pytest

        @pytest.mark.parametrize("shop", ["a-1"])
        def test_total(shop, step):
            assert step % 4, "wrong"
    """
    repo.commit({"conftest.py": REPEAT, "test_shop.py": test})
    request = Request(command=f"{PYTEST} --count=20")
    found = diagnose(Git(repo.root), repo.root, request, Settings(), Unwatched(), families=())
    assert found.loop.endswith(" test_shop.py::test_total")
    assert (found.tests, found.others) == (("test_shop.py::test_total[a-1]",), ())
    assert "red in 5 of 20 repeats" in found.cause
