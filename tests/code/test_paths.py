import pytest

from redproof.code.paths import is_documentation, is_test


@pytest.mark.parametrize(
    "path",
    [
        "tests/data/a.json",
        "pkg/conftest.py",
        "test_a.py",
        "a/b_test.go",
        "_test/cases.txt",
        "a/testdata/x",
        "src/a.spec.tsx",
        "src/__snapshots__/a.snap",
        "src/test/java/a/Helper.java",
        "crate/src/tests.rs",
    ],
)
def test_tests(path):
    assert is_test(path)


@pytest.mark.parametrize(
    "path",
    [
        "src/click/testing.py",
        "werkzeug/test.py",
        "numpy/testing/utils.py",
        "src/shop/test/client.py",
        "src/main/java/a/LoadTest.java",
        "contest.py",
        "Latest.java",
    ],
)
def test_source(path):
    assert not is_test(path)


def test_extra_globs():
    assert is_test("checks/a.py", ["checks/"])


def test_documentation():
    assert all(map(is_documentation, ["README.md", "CHANGES", "docs/a.txt"]))
    assert not any(map(is_documentation, ["docs/conf.py", "docs/requirements.txt", "news.py"]))
