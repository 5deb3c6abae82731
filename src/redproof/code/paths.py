"""What a file is for, judged by its path alone."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pathspec import GitIgnoreSpec

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|test[_-]data"
    r"|test[_-]?fixtures|(unit|integration|functional|e2e)[_-]?tests?|e2e|cypress)/"
    # Deeper down, these names are as often a package's own source.
    r"|^(spec|testing|fixtures)/",
    re.IGNORECASE,
)
_TEST_FILE = re.compile(
    r"conftest\.py|tests\.py|test_.*\.(py|rb|c|cc|cpp|sh|lua)|tests\.rs"
    r"|.*_test\.(py|go|rb|exs|c|cc|cpp|dart|rs|sh|[cm]?[jt]sx?)|.*_spec\.(rb|lua)"
    r"|.*\.(test|spec|cy|test-d|e2e-spec)\.[cm]?[jt]sx?|.*\.(snap|ambr|bats|golden)"
    r"|test\.[cm]?[jt]s|.*[a-z0-9](Tests?|IT)\.(java|kt|scala|groovy|cs|php|swift)"
)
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


def is_documentation(path: str) -> bool:
    return bool(_DOCUMENT.fullmatch(path.rpartition("/")[2]) or _DOCUMENT_ASSET.search(path))


def matches(path: str, globs: Sequence[str]) -> bool:
    """Whether `path` matches globs written as in `.gitignore`."""
    return bool(globs) and _compile(tuple(globs)).match_file(path)


@lru_cache(maxsize=64)
def _compile(globs: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(glob.removeprefix("./") for glob in globs)
