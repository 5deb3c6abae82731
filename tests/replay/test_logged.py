import pytest

from redproof.diagnose.logged import same_error
from redproof.model.triage import Failure


def failure(test, message):
    return Failure(tool="pytest", test=test, message=message, signature=f"{test} {message}")


@pytest.mark.parametrize(
    ("test", "message", "is_same"),
    [
        ("app/test_a.py::test_sum", "AssertionError: assert {'a': 3} == 2 in 0.5s", True),
        ("test_a.py::test_sum", "assert {'a': 3} == 2 i...", True),
        ("test_a.py::test_sum", "assert {'a': -3} == 2 in 0.1s", False),
        ("test_a.py::test_sum", "assert {'a': 3} == 20 in 0.1s", False),
        ("test_a.py::test_other", "assert {'a': 3} == 2 in 0.1s", False),
    ],
)
def test_an_error_is_the_logs_only_in_the_same_test_with_the_same_values(test, message, is_same):
    here = failure("test_a.py::test_sum", "assert {'a': 3} == 2 in 0.1s")
    assert same_error(here, failure(test, message)) == is_same
