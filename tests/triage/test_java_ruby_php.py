"""Surefire 2.22, Gradle 9.3, RSpec 3.12, Minitest 5 and PHPUnit 9.6, as they really print."""

import io
from pathlib import Path

import pytest

from redproof.ecosystems.jvm.logs import gradle_filter
from redproof.triage.reader import read_log
from redproof.triage.sources import triage_stream

OUTPUTS = Path(__file__).parent / "outputs"


def saved(name):
    return read_log(io.BytesIO((OUTPUTS / f"{name}.txt").read_bytes()))


@pytest.mark.parametrize(
    ("name", "test", "file", "line"),
    [
        ("maven-junit5", "shop.CartTest.adds", "CartTest.java", 7),
        ("maven-junit5", "shop.CartTest.rows{int}[2]", "CartTest.java", 11),
        ("maven-junit5", "shop.CartTest$Empty.isZero", "CartTest.java", 12),
        ("gradle", "CartTest.has a nice name", "CartTest.java", 10),
        ("rspec", "Cart when empty (really) row 2", "cart_spec.rb", 8),
        ("minitest", "CartTest#test_throws", "cart_test.rb", 6),
        ("phpunit", 'Shop\\Tests\\CartTest::testRows with data set "big two"', "CartTest.php", 9),
    ],
)
def test_a_failed_test_has_its_whole_name_and_its_place(name, test, file, line):
    triage = saved(name)
    assert (triage.kind, len(triage.tests)) == ("test", 3 if name == "minitest" else 5)
    [failure] = [failure for failure in triage.failures if failure.test == test]
    assert (Path(failure.path).name, failure.line) == (file, line)


def test_maven_is_told_the_class_of_a_bare_method():
    assert saved("maven-junit5").reproduce == "mvn test '-Dtest=shop.CartTest#adds'"


def test_gradle_is_never_given_a_display_name():
    filters = [gradle_filter(test) for test in (*saved("gradle").tests, "A cart.adds")]
    assert filters == [
        "CartTest.adds",
        "CartTest",
        "CartTest.rows",
        "CartTest.throwsUp",
        "CartTest",
        "",
    ]


def test_a_minitest_error_leaves_its_stack_out():
    assert saved("minitest").failures[-1].message.endswith(">")


def test_a_spec_that_does_not_load_is_a_failure():
    [failure] = saved("rspec-load").failures
    assert (failure.tool, failure.test, failure.path) == ("rspec", None, "./spec/cart_spec.rb")
    assert "syntax error" in failure.message


def test_phpunits_stack_is_no_part_of_a_junit_message():
    report = b"""<testsuite><testcase name="testThrows" classname="CartTest">
<error type="RuntimeException">RuntimeException: bang

/shop/src/Cart.php:17
/shop/tests/CartTest.php:7</error></testcase></testsuite>"""
    (failure,) = triage_stream(io.BytesIO(report), "junit.xml").failures
    assert (failure.message, failure.line) == ("RuntimeException: bang", 17)
