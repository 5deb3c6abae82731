"""The kind of a failure that no tool's reader recognised, guessed from its words."""

import re

from redproof.model.triage import Kind

_WORDS: dict[Kind, str] = {
    "infrastructure": (
        r"no space left|out of memory|exit code 137|system failure|docker daemon|rate limit"
        r"|execution took longer|exceeded the maximum|no output has been received"
        r"|has timed out after|failed to pull image|shutdown signal|lost communication"
        r"|connection refused|could not resolve host|operation was canceled"
    ),
    "config": (
        r"not accessible by|bad credentials|credentials could not|\b40[13]\b|unauthorized"
        r"|not authorized|authentication (?:failed|required)|permission (?:to \S+ )?denied"
        r"|access token|\w_token\b|environment variable|input required|\bsecrets?\b"
        r"|invalid workflow|unable to resolve action|dubious ownership|command not found"
        r"|config(?:uration)?\b.{0,40}\b(?:file|invalid|error)|missing script|unknown option"
    ),
    "format": r"prettier|\bformatt(?:ing|ed|er)\b|fmt\b|whitespace|\bblack\b|spotless|\bisort\b",
    "type": r"\btsc\b|type-?check|check[-:]types|\bmypy\b|pyright",
    "lint": r"lint|clippy|flake8|\bruff\b|rubocop|pre-commit|spell|typos|\bunused\b|\bvet\b",
    "dependency": (
        r"dependenc|dependabot|lock ?file|vulnerabilit|\baudit\b|dedupe|no module named|go\.mod"
        r"|\b(?:npm|pnpm|yarn|pip3?|bundle|composer|apt-get|poetry) (?:install|ci)\b"
    ),
    "test": r"(?:\b|_)(?:py)?(?:tests?|specs?)\b|assert|\b(?:jest|vitest|tox|e2e)\b|coverage",
    "build": r"\bbuild|compil|\bc?make\b|\blink(?:er|ing)\b",
}
_PATTERNS = {kind: re.compile(words) for kind, words in _WORDS.items()}
_CAUSES: tuple[Kind, ...] = ("infrastructure", "config")
_CHECKS: tuple[Kind, ...] = ("format", "type", "lint")
_STAGES: tuple[Kind, ...] = ("dependency", "test", "build")
_FOLDERS = re.compile(r"(?<!\S)\S*/\S*/")  # they can be named anything


def guess_kind(error: str = "", command: str = "", context: str = "") -> Kind:
    """An error's cause outranks the command that met it, which outranks the lines around."""
    for clue, kinds in (
        (error, _CAUSES + _CHECKS),
        (re.sub(r"\bformat\b", "formatter", command), _CHECKS + _STAGES),
        (context, _CAUSES),
        (error, _STAGES),
        (context, _CHECKS + _STAGES),
    ):
        words = _FOLDERS.sub("", clue[:3000].lower())
        for kind in kinds:
            if _PATTERNS[kind].search(words):
                return kind
    return "other"
