"""Read a shell line well enough to tell which commands it runs, and where it pushes."""

import re
import shlex
from collections.abc import Iterator, Sequence

MAX_NESTING = 8

_OPERATORS = "();|&\n`<>"
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_INTERPRETER = re.compile(r"(ba|z|da|k|fi|a)?sh|eval|ssh|su|watch|env|npx|flock|pwsh|cmd")
_ONLY_PRINT = {"echo", "printf", "grep", "rg", "man", "which"}
_GIT_VALUE_OPTIONS = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}
_PUSH_VALUE_OPTIONS = {"-o", "--push-option", "--receive-pack", "--exec", "--repo"}


class TooDeep(Exception):
    """The line nests more than MAX_NESTING shells."""


def commands(line: str, depth: int = 0) -> list[list[str]]:
    """The words of each command in `line`, also inside `sh -c` and substitutions."""
    if depth > MAX_NESTING:
        raise TooDeep
    found = []
    for match in _SUBSTITUTION.finditer(line):
        found += commands(match[1] or match[2] or "", depth + 1)
    simple = list(_split(_SUBSTITUTION.sub("$_", line.replace("\\\n", ""))))
    programs = [word.rpartition("/")[2] for words in simple for word in words]
    interpreted = any(map(_INTERPRETER.fullmatch, programs))
    for words in simple:
        if words[0] in _ONLY_PRINT and not interpreted:
            continue
        found.append(words)
        for word in words if interpreted else ():
            if re.search(r"\s", word) and word != line:
                found += commands(word, depth + 1)
    return found


def _split(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # an open quote, as in a comment or a here-document
        tokens = re.findall(r"[();|&\n`<>]+|[^\s();|&`<>]+", re.sub(r"""['"\\]""", "", line))
    words: list[str] = []
    redirected = False
    for token in [*tokens, ";"]:
        if token in (">", ">>", "<", ">&", "&>"):
            redirected = True
            words = words[:-1] if words and words[-1].isdigit() else words
        elif token and not token.strip(_OPERATORS):
            if words:
                yield words
            words, redirected = [], False
        elif redirected:
            redirected = False
        else:
            words.append(token)


def push_targets(words: Sequence[str], current: list[str]) -> list[str]:
    """The branches that a command pushes to; `*` when it could be any.

    `current` names the checked-out branch, and is updated by a command that switches it.
    """
    rest = iter(words)
    if not any(word.rpartition("/")[2] in ("git", "git.exe") for word in rest):
        return []
    action, *arguments = _operands(rest, _GIT_VALUE_OPTIONS) or [""]
    if action in ("checkout", "switch") and arguments and "--" not in words:
        # The switch may fail, or name a file, unless it creates the branch.
        creates = not {"-b", "-B", "-c", "-C"}.isdisjoint(words[words.index(action) :])
        current[:] = [arguments[0], *([] if creates else current)]
    if action != "push":
        return []
    options = words[words.index("push") + 1 :]
    if not {"--all", "--mirror", "--branches"}.isdisjoint(options):
        return ["*"]
    refspecs = _operands(iter(options), _PUSH_VALUE_OPTIONS)[1:]
    if not refspecs:
        return [] if "--tags" in options else current or ["*"]
    return [target for refspec in refspecs for target in _destinations(refspec, current)]


def _destinations(refspec: str, current: list[str]) -> list[str]:
    name = refspec.removeprefix("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
    if name in ("HEAD", "@"):
        return current or ["*"]
    return [re.sub(r"[${].*", "*", name) or "*"]


def _operands(words: Iterator[str], value_options: set[str]) -> list[str]:
    """The words that are neither options nor their values."""
    found: list[str] = []
    for word in words:
        if word in value_options and not (found and word in _GIT_VALUE_OPTIONS):
            next(words, None)
        elif not word.startswith("-"):
            found.append(word)
    return found
