"""Formatters in their checking mode. Each failure has the rule "format"."""

from redproof.triage.finding import LINE, PATH, Rule

_DIFF_END = r"(?![ +@-]|$)"


def _formatter(
    tool: str, literal: str, pattern: str, command: str, until: str = "", needs: str = ""
) -> Rule:
    return Rule(
        tool,
        "format",
        literal,
        pattern,
        until=until,
        needs=needs,
        command=command,
        rule="format",
        message="would be reformatted",
    )


RULES = (
    _formatter(
        "ruff", "Would reformat: ", r"Would reformat: (?P<path>.+)", "ruff format --check {path}"
    ),
    _formatter(
        "ruff", ": unformatted", rf"{PATH}:{LINE}:\d+: unformatted", "ruff format --check {path}"
    ),
    _formatter(
        "ruff",
        "--- ",
        r"--- (?P<path>\S+\.pyi?)$",
        "ruff format --diff {path}",
        until=r"--- |(?![ +@-]|$)",
        needs=" would be reformatted",
    ),
    _formatter(
        "black", "reformat", r"(?:would reformat|reformatted) (?P<path>.+)", "black --check {path}"
    ),
    _formatter(
        "isort", "Imports are incorrectly", rf"ERROR: {PATH} Imports", "isort --check {path}"
    ),
    _formatter(
        "prettier",
        "[warn] ",
        r".*?\[warn\] (?P<path>\S+\.\w+)$",
        "npx prettier --check {path}",
        needs="Code style issues",
    ),
    _formatter(
        "rustfmt",
        "Diff in ",
        rf"Diff in {PATH}(?: at line |:){LINE}",
        "cargo fmt --check",
        until=_DIFF_END,
    ),
    _formatter(
        "gofmt",
        ".go.orig",
        r"diff (?:-u )?\S+\.go\.orig (?P<path>\S+)",
        "gofmt -d {path}",
        until=_DIFF_END,
    ),
    _formatter(
        "clang-format",
        "clang-formatted",
        rf"{PATH}:{LINE}:\d+: \w+: code should",
        "clang-format --dry-run {path}",
    ),
    _formatter("biome", " format ━", rf"{PATH} format ━", "npx biome format {path}", until=r"\S"),
)
