import pytest

from redproof.ecosystems.ids import TestId


@pytest.mark.parametrize(
    ("test", "file", "scope", "function"),
    [
        ("t/test_a.py::Cart::test_adds[a::b > c]", "t/test_a.py", "Cart.test_adds", "test_adds"),
        ("docs/use.rst::use.rst", "docs/use.rst", "use.rst", "rst"),
        ("t/a.test.ts > cart > adds 1.5", "t/a.test.ts", "cart.adds 1.5", "adds 1.5"),
        ("cart > adds up", "", "cart.adds up", "adds up"),
        ("example.test/a > TestAdd/none", "", "example.test/a.TestAdd/none", "TestAdd"),
        ("cart::tests::adds", "", "cart.tests.adds", "adds"),
        ("shop.CartTest.adds()", "", "shop.CartTest.adds", "adds"),
        ("CartTest#test_adds", "", "CartTest#test_adds", "test_adds"),
    ],
)
def test_a_name_is_taken_apart(test, file, scope, function):
    parsed = TestId.parse(test)
    assert (parsed.file, parsed.scope, parsed.function) == (file, scope, function)
