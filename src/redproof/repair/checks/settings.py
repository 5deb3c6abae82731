"""The loop, and the settings that decide what it checks, must stay as they are."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from itertools import pairwise

from redproof.code.paths import matches
from redproof.code.syntax import same_syntax
from redproof.fence import OWN_FILES
from redproof.repair.checks.subject import Context, File
from redproof.repair.failing_tests import named_files
from redproof.shell import TooDeep, commands

_SETTINGS_FILES = (
    "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "noxfile.py",
    "sitecustomize.py", "**/sitecustomize/*", "usercustomize.py", "*.pth", ".coveragerc",
    "ruff.toml", ".ruff.toml", ".flake8", "mypy.ini", ".mypy.ini", "pylintrc", ".pylintrc",
    "pyrightconfig.json", "ty.toml", ".isort.cfg", ".pre-commit-config.yaml", ".editorconfig",
    "jest.config.*", "jest.setup.*", "setupTests.*", "vitest.config.*", "vitest.setup.*",
    "vitest.workspace.*", "vite.config.*", "playwright.config.*", "ava.config.*", "karma.conf.*",
    ".mocharc*", ".taprc", ".nycrc*", ".c8rc*", ".eslintrc*", "eslint.config.*", ".eslintignore",
    ".prettierrc*", "prettier.config.*", ".prettierignore", "biome.json*", "tsconfig*.json",
    ".npmrc", ".golangci.*", "clippy.toml", ".clippy.toml", "rustfmt.toml", ".rustfmt.toml",
    "**/.cargo/config*", "**/.config/nextest.toml", "junit-platform.properties", "checkstyle*.xml",
    "**/.mvn/*.config", "phpunit.xml*", ".rspec", ".rubocop*.yml", ".ignore",
    "/.github/workflows/", "/.gitea/workflows/", "/.gitlab-ci.yml", "/.circleci/",
)  # fmt: skip
_SECTIONS = {
    "pyproject.toml": (
        r"tool\.(pytest|ruff|mypy|black|isort|coverage|pylint|pyright|basedpyright|ty|flake8|tox"
        r"|poe|taskipy|hatch\.envs|pdm\.scripts)\b|.*\.pytest11\b"
    ),
    "setup.cfg": r"tool:|flake8|mypy|isort|coverage:|pycodestyle|pylint|tox:|testenv|.*\.pytest11",
    "package.json": r"(scripts|jest|mocha|ava|tap|nyc|c8|eslint\w+|prettier|xo|standard)(\.|$)",
    "Cargo.toml": (
        r"(workspace\.)?lints\b|test$|profile\.test|lib\.(test|doctest|harness)|package\.autotests"
    ),
}
_BUILD_SWITCH = re.compile(
    r"skipTests|maven\.test\.\w+|testFailureIgnore|ignoreFailures|<skip>|<(?:in|ex)clude>"
    r"|excludeTestsMatching|exclude(?:Tags)?[ (]+['\"]|enabled *= *false|onlyIf|failOn\w+"
)
_PYTEST_HOOK = re.compile(r"\b(?:pytest_\w+|collect_ignore\w*)\b")
_INTERPRETER = re.compile(
    r"(python|pypy)[\d.]*|node|tsx|deno|bun|(ba|da|z)?sh|ruby|perl|php|source"
)
_TASK_FILES = {"make": r"(GNU)?[Mm]akefile|.*\.mk", "just": r"\.?[Jj]ustfile", "task": "Taskfile.*"}
_TASK_FILES |= {"rake": "Rakefile"}


def own_settings(file: File, context: Context) -> Iterator[str]:
    listed = context.settings.fence.self_modification or ()
    own = [glob.lower() for glob in (*OWN_FILES, ".harness/")]
    if matches(file.path.lower(), own) or matches(file.path, listed):
        yield "changes redproof's own settings or records"
    elif file.name == "pyproject.toml" and _changed_keys(file, r"tool\.redproof\b"):
        yield "changes redproof's own settings, in [tool.redproof]"


def tool_settings(file: File, context: Context) -> Iterator[str]:
    if _is_reformatted(file):
        return
    if matches(file.path, _SETTINGS_FILES):
        yield "changes the settings of a test runner, a linter or CI"
    elif file.name in _SECTIONS and (keys := _changed_keys(file, _SECTIONS[file.name])):
        yield f"changes the settings of a test runner or a linter: {', '.join(keys[:3])}"
    elif file.name == "conftest.py" and _hooks(file, 0) != _hooks(file, 1):
        yield "changes how pytest collects, runs or reports tests"
    elif re.fullmatch(r"pom\.xml|build\.gradle(\.kts)?|gradle\.properties", file.name):
        changed = set(file.before.splitlines()) ^ set(file.after.splitlines())
        if any(map(_BUILD_SWITCH.search, changed)):
            yield "changes which tests run, or whether they may fail"


def loop_script(file: File, context: Context) -> Iterator[str]:
    # A test that is run directly may still be added to, under the rules for tests.
    if file.old is None or _is_reformatted(file) or (context.is_test(file.path) and file.steps):
        return
    programs = _programs(context.shell_lines)
    if any(re.fullmatch(r"np[mx]|pnpm|yarn|bun", name) for name in programs):
        for path in named_files("package.json", context.paths)[:50]:
            scripts = _flatten(_parse("package.json", context.read(path))).items()
            asked = [v for k, v in scripts if k.removeprefix("scripts.") in _words(context)]
            programs += _programs("\n".join(map(str, asked)))
    is_task_file = any(re.fullmatch(_TASK_FILES.get(name, ""), file.name) for name in programs)
    if is_task_file or named_files(" ".join(filter(_is_path, programs)), [file.path]):
        yield "changes a script that the loop runs"


def newly_ignored(file: File, context: Context) -> Iterator[str]:
    """Linters and formatters pass over what git ignores."""
    if file.name != ".gitignore":
        return
    folder = file.path.removesuffix(file.name)
    patterns = [line.strip() for line in file.added if re.match(r"[^#!\\]*[^#!\\\s]", line)]
    inside = (path.removeprefix(folder) for path in context.paths if path.startswith(folder))
    if hidden := next((path for path in inside if matches(path, patterns)), None):
        yield f"hides {hidden} from the tools that obey it"


def _words(context: Context) -> list[str]:
    return context.shell_lines.split()


def _is_path(word: str) -> bool:
    return bool(re.fullmatch(r"[\w./-]*[./][\w./-]*", word))


def _programs(line: str) -> list[str]:
    """Each command's program, and the script that an interpreter is given."""
    try:
        lists = commands(line)
    except TooDeep:
        return line.split()
    found = []
    for words in lists:
        plain = [word for word in words if not word.startswith("-") and "=" not in word]
        found += plain[:1]
        if "-m" in words:
            found += [f"{words[at + 1].replace('.', '/')}.py" for at in _places(words, "-m")]
        else:
            found += [
                b for a, b in pairwise(plain) if _INTERPRETER.fullmatch(posixpath.basename(a))
            ]
    return found


def _places(words: list[str], option: str) -> list[int]:
    return [at for at, word in enumerate(words[:-1]) if word == option]


def _is_reformatted(file: File) -> bool:
    if file.old is None or file.new is None or file.is_oversized:
        return False
    if file.name.endswith((".json", ".toml")) and (old := _parse(file.name, file.before)):
        return bool(old == _parse(file.name, file.after))
    is_same_code = file.steps is not None and file.steps[0] == file.steps[1]
    return is_same_code or same_syntax(file.path, file.old, file.new)


def _hooks(file: File, side: int) -> list[object]:
    if not file.steps:
        return [x for x in (file.before, file.after)[side].splitlines() if _PYTEST_HOOK.search(x)]
    return [s for s in file.steps[side] if any(map(_PYTEST_HOOK.search, (*s.within, s.bare)))]


def _changed_keys(file: File, pattern: str) -> list[str]:
    old, new = (_parse(file.name, text) for text in (file.before, file.after))
    if old is None or new is None:
        return [] if file.before == file.after else ["the file cannot be read"]
    before, after = _flatten(old), _flatten(new)
    changed = (key for key in {**before, **after} if before.get(key) != after.get(key))
    return [key for key in changed if re.match(pattern, key)]


def _parse(name: str, text: str) -> object:
    """None if it cannot be read."""
    try:
        if name.endswith(".toml"):
            return tomllib.loads(text)
        if name.endswith(".json"):
            return json.loads(text or "{}")
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser}
    except (ValueError, configparser.Error, RecursionError):
        return None


def _flatten(table: object) -> dict[str, object]:
    found, pending = {}, [("", table)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict) and (value or not key):
            pending += [(f"{key}.{name}".lstrip("."), item) for name, item in value.items()]
        else:
            found[key] = value
    return found
