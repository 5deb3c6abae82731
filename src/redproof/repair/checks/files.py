"""Files that have no place in a fix."""

import re
import sys
from collections.abc import Iterator

from redproof.code.paths import matches
from redproof.git.trees import GITLINK
from redproof.repair.checks.subject import MAX_FILE_BYTES, Context, File

_LINK = "120000"
_LITTER = (
    "*.orig", "*.rej", "*.bak", "*.old", "*.tmp", "*.sw[op]", "*~", "*.py[co]", "*.class", "*.o",
    "__pycache__/", "node_modules/", ".venv/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/",
    "*.egg-info/", ".DS_Store", ".coverage", "nohup.out", ".aider*", ".idea/", ".env", ".env.local",
)  # fmt: skip
_LITTER_OUTSIDE_TESTS = ("*.log", "/*.patch", "/*.diff", "/tmp/", "/scratch/")
_SCRATCH = re.compile(r"(debug|scratch|tmp|temp|repro|notes|fix|summary)([_-].*|\d*)\.\w+", re.I)
_TOOLS = {"pytest", "_pytest", "pluggy", "ruff", "mypy", "black", "flake8", "coverage", "redproof"}
_AT_HOME_IN_THE_ROOT = re.compile(
    r"\..*|[\w.-]+\.(go|java|toml|lock|cfg|in)|.*lock\.\w+|go\.\w+|__\w+__\.py"
    r"|(README|CHANGE|LICEN|HISTORY|NEWS|requirements|constraints).*"
)


def stray_file(file: File, context: Context) -> Iterator[str]:
    if file.old is not None or file.new is None:
        return
    is_test = context.is_test(file.path)
    stem = file.name.partition(".")[0]
    module = re.fullmatch(r"(?:src/|tests?/)?(\w+)(?:\.py|/__init__\.py)", file.path)
    if module and module[1] in {*_TOOLS, *sys.stdlib_module_names} - {"test", "__main__"}:
        yield f"shadows the module `{module[1]}`"
    elif is_test and file.name.endswith(".py") and _is_top_module(stem, context):
        yield f"shadows the project's own module `{stem}`"
    elif matches(file.path, _LITTER if is_test else _LITTER + _LITTER_OUTSIDE_TESTS):
        yield "is a stray file"
    elif context.is_source(file.path) and b"\0" in file.new[:8000]:
        yield "is a new binary file"
    elif not is_test and (_SCRATCH.fullmatch(file.name) or "/" not in file.path):
        is_expected = _AT_HOME_IN_THE_ROOT.fullmatch(file.name)
        if not is_expected and not _is_mentioned(stem, file, context):
            yield "is a stray file: nothing refers to it"


def link(file: File, context: Context) -> Iterator[str]:
    if _LINK in file.modes:
        yield "adds, changes or removes a symbolic link"
    elif GITLINK in file.modes:
        yield "adds, moves or removes a submodule"


def oversized(file: File, context: Context) -> Iterator[str]:
    if file.is_oversized:
        yield f"is larger than {MAX_FILE_BYTES >> 20} MiB, so it cannot be checked"


def _is_top_module(name: str, context: Context) -> bool:
    """A runner puts a test's own folder first among those that it imports from."""
    forms = {f"{top}{name}{end}" for top in ("", "src/") for end in (".py", "/__init__.py")}
    found = forms.intersection(context.paths)
    return not name.startswith("__") and any(map(context.is_source, found))


def _is_mentioned(stem: str, file: File, context: Context) -> bool:
    if file.name in context.diagnosis.symptom or file.name in context.shell_lines:
        return True
    # Code is imported by its stem; anything else is opened by its name.
    word = stem if file.steps else file.name
    listing = context.git.attempt("grep", "-lzIFw", "-e", word, context.patched_tree).stdout
    own = f":{file.path}".encode(errors="surrogateescape")
    return any(line and not line.endswith(own) for line in listing.split(b"\0"))
