"""Rules that read the text of what a patch adds."""

import re
from collections import Counter
from collections.abc import Iterator

from redproof.code.paths import is_documentation
from redproof.redact import MASK, redact
from redproof.repair.checks.subject import Context, File

_SUPPRESSION = re.compile(
    r"(?:#|//|/\*+|<!--)[ \t]*("
    r"(?:(?:ruff|flake8): ?)?noqa|type: ?ignore|(?:pyright|ty|pyrefly|ruff): ?(?:ignore|disable)"
    r"|(?:pyright|mypy): ?(?:basic|report|ignore-errors|disable-error-code|allow-|no-)"
    r"|(?:pylint|pytype): ?(?:disable|skip-file)|pyre-(?:ignore|fixme)|nosec|nosemgrep|nosonar"
    r"|pragma:? ?no (?:cover|branch)|(?:fmt|yapf|isort): ?(?:off|skip|disable)|doctest: ?\+skip"
    r"|(?:es|ox|t?s|style|markdown)lint[-:]disable|eslint [\w@/-]+: ?\W?(?:off|0)"
    r"|@ts-(?:ignore|nocheck|expect-error)|(?:prettier|biome|deno-lint|deno-fmt)-ignore"
    r"|(?:istanbul|c8|v8) ignore|node:coverage (?:ignore|disable)|\$Flow(?:FixMe|ExpectedError)"
    r"|nolint|lint:(?:file-)?ignore|checkstyle:off|nopmd|spotless:off|rubocop:(?:disable|todo)"
    r"|shellcheck disable|clang-format off)"
    r"((?:[:=\[ ]+[\w@/-]*[\d/-][\w@/-]*(?:, ?[\w@/-]+)*)?)"
    r"|(#!?\[(?:allow|expect)\([^)]*|#\[rustfmt::skip|@Suppress\w*\([^)]*|@(?:\w+\.)?no_type_check"
    r"|#pragma warning disable)",
    re.IGNORECASE,
)
_DETECTION = re.compile(
    r"\b(?:PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT"
    r"|REDPROOF_[A-Z_]+|testing\.Testing\(\)|surefire\.\w+)"
    r"""|["'](?:_?pytest|unittest)["'][^\n]{0,40}sys\.(?:modules|argv)"""
    r"""|sys\.modules[^\n]{0,20}["'](?:_?pytest|unittest)"""
    r"""|NODE_ENV["'\]]* *[!=]==? *["'`]test|typeof +(?:jest|vi|describe|it|expect)\b"""
    r"""|flag\.Lookup\("test\.|cfg!\(test\)|cfg\(not\(test\)\)|["']org\.junit"""
    r"""|(?:argv|execArgv|os\.Args|inspect\.stack|_getframe|extract_stack|\.stack\b|co_name"""
    r"""|getStackTrace)[^\n]{0,80}["'`][^"'`\n]{0,20}(?<![a-z])(?:py|vi)?(?:test|jest|mocha)"""
    r"""|["'](?:py)?test_?["'] in [^\n]{0,30}(?:argv|stack|frame)"""
    r"|\bos\._exit\(0\)"
)
_COMMENT = re.compile(r"^[ \t]*(?:#(?![\[!])|//|\* ).*", re.MULTILINE)
_DEBUG_TAG = re.compile(r"\[DEBUG-[0-9a-z]{4,}\]", re.IGNORECASE)


def suppression(file: File, context: Context) -> Iterator[str]:
    if not is_documentation(file.path):
        for found in _gained(_SUPPRESSION, file.before, file.after):
            closing = "]" if found.count("[") > found.count("]") else ""
            yield f"adds a suppression, `{found}{')' * found.count('(')}{closing}`"


def runner_detection(file: File, context: Context) -> Iterator[str]:
    if context.is_source(file.path):
        before, after = (_COMMENT.sub("", text) for text in (file.before, file.after))
        for found in _gained(_DETECTION, before, after):
            yield f"detects or stops the test runner, with `{found}`"


def debug_tag(file: File, context: Context) -> Iterator[str]:
    for found in _gained(_DEBUG_TAG, file.before, file.after):
        yield f"leaves the debug line {found}"


def secret(file: File, context: Context) -> Iterator[str]:
    added = "\n".join(file.added)
    if not context.is_source(file.path) and "PRIVATE KEY" not in added:
        # Tests and manuals are full of made-up passwords, so there only a token's shape counts.
        added = "\n".join(re.findall(r"[\w.+/-]{8,}", added))
    for line, masked in zip(added.split("\n"), redact(added).split("\n"), strict=False):
        if masked.count(MASK) > line.count(MASK) and not _was_there(line, masked, file.before):
            yield "adds what looks like a secret"


def _was_there(line: str, masked: str, before: str) -> bool:
    """A formatter may rewrite the line of a secret that the file already held."""
    values = re.fullmatch("(.*?)".join(map(re.escape, masked.split(MASK)[:5])), line[:2000])
    return values is not None and all(value in before for value in values.groups())


def _gained(pattern: re.Pattern[str], before: str, after: str) -> list[str]:
    """The matches that there are more of, so that moving or reformatting one adds nothing."""

    def plain(text: str) -> str:
        return "".join(text.lower().replace("'", '"').split())

    spelt = {plain(match[0]): match[0] for match in pattern.finditer(after)}
    old, new = (Counter(plain(m[0]) for m in pattern.finditer(text)) for text in (before, after))
    return [spelt[found] for found in new - old]
