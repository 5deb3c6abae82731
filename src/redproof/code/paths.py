"""What a file is for, judged by its path."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from pathspec import GitIgnoreSpec

from redproof.ecosystems.table import gathered

_TEST_FOLDER = re.compile(
    r"(^|/)(_?tests?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|test[_-]data"
    r"|test[_-]?fixtures|(unit|integration|functional|e2e)[_-]?tests?|e2e|cypress)/"
    # Deeper down, these names are as often a package's own source.
    r"|^(spec|testing|fixtures)/",
    re.IGNORECASE,
)
_OTHER_LANGUAGES = (
    r"test_.*\.(c|cc|cpp|sh|lua)|.*_test\.(exs|c|cc|cpp|dart|sh)|.*_spec\.lua|.*\.(bats|golden)"
    r"|.*[a-z0-9](Tests?|IT)\.swift"
)
_TEST_FILE = re.compile("|".join([*gathered("test_files"), _OTHER_LANGUAGES]))
_HOLDS_TESTS = re.compile(
    rb"^[ \t]*(from|import) .*(pytest|unittest|doctest|\.test\b|TestCase)|^class .*TestCase"
    rb"|\bself\.assert[A-Z]|^assert ",
    re.MULTILINE,
)
_TEST_FUNCTION = re.compile(rb"^[ \t]*(async )?def test", re.MULTILINE)
_ASSERTION = re.compile(rb"^[ \t]+assert\b", re.MULTILINE)
_PACKAGED_PYTHON = re.compile(r"(^|/)src/[^/]+/(.+/)?test/[^/]+\.py$")
_DOCUMENT = re.compile(
    r".*\.(md|markdown|rst|adoc|asciidoc)"
    r"|(readme|changelog|changes|history|news|license|licence|copying|authors|contributors"
    r"|contributing|notice)(\.txt)?",
    re.IGNORECASE,
)
_DOCUMENT_ASSET = re.compile(
    r"(^|/)docs?/(?!.*(requirements|CMakeLists)).*\.(txt|png|jpe?g|gif|svg)$"
)


def is_test(path: str, extra_globs: Sequence[str] = ()) -> bool:
    """Whether `path` is a test, or a helper, fixture or snapshot of one."""
    if matches(path, extra_globs):
        return True
    if "/src/main/" in f"/{path}" and not _TEST_FOLDER.search(path.partition("src/main/")[0]):
        return False  # Maven and Gradle ship all of it, whatever it is called
    if _TEST_FILE.fullmatch(path.rpartition("/")[2]):
        return True
    return bool(_TEST_FOLDER.search(path)) and not _PACKAGED_PYTHON.search(path)


def tests_among(
    read: Callable[[str], bytes | None], extra_globs: Sequence[str] = ()
) -> Callable[[str], bool]:
    """`is_test`, for files that can be read.

    A package's `tests.py` holds a Django app's tests, but in a library it may be anything.
    """

    @cache
    def judge(path: str) -> bool:
        folder, _, name = path.rpartition("/")
        only_by_name = folder and name == "tests.py" and not is_test(f"{folder}/__init__.py")
        if not only_by_name or matches(path, extra_globs) or not is_test(path):
            return is_test(path, extra_globs)
        if (source := read(path)) is None:
            return True
        is_plain_pytest = _TEST_FUNCTION.search(source) and _ASSERTION.search(source)
        return bool(is_plain_pytest or _HOLDS_TESTS.search(source))

    return judge


def is_documentation(path: str) -> bool:
    return bool(_DOCUMENT.fullmatch(path.rpartition("/")[2]) or _DOCUMENT_ASSET.search(path))


def is_source(path: str, is_test: Callable[[str], bool]) -> bool:
    return not is_test(path) and not is_documentation(path)


def matches(path: str, globs: Sequence[str]) -> bool:
    """Whether `path` matches globs written as in `.gitignore`."""
    return bool(globs) and _compile(tuple(globs)).match_file(path)


@lru_cache(maxsize=64)
def _compile(globs: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(glob.removeprefix("./") for glob in globs)
