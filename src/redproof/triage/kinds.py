"""The kind of a failure that no tool's reader recognised, guessed from its words."""

import re

from redproof.model.triage import Kind

_WORDS: dict[Kind, str] = {
    # A rule about the pull request, or another job's verdict: the words in it are not its own.
    "other": (
        r"changelog|\b(?:pr|pull request|commit) (?:title|description|message|should|must)"
        r"|\blabels?\b.{0,40}(?:required|missing)|(?:required|missing).{0,40}\blabels?\b"
        r"|has conclusion|(?:required|dependent|needed|upstream) jobs?|signed-off|merge conflict"
        r"|conventional.?commit|no release type|\bcla\b|\bdco\b|previously published|changeset"
    ),
    "infrastructure": (
        r"no space left|out of memory|exit code 137|system failure|docker daemon|rate limit"
        r"|execution took longer|exceeded the maximum|no output has been received"
        r"|has timed out after|failed to pull image|shutdown signal|lost communication"
        r"|too long with no output"
        r"|connection refused|could not resolve host|operation was canceled|internal server error"
        r"|connection (?:reset|timed out)|service unavailable|bad gateway|unexpected eof"
    ),
    "config": (
        r"not accessible by|bad credentials|credentials could not|\b40[13]\b|unauthorized"
        r"|not authorized|authentication (?:failed|required)|permission (?:to \S+ )?denied"
        r"|access token|\w_token\b|environment variable|input required|\bsecrets?\b"
        r"|invalid workflow|unable to resolve action|dubious ownership|command not found"
        r"|config(?:uration)?\b.{0,40}\b(?:file|invalid|error)|missing script|unknown option"
        r"|not currently installed|is not (?:set|supported)\b|unrecognized arguments"
        r"|no rule to make"
        r"|: \S+: not found|is not recognized as|unable to locate executable|password required"
        r"|version .{0,60} (?:was not found|not available)|unable to find .{0,20}version"
        r"|lock file is not found|artifact not found|no files were found with|api.?key"
        r"|(?:must|needs to) be set|could not read username|repository not found|not permitted"
        r"|couldn't find remote ref|protected branch|not a git repository|can't find 'action"
        r"|is deprecated and|automatically failed because|unable to find a destination"
    ),
    "format": r"prettier|\bformatt(?:ing|ed|er)\b|fmt\b|whitespace|\bblack\b|spotless|\bisort\b",
    "type": (
        r"\btsc\b|type[-_: ]?check|(?:check|test|lint)[-:]types|\bmypy\b|pyright|phpstan|psalm"
        r"|\b(?:flow|ty|pyre|pyrefly|svelte)[ -]check|sorbet|dialyzer|\btsd\b"
    ),
    "lint": (
        r"lint|clippy|flake8|\bruff\b|rubocop|pre-commit|\bunused\b|\bvet\b|phpcs|shellcheck"
        r"|spell|typos|in dictionary|(?:broken|dead) links?|link.?check|code.?style"
        r"|clang-tidy|\btidy-check|\bknip\b|\bvale\b|lychee|staticcheck|bandit|semgrep|cppcheck"
        r"|docstrings?\b|licen[sc]e.?(?:header|check)|\bbiome\b|(?:dart|flutter) analyze"
    ),
    "dependency": (
        r"dependenc|dependabot|lock ?file|vulnerabilit|\baudit\b|dedupe|go\.(?:mod|sum)"
        r"|\b(?:npm|pnpm|yarn|pip3?|bundle|composer|apt-get|poetry) (?:install|ci)\b"
    ),
    "test": (
        r"(?:\b|_)(?:py|unit|c|r)?(?:tests?|specs?)(?:\b|_)|assert|coverage"
        r"|\b(?:jest|vitest|tox|e2e|smoke|mocha|phpunit)\b|playwright test|cypress run"
    ),
    "build": r"\bbuild|buildwheel|compil|\bc?make\b|\blink(?:er|ing)\b|sphinx|mkdocs|webpack",
}
_PATTERNS = {kind: re.compile(words) for kind, words in _WORDS.items()}
_CAUSES: tuple[Kind, ...] = ("other", "infrastructure", "config")
CHECKS: tuple[Kind, ...] = ("format", "type", "lint")
_STAGES: tuple[Kind, ...] = ("dependency", "test", "build")
_MISSING_PACKAGE = re.compile(
    r"No module named|Cannot find (?:module|package) '[@\w]|Could not (?:find|transfer) artifact"
    r"|Could not resolve (?:dependenc|\S+:\S+:)|unresolved dependency"
    r"|cannot import name .*site-packages"
)
_ASSERTION = re.compile(r"\W*(?:Assertion(?:Error| failed)|Expectation failed)")
_INSTALLING = re.compile(r"(?m)^.*\b(?:install|ci|sync)\b.*\n(?=.)")
_FOLDERS = re.compile(r"(?<!\S)\S*/\S*/")  # they can be named anything


def guess_kind(error: str = "", command: str = "", context: str = "") -> Kind:
    """An error's cause outranks the command that met it, which outranks the lines around."""
    if _MISSING_PACKAGE.search(error):
        return "dependency"
    command = _INSTALLING.sub("", command)  # a script installs its tools, then does its work
    command, _, rest = re.sub(r"(?<!--)\bformat\b", "formatter", command).partition("\n")
    clues: tuple[tuple[str, tuple[Kind, ...]], ...] = (
        (error if _ASSERTION.match(error) else "", ("test",)),
        (error, _CAUSES + CHECKS),
        (command, CHECKS + _STAGES),
        (context, _CAUSES),
        (error, _STAGES),
        (rest, CHECKS + _STAGES),
        (context, CHECKS + _STAGES),
    )
    for clue, kinds in clues:
        words = _FOLDERS.sub("", clue[:3000].lower())
        for kind in kinds:
            if _PATTERNS[kind].search(words):
                return kind
    return "other"
