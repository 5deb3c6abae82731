"""Where a `git push` goes."""

import re
from collections.abc import Iterator, Sequence

_GIT_VALUE_OPTIONS = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}
_PUSH_VALUE_OPTIONS = {"-o", "--push-option", "--receive-pack", "--exec", "--repo"}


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
